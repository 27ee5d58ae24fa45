"""The Django site of `overhead --django`: the middleware of a new project, its admin, and a user who is logged in."""

import io
import os
import sys

import django
from django.conf import settings

os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # the loop of `overhead` runs nothing beside a request
settings.configure(
    SECRET_KEY="only for this benchmark",
    ALLOWED_HOSTS=["localhost"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "sessions", "messages")],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()

# ruff: noqa: E402 - these need the settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import JsonResponse
from django.test import Client as TestClient
from django.urls import path


class Line(models.Model):
    sku = models.CharField(max_length=20)
    cents = models.IntegerField()
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        app_label = "shop"


def item(request, number):
    return JsonResponse({"id": number, "name": "kettle", "cents": 2999})


def order(request, number):
    lines = [Line.objects.get(id=(number + n) % 100 + 1) for n in range(10)]
    return JsonResponse({"id": number, "cents": sum(line.cents for line in lines)})


urlpatterns = [path("items/<int:number>", item), path("orders/<int:number>", order), path("admin/", admin.site.urls)]


class Client:
    """Calls the site as a WSGI server does, with the cookie of a session."""

    def __init__(self, headers):
        call_command("migrate", verbosity=0)
        with connection.schema_editor() as editor:
            editor.create_model(Line)
        Line.objects.bulk_create([Line(sku=f"sku-{n}", cents=n * 7) for n in range(100)])
        for n in range(20):
            user = User.objects.create_superuser(f"user{n}", f"user{n}@example.com")
        (browser := TestClient()).force_login(user)
        headers = headers | {"cookie": f"sessionid={browser.cookies['sessionid'].value}"}
        self._environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in headers.items()}
        self._environ |= {"REQUEST_METHOD": "GET", "SERVER_NAME": "localhost", "SERVER_PORT": "8000"}
        self._environ |= {"SERVER_PROTOCOL": "HTTP/1.1", "wsgi.url_scheme": "http", "wsgi.errors": sys.stderr}
        self._app = get_wsgi_application()

    def get(self, path):
        statuses = {}
        reply = self._app(self._environ | {"PATH_INFO": path, "wsgi.input": io.BytesIO()}, statuses.__setitem__)
        b"".join(reply)
        reply.close()
        assert list(statuses) == ["200 OK"], statuses
