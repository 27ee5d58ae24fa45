"""The projects, and how each is set up and started. A command's first word is a program of their environment."""

from collections.abc import Callable
from typing import NamedTuple

from . import traffic
from .visitor import Visitor

REQUIREMENTS = [
    *("django==5.2.20", "wagtail==8.1.1", "djangorestframework==3.18.3", "django-filter==26.2"),
    *("django-allauth==65.23.4", "django-import-export==4.4.8"),
    *("datasette==0.65.7", "sqlite-utils==4.4", "hypothesis", "pytest==9.0.2", "pytest-django==4.14.0"),
    *("flask==3.1.3", "flask-admin==2.2.1", "flask-sqlalchemy==3.1.1", "sqlalchemy==2.1.10"),
    *("sqladmin==0.32.0", "fastapi==0.169.1", "uvicorn", "itsdangerous", "greenlet"),
]


class Site(NamedTuple):
    """A server. The files in `apps/FILES` are laid over whatever `scaffold` makes, and then `set_up` runs."""

    files: str
    set_up: list[str]
    serve: str
    visit: Callable[[Visitor], None]
    scaffold: str = ""


class Suite(NamedTuple):
    """A part of a release's own tests."""

    name: str
    version: str
    command: str


_MIGRATE = ["python manage.py makemigrations", "python manage.py migrate", "python manage.py shell -c 'import seed'"]
_DJANGO_TESTS = "python -m pytest --ds tests.settings"
_RUNSERVER = "python manage.py runserver --noreload 127.0.0.1:{port}"

PROJECTS: dict[str, Site | Suite] = {
    "wagtail": Site("wagtail", _MIGRATE, _RUNSERVER, traffic.wagtail, scaffold="wagtail start config ."),
    "django-admin": Site("django", _MIGRATE, _RUNSERVER, traffic.django_admin),
    "rest-framework": Site("django", _MIGRATE, _RUNSERVER, traffic.rest_framework),
    "datasette": Site("datasette", ["python seed.py"], "datasette shop.db --port {port}", traffic.datasette),
    "sqlite-utils": Suite("sqlite-utils", "4.4", "pytest tests/test_transform.py tests/test_m2m.py tests/test_fts.py"),
    "django-filter": Suite("django-filter", "26.2", f"{_DJANGO_TESTS} tests/test_filtering.py"),
    "flask": Suite(
        "flask", "3.1.3", "pytest tests/test_basic.py tests/test_user_error_handler.py tests/test_logging.py"
    ),
    # No rule was tuned on the projects below.
    "flask-admin": Site("flask_admin", ["python app.py"], "flask run --port {port}", traffic.flask_admin),
    "accounts": Site("accounts", _MIGRATE, _RUNSERVER, traffic.accounts),
    "sqladmin": Site("sqladmin", ["python app.py"], "uvicorn app:app --port {port}", traffic.sqladmin),
    "flask-sqlalchemy": Suite(
        "flask-sqlalchemy",
        "3.1.1",
        "pytest -W ignore tests/test_view_query.py tests/test_session.py tests/test_model.py",
    ),
}
