"""What a Django project has around its one file, `app.py`: settings, tables and a member of staff who is logged in."""

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection

_ADMIN_APPS = [f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "sessions", "messages")]
_CONTEXT = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]


def configure(*installed):
    settings.configure(
        ALLOWED_HOSTS=["*"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}},
        DEFAULT_AUTO_FIELD="django.db.models.AutoField",
        INSTALLED_APPS=[*_ADMIN_APPS, *installed, "app"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django_site.as_staff",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        ROOT_URLCONF="app",
        SECRET_KEY="only-for-the-benchmark",
        STATIC_URL="/static/",
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": _CONTEXT},
            }
        ],
    )
    django.setup()


def create_tables():
    call_command("migrate", verbosity=0, skip_checks=True)
    with connection.schema_editor() as editor:
        for model in apps.get_app_config("app").get_models():
            editor.create_model(model)
    apps.get_model("auth.User").objects.create_superuser("editor")


def as_staff(get_response):
    def middleware(request):
        request.user = apps.get_model("auth.User").objects.get(username="editor")
        request._dont_enforce_csrf_checks = True
        return get_response(request)

    return middleware
