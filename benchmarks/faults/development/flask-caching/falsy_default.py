"""A memoized call that leaves a default of 0 shares its key with a call that passes None."""

from flask import Flask, request
from flask_caching import Cache

app = Flask(__name__)
cache = Cache(app, config={"CACHE_TYPE": "SimpleCache"})
ARTICLES = ["tea", "rice", "salt", "oil", "jam"]


@cache.memoize()
def articles(page=0):
    return ARTICLES if page is None else ARTICLES[2 * page : 2 * page + 2]


@app.get("/articles")
def list_articles():
    if "page" not in request.args:
        return articles()
    return articles(page=request.args.get("page", type=int))


REQUESTS = [
    {"path": "/articles?page=1", "expect": r'\["salt","oil"\]'},
    {"path": "/articles?page=2", "expect": r'\["jam"\]'},
    {"path": "/articles?page=1", "expect": r'\["salt","oil"\]'},
    {"path": "/articles?page=all", "expect": '"tea".*"jam"'},
    {"path": "/articles?page=0", "expect": r'\["tea","rice"\]'},
    {"path": "/articles", "expect": r'\["tea","rice"\]'},
]
