"""The admin's page for adding a node crashes if the primary key has a default."""

import uuid

import django_site
from django.contrib import admin
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.urls import path

django_site.configure("mptt")

from mptt.admin import MPTTModelAdmin
from mptt.models import MPTTModel, TreeForeignKey


class Category(MPTTModel):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=40)
    parent = TreeForeignKey("self", models.CASCADE, null=True, blank=True)

    def __str__(self):
        return self.name


admin.site.register(Category, MPTTModelAdmin, search_fields=["name"])
urlpatterns = [path("admin/", admin.site.urls)]
django_site.create_tables()
garden = Category.objects.create(id=uuid.UUID(int=1), name="Garden")
Category.objects.create(id=uuid.UUID(int=2), name="Seeds", parent=garden)
app = get_wsgi_application()

SEEDS = "/admin/app/category/00000000-0000-0000-0000-000000000002"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
REQUESTS = [
    {"path": "/admin/", "expect": "^200"},
    {"path": "/admin/app/category/", "expect": "Garden.*Seeds"},
    {"path": "/admin/app/category/?q=seed", "expect": "Seeds"},
    {"path": f"{SEEDS}/change/", "expect": 'value="Seeds"'},
    {"path": f"{SEEDS}/change/", "method": "POST", "headers": FORM, "body": "name=Bulbs", "expect": "^302"},
    {"path": "/admin/app/category/add/", "expect": "^200"},
]
