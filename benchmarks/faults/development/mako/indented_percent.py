"""An escaped per cent sign at the start of an indented line stays doubled."""

from flask import Flask
from mako.lookup import TemplateLookup

app = Flask(__name__)
PAGES = {
    "base": "<h1>${self.title()}</h1>\n${next.body()}",
    "home": '<%inherit file="base"/>\n<%def name="title()">Shop</%def>\n${len(items)} items\n',
    "list": "% for name, price in items:\n  <li>${loop.index} ${name | h}</li>\n% endfor\n",
    "total": "<% total = sum(price for _, price in items) %>\n## in euros\nTotal: ${total}\n",
    "offer": "% if items:\n  10% off ${items[0][0]}\n% else:\n  Sold out\n% endif\n",
    "label": "\\begin{itemize}\n% for name, price in items:\n  \\item ${name}\n% endfor\n  %% end of the list\n",
}


@app.get("/<page>")
def show(page):
    lookup = TemplateLookup()
    for name in ("base", page):
        lookup.put_string(name, PAGES[name])
    return lookup.get_template(page).render(items=[("Cup & saucer", 12), ("Jug", 20)])


REQUESTS = [
    {"path": "/home", "expect": "Shop.*2 items"},
    {"path": "/list", "expect": "0 Cup &amp; saucer"},
    {"path": "/total", "expect": "Total: 32"},
    {"path": "/offer", "expect": "10% off"},
    {"path": "/home", "expect": "2 items"},
    {"path": "/label", "expect": "\n  % end"},
]
