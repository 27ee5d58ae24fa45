"""A nested blueprint that is exempt from the CSRF check is still checked."""

from flask import Blueprint, Flask
from flask_wtf import CSRFProtect, FlaskForm
from wtforms import StringField

app = Flask(__name__)
app.secret_key = "only-for-the-benchmark"
csrf = CSRFProtect(app)
api, hooks, metrics = (Blueprint(name, __name__, url_prefix=f"/{name}") for name in ("api", "hooks", "metrics"))
csrf.exempt(hooks)
csrf.exempt(metrics)


class Contact(FlaskForm):
    message = StringField()


@app.route("/contact", methods=["GET", "POST"])
def contact():
    form = Contact()
    return "Thank you." if form.validate_on_submit() else form.hidden_tag() + form.message()


@api.get("/status")
def status():
    return {"up": True}


@metrics.post("/visit")
def visit():
    return "", 204


@hooks.post("/shipped")
def shipped():
    return {"received": True}


api.register_blueprint(hooks)
app.register_blueprint(api)
app.register_blueprint(metrics)

REQUESTS = [
    {"path": "/contact", "expect": "csrf_token"},
    {"path": "/api/status", "expect": "^200"},
    {"method": "POST", "path": "/metrics/visit", "expect": "^204"},
    {"method": "POST", "path": "/contact", "expect": "^400"},
    {"path": "/api/hooks/shipped", "expect": "^405"},
    {"method": "POST", "path": "/api/hooks/shipped", "expect": "^200"},
]
