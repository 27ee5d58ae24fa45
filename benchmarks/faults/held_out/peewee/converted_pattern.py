"""A search for text with an underscore crashes, because the field's conversion is applied to the `ESCAPE` clause."""

from flask import Flask, request
from peewee import Model, SqliteDatabase, TextField

db = SqliteDatabase("shares.db")


class FolderField(TextField):
    def db_value(self, value):
        return value.rstrip("\\")


class Share(Model):
    name = TextField()
    folder = FolderField()

    class Meta:
        database = db


db.create_tables([Share])
Share.create(name="Budget", folder="D:\\work\\money\\")
Share.create(name="Seeds", folder="D:\\garden\\to_buy")
Share.create(name="Minutes", folder="D:\\work")

app = Flask(__name__)


@app.get("/shares")
def search():
    shares = Share.select().where(Share.folder.contains(request.args["folder"])).order_by(Share.id)
    return [share.name for share in shares]


REQUESTS = [
    {"path": "/shares?folder=work", "expect": r'\["Budget","Minutes"\]'},
    {"path": "/shares?folder=money", "expect": r'\["Budget"\]'},
    {"path": "/shares?folder=garden", "expect": r'\["Seeds"\]'},
    {"path": "/shares?folder=travel", "expect": r"\[\]"},
    {"path": "/shares?folder=buy", "expect": r'\["Seeds"\]'},
    {"path": "/shares?folder=to_buy", "expect": r'\["Seeds"\]'},
]
