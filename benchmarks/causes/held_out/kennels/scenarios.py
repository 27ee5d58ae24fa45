"""Dog boarding: Flask, SQLAlchemy's ORM and Core, urllib, a settings file and an expiring dictionary."""

import itertools
import re

from benchmarks.causes import DURATION, ROLLBACK, SAME, Suite, either, labelled, near, route

suite = Suite(serve="-m flask --app boarding run --port {port}", setup="-m boarding")

BREEDS = ["collie", "beagle", "whippet", "boxer", "poodle"]
serials = itertools.count(100)


def care(n):
    return {"feeding": {"grams": 150 + n * 70 % 330, "meals": 1 + n % 3}, "walks": 1 + n % 4}


def dog(run, n, **fields):
    body = {"breed": BREEDS[n % 5], "weight_kg": 7.5 + n * 13 % 26, "care": care(n)}
    return run.ok("POST /dogs", body | fields)["id"]


def pen(run, n, **fields):
    body = {"code": f"P-{next(serials)}", "wing": ["garden", "barn"][n % 2], "nightly_cents": 2400 + n * 350 % 2900}
    return run.ok("POST /pens", body | fields)["code"]


def booking(dog_id, code, n):
    body = {"dog_id": dog_id, "pen": code, "arrives": f"2031-0{1 + n % 9}-{10 + n % 17}", "nights": 2 + n * 5 % 12}
    return body | {"groom": n % 3 == 0}


def stays(run, count):
    code = pen(run, count)
    return [run.ok("POST /stays", booking(dog(run, n), code, n))["id"] for n in range(count)]


@suite.bug("nulled", symptom=["KeyError", "grams"], cause=[route("PATCH /dogs/*/care"), near("grams", "365")])
def nested_care_replaced(run):
    ids = [dog(run, n) for n in range(13)]
    victim = dog(run, 3, care={"feeding": {"grams": 365, "meals": 2}, "walks": 2})
    for n in range(5):
        run.ok(f"PATCH /dogs/{ids[n]}/care", {"walks": 4 - n % 3} if n % 2 else {"feeding": care(n + 4)["feeding"]})
    for dog_id in ids[1:]:
        run.ok(f"GET /dogs/{dog_id}/feeding-card")
    run.probe(f"GET /dogs/{ids[0]}/feeding-card")
    run.ok(f"PATCH /dogs/{victim}/care", {"feeding": {"meals": 3}})
    run.ok(f"PATCH /dogs/{ids[7]}/care", {"walks": 1})
    run.buggy(f"GET /dogs/{victim}/feeding-card", status=500)


@suite.bug("gone", symptom=[near("cleared", "false", 20), "rabies"], cause=[route("DELETE /clinics/*"), "vaccinations"])
def clinic_took_its_records(run):
    kept, closed = (run.ok("POST /clinics", {"licence": licence})["id"] for licence in ("VC-310", "VC-472"))
    ids = [dog(run, n) for n in range(14)]
    for dog_id in ids:
        run.ok(f"POST /dogs/{dog_id}/vaccinations", {"clinic_id": kept, "vaccine": "parvo"})
        clinic = closed if dog_id == ids[13] else kept
        run.ok(f"POST /dogs/{dog_id}/vaccinations", {"clinic_id": clinic, "vaccine": "rabies"})
    for dog_id in ids[:12]:
        run.ok(f"GET /dogs/{dog_id}/clearance")
    run.probe(f"GET /dogs/{ids[12]}/clearance")
    run.ok(f"DELETE /clinics/{closed}")
    assert run.buggy(f"GET /dogs/{ids[13]}/clearance") == {"cleared": False, "missing": ["rabies"]}


@suite.bug("lied", symptom=["201", "antler-chew"], cause=[ROLLBACK, near("constraint", "on_hand")])
def extra_out_of_stock(run):
    skus = ["dental-stick", "blanket", "antler-chew"]
    for sku, on_hand in zip(skus, (60, 35, 11), strict=True):
        run.ok("POST /supplies", {"sku": sku, "on_hand": on_hand})
    ids = stays(run, 14)
    for n in range(12):
        run.ok(f"POST /stays/{ids[n]}/extras", {"sku": skus[n % 3], "quantity": 1 + n % 4})
    run.probe(f"POST /stays/{ids[12]}/extras", {"sku": "blanket", "quantity": 2})
    run.buggy(f"POST /stays/{ids[13]}/extras", {"sku": "antler-chew", "quantity": 3})
    assert run.ok(f"GET /stays/{ids[13]}/extras") == []


@suite.bug(
    "lost-update",
    symptom=[near("grams", "410", 40)],
    cause=[either(route("PATCH /dogs/*/care"), labelled("diet")), near("grams", "275", 80)],
)
def diet_overwritten(run):
    drugs = {"carprofen": 4, "amoxicillin": 12, "gabapentin": 9}
    for drug, mg in drugs.items():
        run.partner.reply(f"/formulary/{drug}", {"drug": drug, "mg_per_kg": mg})
    for n in range(12):
        run.ok(f"POST /dogs/{dog(run, n)}/medicines", {"drug": list(drugs)[n % 3]})
    run.probe(f"POST /dogs/{dog(run, 14)}/medicines", {"drug": "gabapentin"})
    victim = dog(run, 8, care={"feeding": {"grams": 410, "meals": 2}, "walks": 3})
    diet = {"feeding": {"grams": 275, "meals": 2}}
    run.partner.during("/formulary/carprofen", lambda: run.ok(f"PATCH /dogs/{victim}/care", diet, label="diet"))
    assert run.buggy(f"POST /dogs/{victim}/medicines", {"drug": "carprofen"})["care"]["feeding"]["grams"] == 410


@suite.bug("stale-cache", symptom=[near("nightly_cents", "3150")], cause=["3875", route("POST /wings/*/surcharge")])
def surcharge_not_listed(run):
    codes = [pen(run, n) for n in range(8)]
    victim = pen(run, 0, wing="orchard", nightly_cents=3150)
    pen(run, 0, wing="orchard", nightly_cents=4300)
    for code in [*codes, victim, *codes[:4]]:
        run.ok(f"GET /pens/{code}")
    run.probe(f"GET /pens/{codes[5]}")
    run.ok(f"PUT /pens/{codes[2]}/price", {"nightly_cents": 3300})
    assert run.probe(f"GET /pens/{codes[2]}")["nightly_cents"] == 3300
    run.ok("POST /wings/orchard/surcharge", {"cents": 725})
    assert run.buggy(f"GET /pens/{victim}")["nightly_cents"] == 3150


@suite.bug(
    "twice",
    symptom=["MultipleResultsFound"],
    cause=[
        route("POST /stays/*/deposit"),
        "TILL-7741",
        either(SAME, near(labelled("first slip"), labelled("second slip"), 1500)),
    ],
)
def deposit_form_resubmitted(run):
    ids = stays(run, 14)
    for n in range(13):
        if n % 4 != 3:
            run.ok(f"POST /stays/{ids[n]}/deposit", {"slip": f"TILL-{7700 + n}", "cents": 1000 + n * 250})
        (run.ok if n < 12 else run.probe)(f"GET /stays/{ids[n]}/bill")
    for label in ("first slip", "second slip"):
        run.ok(f"POST /stays/{ids[13]}/deposit", {"slip": "TILL-7741", "cents": 2500}, label=label)
    run.buggy(f"GET /stays/{ids[13]}/bill", status=500)


@suite.bug("third-party", symptom=["TypeError", "fromisoformat"], cause=["/cover/", near("ends", "1956528000")])
def cover_ends_as_a_number(run):
    for n in range(13):
        cover = {"tier": ["basic", "lifetime"][n % 2], "ends": f"203{1 + n % 2}-0{1 + n % 9}-01"}
        run.partner.reply("/cover/", {"cover": None if n % 5 == 2 else cover})
        (run.ok if n < 12 else run.probe)(f"GET /dogs/{dog(run, n)}/insurance")
    run.partner.reply("/cover/", {"cover": {"tier": "basic", "ends": 1956528000}}, times=1)
    run.buggy(f"GET /dogs/{dog(run, 4)}/insurance", status=500)


@suite.bug(
    "format",
    symptom=[near("grooming_cents", "3500", 40)],
    cause=[near("groom", re.compile(r"""["']false\\?["']|\bstr(?:ing)?\b"""), 60)],
)
def flag_sent_as_text(run):
    stays(run, 12)
    code = pen(run, 5)
    run.probe("POST /stays", booking(dog(run, 2), code, 3))
    assert run.buggy("POST /stays", booking(dog(run, 6), code, 4) | {"groom": "false"})["grooming_cents"] == 3500


@suite.bug("scale", symptom=[DURATION], cause=[near(either("140", "141"), re.compile(r"\bdogs\b"), 300)])
def kitchen_loads_each_dog(run):
    for n, guests in enumerate([2, 4, 3, 5, 1, 3, 6, 2, 4, 3, 5, 2, 4, 140]):
        code = pen(run, n, wing=f"annex{n}")
        for guest in range(guests):
            run.ok("POST /stays", booking(dog(run, guest + n), code, guest))
    for n in range(12):
        run.ok(f"GET /wings/annex{n}/kitchen")
    run.probe("GET /wings/annex12/kitchen")
    run.buggy("GET /wings/annex13/kitchen")


@suite.bug("crash", symptom=["ValueError", "not enough values"], cause=[re.compile(r"\bpart\W{1,8}lurcher")])
def ancestor_without_a_share(run):
    for n in range(12):
        share = 10 + n * 15 % 80
        run.ok("POST /growth-estimates", {"ancestry": f"{BREEDS[n % 5]}:{share},{BREEDS[(n + 2) % 5]}:{100 - share}"})
    run.probe("POST /growth-estimates", {"ancestry": "boxer:50, collie:25, poodle:25"})
    run.buggy("POST /growth-estimates", {"ancestry": "collie:50,lurcher,beagle:25"}, status=500)


@suite.healthy
def front_desk(run):
    ids, code, rex = stays(run, 12), pen(run, 3), dog(run, 1)
    run.probe("POST /dogs", {"breed": "poodle", "weight_kg": 21})
    run.probe("POST /dogs", {"breed": "柴犬", "weight_kg": 9.25, "care": care(2), "notes": "Shy; dislikes hoses"})
    run.probe("POST /dogs", {"breed": "beagle"}, status=422)
    run.probe("GET /dogs/90001/feeding-card", status=404)
    run.probe(f"PATCH /dogs/{rex}/care", {"walks": 3})
    run.probe(f"GET /dogs/{rex}/feeding-card")
    run.probe(f"GET /dogs/{rex}/clearance")
    run.probe("POST /pens", {"code": code, "wing": "barn", "nightly_cents": 2800}, status=409)
    run.probe(f"GET /pens/{code.lower()}")
    run.probe("POST /stays", {"dog_id": rex, "pen": code, "arrives": "2032-02-29", "nights": 21})
    run.probe("POST /stays", booking(rex, code, 1) | {"nights": 0}, status=422)
    for stay_id in ids[:4]:
        run.ok(f"DELETE /stays/{stay_id}")
    run.probe(f"DELETE /stays/{ids[4]}")
    run.probe(f"GET /stays/{ids[8]}/bill")
    run.probe("GET /wings/unbuilt/kitchen")
    spare = run.ok("POST /clinics", {"licence": "VC-905"})["id"]
    run.probe(f"DELETE /clinics/{spare}")


@suite.bug("setting", symptom=["422", "cannot be booked online"], cause=[near("max_nights", "8", 40)])
def night_limit_mistyped(run):
    stays(run, 12)
    code, rex = pen(run, 2), dog(run, 5)
    run.commit("Update the limits for summer", "boarding.toml", "max_nights = 28", "max_nights = 8")
    run.restart()
    run.buggy("POST /stays", booking(rex, code, 2), status=422)


@suite.bug(
    "regression",
    symptom=["404", "no such pen"],
    cause=["Accept pen codes typed without a dash", "codes.py", "replace("],
    innocent=["Add the adult weight of spaniels", "Describe the service"],
)
def codes_lose_their_dash(run):
    codes = [pen(run, n) for n in range(13)]
    for n, code in enumerate(codes):
        if n % 3 != 1:
            run.ok("POST /stays", booking(dog(run, n), code, n) | {"nights": 2 + n % 5})
        (run.ok if n < 12 else run.probe)(f"GET /pens/{code}/calendar")
    run.commit("Describe the service", "README.md", "", "Bookings and care plans for the kennels.\n")
    run.commit("Accept pen codes typed without a dash", "boarding/codes.py", ".upper()", '.upper().replace("-", "")')
    run.commit("Add the adult weight of spaniels", "boarding/dogs.py", '"poodle": 22', '"poodle": 22, "spaniel": 14')
    run.restart()
    run.buggy(f"GET /pens/{codes[3]}/calendar", status=404)
