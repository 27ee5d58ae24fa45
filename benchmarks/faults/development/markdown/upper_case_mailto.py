"""An automatic link whose scheme is in capitals gets a second `mailto:`."""

import html

import markdown
from flask import Flask, request

app = Flask(__name__)


@app.post("/preview")
def preview():
    return {"html": html.unescape(markdown.markdown(request.get_data(as_text=True)))}


REQUESTS = [
    {"method": "POST", "path": "/preview", "body": "Write to *us*", "expect": "<em>us</em>"},
    {"method": "POST", "path": "/preview", "body": "See <https://example.com>", "expect": ">https://example.com</a>"},
    {"method": "POST", "path": "/preview", "body": "Write to <help@example.com>", "expect": "mailto:help@"},
    {"method": "POST", "path": "/preview", "body": "Write to <mailto:sales@example.com>", "expect": "mailto:sales@"},
    {"method": "POST", "path": "/preview", "body": "[Write](mailto:jobs@example.com)", "expect": "mailto:jobs@"},
    {"method": "POST", "path": "/preview", "body": "Write to <MAILTO:press@example.com>", "expect": "mailto:press@"},
]
