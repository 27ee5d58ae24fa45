"""Time tracking and invoicing: FastAPI, SQLAlchemy and httpx."""

import re
from datetime import date, timedelta

from benchmarks.causes import ROLLBACK, Suite, either, labelled, near, route

suite = Suite(serve="-m uvicorn agency.main:app --port {port}")

TITLES = ["Brand refresh", "Mobile app", "Annual report", "Data migration", "Site audit"]


def day(n):
    return (date(2026, 3, 2) + timedelta(days=n)).isoformat()


def client(run, code, n, **fields):
    billing = {"delivery": ["portal", "post"][n % 2], "terms": {"net_days": [14, 30, 45][n % 3], "late_fee_pct": n % 4}}
    return run.ok("POST /clients", {"code": code, "billing": billing} | fields)["id"]


def project(run, n, **fields):
    return run.ok("POST /projects", {"title": TITLES[n % 5]} | fields)["id"]


def invoice(run, series, n, **fields):
    return run.ok("POST /invoices", {"number": f"INV-{series + n}", "total_cents": 12000 + n * 7350} | fields)["id"]


@suite.bug(
    "nulled",
    symptom=["KeyError", "net_days"],
    cause=[route("PATCH /clients/*/billing"), near("terms", either("late_fee_pct", "net_days"))],
)
def terms_merged_shallowly(run):
    ids = [client(run, f"acct-{n}", n) for n in range(13)]
    for n in (0, 3, 6):
        run.ok(f"PATCH /clients/{ids[n]}/billing", {"delivery": "edi"})
    for n, client_id in enumerate(ids):
        (run.ok if n < 12 else run.probe)(f"GET /clients/{client_id}/due-date?issued={day(n * 3)}")
    run.ok(f"PATCH /clients/{ids[4]}/billing", {"terms": {"late_fee_pct": 3}})
    run.ok(f"PATCH /clients/{ids[8]}/billing", {"delivery": "post"})
    run.buggy(f"GET /clients/{ids[4]}/due-date?issued={day(20)}", status=500)


@suite.bug(
    "gone",
    symptom=[near("rate_cents", "9150")],
    cause=[route("POST /admin/retention"), near("rate_agreements", either("delet", "removed"))],
)
def agreement_purged(run):
    ids = [project(run, n) for n in range(14)]
    for n, project_id in enumerate(ids):
        terms = {"rate_cents": 7000 + n * 575, "signed_year": 2019 if n == 13 else 2023 + n % 4}
        run.ok(f"POST /projects/{project_id}/agreements", terms)
    for project_id in ids[:12]:
        run.ok(f"GET /projects/{project_id}/rate")
    run.ok("POST /admin/retention", {"before_year": 2021})
    run.probe(f"GET /projects/{ids[12]}/rate")
    assert run.buggy(f"GET /projects/{ids[13]}/rate")["rate_cents"] == 9150


@suite.bug(
    "lied",
    symptom=["INV-2207", either("issued", "201")],
    cause=[near("UNIQUE constraint", "invoices.number"), ROLLBACK],
)
def invoice_number_reused(run):
    for n in range(12):
        assert invoice(run, 2200, n)
    run.probe("POST /invoices", {"number": "INV-2212", "total_cents": 56400})
    reply = run.buggy("POST /invoices", {"number": "INV-2207", "total_cents": 31900}, status=201)
    assert reply == {"id": None, "number": "INV-2207", "state": "issued"}


@suite.bug(
    "lost-update",
    symptom=[near("labels", "retainer")],
    cause=[
        "fixed-fee",
        either(labelled("other label"), re.compile(r"concurrent|(?:an)?other request|overwr[io]t|lost update")),
    ],
)
def labels_added_together(run):
    run.partner.reply("/search/v1/terms", {"indexed": True})
    ids = [project(run, n, labels=["design"][: n % 2]) for n in range(6)]
    for n in range(13):
        label = ["urgent", "web", "print", "internal", "research"][n % 5]
        (run.ok if n < 12 else run.probe)(f"POST /projects/{ids[n % 6]}/labels", {"label": label})
    request = f"POST /projects/{project(run, 1, labels=['design'])}/labels"
    run.partner.during("/search/v1/terms", lambda: run.ok(request, {"label": "fixed-fee"}, label="other label"))
    assert run.buggy(request, {"label": "retainer"})["labels"] == ["design", "retainer"]


@suite.bug(
    "stale-cache", symptom=["403", "suspended"], cause=[route("POST /clients/*/reinstate"), near("standing", "active")]
)
def reinstated_client_locked_out(run):
    for n in range(5):
        client(run, f"studio-{n}", n)
    victim = client(run, "studio-9", 2, standing="suspended")
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"GET /portal/studio-{n * 2 % 5}")
    run.ok("GET /portal/studio-9", status=403)
    run.ok(f"POST /clients/{victim}/reinstate")
    run.ok("GET /portal/studio-1")
    run.buggy("GET /portal/studio-9", status=403)


@suite.bug("twice", symptom=[near("paid_cents", "96540")], cause=[near("/bank/v1/debits", "503", 240), "48270"])
def debit_retried(run):
    run.partner.reply("/bank/v1/debits", {"state": "settled"})
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"POST /invoices/{invoice(run, 3100, n)}/collect")
    victim = invoice(run, 3100, 20, total_cents=48270)
    run.partner.reply("/bank/v1/debits", {"error": "try later"}, status=503, times=1)
    assert run.buggy(f"POST /invoices/{victim}/collect")["paid_cents"] == 96540


@suite.bug(
    "third-party",
    symptom=["ReadTimeout"],
    cause=[near("/fx/v1/rates/SEK", either("timeout", "timed out"), 300)],
)
def rates_service_hangs(run):
    rates = {"USD": 1.09, "GBP": 0.84, "SEK": 11.3, "CHF": 0.95}
    for currency, rate in rates.items():
        run.partner.reply(f"/fx/v1/rates/{currency}", {"rate": rate})
    ids = [invoice(run, 4100, n) for n in range(5)]
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"GET /invoices/{ids[n % 5]}/converted?currency={list(rates)[n % 4]}")
    run.partner.reply("/fx", {"rate": 11.3}, delay=3, times=1)
    run.buggy(f"GET /invoices/{ids[3]}/converted?currency=SEK", status=500)


@suite.bug("format", symptom=[either("InvalidOperation", "ConversionSyntax")], cause=[near("amount", "1.284,60")])
def decimal_comma(run):
    claim = {"project_id": project(run, 2), "category": "travel"}
    for n in range(13):
        body = claim | {"category": ["travel", "meals", "software"][n % 3], "amount": f"{18.4 + n * 613.35 % 1500:.2f}"}
        (run.ok if n < 12 else run.probe)("POST /expenses", body)
    run.buggy("POST /expenses", claim | {"amount": "1.284,60"}, status=500)


@suite.bug("scale", symptom=["Expression tree is too large"], cause=[near(either("days", "items"), "1130")])
def years_approved_at_once(run):
    project_id = project(run, 3)
    for n in range(14):
        run.ok("POST /entries", {"project_id": project_id, "day": day(n), "minutes": 45 + n * 70 % 400})

    def days(first, count):
        return {"days": [{"project_id": project_id, "day": day(first + n)} for n in range(count)]}

    for n in range(13):
        assert (run.ok if n < 12 else run.probe)("POST /entries/approve", days(n, 1 + n * 3 % 5))["approved"]
    run.buggy("POST /entries/approve", days(-1100, 1130), status=500)


@suite.bug("crash", symptom=["ScheduleError"], cause=[near("KeyError", "fortnight")])
def unknown_interval(run):
    ids = [client(run, f"firm-{n}", n) for n in range(4)]
    for n in range(13):
        body = {"first": day(n * 2), "rule": f"every {2 + n % 4} {['days', 'weeks', 'months'][n % 3]}"}
        (run.ok if n < 12 else run.probe)(f"POST /clients/{ids[n % 4]}/reminders", body)
    run.buggy(f"POST /clients/{ids[1]}/reminders", {"first": day(9), "rule": "every 2 fortnights"}, status=500)


@suite.bug("setting", symptom=["TypeError", "NoneType"], cause=[near("scheme", "reverse-charge"), "domestic"])
def tax_scheme_switched(run):
    run.partner.reply("/tax/v2/rate?scheme=domestic", {"percent": 21})
    run.partner.reply("/tax/v2/rate?scheme=reverse-charge", {"percent": None})
    ids = [invoice(run, 5100, n) for n in range(14)]
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"GET /invoices/{ids[n]}/tax")
    run.restart(TAX_SCHEME="reverse-charge")
    run.buggy(f"GET /invoices/{ids[13]}/tax", status=500)


@suite.bug(
    "regression",
    symptom=["TypeError", "can only concatenate str"],
    cause=["Use ISO dates for report periods", "periods.py"],
    innocent=["Accept capitalised units", "Try the bank once more"],
)
def period_became_text(run):
    ids = [project(run, n) for n in range(4)]
    for n in range(13):
        run.ok("POST /entries", {"project_id": ids[n % 4], "day": day(n * 2), "minutes": 30 + n * 55 % 420})
        (run.ok if n < 12 else run.probe)(f"GET /projects/{ids[n % 4]}/week?day={day(n * 2)}")
    run.commit("Try the bank once more", "agency/invoices.py", "ATTEMPTS = 3", "ATTEMPTS = 4")
    run.commit(
        "Use ISO dates for report periods",
        "agency/periods.py",
        "return day - timedelta(days=day.weekday())",
        "return (day - timedelta(days=day.weekday())).isoformat()",
    )
    run.commit("Accept capitalised units", "agency/periods.py", "rule.split()", "rule.lower().split()")
    run.restart()
    run.buggy(f"GET /projects/{ids[2]}/week?day={day(12)}", status=500)


@suite.healthy
def ordinary_traffic(run):
    billing = {"delivery": "portal", "terms": {"net_days": 30, "late_fee_pct": 2}}
    client_id = run.probe("POST /clients", {"code": "atelier-3", "billing": billing, "standing": "suspended"})["id"]
    run.probe(f"POST /clients/{client_id}/reinstate")
    run.probe("GET /portal/atelier-3")
    run.probe(f"PATCH /clients/{client_id}/billing", {"terms": {"net_days": 45, "late_fee_pct": 2}})
    run.probe(f"GET /clients/{client_id}/due-date?issued={day(40)}")
    run.probe(f"GET /clients/8814/due-date?issued={day(3)}", status=404)
    project_id = run.probe("POST /projects", {"title": "Trade fair stand"})["id"]
    run.probe(f"POST /projects/{project_id}/agreements", {"rate_cents": 11800, "signed_year": 2026})
    run.probe(f"GET /projects/{project_id}/rate")
    run.probe("POST /entries", {"project_id": project_id, "day": day(31), "minutes": 210})
    run.probe("POST /entries", {"project_id": project_id, "day": day(32), "minutes": 0}, status=422)
    run.probe("POST /admin/retention", {"before_year": 2024})
    run.probe("GET /portal/no-such-firm", status=404)
