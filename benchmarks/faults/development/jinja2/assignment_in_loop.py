"""A name that is set in a loop inside a `set` block is exported, and the page crashes."""

from flask import Flask, render_template
from jinja2 import DictLoader

app = Flask(__name__)
app.jinja_loader = DictLoader(
    {
        "base": "<title>{% block title %}Shop{% endblock %}</title>{% block body %}{% endblock %}",
        "home": "{% extends 'base' %}{% block body %}{{ items|length }} items{% endblock %}",
        "list": "{% for item in items %}{% set name = item.name|title %}<li>{{ loop.index }} {{ name }}{% endfor %}",
        "prices": "{% macro price(item) %}{{ '%.2f'|format(item.price) }}{% endmacro %}{{ price(items[0]) }}",
        "offer": "{% set banner %}Only {{ items[1].price }}{% endset %}{% if items %}{{ banner }}{% endif %}",
        "receipt": (
            "{% set lines %}{% for item in items %}{% set gross = item.price * 2 %}{{ gross }};{% endfor %}{% endset %}"
            "<pre>{{ lines }}</pre>"
        ),
    }
)


@app.get("/<page>")
def show(page):
    return render_template(page, items=[{"name": "mug", "price": 12}, {"name": "jug", "price": 20}])


REQUESTS = [
    {"path": "/home", "expect": "2 items"},
    {"path": "/list", "expect": "2 Jug"},
    {"path": "/prices", "expect": "12.00"},
    {"path": "/offer", "expect": "Only 20"},
    {"path": "/home", "expect": "2 items"},
    {"path": "/receipt", "expect": "24;40;"},
]
