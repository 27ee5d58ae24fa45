"""From a ticket's sentence to "fixed", with Flask and pytest, an MCP client over stdio, and the command line."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.processes import CRUMBS, crumbs, wait_for
from tests.support.web import serving

APP = """
import sqlite3
from contextlib import closing
from flask import Flask, abort, request
from shipping import postage

app = Flask(__name__)

@app.post("/parcels")
def book_parcel():
    if request.headers.get("Authorization") != "Bearer Zk3mQ9xTb27LwPa4":
        abort(401)
    parcel = request.get_json()
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS parcels(id INTEGER PRIMARY KEY, customer_id, country)")
        db.execute("INSERT INTO parcels VALUES(NULL, ?, ?)", (parcel["customer_id"], parcel["country"]))
    return {"postage": postage(parcel["country"])}
"""
SHIPPING = """
RATES = {"Germany": 490, "France": 690}

def postage(country):
    return RATES[country]
"""
TESTS = """
import pytest
from shipping import postage

@pytest.mark.parametrize("country", ["Germany", "France", "New Zealand"])
def test_postage_is_charged(country):
    assert postage(country) > 0
"""
TOKEN = "Bearer Zk3mQ9xTb27LwPa4"
FLASK = (sys.executable, "-B", "-m", "flask", "run", "--port", "{port}")


@pytest.fixture(autouse=True)
def shop(project):
    """The application is in a folder of a larger repository."""
    (project / "shop/tests").mkdir(parents=True)
    for name, text in {"app.py": APP, "shipping.py": SHIPPING, "tests/test_shipping.py": TESTS}.items():
        (project / "shop" / name).write_text(text)
    (project / ".gitignore").write_text("*.db\n__pycache__\n.pytest_cache\n")
    for words in ("init -q", "add .", "-c user.name=T -c user.email=t@example.com commit -qm Start"):
        subprocess.run(["git", *words.split()], check=True)


def agent(conversation):
    async def run():
        async with Client(StdioServerParameters(command=f"{CRUMBS}-mcp", cwd=Path.cwd())) as client:

            async def ask(tool, **arguments):
                return (await client.call_tool(tool, arguments)).content[0].text

            await conversation(ask)

    asyncio.run(run())


async def find_suspect(ask, ticket):
    """Return the first bundle that the ticket finds, its summary, and the file of the suspect that holds the fault."""
    found = re.search(r"\b[0-9a-f]{8}\b", await ask("search_events", query=ticket))[0]
    suspects = json.loads(crumbs("summary", found, "--json").stdout)["suspects"]
    [suspect] = [one for one in suspects if one["function"] == "postage"]
    text = await ask("get_summary", id=found)
    assert f"{suspect['file']}:{suspect['line']}" in text
    return found, text, Path(suspect["file"])


def fix(file):
    file.write_text(file.read_text().replace("RATES[country]", "RATES.get(country, 1990)"))


def test_a_request(library, monkeypatch):
    monkeypatch.setenv("FLASK_APP", "shop/app.py")

    def book(server, customer, country):
        body = json.dumps({"customer_id": customer, "country": country})
        headers = {"authorization": TOKEN, "content_type": "application/json", "user_agent": "curl/8.5.0"}
        return server.ask("/parcels", body, **headers)[0]

    async def conversation(ask):
        with serving(*FLASK) as server:
            assert [book(server, number, "Germany") for number in range(1, 7)] == [200] * 6
            assert [book(server, number, "New Zealand") for number in (7, 8, 8)] == [500] * 3
            wait_for(lambda: [row.count for row in library.list(status="failed")] == [3])
            found, text, file = await find_suspect(ask, "I can't book my parcels to New Zealand, it shows an error")
            assert re.search(r"^Failed 3 times since commit \w{7} for 2 people\. No pass since\.$", text, re.M)
            assert "twice" not in text

            needs = crumbs("rerun", found, status=2).stderr
            assert "--set header.authorization=VALUE" in needs and "--yes" in needs
            rerun = ("rerun", found, "--yes", "--set", f"header.authorization={TOKEN}")
            fix(file)
            stale = crumbs(*rerun, status=1).stdout
            assert stale.startswith("SAME") and "restart it" in stale.lower()

        with serving(*FLASK) as server:
            result = json.loads(crumbs(*rerun, "--url", f"http://127.0.0.1:{server.port}", "--json").stdout)
        assert result["verdict"] == "fixed" and result["text"].startswith("FIXED")

        text = await ask("get_summary", id=found)
        assert "Failed 3 times" in text and f"on changed code, so it seems fixed [{result['rerun'][:8]}:e" in text
        assert json.loads(crumbs("summary", found, "--json").stdout)["passed_since"] == [result["rerun"]]
        assert not library.summary(result["rerun"]).findings
        compared = (await ask("compare_bundles", id=found)).split("\n")
        assert result["rerun"][:8] in compared[1] and re.match("Outcome: A 500 «KeyError.* vs B 200", compared[2])
        assert re.search("FAILED x3 .*seems fixed", await ask("list_bundles", status="failed"))

    agent(conversation)


def test_a_test():
    crumbs("run", "--", sys.executable, "-B", "-m", "pytest", cwd="shop", status=1)

    async def conversation(ask):
        found, text, file = await find_suspect(ask, "CI says that no postage is charged for New Zealand")
        assert "Failed once" in text
        fix(file)
        result = crumbs("rerun", found)
        assert result.stdout.startswith("FIXED")
        assert re.search(r"cd shop && .* -m pytest 'tests/test_shipping.py::\w+\[New Zealand\]'$", result.stderr)
        assert re.search("The same test passed .* so it seems fixed", await ask("get_summary", id=found))

    agent(conversation)
