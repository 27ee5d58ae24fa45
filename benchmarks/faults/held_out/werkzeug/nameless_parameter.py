"""An `Authorization` header with a parameter that has no name crashes the request."""

from werkzeug import Request, Response


@Request.application
def app(request):
    credentials = request.authorization
    return Response(f"hello, {getattr(credentials, 'username', None) or 'guest'}")


REQUESTS = [
    {"path": "/greeting", "expect": "hello, guest"},
    {"path": "/greeting", "headers": {"Authorization": "Basic YW5uOnB3"}, "expect": "hello, ann"},
    {"path": "/greeting", "headers": {"Authorization": "Bearer abc"}, "expect": "hello, guest"},
    {"path": "/greeting", "headers": {"Authorization": 'Digest username="bo", realm="shop"'}, "expect": "hello, bo"},
    {"path": "/greeting", "headers": {"Authorization": "Digest username=cy, stale"}, "expect": "hello, cy"},
    {"path": "/greeting", "headers": {"Authorization": "Digest username=di, =shop"}, "expect": "hello, di"},
]
