"""A tag with no Latin letter gets an empty slug, so the redirect to its page leads nowhere."""

import django_site
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.http import JsonResponse
from django.shortcuts import redirect
from django.urls import path

django_site.configure("taggit")

from taggit.managers import TaggableManager


class Photo(models.Model):
    title = models.CharField(max_length=40)
    tags = TaggableManager()


def add_tag(request, number):
    photo = Photo.objects.get(pk=number)
    photo.tags.add(request.POST["name"])
    return redirect(f"/tags/{photo.tags.get(name=request.POST['name']).slug}/")


def tagged(request, slug):
    return JsonResponse({"photos": [photo.title for photo in Photo.objects.filter(tags__slug=slug)]})


def popular(request):
    return JsonResponse({tag.name: tag.num_times for tag in Photo.tags.most_common()})


urlpatterns = [path("photos/<int:number>/tags/", add_tag), path("tags/", popular), path("tags/<slug>/", tagged)]
django_site.create_tables()
Photo.objects.bulk_create([Photo(title="Harbour"), Photo(title="Bridge")])
app = get_wsgi_application()

POST = {"method": "POST", "headers": {"Content-Type": "application/x-www-form-urlencoded"}}
REQUESTS = [
    {**POST, "path": "/photos/1/tags/", "body": "name=Night+sky", "expect": "Location: /tags/night-sky/"},
    {"path": "/tags/night-sky/", "expect": "Harbour"},
    {**POST, "path": "/photos/2/tags/", "body": "name=Night+sky", "expect": "Location: /tags/night-sky/"},
    {"path": "/tags/", "expect": '"Night sky": 2'},
    {"path": "/tags/snow/", "expect": r"\[\]"},
    {**POST, "path": "/photos/2/tags/", "body": "name=%E6%9D%B1%E4%BA%AC", "expect": "Location: /tags/%E6%9D%B1"},
]
