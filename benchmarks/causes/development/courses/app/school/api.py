import functools
import json

from django.http import Http404, JsonResponse
from django.views.decorators.http import require_http_methods


def endpoint(method, *required, status=200):
    """Makes a JSON view: the body is `request.data`, and the returned dictionary is the reply."""

    def decorate(view):
        @require_http_methods([method])
        @functools.wraps(view)
        def wrapper(request, **arguments):
            request.data = json.loads(request.body or "{}")
            if missing := [name for name in required if name not in request.data]:
                return JsonResponse({"missing": missing}, status=400)
            try:
                return JsonResponse(view(request, **arguments), status=status)
            except Http404:
                return JsonResponse({"error": "not found"}, status=404)

        return wrapper

    return decorate
