"""What is read from the checkout for a function that a trace names."""

from pathlib import Path

import pytest

from crumbs_core.model.calls import TracedFunction
from crumbs_mcp._admin.demo.visit import run_shop
from crumbs_mcp._debugging.calls.source_code import read_source
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers import calls
from tests.support.calls import record

CODE = "SETTING = 1\ndef pay():\n    return 1\nOTHER = 2\n"


def named(file, function="pay"):
    return TracedFunction("0123abcd", str(file), function, 1, 1000, 1, [])


def test_the_demo_has_its_source_and_lends_it_to_no_other_project(store):
    source = Source(store)
    id = run_shop(store)
    place = next(one for one in calls.tree(source, id).functions if one.function == "price_order")
    assert calls.function(source, id, place.id).source.lines[0].text.startswith("def price_order(")
    assert read_source(store, named(place.file, place.function)) is None


def test_only_a_definition_in_a_python_file_of_the_checkout_is_read(store, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "pay.py"
    for path in (outside, Path("pay.py"), Path("pay.txt")):
        path.write_text(CODE, encoding="utf-8")
    Path("link.py").symlink_to(outside)
    Path("text.py").symlink_to("pay.txt")
    Path("folder.py").mkdir()
    Path("broken.py").write_bytes(b"def pay(:\xff")
    assert [line.text for line in read_source(store, named("pay.py")).lines] == ["def pay():", "    return 1"]
    assert read_source(store, named("pay.py", "SETTING")) is None
    climbing = Path("../" * len(Path.cwd().parts), *outside.parts[1:])
    for file in (outside, climbing, "link.py", "text.py", "pay.txt", "folder.py", "broken.py", "a\0.py", "", "x" * 999):
        assert read_source(store, named(file)) is None, file


def test_secrets_are_masked_and_the_lines_keep_their_places(store):
    key = "\n".join(
        ["-----BEGIN RSA PRIVATE KEY-----", *["MIIEowIBAAKCAQEA7bq9" * 3] * 3, "-----END RSA PRIVATE KEY-----"]
    )
    code = f'def pay():\n    password = "hunter2-Zq81x"\n    key = """{key}"""\n    return key\n'
    Path("pay.py").write_text(code, encoding="utf-8")
    lines = [line.text for line in read_source(store, named("pay.py")).lines]
    assert "hunter2" not in str(lines) and "MIIE" not in str(lines)
    assert (lines[1], lines[7:]) == ('    password = "<secret>"', ["    return key"])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_untouched_function_of_any_shape_is_unchanged(store, newline):
    source = """
    class Cart:
        @property
        def size(self):
            return 1
        @size.setter
        def size(self, new):
            def inner():
                return ("größe",
                        new)
            self.kept = inner()
    \f
    if True:
        def main():
            Cart().size += 1
    """
    record(source, "main()")
    path = Path("shop.py")
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8", newline=newline)
    reader = Source(store)
    found = [calls.function(reader, "latest", one.id) for one in calls.tree(reader, "latest").functions]
    reader.close()
    assert [(one.source.line, one.source.changed) for one in found] == [(line, False) for line in (13, 3, 6, 7)]
    assert [line.statement for line in found[3].source.lines] == [0, 1, 1]
