"""A city's bike hire service."""

from flask import Flask
from werkzeug.exceptions import HTTPException

from . import db, fleet, plans, riders, rides, stations


def create_app():
    app = Flask(__name__)
    app.teardown_appcontext(db.close)
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    for module in (fleet, plans, riders, rides, stations):
        app.register_blueprint(module.api)
    return app
