"""A multiple choice is refused if the field converts its values and the choices are given as text."""

from flask import Flask, request
from wtforms import Form, SelectField, SelectMultipleField


class Booking(Form):
    guests = SelectField(choices=[("1", "One"), ("2", "Two")], coerce=int)
    meals = SelectMultipleField(choices=[("breakfast", "Breakfast"), ("dinner", "Dinner")])
    floors = SelectMultipleField(choices=[("1", "First"), ("2", "Second")], coerce=int)


app = Flask(__name__)


@app.post("/bookings")
def book():
    form = Booking(request.form)
    return (form.data, 201) if form.validate() else (form.errors, 422)


POST = {"path": "/bookings", "method": "POST", "headers": {"Content-Type": "application/x-www-form-urlencoded"}}
REQUESTS = [
    POST | {"body": "guests=1", "expect": "^201"},
    POST | {"body": "guests=2&meals=dinner", "expect": "^201"},
    POST | {"body": "guests=2&meals=breakfast&meals=dinner", "expect": "^201"},
    POST | {"body": "guests=1&meals=lunch", "expect": "^422"},
    POST | {"body": "guests=1&meals=breakfast", "expect": "^201"},
    POST | {"body": "guests=2&meals=dinner&floors=1", "expect": "^201"},
]
