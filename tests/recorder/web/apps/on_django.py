import json

from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.management import execute_from_command_line
from django.core.wsgi import get_wsgi_application
from django.http import Http404, HttpResponse, JsonResponse, StreamingHttpResponse
from django.urls import include, path
from django.utils.deprecation import MiddlewareMixin
from pricing import SoldOut, price, rows

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="x", MIDDLEWARE=[f"{__name__}.Apologise"])


class Apologise(MiddlewareMixin):
    def process_exception(self, request, error):
        return HttpResponse("sold out", status=409) if isinstance(error, SoldOut) else None


def item(request, number):
    return JsonResponse({"cents": price(number)})


def sold_out(request):
    raise SoldOut


def missing(request):
    raise Http404


urlpatterns = [
    path("shop/", include([path("items/<int:number>", item)])),
    path("orders", lambda request: JsonResponse({"sku": json.loads(request.body)["sku"]})),
    path("sold-out", sold_out),
    path("missing", missing),
    path("export", lambda request: StreamingHttpResponse(rows("fail" in request.GET))),
]
app, asgi_app = get_wsgi_application(), get_asgi_application()

if __name__ == "__main__":
    execute_from_command_line()
