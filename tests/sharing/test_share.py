"""A link opens one page for a while, and nothing else."""

import json
import time
from pathlib import Path

import httpx2
import pytest

from crumbs_core.storage.maintenance.shares import create_share, list_shares
from tests.sharing.test_export import exported, failure
from tests.support.processes import crumbs
from tests.support.serving import serving
from tests.support.stores import event, everything_on_disk, write


def get(url, method="GET"):
    return httpx2.request(method, url, trust_env=False)


def looks(reply):
    return reply.status_code, reply.text, {key: value for key, value in reply.headers.items() if key != "date"}


def test_the_life_of_a_link(store, project):
    failure(store, message="shared trouble")
    write(store, "bb22", event("log", "private matter"))
    with serving(project, CRUMBS_READ_TOKEN="reader") as served:
        link = crumbs("share", "aa11", "--for", "review").stdout.strip()
        assert link.startswith(f"{served.url}/s/") and link.rpartition("/")[2].encode() not in everything_on_disk(store)
        page = get(link)
        assert page.content == exported(store, "bug.html", "aa11").read_bytes()
        assert "shared trouble" in page.text and "private matter" not in page.text
        assert page.headers["referrer-policy"] == "no-referrer" and get(link, "HEAD").status_code == 200

        unknown = looks(get(f"{served.url}/s/{'0' * 48}"))
        assert unknown[0] == 404 and looks(get(f"{link}/share.json")) == unknown
        _, token = create_share(store, b"old", ["aa11"], ["aa11"], "teaching", seconds=-1)
        assert looks(get(f"{served.url}/s/{token}")) == unknown

        get(link)
        old, new = sorted(
            map(json.loads, crumbs("share", "--list", "--json").stdout.splitlines()), key=lambda r: r["opens"]
        )
        assert (old["state"], old["opens"], new["purpose"], new["opens"]) == ("expired", 0, "review", 2)
        crumbs("share", "--revoke", link)
        assert looks(get(link)) == unknown
    assert "Opens: 2 review, 0 teaching." in crumbs("share", "--list").stdout


def test_a_link_lasts_a_week_and_ends_with_what_is_forgotten(store):
    failure(store, message="shared trouble")
    made = crumbs("share", "latest", "--url", "https://crumbs.example/")
    assert made.stdout.startswith("https://crumbs.example/s/")
    (share,) = list_shares(store)
    assert share.expires == pytest.approx(time.time() + 7 * 86_400, abs=600)
    crumbs("forget", "aa11")
    assert list_shares(store)[0].state == "revoked" and b"shared trouble" not in everything_on_disk(store)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one of"),
        (["aa11", "--expires", "soon"], "--expires takes an age"),
        (["aa11", "--url", "crumbs.example"], "--url takes"),
        (["--revoke", "12345678"], "No link"),
    ],
)
def test_bad_input(store, arguments, message):
    failure(store)
    assert message in crumbs("share", *arguments, status=2).stderr and not Path(store.shares).exists()
