"""An asynchronous operation ignores its throttle."""

import django_site
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.urls import path

django_site.configure()

from ninja import ModelSchema, NinjaAPI
from ninja.pagination import paginate
from ninja.throttling import UserRateThrottle


class Ticket(models.Model):
    subject = models.CharField(max_length=40)


class TicketOut(ModelSchema):
    class Meta:
        model = Ticket
        fields = "__all__"


api = NinjaAPI()


@api.get("/tickets", response=list[TicketOut])
@paginate
def tickets(request):
    return Ticket.objects.order_by("id")


@api.get("/tickets/{number}", response=TicketOut)
async def ticket(request, number: int):
    return await Ticket.objects.aget(pk=number)


@api.post("/tickets", response=TicketOut, throttle=UserRateThrottle("2/h"))
async def open_ticket(request, subject: str):
    return await Ticket.objects.acreate(subject=subject)


urlpatterns = [path("api/", api.urls)]
django_site.create_tables()
app = get_wsgi_application()

REQUESTS = [
    {"method": "POST", "path": "/api/tickets?subject=Printer", "expect": "^200"},
    {"path": "/api/tickets", "expect": '"count": 1'},
    {"path": "/api/tickets/1", "expect": "Printer"},
    {"method": "POST", "path": "/api/tickets?subject=Badge", "expect": "^200"},
    {"path": "/api/tickets?limit=1&offset=1", "expect": "Badge"},
    {"method": "POST", "path": "/api/tickets?subject=Chair", "expect": "^429"},
]
