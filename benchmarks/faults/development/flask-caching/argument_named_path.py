"""A cached view with an argument named `path` is keyed by that argument alone, so it answers with another page."""

from flask import Flask
from flask_caching import Cache

app = Flask(__name__)
cache = Cache(app, config={"CACHE_TYPE": "SimpleCache"})


@app.get("/docs/<language>/<path:path>")
@cache.cached()
def page(language, path):
    return {"language": language, "page": path}


REQUESTS = [
    {"path": "/docs/en/install", "expect": '"en","page":"install"'},
    {"path": "/docs/en/guide/start", "expect": '"en","page":"guide/start"'},
    {"path": "/docs/en/install", "expect": '"en","page":"install"'},
    {"path": "/docs/de/hilfe", "expect": '"de","page":"hilfe"'},
    {"path": "/docs/de/hilfe", "expect": '"de","page":"hilfe"'},
    {"path": "/docs/de/install", "expect": '"de","page":"install"'},
]
