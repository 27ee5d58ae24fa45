"""An empty delimited list is read as a list of one empty string."""

from flask import Flask
from webargs import fields
from webargs.flaskparser import use_kwargs

RECIPES = {"soup": {"warm", "quick"}, "salad": {"quick"}, "stew": {"warm"}}

app = Flask(__name__)


@app.get("/recipes")
@use_kwargs({"tags": fields.DelimitedList(fields.Str(), load_default=list)}, location="query")
def search(tags):
    return [name for name, has in RECIPES.items() if has.issuperset(tags)]


REQUESTS = [
    {"path": "/recipes?tags=warm", "expect": r'\["soup","stew"\]'},
    {"path": "/recipes?tags=quick", "expect": r'\["soup","salad"\]'},
    {"path": "/recipes?tags=warm,quick", "expect": r'\["soup"\]'},
    {"path": "/recipes", "expect": r'\["soup","salad","stew"\]'},
    {"path": "/recipes?tags=sweet", "expect": r"\[\]"},
    {"path": "/recipes?tags=", "expect": r'\["soup","salad","stew"\]'},
]
