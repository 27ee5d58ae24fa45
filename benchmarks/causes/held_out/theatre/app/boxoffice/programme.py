import requests
from django.conf import settings
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import cache_page

from . import pricing
from .models import BlockedSeat, Hall, Production, Show
from .web import Refused, endpoint


@endpoint("POST")
def add_hall(body):
    return {"id": Hall.objects.create(**body).id}


@endpoint("DELETE")
def remove_hall(body, pk):
    get_object_or_404(Hall, pk=pk).delete()


@endpoint("POST")
def add_production(body):
    return {"id": Production.objects.create(**body).id}


@endpoint("PUT")
def set_guidance(body, pk):
    production = get_object_or_404(Production, pk=pk)
    production.minimum_age = body["minimum_age"]
    production.save(update_fields=["minimum_age"])


@endpoint("POST")
def translate(body, pk):
    production = get_object_or_404(Production, pk=pk)
    reply = requests.post(f"{settings.PARTNER_URL}/translate", json={"text": production.blurb, "to": "cy"}, timeout=20)
    production.blurb_cy = reply.json()["text"]
    production.save()
    return {"title": production.title, "blurb_cy": production.blurb_cy, "minimum_age": production.minimum_age}


@endpoint("POST")
def add_show(body):
    return {"id": Show.objects.create(**body).id}


@cache_page(600)
@endpoint("GET")
def listing(query, pk):
    show = get_object_or_404(Show, pk=pk)
    return {"day": show.day, "slot": show.slot, "price_cents": show.price_cents, "state": show.state}


@endpoint("POST")
def call_off(body, pk):
    return {"changed": Show.objects.filter(pk=pk).update(state="cancelled")}


@endpoint("GET")
def staffing(query, pk):
    show = get_object_or_404(Show, pk=pk)
    return {"day": show.day, "ushers": show.hall.doors * 2}


@endpoint("GET")
def quote(query, pk):
    show, seats = get_object_or_404(Show, pk=pk), int(query.get("seats", 1))
    return {"seats": seats, "total_cents": pricing.total(show.price_cents, seats)}


@endpoint("POST")
def block_seats(body, pk):
    show = get_object_or_404(Show, pk=pk)
    return {"blocked": sum(BlockedSeat.objects.get_or_create(show=show, seat=seat)[1] for seat in body["seats"])}


def split_seat(seat):
    number = int(seat[1:])
    if number > 40:
        raise Refused(400, "rows end at seat 40")
    return seat[0], number


@endpoint("GET")
def directions(query):
    try:
        row, number = split_seat(query["seat"])
    except Exception as error:
        raise Refused(400, error.message) from error
    return {"level": "stalls" if row.upper() < "M" else "circle", "door": "left" if number <= 20 else "right"}
