"""A coffee roaster's wholesale shop: Express, better-sqlite3 and fetch, as ES modules."""

from benchmarks.causes import DURATION, NO_ROWS, NULL, SAME, Suite, either, labelled, near, route

suite = Suite(serve="src/server.js {port}", setup="src/migrate.js", program="node")

SKUS = ["house", "sidamo", "huila", "decaf"]
DAYS = ["mon,thu", "tue,fri", "wed", "mon,wed,fri"]


def cafe(run, n, **fields):
    body = {"label": f"Kiosk {n + 2}", "delivery_days": DAYS[n % 4], "points": 40 + n * 37 % 400}
    return run.ok("POST /cafes", body | fields)["id"]


def order(run, n):
    return {"cafe_id": cafe(run, n), "sku": SKUS[n % 4], "bags": 2 + n * 5 % 13}


def subscription(run, n, **fields):
    return run.ok("POST /subscriptions", order(run, n) | fields)["id"]


def batch(run, n, **fields):
    green = 9000 + n * 730 % 6000
    body = {"sku": SKUS[n % 4], "green_grams": green, "roasted_grams": green * (83 + n % 5) // 100}
    return run.ok("POST /batches", body | fields)["id"]


@suite.bug("nulled", symptom=["TypeError", "split"], cause=[near("delivery_days", NULL), route("PUT /cafes/*")])
def cafe_renamed(run):
    ids = [cafe(run, n) for n in range(13)]
    for n in (2, 6, 9):
        run.ok(f"PUT /cafes/{ids[n]}", {"label": f"Counter {n}", "delivery_days": DAYS[(n + 1) % 4]})
    for n, cafe_id in enumerate(ids):
        (run.ok if n < 12 else run.probe)(f"GET /cafes/{cafe_id}/schedule")
    run.ok(f"PUT /cafes/{ids[4]}", {"label": "Canal Espresso"})
    run.ok("GET /coffees")
    run.buggy(f"GET /cafes/{ids[4]}/schedule", status=500)


@suite.bug("gone", symptom=["TypeError", "reading 'title'"], cause=["winter-spice", route("DELETE /coffees/*")])
def seasonal_coffee_withdrawn(run):
    run.ok("POST /coffees", {"sku": "winter-spice", "title": "Winter Spice", "price_cents": 1190, "bags": 300})
    victim = subscription(run, 3, sku="winter-spice")
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"GET /subscriptions/{subscription(run, n)}/next-box")
    run.ok("DELETE /coffees/winter-spice")
    run.ok("GET /coffees")
    run.buggy(f"GET /subscriptions/{victim}/next-box", status=500)


@suite.bug("lied", symptom=["cancelled"], cause=[near("update", NO_ROWS, 240), either("packed", "placed")])
def packed_order_cancelled(run):
    for n in range(13):
        order_id = run.ok("POST /orders", order(run, n))["id"]
        (run.ok if n < 12 else run.probe)(f"POST /orders/{order_id}/cancel")
    packed = [run.ok("POST /orders", order(run, n))["id"] for n in range(3)]
    for order_id in packed:
        run.ok(f"POST /orders/{order_id}/pack")
    assert run.buggy(f"POST /orders/{packed[1]}/cancel")["status"] == "cancelled"
    assert run.ok(f"GET /orders/{packed[1]}")["status"] == "packed"


@suite.bug("lost-update", symptom=[near("bags", "273")], cause=[route("POST /orders"), "196"])
def ordered_during_restock(run):
    run.partner.reply("/printer/v1/labels", {"queued": True})
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"POST /coffees/{SKUS[n % 4]}/restock", {"bags": 30 + n * 7 % 50})
        if n % 4 == 0:
            run.ok("POST /orders", order(run, n))
    run.ok("POST /coffees", {"sku": "nyeri", "title": "Nyeri Peaberry", "price_cents": 1520, "bags": 213})
    meanwhile = order(run, 1) | {"sku": "nyeri", "bags": 17}
    run.partner.during("/printer/v1/labels", lambda: run.ok("POST /orders", meanwhile))
    assert run.buggy("POST /coffees/nyeri/restock", {"bags": 60})["bags"] == 273


@suite.bug("stale-cache", symptom=[near("price_cents", "1340")], cause=[route("PATCH /coffees/*"), "1465"])
def coffee_repriced(run):
    run.ok("POST /coffees", {"sku": "tarrazu", "title": "Tarrazu Honey", "price_cents": 1340, "bags": 500})
    for n in range(12):
        run.ok(f"GET /coffees/{[*SKUS, 'tarrazu'][n % 5]}")
    run.probe("GET /coffees/huila")
    run.ok("PATCH /coffees/tarrazu", {"price_cents": 1465})
    run.ok("GET /coffees/house")
    assert run.buggy("GET /coffees/tarrazu")["price_cents"] == 1340


@suite.bug(
    "twice",
    symptom=[near("points", "587")],
    cause=["INV-7731", either(SAME, near(labelled("first notice"), "INV-7731", 300))],
)
def payment_notified_again(run):
    for n in range(13):
        event = {"cafe_id": cafe(run, n), "invoice": f"INV-{7600 + n * 9}", "paid_cents": 8200 + n * 1730}
        (run.ok if n < 12 else run.probe)("POST /webhooks/payments", event)
    event = {"cafe_id": cafe(run, 0, points=215), "invoice": "INV-7731", "paid_cents": 18640}
    run.ok("POST /webhooks/payments", event, label="first notice")
    run.ok("GET /coffees")
    assert run.buggy("POST /webhooks/payments", event)["points"] == 587


@suite.bug("third-party", symptom=[near("shipping_cents", NULL)], cause=["/courier/v2/rates", "surcharges"])
def courier_rates_reshaped(run):
    ids = [run.ok("POST /orders", order(run, n))["id"] for n in range(14)]
    for n in range(13):
        rate = {"base_cents": 490 + n * 45 % 300, "fuel_cents": 30 + n * 7 % 40, "days": 1 + n % 3}
        run.partner.reply("/courier", rate)
        (run.ok if n < 12 else run.probe)(f"GET /orders/{ids[n]}/shipping")
    run.partner.reply("/courier", {"base_cents": 610, "surcharges": [{"kind": "fuel", "cents": 48}], "days": 2})
    assert run.buggy(f"GET /orders/{ids[13]}/shipping")["shipping_cents"] is None


@suite.bug("format", symptom=[near("bags", "123")], cause=[near("extra_bags", either('"3"', "'3'", "string", "text"))])
def extra_bags_from_a_form(run):
    for n in range(13):
        request = f"POST /subscriptions/{subscription(run, n)}/extra"
        (run.ok if n < 12 else run.probe)(request, {"extra_bags": 1 + n % 4})
    victim = subscription(run, 2, bags=12)
    assert run.buggy(f"POST /subscriptions/{victim}/extra", {"extra_bags": "3"})["bags"] == 123


@suite.bug("setting", symptom=[near("total_cents", "5704")], cause=[near(either("VAT_PERCENT", "vatPercent"), "0.07")])
def vat_as_a_fraction(run):
    for n in range(13):
        (run.ok if n < 12 else run.probe)("POST /orders", order(run, n))
    run.restart(VAT_PERCENT="0.07")
    run.ok("GET /coffees")
    assert run.buggy("POST /orders", order(run, 0) | {"bags": 6})["total_cents"] == 5704
    run.restart()


@suite.bug("scale", symptom=[route("GET /cafes/*/orders"), DURATION], cause=[near("coffees", "418")])
def long_order_history(run):
    def with_orders(count):
        cafe_id = cafe(run, count)
        past = [{"sku": SKUS[n % 4], "bags": 2 + n % 9, "total_cents": 2100 + n * 310 % 9000} for n in range(count)]
        run.ok(f"POST /cafes/{cafe_id}/history", {"orders": past})
        return cafe_id

    for n in range(12):
        run.ok(f"GET /cafes/{with_orders(1 + n * 3 % 7)}/orders")
    run.probe(f"GET /cafes/{with_orders(8)}/orders")
    assert len(run.buggy(f"GET /cafes/{with_orders(418)}/orders")["lines"]) == 418


@suite.bug("crash", symptom=["TypeError", "not iterable"], cause=[near("reading", "6:15 187.5C", 60)])
def reading_with_a_decimal(run):
    for n in range(13):
        readings = "; ".join(f"{2 * step}:{10 + n * 3} {110 + step * 21 + n}C" for step in range(1, 4 + n % 3))
        (run.ok if n < 12 else run.probe)(f"POST /batches/{batch(run, n)}/curve", {"readings": readings})
    readings = "2:05 128C; 4:10 161C; 6:15 187.5C; 8:40 204C"
    run.buggy(f"POST /batches/{batch(run, 4)}/curve", {"readings": readings}, status=500)


@suite.bug(
    "regression",
    symptom=[near("loss_percent", "17.6")],
    cause=["Share the rounding of percentages", "roasting.js"],
    innocent=["Keep coffee cards for longer", "Say how to start the shop"],
)
def percentages_refactored(run):
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"GET /batches/{batch(run, n)}/yield")
    victim = batch(run, 1, green_grams=12000, roasted_grams=10200)
    run.commit("Keep coffee cards for longer", "src/routes/coffees.js", "10 * 60 * 1000", "15 * 60 * 1000")
    run.commit(
        "Share the rounding of percentages",
        "src/lib/roasting.js",
        "  return Math.round((lost / greenGrams) * 1000) / 10;\n}",
        "  return percent(lost, roastedGrams);\n}\n\n"
        "export function percent(part, whole) {\n  return Math.round((part / whole) * 1000) / 10;\n}",
    )
    run.commit("Say how to start the shop", "README.md", "", "# Roastery\n\nRun `node src/server.js 3000`.\n")
    run.restart()
    assert run.buggy(f"GET /batches/{victim}/yield")["loss_percent"] == 17.6


@suite.healthy
def ordinary_traffic(run):
    cafe_id = run.probe("POST /cafes", {"label": "Tram Stop", "delivery_days": "tue,fri", "points": 120})["id"]
    run.probe(f"PUT /cafes/{cafe_id}", {"label": "Old Tram Stop", "delivery_days": "mon,thu"})
    run.probe(f"GET /cafes/{cafe_id}/schedule")
    run.probe("GET /cafes/9041/schedule", status=404)
    run.probe("POST /cafes", {"label": "No Days"}, status=400)
    run.probe("POST /coffees", {"sku": "cerrado", "title": "Cerrado Pulped", "price_cents": 1050, "bags": 8})
    run.probe("PATCH /coffees/cerrado", {"price_cents": 1090})
    run.probe("GET /coffees/cerrado")
    run.probe("POST /orders", {"cafe_id": cafe_id, "sku": "cerrado", "bags": 12}, status=409)
    run.probe("DELETE /coffees/cerrado")
    run.probe("GET /coffees")
    order_id = run.probe("POST /orders", {"cafe_id": cafe_id, "sku": "huila", "bags": 5})["id"]
    run.probe(f"POST /orders/{order_id}/pack")
    run.probe(f"GET /orders/{order_id}")
    run.probe("POST /subscriptions", {"cafe_id": cafe_id, "sku": "decaf", "bags": 4})
    run.probe("POST /batches", {"sku": "house", "green_grams": 11000, "roasted_grams": 9350})
    run.probe("GET /menu", status=404)
