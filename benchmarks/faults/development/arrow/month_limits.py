"""Two calendar months that are shorter than 61 days are called one month."""

import arrow
from bottle import Bottle, request

app = Bottle()


@app.get("/due")
def due():
    return {"due": arrow.get(request.query.date).humanize(arrow.get(request.query.today))}


REQUESTS = [
    {"path": "/due?today=2025-02-01&date=2025-02-04", "expect": "in 3 days"},
    {"path": "/due?today=2025-02-01&date=2025-02-15", "expect": "in 2 weeks"},
    {"path": "/due?today=2025-02-01&date=2025-03-05", "expect": "in a month"},
    {"path": "/due?today=2025-02-01&date=2025-06-01", "expect": "in 4 months"},
    {"path": "/due?today=2025-02-01&date=2024-01-01", "expect": "a year ago"},
    {"path": "/due?today=2025-02-01&date=2025-04-01", "expect": "in 2 months"},
]
