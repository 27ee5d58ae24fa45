"""Values in an SVG template are not escaped."""

from flask import Flask, render_template, request
from jinja2 import DictLoader

app = Flask(__name__)
app.jinja_loader = DictLoader(
    {
        "badge.html": "<span>{{ label }}</span>",
        "badge.xml": "<badge>{{ label }}</badge>",
        "badge.txt": "[{{ label }}]",
        "badge.svg": "<svg><text>{{ label }}</text></svg>",
    }
)


@app.get("/badge/<kind>")
def badge(kind):
    return render_template(f"badge.{kind}", label=request.args["label"])


REQUESTS = [
    {"path": "/badge/html?label=passing", "expect": "<span>passing</span>"},
    {"path": "/badge/html?label=R%26D", "expect": "<span>R&amp;D</span>"},
    {"path": "/badge/xml?label=R%26D", "expect": "<badge>R&amp;D</badge>"},
    {"path": "/badge/txt?label=R%26D", "expect": "R&D"},
    {"path": "/badge/svg?label=passing", "expect": "<text>passing</text>"},
    {"path": "/badge/svg?label=R%26D", "expect": "<text>R&amp;D</text>"},
]
