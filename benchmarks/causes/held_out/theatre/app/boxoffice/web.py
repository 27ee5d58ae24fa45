import json

from django.http import Http404, HttpResponse, JsonResponse


class Refused(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status
        self.message = message


def endpoint(method):
    """A view that takes the JSON body and returns a dictionary, or nothing for 204."""

    def decorate(handler):
        def view(request, **arguments):
            if request.method != method:
                return JsonResponse({"error": "method not allowed"}, status=405)
            try:
                reply = handler(json.loads(request.body) if request.body else request.GET, **arguments)
            except Http404 as error:
                return JsonResponse({"error": str(error)}, status=404)
            except Refused as error:
                return JsonResponse({"error": error.message}, status=error.status)
            return HttpResponse(status=204) if reply is None else JsonResponse(reply)

        view.__name__ = view.__qualname__ = handler.__name__
        return view

    return decorate
