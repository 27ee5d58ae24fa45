"""`unwrap` moves a key to the end once its value has been replaced."""

import tomlkit

TEXT = 'name = "shop"\nworkers = 2\ndebug = false\n'


def test_parsed_order():
    assert list(tomlkit.parse(TEXT).unwrap()) == ["name", "workers", "debug"]


def test_added_key_is_last():
    document = tomlkit.parse(TEXT)
    document["port"] = 80
    assert list(document.unwrap()) == ["name", "workers", "debug", "port"]


def test_removed_key():
    document = tomlkit.parse(TEXT)
    del document["workers"]
    assert list(document.unwrap()) == ["name", "debug"]


def test_replaced_value():
    document = tomlkit.parse(TEXT)
    document["workers"] = 4
    assert document.unwrap()["workers"] == 4


def test_replaced_value_is_written_in_place():
    document = tomlkit.parse(TEXT)
    document["workers"] = 4
    assert tomlkit.dumps(document) == TEXT.replace("2", "4")


def test_replaced_value_is_unwrapped_in_place():
    document = tomlkit.parse(TEXT)
    document["workers"] = 4
    assert list(document.unwrap()) == ["name", "workers", "debug"]
