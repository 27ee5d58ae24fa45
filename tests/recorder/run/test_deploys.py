"""Operations say which code ran them, and a change of code is a `deploy`."""

import subprocess
from pathlib import Path

import pytest

from tests.support.processes import crumbs, python, recorded
from tests.support.stores import everything_on_disk, stored

WORK = "with crumbs.bundle('job'): pass"


def git(*arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.check_output(command, text=True).strip()


def commit(subject, source):
    Path("rates.py").write_text(source, encoding="utf-8")
    git("add", "rates.py", ".gitignore")
    git("commit", "-qm", subject)
    return git("rev-parse", "HEAD")


@pytest.fixture
def first(project):
    git("init", "-q")
    (project / ".gitignore").write_text("app.py\n", encoding="utf-8")
    return commit("Add rates", "RATE = 0.08\n")


def test_a_new_commit_is_one_deploy_and_the_same_code_is_none(store, first):
    recorded(WORK)
    second = commit("Look rates up by region", "RATE = None\n")
    recorded(WORK)
    recorded(WORK)
    assert [span["data"] for span in stored(store, "span")] == [{"commit": c} for c in (first, second, second)]
    (deploy,) = stored(store, "deploy")
    assert deploy["data"] == {"commit": second, "previous_commit": first, "subject": "Look rates up by region"}
    assert [event["kind"] for event in stored(store)] == ["span", "deploy", "span", "span"]


def test_uncommitted_changes_are_a_deploy_with_their_redacted_diff(store, first):
    crumbs("run", "--", "true")
    Path("rates.py").write_text("RATE = None\nDB = 'postgres://app:pw99zq@db/shop'\n", encoding="utf-8")
    Path("regions.py").write_text("NORTH = 1\n", encoding="utf-8")
    Path("shop.db").write_bytes(b"data is no code")
    crumbs("run", "--", "true")
    (deploy,) = (event["data"] for event in stored(store, "deploy"))
    assert deploy["files"] == ["rates.py", "regions.py"]
    assert "-RATE = 0.08\n+RATE = None\n" in deploy["diff"]
    assert [event["data"].get("dirty") for event in stored(store, "process")] == [None, deploy["dirty"]]
    assert b"pw99zq" not in everything_on_disk(store)


def test_a_release_needs_no_repository_and_each_service_has_its_own(store, monkeypatch):
    monkeypatch.setenv("CRUMBS_RELEASE", "1.0")
    recorded(WORK)
    for service, release in (("billing", "7"), ("app", "1.1")):
        python(f"import crumbs_recorder as crumbs\ncrumbs.init({service!r}, release={release!r})\n{WORK}")
    assert [span["data"]["release"] for span in stored(store, "span")] == ["1.0", "7", "1.1"]
    (deploy,) = stored(store, "deploy")
    assert (deploy["service"], deploy["data"]) == ("app", {"release": "1.1", "previous_release": "1.0"})


def test_a_changed_file_keeps_a_name_that_git_quotes(store, first):
    odd = Path('a "b".py')
    odd.write_text("A = 1\n")
    git("add", odd)
    recorded(WORK)
    odd.write_text("A = 2\n")
    recorded(WORK)
    assert stored(store, "deploy")[0]["data"]["files"] == [odd.name]
