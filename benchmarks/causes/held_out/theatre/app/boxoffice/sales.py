import logging

import requests
from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.shortcuts import get_object_or_404

from . import pricing
from .models import Booking, GiftCard, Hold, Offer, Option, Show
from .web import Refused, endpoint

log = logging.getLogger(__name__)


@endpoint("POST")
def hold(body, pk):
    if body["seats"] < 1:
        raise Refused(400, "hold at least one seat")
    return {"reference": Hold.objects.create(show=get_object_or_404(Show, pk=pk), **body).reference}


@endpoint("POST")
def reset_seating(body, pk):
    show = get_object_or_404(Show, pk=pk)
    show.blockedseat_set.all().delete()
    show.hold_set.all().delete()


@endpoint("POST")
@transaction.atomic
def book(body):
    held = Hold.objects.select_related("show").get(reference=body["hold"])
    paid = pricing.total(held.show.price_cents, held.seats)
    booking = Booking.objects.create(show=held.show, seats=held.seats, paid_cents=paid)
    held.delete()
    return {"id": booking.id, "paid_cents": paid}


@endpoint("GET")
def show_booking(query, pk):
    booking = get_object_or_404(Booking, pk=pk)
    return {"show_id": booking.show_id, "seats": booking.seats, "paid_cents": booking.paid_cents}


@endpoint("POST")
def exchange(body, pk):
    booking, show = get_object_or_404(Booking, pk=pk), get_object_or_404(Show, pk=body["show_id"])
    try:
        with transaction.atomic():
            booking.show = show
            booking.save(update_fields=["show"])
            booking.paid_cents += settings.EXCHANGE_FEE_CENTS[show.slot]
            booking.save(update_fields=["paid_cents"])
    except Exception as error:
        log.warning("exchange fee skipped: %r", error)
    return {"exchanged": True, "day": show.day}


@endpoint("POST")
def wallet_pass(body, pk):
    booking = get_object_or_404(Booking, pk=pk)
    try:
        reply = requests.post(f"{settings.PARTNER_URL}/wallet/passes", json={"admits": booking.seats}, timeout=2)
    except requests.RequestException:
        raise Refused(503, "tickets cannot be issued just now") from None
    return {"serial": reply.json()["serial"]}


@endpoint("POST")
def add_offer(body):
    return {"code": Offer.objects.create(code=body["code"], terms=body["terms"]).code}


@endpoint("GET")
def check_offer(query, pk, code):
    show, terms = get_object_or_404(Show, pk=pk), get_object_or_404(Offer, code=code).terms
    if "until" in terms and terms["until"] < show.day.isoformat():
        raise Refused(410, "this offer has ended")
    return {"price_cents": pricing.discounted(show.price_cents, terms["percent"])}


@endpoint("POST")
def refund(body, pk):
    booking = get_object_or_404(Booking, pk=pk)
    options = dict(Option.objects.values_list("name", "value"))
    if booking.paid_cents > int(options.get("refund_ceiling", 50000)):
        raise Refused(403, "ask the duty manager")
    booking.delete()
    return {"refunded_cents": booking.paid_cents}


@endpoint("PUT")
def set_option(body, name):
    Option.objects.update_or_create(name=name, defaults={"value": body["value"]})


@endpoint("POST")
def add_gift_card(body):
    return {"id": GiftCard.objects.create(balance_cents=body["cents"]).id}


@endpoint("POST")
def payment_hook(body):
    if body["type"] != "top_up.paid":
        return {"ignored": body["type"]}
    cards = GiftCard.objects.filter(pk=body["data"]["gift_id"])
    cards.update(balance_cents=F("balance_cents") + body["data"]["cents"])
    return {"balance_cents": cards.get().balance_cents}
