"""A tag that is added to an object with prefetched tags is missing from that object's tags."""

import django_site
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.http import JsonResponse
from django.urls import path

django_site.configure("taggit")

from taggit.managers import TaggableManager


class Recipe(models.Model):
    title = models.CharField(max_length=40)
    tags = TaggableManager()

    def as_json(self):
        return {"title": self.title, "tags": sorted(tag.name for tag in self.tags.all())}


def recipes(request):
    if request.method == "POST":
        recipe = Recipe.objects.create(title=request.POST["title"])
        recipe.tags.add(*request.POST.getlist("tag"))
        return JsonResponse(recipe.as_json(), status=201)
    found = Recipe.objects.prefetch_related("tags")
    if "tag" in request.GET:
        found = found.filter(tags__name=request.GET["tag"])
    return JsonResponse({"recipes": [recipe.as_json() for recipe in found]})


def detail(request, number):
    recipe = Recipe.objects.prefetch_related("tags").get(pk=number)
    if request.method == "POST":
        recipe.tags.add(*request.POST.getlist("tag"))
    return JsonResponse(recipe.as_json())


urlpatterns = [path("recipes/", recipes), path("recipes/<int:number>/", detail)]
django_site.create_tables()
app = get_wsgi_application()

POST = {"method": "POST", "headers": {"Content-Type": "application/x-www-form-urlencoded"}}
REQUESTS = [
    {**POST, "path": "/recipes/", "body": "title=Dal&tag=vegan&tag=quick", "expect": '"quick", "vegan"'},
    {**POST, "path": "/recipes/", "body": "title=Stew&tag=winter", "expect": '"winter"'},
    {"path": "/recipes/", "expect": "Dal.*Stew"},
    {"path": "/recipes/?tag=vegan", "expect": "Dal"},
    {"path": "/recipes/2/", "expect": '"winter"'},
    {**POST, "path": "/recipes/2/", "body": "tag=hearty", "expect": '"hearty", "winter"'},
]
