"""The benchmark of faults, on a release that is made here, so that nothing is downloaded."""

import sys
from dataclasses import replace

import pytest

from benchmarks.faults import bugs, releases, reproduce, web
from benchmarks.faults.score import mean_rank, score

RELEASE = """\
def rate(country):
    if country == "NO":
        return None
    return 20


def tax(net, country):
    return net * rate(country) // 100


def gross(net, country):
    return net + tax(net, country)
"""
REPRODUCTION = '''\
"""Norway has no rate."""

from prices import gross


def test_france():
    assert gross(100, "FR") == 120


def test_norway():
    assert gross(100, "NO") == 125
'''


@pytest.fixture
def bug(tmp_path, monkeypatch):
    for version, text in {"1": RELEASE, "2": RELEASE.replace("None", "25")}.items():
        (tmp_path / version).mkdir()
        (tmp_path / version / "prices.py").write_text(text, encoding="utf-8")
    monkeypatch.setattr(releases, "code", lambda project, version: tmp_path / version)
    monkeypatch.setattr(releases, "interpreter", lambda project, version, needs: sys.executable)
    reproduction = tmp_path / "set" / "prices" / "norway.py"
    reproduction.parent.mkdir(parents=True)
    reproduction.write_text(REPRODUCTION, encoding="utf-8")
    return bugs.Bug("prices", reproduction, "1", "2", ["prices.py:rate"], "exception")


def test_a_function_that_has_returned_is_missed_by_the_traceback_alone(bug, tmp_path):
    recording = reproduce.record(bug, tmp_path / "recording")

    assert score(recording).ranks == {"Crumbs": 1, "Traceback": None, "Ochiai": 1}
    assert score(replace(recording, functions=["prices.py:gross"])).ranks["Traceback"] == 2


def test_a_function_that_the_fix_left_alone_is_refused(bug):
    with pytest.raises(reproduce.NotReproduced, match="is the same in 2"):
        reproduce.check_fix(replace(bug, functions=["prices.py:tax"]))


@pytest.mark.parametrize(("faulty", "rank"), [(["a"], 1), (["b"], 3), (["e", "c"], 3), (["e"], 5), (["f"], None)])
def test_equal_scores_share_the_mean_of_their_ranks(faulty, rank):
    assert mean_rank({"a": 1, "b": 0.5, "c": 0.5, "d": 0.5, "e": 0.1}, faulty) == rank


def test_the_recorded_repository_holds_neither_the_description_nor_the_right_replies(tmp_path):
    path = tmp_path / "app.py"
    path.write_text('"""It is wrong."""\n\napp = 1\nREQUESTS = [\n    {"path": "/", "expect": "2"},\n]\n', "utf-8")

    assert bugs.without_answers(path) == "app = 1\n"
    assert web.requests_in(path) == [web.ScriptedRequest("/", "2")]
