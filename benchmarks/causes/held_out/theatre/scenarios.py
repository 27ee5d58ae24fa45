"""A box office: Django and its ORM, requests, settings in a table and a module, and the page cache."""

import itertools
import re

from benchmarks.causes import DURATION, NULL, ROLLBACK, SAME, Suite, either, labelled, near, route

suite = Suite(serve="manage.py runserver --noreload 127.0.0.1:{port}", setup="manage.py migrate --run-syncdb")

TITLES = ["The Tempest", "Winter Lights", "Salt and Slate", "A Long Crossing"]
serials = itertools.count(500)


def hall(run, n):
    return run.ok("POST /halls", {"label": f"Studio {n + 1}", "doors": 2 + n % 4})["id"]


def show(run, n, hall_id, **fields):
    body = {"hall_id": hall_id, "day": f"2031-0{3 + n % 5}-{10 + n % 18}", "slot": ["evening", "matinee"][n % 2]}
    return run.ok("POST /shows", body | {"price_cents": 1400 + n * 450 % 3100} | fields)["id"]


def shows(run, count):
    halls = [hall(run, n) for n in range(2)]
    return [show(run, n, halls[n % 2]) for n in range(count)]


def hold(run, show_id, n, **fields):
    body = {"reference": f"H{next(serials)}", "seats": 1 + n % 5}
    return run.ok(f"POST /shows/{show_id}/holds", body | fields)["reference"]


def bookings(run, count):
    ids = shows(run, 3)
    return [run.ok("POST /bookings", {"hold": hold(run, ids[n % 3], n)})["id"] for n in range(count)]


def production(run, n, **fields):
    body = {"title": TITLES[n % 4], "blurb": f"A play in {2 + n % 3} acts.", "minimum_age": [0, 8, 12, 16][n % 4]}
    return run.ok("POST /productions", body | fields)["id"]


def seats(count, first=0):
    return [f"{chr(ord('A') + n // 30)}{1 + n % 30}" for n in range(first, first + count)]


def top_up(gift_id, cents, event):
    return {"event": event, "type": "top_up.paid", "data": {"gift_id": gift_id, "cents": cents}}


def rehearse(run):
    """Twelve passing runs and then a healthy one, each as its number and the way to send it."""
    return enumerate([run.ok] * 12 + [run.probe])


@suite.bug("nulled", symptom=["AttributeError", "doors"], cause=[near("hall_id", NULL), route("DELETE /halls/*")])
def hall_closed_under_a_show(run):
    ids, closed = shows(run, 13), hall(run, 2)
    victim = show(run, 4, closed)
    show(run, 5, closed)
    for n, send in rehearse(run):
        send(f"GET /shows/{ids[n]}/staffing")
    run.ok(f"DELETE /halls/{closed}")
    hold(run, victim, 1)
    run.buggy(f"GET /shows/{victim}/staffing", status=500)


@suite.bug("gone", symptom=["DoesNotExist"], cause=["HX-4417", route("POST /shows/*/reset")])
def reset_drops_a_live_hold(run):
    ids = shows(run, 4)
    for n, send in rehearse(run):
        send("POST /bookings", {"hold": hold(run, ids[n % 4], n)})
    hold(run, ids[1], 2, reference="HX-4417")
    hold(run, ids[1], 3)
    run.ok(f"POST /shows/{ids[1]}/reset")
    run.ok("POST /bookings", {"hold": hold(run, ids[2], 0)})
    run.buggy("POST /bookings", {"hold": "HX-4417"}, status=500)


@suite.bug("lied", symptom=[near("exchanged", "true", 20)], cause=[ROLLBACK, near("KeyError", "preview")])
def exchange_to_a_preview(run):
    ids, targets = bookings(run, 14), shows(run, 4)
    for n, send in rehearse(run):
        send(f"POST /bookings/{ids[n]}/exchange", {"show_id": targets[n % 4]})
    preview = show(run, 2, hall(run, 1), slot="preview")
    run.buggy(f"POST /bookings/{ids[13]}/exchange", {"show_id": preview})
    assert run.ok(f"GET /bookings/{ids[13]}")["show_id"] != preview


@suite.bug(
    "lost-update",
    symptom=[near("minimum_age", "8", 30)],
    cause=[either(route("PUT /productions/*/guidance"), labelled("guidance")), near("minimum_age", "15", 60)],
)
def save_restores_the_old_age(run):
    for n, send in rehearse(run):
        run.partner.reply("/translate", {"text": f"Drama mewn {2 + n % 3} act."})
        send(f"POST /productions/{production(run, n)}/translation")
    victim = production(run, 1)
    guidance = f"PUT /productions/{victim}/guidance"
    run.partner.during("/translate", lambda: run.ok(guidance, {"minimum_age": 15}, label="guidance"))
    assert run.buggy(f"POST /productions/{victim}/translation")["minimum_age"] == 8


@suite.bug("stale-cache", symptom=["on_sale"], cause=["cancelled", route("POST /shows/*/cancellation")])
def cancelled_show_still_on_sale(run):
    ids = shows(run, 7)
    for n, send in rehearse(run):
        send(f"GET /shows/{ids[n % 7]}")
    run.ok(f"POST /shows/{ids[3]}/cancellation")
    run.probe(f"GET /shows/{ids[4]}")
    assert run.buggy(f"GET /shows/{ids[3]}")["state"] == "on_sale"


@suite.bug(
    "twice", symptom=[near("balance_cents", "7900")], cause=["evt_5521", either(SAME, labelled("first delivery"))]
)
def webhook_delivered_again(run):
    gifts = [run.ok("POST /gift-cards", {"cents": 1000 + n * 1500})["id"] for n in range(5)]
    for n, send in rehearse(run):
        send("POST /hooks/payments", top_up(gifts[n % 5], 1000 + n * 500 % 3500, f"evt_{5400 + n * 7}"))
    delivery = top_up(run.ok("POST /gift-cards", {"cents": 2900})["id"], 2500, "evt_5521")
    run.ok("POST /hooks/payments", delivery, headers={"Delivery-Attempt": "1"}, label="first delivery")
    run.ok("POST /hooks/payments", top_up(gifts[0], 1500, "evt_5530"))
    assert run.buggy("POST /hooks/payments", delivery, headers={"Delivery-Attempt": "2"})["balance_cents"] == 7900


@suite.bug(
    "third-party",
    symptom=["503", "cannot be issued"],
    cause=[near("/wallet/passes", re.compile(r"timed? ?out"), 300)],
)
def wallet_service_hangs(run):
    ids = bookings(run, 14)
    for n, send in rehearse(run):
        run.partner.reply("/wallet/passes", {"serial": f"WP{8100 + n}"}, status=201, delay=n % 3 * 0.02)
        send(f"POST /bookings/{ids[n]}/wallet")
    run.partner.reply("/wallet/passes", {"serial": "WP8113"}, status=201, delay=4, times=1)
    run.buggy(f"POST /bookings/{ids[13]}/wallet", status=503)


@suite.bug("format", symptom=["410", "offer has ended"], cause=[near("until", "01/12/2031"), route("POST /offers")])
def offer_dated_day_first(run):
    ids = shows(run, 5)
    for n in range(6):
        run.ok("POST /offers", {"code": f"CLUB{n}", "terms": {"percent": 10 + n * 5, "until": f"2031-1{n % 3}-28"}})
    run.ok("POST /offers", {"code": "SCHOOLS", "terms": {"percent": 30, "until": "01/12/2031"}})
    for n, send in rehearse(run):
        send(f"GET /shows/{ids[n % 5]}/offers/CLUB{n % 6}")
    run.buggy(f"GET /shows/{ids[2]}/offers/SCHOOLS", status=410)


@suite.bug("scale", symptom=[DURATION], cause=[near(either("seats", "blockedseat"), "420", 300)])
def whole_house_blocked(run):
    ids = shows(run, 14)
    for n, send in rehearse(run):
        send(f"POST /shows/{ids[n]}/blocks", {"seats": seats(1 + n * 3 % 7, first=n * 17)})
    assert run.buggy(f"POST /shows/{ids[13]}/blocks", {"seats": seats(420)})["blocked"] == 420


@suite.bug("crash", symptom=["AttributeError", "message"], cause=["invalid literal for int", "BB12"])
def error_handler_fails(run):
    for n, send in rehearse(run):
        send(f"GET /directions?seat={seats(1, first=n * 47)[0]}")
    run.probe("GET /directions?seat=C77", status=400)
    run.buggy("GET /directions?seat=BB12", status=500)


@suite.healthy
def ticket_window(run):
    sold, ids, play = bookings(run, 8), shows(run, 4), production(run, 2)
    run.probe("POST /productions", {"title": "Les Fées d’hiver"})
    run.probe(f"PUT /productions/{play}/guidance", {"minimum_age": 14})
    run.probe("GET /shows/90001/staffing", status=404)
    run.probe("GET /bookings", status=405)
    run.probe(f"POST /shows/{ids[0]}/holds", {"reference": "H-NONE", "seats": 0}, status=400)
    run.probe("POST /bookings", {"hold": hold(run, ids[0], 0, seats=9)})
    run.probe(f"GET /shows/{ids[1]}/quote")
    run.probe(f"POST /shows/{ids[2]}/cancellation")
    assert run.probe(f"GET /shows/{ids[2]}")["state"] == "cancelled"
    run.ok(f"POST /shows/{ids[3]}/blocks", {"seats": ["A1", "A2"]})
    run.probe(f"POST /shows/{ids[3]}/blocks", {"seats": ["A2", "A3"]})
    run.probe(f"POST /shows/{ids[3]}/reset")
    run.ok("POST /offers", {"code": "FRIENDS", "terms": {"percent": 15}})
    run.probe(f"GET /shows/{ids[1]}/offers/FRIENDS")
    run.probe("POST /hooks/payments", {"event": "evt_9001", "type": "payout.sent", "data": {}})
    run.probe(f"DELETE /halls/{hall(run, 5)}")
    run.probe(f"POST /bookings/{sold[0]}/exchange", {"show_id": ids[0]})
    run.probe(f"GET /bookings/{sold[0]}")


@suite.bug("setting", symptom=["403", "duty manager"], cause=[near("refund_ceiling", "600"), route("PUT /options/*")])
def ceiling_entered_in_pounds(run):
    for name, value in {"refund_ceiling": "50000", "doors_open_minutes": "45", "print_logo": "yes"}.items():
        run.ok(f"PUT /options/{name}", {"value": value})
    ids = bookings(run, 14)
    for n, send in rehearse(run):
        send(f"POST /bookings/{ids[n]}/refund")
    run.ok("PUT /options/refund_ceiling", {"value": "600"})
    run.buggy(f"POST /bookings/{ids[13]}/refund", status=403)


@suite.bug(
    "regression",
    symptom=[near("total_cents", "9900", 30)],
    cause=["Simplify the total", "pricing.py", "BOOKING_FEE_CENTS) * seats"],
    innocent=["Never discount below zero", "Give the translator longer"],
)
def fee_charged_per_seat(run):
    ids = shows(run, 5)
    for n, send in rehearse(run):
        send(f"GET /shows/{ids[n % 5]}/quote?seats={1 + n % 6}")
    run.commit("Give the translator longer", "boxoffice/programme.py", "timeout=20", "timeout=30")
    run.commit(
        "Simplify the total",
        "boxoffice/pricing.py",
        "    tickets = price_cents * seats\n    return tickets + settings.BOOKING_FEE_CENTS",
        "    return (price_cents + settings.BOOKING_FEE_CENTS) * seats",
    )
    run.commit("Never discount below zero", "boxoffice/sales.py", 'terms["percent"]', 'min(terms["percent"], 100)')
    run.restart()
    assert run.buggy(f"GET /shows/{ids[2]}/quote?seats=4")["total_cents"] == 9900
