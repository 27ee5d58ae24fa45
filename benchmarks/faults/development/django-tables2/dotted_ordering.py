"""Sorting by a column whose accessor has a dot puts the dot into the SQL."""

import django_site
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.http import HttpResponse
from django.urls import path

django_site.configure("django_tables2")

import django_tables2 as tables


class Author(models.Model):
    name = models.CharField(max_length=40)


class Book(models.Model):
    title = models.CharField(max_length=40)
    year = models.IntegerField()
    author = models.ForeignKey(Author, models.CASCADE)


class BookTable(tables.Table):
    title = tables.Column()
    year = tables.Column()
    writer = tables.Column(accessor="author.name")


class AuthorTable(tables.Table):
    class Meta:
        model = Author


def listing(request, table_class, model):
    table = table_class(model.objects.order_by("id"))
    tables.RequestConfig(request, paginate={"per_page": 3}).configure(table)
    return HttpResponse(table.as_html(request))


urlpatterns = [
    path("books/", listing, {"table_class": BookTable, "model": Book}),
    path("authors/", listing, {"table_class": AuthorTable, "model": Author}),
]
django_site.create_tables()
for year, (title, name) in enumerate([("Tides", "Ruiz"), ("Moss", "Okoye"), ("Salt", "Berg"), ("Ash", "Lund")], 2001):
    Book.objects.create(title=title, year=year, author=Author.objects.create(name=name))
app = get_wsgi_application()

REQUESTS = [
    {"path": "/books/", "expect": "Tides.*Moss"},
    {"path": "/authors/", "expect": "Ruiz.*Okoye"},
    {"path": "/books/?page=2", "expect": "Ash"},
    {"path": "/authors/?sort=name", "expect": "Berg.*Lund"},
    {"path": "/books/?sort=-year", "expect": "Ash.*Salt"},
    {"path": "/books/?sort=writer", "expect": "Berg.*Lund"},
]
