"""A later header that extends a table made of several dotted keys is refused as a duplicate."""

import tomlkit

LIMITS = "[server]\nlimits.cpu = 1\nlimits.memory = 2\n"
DISK = "[server.limits.disk]\nsize = 3\n"
CLIENT = "[client]\nretries = 4\n"


def limits(text):
    return tomlkit.parse(text).unwrap()["server"]["limits"]


def test_dotted_keys():
    assert limits(LIMITS) == {"cpu": 1, "memory": 2}


def test_nested_header():
    assert limits(DISK) == {"disk": {"size": 3}}


def test_another_table_follows():
    assert limits(LIMITS + CLIENT) == {"cpu": 1, "memory": 2}


def test_extended_at_once():
    assert limits(LIMITS + DISK) == {"cpu": 1, "memory": 2, "disk": {"size": 3}}


def test_one_dotted_key_extended_later():
    assert limits("[server]\nlimits.cpu = 1\n" + CLIENT + DISK) == {"cpu": 1, "disk": {"size": 3}}


def test_two_dotted_keys_extended_later():
    assert limits(LIMITS + CLIENT + DISK) == {"cpu": 1, "memory": 2, "disk": {"size": 3}}
