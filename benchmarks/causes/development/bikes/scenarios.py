"""Bike hire: Flask, sqlite3 and requests."""

from benchmarks.causes import DURATION, NO_ROWS, NULL, SAME, Suite, either, labelled, near, route

suite = Suite(serve="-m flask --app bikeshare run --port {port}", setup="-m bikeshare")

PLANS = ["casual", "commuter", "weekend"]
ZONES = ["centre", "harbour", "campus", "uptown"]


def station(run, n):
    body = {"label": f"Stand {n + 2}", "zone": ZONES[n % 4], "docks": 12 + n * 5 % 19}
    return run.ok("POST /stations", body)["id"]


def rider(run, n, **fields):
    return run.ok("POST /riders", {"plan": PLANS[n % 3], "credit_cents": 300 + n * 410 % 4700} | fields)["id"]


def ride(rider_id, n):
    return {"rider_id": rider_id, "bike_id": 1 + n * 7 % 40, "minutes": 6 + n * 11 % 37, "metres": 900 + n * 730 % 6100}


@suite.bug("nulled", symptom=["TypeError", "NoneType"], cause=[near("docks", NULL), route("PUT /stations/*")])
def station_renamed(run):
    ids = [station(run, n) for n in range(13)]
    for n in (1, 4, 7):
        run.ok(f"PUT /stations/{ids[n]}", {"label": f"Plaza {n}", "zone": ZONES[n % 4], "docks": 20 + n})
    for station_id in ids[:12]:
        run.ok(f"GET /stations/{station_id}/availability")
    run.probe(f"GET /stations/{ids[12]}/availability")
    run.ok(f"PUT /stations/{ids[5]}", {"label": "Market Hall", "zone": "harbour"})
    run.ok("GET /bikes/EB-101")
    run.buggy(f"GET /stations/{ids[5]}/availability", status=500)


@suite.bug("gone", symptom=["TypeError", "not subscriptable"], cause=["autumn-promo", route("DELETE /plans/*")])
def plan_retired(run):
    run.ok("POST /plans", {"code": "autumn-promo", "monthly_cents": 450, "minute_cents": 11})
    victim = rider(run, 2, plan="autumn-promo")
    for n in range(12):
        run.ok(f"GET /riders/{rider(run, n)}/quote?minutes={10 + n * 7 % 40}")
    run.probe(f"GET /riders/{rider(run, 13)}/quote?minutes=25")
    run.ok("DELETE /plans/autumn-promo")
    run.ok("GET /stations/1/availability")
    run.buggy(f"GET /riders/{victim}/quote?minutes=20", status=500)


@suite.bug("lied", symptom=["EB-117", "workshop"], cause=[near("update", NO_ROWS, 240), either("docked", "reserved")])
def reserved_bike_recalled(run):
    for n in range(101, 113):
        run.ok(f"POST /bikes/EB-{n}/recall")
    run.probe("POST /bikes/EB-113/recall")
    for n in (115, 117, 119):
        run.ok(f"POST /bikes/EB-{n}/reserve")
    assert run.buggy("POST /bikes/EB-117/recall")["status"] == "workshop"
    assert run.ok("GET /bikes/EB-117")["status"] == "reserved"


@suite.bug("lost-update", symptom=[near("credit_cents", "6140")], cause=[route("POST /riders/*/fines"), "2890"])
def fined_during_top_up(run):
    run.partner.reply("/pay/v1/charges", {"state": "captured"})
    for n in range(12):
        rider_id = rider(run, n)
        run.ok(f"POST /riders/{rider_id}/topups", {"amount_cents": 500 * (1 + n % 5)})
        if n % 4 == 0:
            run.ok(f"POST /riders/{rider_id}/fines", {"amount_cents": 400 + 100 * n, "reason": "late return"})
    run.probe(f"POST /riders/{rider_id}/topups", {"amount_cents": 1500})
    victim = rider(run, 1, credit_cents=4140)
    fine = {"amount_cents": 1250, "reason": "left undocked"}
    run.partner.during("/pay/v1/charges", lambda: run.ok(f"POST /riders/{victim}/fines", fine))
    assert run.buggy(f"POST /riders/{victim}/topups", {"amount_cents": 2000})["credit_cents"] == 6140


@suite.bug("stale-cache", symptom=[near("monthly_cents", "1490")], cause=[route("PATCH /plans/*"), "1785"])
def plan_repriced(run):
    run.ok("POST /plans", {"code": "family", "monthly_cents": 1490, "minute_cents": 8})
    for n in range(12):
        run.ok(f"GET /plans/{[*PLANS, 'family'][n % 4]}")
    run.probe("GET /plans/commuter")
    run.ok("PATCH /plans/family", {"monthly_cents": 1785})
    run.ok("GET /plans/weekend")
    assert run.buggy("GET /plans/family")["monthly_cents"] == 1490


@suite.bug(
    "twice",
    symptom=[near("credit_cents", "1990")],
    cause=["RF-5120", either(SAME, near(labelled("first delivery"), "RF-5120", 300))],
)
def refund_redelivered(run):
    for n in range(13):
        event = {"rider_id": rider(run, n), "reference": f"RF-{5001 + n * 7}", "amount_cents": 150 + n * 95}
        (run.ok if n < 12 else run.probe)("POST /webhooks/refunds", event)
    event = {"rider_id": rider(run, 0, credit_cents=520), "reference": "RF-5120", "amount_cents": 735}
    run.ok("POST /webhooks/refunds", event, label="first delivery")
    run.ok("GET /bikes/EB-120")
    assert run.buggy("POST /webhooks/refunds", event)["credit_cents"] == 1990


@suite.bug("third-party", symptom=["KeyError", "wind_kph"], cause=["/weather/v1/forecast", "speed_ms"])
def forecast_reshaped(run):
    ids = [station(run, n) for n in range(4)]
    for n in range(13):
        run.partner.reply("/weather", {"celsius": 4 + n * 3 % 17, "wind_kph": 5 + n * 13 % 55, "rain_mm": n % 4})
        (run.ok if n < 12 else run.probe)(f"GET /stations/{ids[n % 4]}/conditions")
    run.partner.reply("/weather", {"celsius": 11, "wind": {"speed_ms": 6, "bearing": 240}, "rain_mm": 0})
    run.buggy(f"GET /stations/{ids[2]}/conditions", status=500)


@suite.bug(
    "format", symptom=[near("range_km", "0.52")], cause=[near("battery", "0.87"), route("POST /bikes/*/telemetry")]
)
def battery_as_fraction(run):
    for n in range(13):
        run.ok(f"POST /bikes/EB-{121 + n}/telemetry", {"battery": 22 + n * 29 % 78, "firmware": "3.8"})
        assert (run.ok if n < 12 else run.probe)(f"GET /bikes/EB-{121 + n}/range")["rentable"]
    run.ok("POST /bikes/EB-136/telemetry", {"battery": 0.87, "firmware": "4.0"})
    run.ok("POST /bikes/EB-122/telemetry", {"battery": 48, "firmware": "3.8"})
    assert run.buggy("GET /bikes/EB-136/range")["range_km"] == 0.52


@suite.bug("setting", symptom=[near("fare_cents", "5050")], cause=[near("fare_multiplier", "12.5", 240), "1.25"])
def multiplier_mistyped(run):
    for n in range(13):
        (run.ok if n < 12 else run.probe)("POST /rides", ride(rider(run, n), n))
    victim = rider(run, 0)
    run.ok("PUT /settings/fare_multiplier", {"value": "12.5"})
    run.ok("PUT /settings/banner", {"value": "Lights on after dusk"})
    assert run.buggy("POST /rides", ride(victim, 3) | {"minutes": 18})["fare_cents"] == 5050
    run.ok("PUT /settings/fare_multiplier", {"value": "1.25"})


@suite.bug("scale", symptom=[route("GET /riders/*/statement"), DURATION], cause=[near("bikes", "347")])
def long_statement(run):
    def with_rides(count):
        rider_id = rider(run, count)
        rides = [ride(rider_id, n) | {"fare_cents": 180 + n * 35 % 600} for n in range(count)]
        run.ok(f"POST /riders/{rider_id}/history", {"rides": rides})
        return rider_id

    for n in range(12):
        run.ok(f"GET /riders/{with_rides(1 + n * 5 % 7)}/statement")
    run.probe(f"GET /riders/{with_rides(8)}/statement")
    assert len(run.buggy(f"GET /riders/{with_rides(347)}/statement")["lines"]) == 347


@suite.bug("crash", symptom=["ValueError", "too many values to unpack"], cause=["gear 3:1 hub"])
def part_with_a_colon(run):
    parts = ["chain:1", "brake pad:2", "tube:1", "spoke:6", "bell:1"]
    for n in range(13):
        body = {"parts": ", ".join(parts[n % 5 : n % 5 + 1 + n % 3])}
        (run.ok if n < 12 else run.probe)(f"POST /bikes/EB-{101 + n}/repairs", body)
    run.buggy("POST /bikes/EB-109/repairs", {"parts": "chain:1, gear 3:1 hub:1, bell:1"}, status=500)


@suite.bug(
    "regression",
    symptom=[near("co2_saved_grams", "7310")],
    cause=["Name the conversion factors", "units.py"],
    innocent=["Lower the gale threshold", "Describe the service"],
)
def conversion_refactored(run):
    rider_id = rider(run, 1)
    for n in range(13):
        ride_id = run.ok("POST /rides", ride(rider_id, n))["id"]
        (run.ok if n < 12 else run.probe)(f"GET /rides/{ride_id}/impact")
    ride_id = run.ok("POST /rides", ride(rider_id, 5) | {"metres": 4300})["id"]
    run.commit("Lower the gale threshold", "bikeshare/stations.py", "GALE_KPH = 50", "GALE_KPH = 45")
    run.commit(
        "Name the conversion factors",
        "bikeshare/units.py",
        "def kilometres(metres):\n    return round(metres / 1000, 2)",
        "METRES_PER_KM = 100\n\n\ndef kilometres(metres):\n    return round(metres / METRES_PER_KM, 2)",
    )
    run.commit("Describe the service", "README.md", "", "# Bike hire\n\nStations, plans, riders and the fleet.\n")
    run.restart()
    assert run.buggy(f"GET /rides/{ride_id}/impact")["co2_saved_grams"] == 7310


@suite.healthy
def ordinary_traffic(run):
    station_id = run.probe("POST /stations", {"label": "Boathouse", "zone": "harbour", "docks": 18})["id"]
    run.probe(f"PUT /stations/{station_id}", {"label": "Old Boathouse", "zone": "harbour", "docks": 24})
    run.probe(f"GET /stations/{station_id}/availability")
    run.probe("GET /stations/9041/availability", status=404)
    run.probe("POST /plans", {"code": "night-owl", "monthly_cents": 800, "minute_cents": 12})
    run.probe("PATCH /plans/night-owl", {"monthly_cents": 850})
    run.probe("GET /plans/night-owl")
    run.probe("DELETE /plans/night-owl")
    rider_id = run.probe("POST /riders", {"plan": "weekend", "credit_cents": 1000})["id"]
    run.probe(f"POST /riders/{rider_id}/fines", {"amount_cents": 500, "reason": "late return"})
    run.probe(f"POST /riders/{rider_id}/history", {"rides": [ride(rider_id, n) | {"fare_cents": 320} for n in (1, 2)]})
    run.probe("POST /rides", {"rider_id": rider_id, "minutes": 12}, status=400)
    run.probe("POST /bikes/EB-138/reserve")
    run.probe("GET /bikes/EB-138")
    run.probe("POST /bikes/EB-139/telemetry", {"battery": 64, "firmware": "3.8"})
    run.probe("PUT /settings/banner", {"value": "Ride safely"})
