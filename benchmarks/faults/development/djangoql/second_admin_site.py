"""A second admin site asks the first one for its suggestions."""

import django_site
from django.contrib import admin
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.urls import path

django_site.configure("djangoql")

from djangoql.admin import DjangoQLSearchMixin


class Parcel(models.Model):
    city = models.CharField(max_length=40)
    grams = models.IntegerField()


class ParcelAdmin(DjangoQLSearchMixin, admin.ModelAdmin):
    list_display = ("city", "grams")


depot = admin.AdminSite(name="depot")
for site in (admin.site, depot):
    site.register(Parcel, ParcelAdmin)
urlpatterns = [path("admin/", admin.site.urls), path("depot/", depot.urls)]
django_site.create_tables()
Parcel.objects.bulk_create([Parcel(city="Ghent", grams=300), Parcel(city="Porto", grams=2500)])
app = get_wsgi_application()

REQUESTS = [
    {"path": "/depot/", "expect": "Parcels"},
    {"path": "/depot/app/parcel/", "expect": "Porto.*Ghent"},
    {"path": "/depot/app/parcel/?q=grams+%3E+1000", "expect": "Porto"},
    {"path": "/admin/app/parcel/?q=city+%3D+%22Ghent%22", "expect": "1 result"},
    {"path": "/depot/app/parcel/1/change/", "expect": "Ghent"},
    {"path": "/depot/app/parcel/introspect/", "expect": "/depot/app/parcel/suggestions/"},
]
