"""Without links back to the text, a footnote's label closes a link that was never opened."""

from docutils.core import publish_parts
from flask import Flask, request

app = Flask(__name__)


@app.post("/preview")
def preview():
    settings = {"footnote_backlinks": False, "_disable_config": True}
    return publish_parts(request.get_data(as_text=True), writer_name="html5", settings_overrides=settings)["html_body"]


PREVIEW = {"method": "POST", "path": "/preview"}
REQUESTS = [
    {**PREVIEW, "body": "Bread\n=====\n\nIt takes *two* days.\n\n- flour\n- water\n", "expect": "<em>two</em>"},
    {**PREVIEW, "body": "See the mill_.\n\n.. _mill: https://mill.example/\n", "expect": "https://mill.example/"},
    {**PREVIEW, "body": "=====  ===\nflour  500\nwater  350\n=====  ===\n", "expect": "<table"},
    {**PREVIEW, "body": ".. note:: The oven is hot.\n\n1. Mix\n2. Bake\n", "expect": "admonition note"},
    {**PREVIEW, "body": "Starter\n  Flour and water.\n\n::\n\n  feed daily\n", "expect": "<dt>Starter"},
    {
        **PREVIEW,
        "body": "Rye\n===\n\nIt is **dense** [#]_.\n\n:Time: 3 hours\n\n.. [#] It has little gluten.\n",
        "expect": r'\[</span>1<span class="fn-bracket">\]</span></span>',
    },
]
