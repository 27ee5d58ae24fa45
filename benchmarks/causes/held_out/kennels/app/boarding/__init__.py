from flask import Flask

from . import dogs, pens, stays
from .models import session


def create_app():
    app = Flask(__name__)
    for module in (dogs, pens, stays):
        app.register_blueprint(module.routes)
    app.teardown_appcontext(lambda error: session.remove())
    for status in (400, 404, 409, 422):
        app.register_error_handler(status, lambda error: ({"error": error.description}, error.code))
    return app
