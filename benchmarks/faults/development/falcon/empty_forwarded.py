"""A `Forwarded` header that names no hop raises IndexError."""

import falcon


class Links:
    def on_get(self, request, response):
        response.media = {"self": request.forwarded_uri}


app = falcon.App()
app.add_route("/links", Links())

REQUESTS = [
    {"path": "/links", "expect": "http://127"},
    {"path": "/links", "headers": {"X-Forwarded-Proto": "https"}, "expect": "https://127"},
    {"path": "/links", "headers": {"Forwarded": "proto=https;host=shop.example"}, "expect": "https://shop.example"},
    {"path": "/links", "headers": {"Forwarded": "host=a.example, host=b.example"}, "expect": "http://a.example"},
    {"path": "/links", "headers": {"Forwarded": "for=unknown"}, "expect": "http://127"},
    {"path": "/links", "headers": {"Forwarded": "shop.example"}, "expect": "http://127"},
]
