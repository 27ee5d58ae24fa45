"""The redirect to the login page carries the arguments of the view that was asked for."""

from flask import Flask
from flask_login import LoginManager, UserMixin, current_user, login_required

app = Flask(__name__)
app.secret_key = "only-for-the-benchmark"
logins = LoginManager(app)
logins.login_view = "login"


class Member(UserMixin):
    def __init__(self, name):
        self.id = name


@logins.request_loader
def member_of(request):
    return Member(request.headers["X-Member"]) if "X-Member" in request.headers else None


@app.get("/login")
def login():
    return "Please log in."


@app.get("/account")
@login_required
def account():
    return {"member": current_user.id}


@app.get("/invoices/<int:number>")
@login_required
def invoice(number):
    return {"invoice": number}


REQUESTS = [
    {"path": "/login", "expect": "Please"},
    {"path": "/account", "expect": r"Location: /login\?next=%2Faccount\n"},
    {"path": "/account", "headers": {"X-Member": "ines"}, "expect": "ines"},
    {"path": "/invoices/12", "headers": {"X-Member": "ines"}, "expect": "12"},
    {"path": "/invoices/latest", "expect": "^404"},
    {"path": "/invoices/31", "expect": r"Location: /login\?next=%2Finvoices%2F31\n"},
]
