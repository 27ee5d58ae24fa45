"""A nested blueprint does not get its parent's subdomain."""

from flask import Blueprint, Flask


def status(url, parent_options, child_options):
    app = Flask(__name__, subdomain_matching=True)
    app.config["SERVER_NAME"] = "shop.example"
    parent, child = Blueprint("api", __name__), Blueprint("orders", __name__)
    parent.add_url_rule("/", "index", lambda: "index")
    child.add_url_rule("/orders", "orders", lambda: "orders")
    parent.register_blueprint(child, **child_options)
    app.register_blueprint(parent, **parent_options)
    return app.test_client().get(url).status_code


def test_nested():
    assert status("http://shop.example/orders", {}, {}) == 200


def test_prefix_of_the_parent():
    assert status("http://shop.example/api/orders", {"url_prefix": "/api"}, {}) == 200


def test_subdomain():
    assert status("http://api.shop.example/", {"subdomain": "api"}, {}) == 200


def test_unknown_subdomain():
    assert status("http://blog.shop.example/", {"subdomain": "api"}, {}) == 404


def test_subdomain_of_the_child():
    assert status("http://api.shop.example/orders", {}, {"subdomain": "api"}) == 200


def test_subdomain_of_the_parent():
    assert status("http://api.shop.example/orders", {"subdomain": "api"}, {}) == 200
