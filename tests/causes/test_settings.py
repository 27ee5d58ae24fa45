"""The settings that a request's code names are recorded, so that a flipped one stands out."""

import os
import sys
from pathlib import Path

from tests.support.processes import crumbs, recorded
from tests.support.stores import everything_on_disk, stored

APP = """
import os, sys, types
from flask import Flask
app = Flask("shop")
app.config["PAGE"] = 20
ROUNDING = os.environ.get("ROUNDING", "down")
PEPPER = "x8Kq02vLm9"
flags = {"pricing": {"new": False, "unused": True}}

class Lazy:
    def __getattr__(self, name):
        sys.exit("the application's code ran")
settings = Lazy()

@app.get("/price/<int:cents>")
def price(cents):
    if cents < 0:
        print(settings.VERBOSE, PEPPER)
    fee = int(os.getenv("FEE", "0")) + app.config["PAGE"] + flags["pricing"]["new"]
    return {"total": cents + fee + (ROUNDING == "up")}

for cents in sys.argv[1:]:
    app.test_client().get(f"/price/{cents}").close()
"""


def test_a_changed_variable_is_the_finding_of_a_request_that_looks_healthy(store, library):
    Path("app.py").write_text(APP)
    crumbs("run", "--", sys.executable, "app.py", *range(100, 108), env=os.environ | {"FEE": "3"})
    crumbs("run", "--", sys.executable, "app.py", 104, env=os.environ | {"FEE": "3", "ROUNDING": "up"})
    *_, last = requests = stored(store, "http.server")
    usual = {"FEE": "3", "app.config.PAGE": 20, "flags.pricing.new": False, "ROUNDING": "down"}
    assert [request["data"]["settings"] for request in requests] == [usual] * 8 + [usual | {"ROUNDING": "up"}]
    titles = [finding.title for finding in library.summary(last["cid"]).findings]
    assert titles == ['Setting ROUNDING is «"up"», but «"down"» in all 8 passing runs']
    assert b"x8Kq02vLm9" not in everything_on_disk(store)


def test_a_class_may_hold_the_settings(store):
    source = APP.replace("fee = int(", "fee = LIMITS.TRAYS + int(").replace(
        "PEPPER =", "class LIMITS: TRAYS = 4\nPEPPER ="
    )
    recorded(source, 100)
    assert stored(store, "http.server")[0]["data"]["settings"]["LIMITS.TRAYS"] == 4
