"""Deleting a slice with a negative bound removes the wrong elements from the written array."""

import tomlkit


def ports_without(index):
    document = tomlkit.parse("ports = [80, 81, 82, 83]\n")
    del document["ports"][index]
    return tomlkit.parse(tomlkit.dumps(document))["ports"].unwrap()


def test_first():
    assert ports_without(0) == [81, 82, 83]


def test_last():
    assert ports_without(-1) == [80, 81, 82]


def test_middle():
    assert ports_without(slice(1, 3)) == [80, 83]


def test_tail():
    assert ports_without(slice(2, None)) == [80, 81]


def test_every_other():
    assert ports_without(slice(None, None, 2)) == [81, 83]


def test_all_but_the_last():
    assert ports_without(slice(None, -1)) == [83]
