"""Deleting an object in the admin crashes if a relation to it is to be set to null."""

import django_site
from django.contrib import admin
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.urls import path

django_site.configure("safedelete")

from safedelete.admin import SafeDeleteAdmin
from safedelete.models import SOFT_DELETE_CASCADE, SafeDeleteModel


class Team(SafeDeleteModel):
    _safedelete_policy = SOFT_DELETE_CASCADE
    name = models.CharField(max_length=40)


class Player(SafeDeleteModel):
    name = models.CharField(max_length=40)
    team = models.ForeignKey(Team, models.SET_NULL, null=True)


admin.site.register([Team, Player], SafeDeleteAdmin, list_display=["name", "deleted"])
urlpatterns = [path("admin/", admin.site.urls)]
django_site.create_tables()
otters = Team.objects.create(name="Otters")
Player.objects.bulk_create([Player(name="Ines", team=otters), Player(name="Tomas", team=otters)])
app = get_wsgi_application()

POST = {"method": "POST", "headers": {"Content-Type": "application/x-www-form-urlencoded"}}
REQUESTS = [
    {"path": "/admin/app/team/", "expect": "Otters"},
    {**POST, "path": "/admin/app/team/add/", "body": "name=Herons", "expect": "^302"},
    {**POST, "path": "/admin/app/player/2/delete/", "body": "post=yes", "expect": "^302"},
    {"path": "/admin/app/player/", "expect": "Ines"},
    {"path": "/admin/app/team/1/delete/", "expect": "Are you sure"},
    {**POST, "path": "/admin/app/team/1/delete/", "body": "post=yes", "expect": "^302"},
]
