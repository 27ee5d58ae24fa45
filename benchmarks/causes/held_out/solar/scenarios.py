"""A solar co-operative: FastAPI, sqlite3, httpx, settings in the environment and `lru_cache`."""

import itertools
import re

from benchmarks.causes import NO_ROWS, NULL, Suite, either, labelled, near, route

suite = Suite(serve="-m uvicorn coop.main:app --port {port}", setup="-m coop.store")

REGIONS = ["coast", "valley", "moor"]
MODELS = ["SB-3600", "SB-5000", "HX-8"]
CSV = {"Content-Type": "text/csv"}
serials = itertools.count(2000)


def site_body(n):
    body = {"ref": f"PV{next(serials)}", "region": REGIONS[n % 3], "peak_kw": 2.5 + n * 7 % 11 / 2}
    return body | ({"bonus_pence": 2 + n % 7} if n % 4 else {})


def site(run, n, **fields):
    return run.ok("POST /sites", site_body(n) | fields)["ref"]


def inverter(run, n, **fields):
    return run.ok("POST /inverters", {"serial": f"INV{next(serials)}", "model": MODELS[n % 3]} | fields)["serial"]


def member(run, n):
    return run.ok("POST /members", {"pence": 5000 + n * 1370 % 9000})["id"]


def reading(n):
    return {"day": f"2031-05-{10 + n}", "kwh": 4.2 + n * 5 % 17}


def sheet(*values):
    return "".join(["day;kwh\n", *(f"2031-06-{10 + n};{kwh}\n" for n, kwh in enumerate(values))]).encode()


def rehearse(run):
    """Twelve passing runs and then a healthy one, each as its number and the way to send it."""
    return enumerate([run.ok] * 12 + [run.probe])


@suite.bug(
    "nulled",
    symptom=[near("pence_per_kwh", "15", 30)],
    cause=[near("bonus_pence", NULL), route("POST /installer/sync")],
)
def sync_clears_the_bonus(run):
    victim = site(run, 1, bonus_pence=6)
    for n in range(3):
        run.ok("POST /installer/sync", [site_body(n), site_body(n + 5)])
    for n, send in rehearse(run):
        send(f"GET /sites/{site(run, n)}/rate")
    run.ok("POST /installer/sync", [site_body(2), {"ref": victim, "region": "valley", "peak_kw": 6.5}, site_body(3)])
    assert run.buggy(f"GET /sites/{victim}/rate")["pence_per_kwh"] == 15


@suite.bug("gone", symptom=["404", "unknown inverter"], cause=[route("POST /maintenance/purge"), "INV-NEW"])
def purge_takes_a_new_inverter(run):
    for n, send in rehearse(run):
        send(f"POST /inverters/{inverter(run, n)}/readings", reading(n))
    retired = inverter(run, 0, model="MK-1")
    run.ok(f"POST /inverters/{retired}/readings", {"day": "2029-11-02", "kwh": 1.5})
    inverter(run, 0, serial="INV-NEW", model="MK-1")
    assert run.ok("POST /maintenance/purge", {"model": "MK-1", "silent_since": "2030-06-01"})["purged"] == 2
    inverter(run, 1)
    run.buggy("POST /inverters/INV-NEW/readings", reading(3), status=404)


@suite.bug("lied", symptom=[near("applied", "true", 20), "2750"], cause=[near("inverters", NO_ROWS, 300), "revision"])
def limit_sent_with_an_old_revision(run):
    ids = [inverter(run, n) for n in range(7)]
    for n, send in rehearse(run):
        send(f"PUT /inverters/{ids[n % 7]}/limit", {"limit_watts": 2000 + n * 400 % 3000, "revision": 1 + n // 7})
    run.buggy(f"PUT /inverters/{ids[2]}/limit", {"limit_watts": 2750, "revision": 2})
    assert run.ok(f"GET /inverters/{ids[2]}")["limit_watts"] != 2750


@suite.bug(
    "lost-update",
    symptom=[near("balance_pence", "6150")],
    cause=[either(route("POST /members/*/credits"), labelled("credit")), either("9842", "1692")],
)
def credit_lost_during_a_payout(run):
    run.partner.reply("/transfers", {"state": "queued"}, status=202)
    for n, send in rehearse(run):
        send(f"POST /members/{member(run, n)}/payouts", {"pence": 500 + n * 650 % 4000})
    victim = run.ok("POST /members", {"pence": 8150})["id"]
    generation = {"kwh": 94, "pence_per_kwh": 18}
    run.partner.during("/transfers", lambda: run.ok(f"POST /members/{victim}/credits", generation, label="credit"))
    assert run.buggy(f"POST /members/{victim}/payouts", {"pence": 2000})["balance_pence"] == 6150


@suite.bug("stale-cache", symptom=["409", "surveyed"], cause=["generating", route("POST /sites/*/commission")])
def certificate_asked_for_too_early(run):
    refs = [site(run, n) for n in range(8)]
    for ref in refs:
        run.ok(f"POST /sites/{ref}/commission")
    for n, send in rehearse(run):
        send(f"GET /sites/{refs[n % 8]}/certificate")
    victim = site(run, 9)
    run.probe(f"GET /sites/{victim}/certificate", status=409)
    run.ok(f"POST /sites/{victim}/commission")
    run.buggy(f"GET /sites/{victim}/certificate", status=409)


@suite.bug(
    "twice",
    symptom=[near("balance_pence", "6070")],
    cause=[
        near("/hardship-fund", "503"),
        either(
            near(either("ledger", "members"), re.compile(r"\b3 ?(?:times|x\b|×)|[x×] ?3\b|three times|\b3 inserts")),
            near("6690", "6380", 1500),
        ),
    ],
)
def donation_debited_at_each_try(run):
    run.partner.reply("/hardship-fund", {"thanks": True})
    for n, send in rehearse(run):
        send(f"POST /members/{member(run, n)}/donations", {"pence": 100 + n * 90 % 700})
    victim = run.ok("POST /members", {"pence": 7000})["id"]
    run.partner.reply("/hardship-fund", {"error": "try again"}, status=503, times=2)
    assert run.buggy(f"POST /members/{victim}/donations", {"pence": 310})["balance_pence"] == 6070


@suite.bug("third-party", symptom=[near("expected_kwh", "0", 12)], cause=["/sunshine", "monthly allowance"])
def refusal_inside_a_success(run):
    for n, send in rehearse(run):
        run.partner.reply("/sunshine", {"hours": [1.5 + (n + day * 3) % 6 for day in range(3)], "unit": "h"})
        send(f"GET /sites/{site(run, n)}/forecast")
    run.partner.reply("/sunshine", {"notice": "You have used your monthly allowance of calls."}, times=1)
    assert run.buggy(f"GET /sites/{site(run, 5)}/forecast")["expected_kwh"] == 0


@suite.bug("format", symptom=["TypeError", "unsupported operand"], cause=["13,7", route("POST /inverters/*/uploads")])
def decimal_comma_uploaded(run):
    for n, send in rehearse(run):
        serial = inverter(run, n)
        run.ok(f"POST /inverters/{serial}/uploads", sheet(*(6.5 + n + day for day in range(2 + n % 3))), headers=CSV)
        send(f"GET /inverters/{serial}/yield")
    victim = inverter(run, 2)
    run.ok(f"POST /inverters/{victim}/uploads", sheet("11", "13,7", "9"), headers=CSV)
    run.ok(f"POST /inverters/{victim}/readings", reading(4))
    run.buggy(f"GET /inverters/{victim}/yield", status=500)


@suite.bug("scale", symptom=["Expression tree is too large"], cause=[near("serials", "1340")])
def whole_fleet_in_one_query(run):
    ids = [inverter(run, n) for n in range(10)]
    for n, send in rehearse(run):
        send("POST /fleet/status", {"serials": ids[n % 3 : 4 + n % 7]})
    run.buggy("POST /fleet/status", {"serials": [f"INV{n}" for n in range(2000, 3340)]}, status=500)


@suite.bug("crash", symptom=["IndexError"], cause=[near("sector", "8", 12), "349"])
def roof_almost_north(run):
    for n, send in rehearse(run):
        roofs = [{"bearing": (15 + n * 47 + side * 150) % 330, "panels": 4 + n % 8} for side in range(1 + n % 2)]
        send("POST /surveys", {"roofs": roofs})
    run.buggy("POST /surveys", {"roofs": [{"bearing": 169, "panels": 10}, {"bearing": 349, "panels": 5}]}, status=500)


@suite.healthy
def office_day(run):
    ids, ref, owner = [inverter(run, n) for n in range(8)], site(run, 2), member(run, 3)
    run.partner.reply("/transfers", {"state": "queued"}, status=202)
    run.probe("POST /sites", site_body(4))
    run.probe("POST /sites", site_body(1) | {"region": "Ynys Môn", "peak_kw": 11.75})
    run.probe("POST /sites", site_body(2) | {"peak_kw": -4}, status=422)
    run.probe("GET /sites/PV1/rate", status=404)
    run.probe("POST /installer/sync", [{"ref": ref, "region": "moor", "peak_kw": 5, "bonus_pence": 5}])
    run.probe(f"GET /sites/{ref}/rate")
    run.probe(f"POST /sites/{ref}/commission")
    run.probe(f"POST /inverters/{ids[0]}/readings", {"day": "2031-12-21", "kwh": 0})
    run.probe(f"POST /inverters/{ids[1]}/uploads", b"\xef\xbb\xbfday;kwh\r\n2031-07-01;18.25\r\n", headers=CSV)
    run.probe(f"GET /inverters/{ids[2]}/yield")
    run.ok(f"GET /inverters/{ids[3]}")
    run.probe(f"GET /inverters/{ids[3]}")
    for serial in ids[4:7]:
        run.ok(f"DELETE /inverters/{serial}")
    run.probe(f"DELETE /inverters/{ids[7]}")
    run.probe("POST /maintenance/purge", {"model": "MK-0", "silent_since": "2028-01-01"})
    run.probe(f"POST /members/{owner}/payouts", {"pence": 12000}, status=409)
    run.probe(f"POST /members/{owner}/payouts", {"pence": 9110})


@suite.bug("setting", symptom=[near("credited_kwh", "153", 30)], cause=[near("GRID_LOSS_SHARE", "0.4", 80)])
def loss_share_lost_a_zero(run):
    run.restart(GRID_LOSS_SHARE="0.04")
    for n, send in rehearse(run):
        send(f"GET /sites/{site(run, n)}/export?generated_kwh={90 + n * 53 % 310}")
    ref = site(run, 6)
    run.restart(GRID_LOSS_SHARE="0.4")
    assert run.buggy(f"GET /sites/{ref}/export?generated_kwh=255")["credited_kwh"] == 153
    run.restart(GRID_LOSS_SHARE="0.04")


@suite.bug(
    "regression",
    symptom=["binding parameter"],
    cause=["Round half a penny up", "money.py", "quantize"],
    innocent=["Raise the base rate", "List the settings"],
)
def earnings_become_decimal(run):
    for n, send in rehearse(run):
        send(f"POST /members/{member(run, n)}/credits", {"kwh": 20.5 + n * 19 % 90, "pence_per_kwh": 15 + n % 6})
    victim = member(run, 4)
    run.commit(
        "Round half a penny up",
        "coop/money.py",
        'def earnings(kwh, pence_per_kwh):\n    """Whole pence."""\n    return round(kwh * pence_per_kwh)',
        "from decimal import ROUND_HALF_UP, Decimal\n\n\n"
        'def earnings(kwh, pence_per_kwh):\n    """Whole pence."""\n'
        "    return (Decimal(str(kwh)) * pence_per_kwh).quantize(Decimal(1), ROUND_HALF_UP)",
    )
    run.commit("Raise the base rate", "coop/sites.py", "BASE_PENCE = 15", "BASE_PENCE = 16")
    run.commit("List the settings", "docs/settings.md", "", "`PARTNER_URL` is required.\n")
    run.restart(GRID_LOSS_SHARE="0.04")
    run.buggy(f"POST /members/{victim}/credits", {"kwh": 61.5, "pence_per_kwh": 17}, status=500)
