"""Saving a model leaves out an attribute that the code has set, if it is guarded against mass assignment."""

import os
import sqlite3
import sys

from flask import Flask, request
from masoniteorm.connections import ConnectionResolver
from masoniteorm.models import Model

os.environ["DB_CONFIG_PATH"] = "settings"
sys.modules["settings"] = sys.modules[__name__]
DB = ConnectionResolver().set_connection_details(
    {"default": "sqlite", "sqlite": {"driver": "sqlite", "database": "club.db"}}
)
sqlite3.connect("club.db").execute("CREATE TABLE members (id INTEGER PRIMARY KEY, name, role DEFAULT 'guest', note)")
app = Flask(__name__)


class Member(Model):
    __fillable__ = ("name", "note")
    __timestamps__ = False


@app.post("/members")
def join():
    return Member.create(request.args.to_dict()).serialize(), 201


@app.get("/members")
def members():
    return Member.where("role", request.args["role"]).order_by("name").paginate(10).serialize()


@app.post("/members/<int:number>/name")
def rename(number):
    member = Member.find(number)
    member.name = request.args["to"]
    member.save()
    return Member.find(number).serialize()


@app.post("/members/<int:number>/promotion")
def promote(number):
    member = Member.find(number)
    member.role, member.note = "treasurer", "elected in May"
    member.save()
    return Member.find(number).serialize()


REQUESTS = [
    {"method": "POST", "path": "/members?name=Ines", "expect": "^201"},
    {"method": "POST", "path": "/members?name=Tomas&role=chair", "expect": "^201"},
    {"path": "/members?role=guest", "expect": "Ines.*Tomas"},
    {"method": "POST", "path": "/members/2/name?to=Tom", "expect": '"Tom"'},
    {"path": "/members?role=chair", "expect": r'"data":\[\]'},
    {"method": "POST", "path": "/members/1/promotion", "expect": '"role":"treasurer"'},
]
