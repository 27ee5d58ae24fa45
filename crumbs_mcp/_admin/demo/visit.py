"""Starts the example shop in a temporary folder, and sends it requests."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_ingest.pipeline.pipeline import Pipeline

CUSTOMERS = 12


def run_shop(store: Store) -> str:
    """Record a dozen purchases that work and one that does not. Returns the correlation id of the last request."""
    Pipeline(store)  # fails early if the store cannot be written
    with tempfile.TemporaryDirectory(prefix="crumbs-demo-") as folder, tempfile.TemporaryFile("w+") as errors:
        # Outside site-packages, the shop's frames count as an application's own.
        shutil.copytree(Path(__file__).with_name("shop"), Path(folder, "shop"), ignore=shutil.ignore_patterns("*.pyc"))
        foreign = ("CRUMBS_OFF", "CRUMBS_URL", "CRUMBS_BUNDLE", "CLAUDE_PROJECT_DIR", "PYTHONSAFEPATH")
        environment = {name: value for name, value in os.environ.items() if name not in foreign}
        with subprocess.Popen(
            [sys.executable, "-m", "shop"],
            cwd=folder,
            env=environment | {"CRUMBS_DIR": str(store.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as shop:
            port = shop.stdout.readline() if shop.stdout else b""
            last = _go_shopping(int(port)) if port else ""
        if shop.returncode:
            errors.seek(0)
            reason = errors.read().strip().rpartition("\n")[2]
            raise CrumbsError(f"The shop could not be recorded ({reason}). Run `crumbs doctor`.")
    return last


def _go_shopping(port: int) -> str:
    skus, regions = cycle(["MUG", "TEA", "POT", "TEA"]), cycle(["NY", "CA", "TX"])
    for customer in range(CUSTOMERS + 1):
        basket = {"email": f"customer{customer}@example.com", "sku": next(skus), "quantity": 1 + customer % 5}
        order = json.loads(_post(port, "/orders", {**basket, "region": next(regions)})[1])
        if customer % 2 == 0:
            _post(port, "/address", {**order, "region": "WA" if customer == CUSTOMERS else next(regions)})
        last, _ = _post(port, "/checkout", {**order, "card_number": "4242 4242 4242 4242"})
    return last


def _post(port: int, path: str, form: dict[str, Any]) -> tuple[str, bytes]:
    trace = secrets.token_hex(16)
    headers = {"Content-Type": "application/json", "traceparent": f"00-{trace}-{secrets.token_hex(8)}-01"}
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", path, json.dumps(form), headers)
        return trace, connection.getresponse().read()
