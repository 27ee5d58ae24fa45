"""Two slashes in a path are merged, but three are not."""

from werkzeug import Request, Response
from werkzeug.routing import Map, Rule

routes = Map([Rule("/manual/", endpoint="contents"), Rule("/manual/<chapter>/<int:page>", endpoint="page")])


@Request.application
def app(request):
    endpoint, values = routes.bind_to_environ(request.environ).match()
    return Response(f"{endpoint} {list(values.values())}")


REQUESTS = [
    {"path": "/manual/", "expect": "^200.*contents"},
    {"path": "/manual/setup/1", "expect": "^200.*'setup', 1"},
    {"path": "/manual/usage/4", "expect": "^200.*'usage', 4"},
    {"path": "/manual//usage/4", "expect": "^308.*/manual/usage/4"},
    {"path": "/manual/usage//5", "expect": "^308.*/manual/usage/5"},
    {"path": "/manual///usage/4", "expect": "^308.*/manual/usage/4"},
]
