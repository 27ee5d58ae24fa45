"""`get_calls` on real recorded programs, asked through an MCP client."""

import asyncio
import json
import os
import re
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from mcp import Client

from crumbs_core.model.calls import MEDIA_TYPE
from crumbs_mcp._debugging.calls.traced_run import load_runs
from crumbs_mcp._debugging.calls.tree import fold
from crumbs_mcp._mcp.server import ToolServer
from crumbs_mcp._render.tokens import count_tokens
from crumbs_mcp._source import Source
from tests.support.calls import SHOP, record, wide_and_deep
from tests.support.processes import crumbs
from tests.support.stores import attached, event, write


@pytest.fixture
def ask(store):
    async def call(arguments):
        async with Client(ToolServer(store)) as client:
            return await client.call_tool("get_calls", arguments)

    def ask(is_error=False, **arguments):
        reply = asyncio.run(call(arguments))
        assert reply.is_error == is_error, reply.content[0].text
        return reply.content[0].text

    return ask


def body(text):
    """The lines of a tree, without the marks that depend on the ranking of suspects."""
    return [line.removesuffix(" <- suspect") for line in text.split("\n") if line.startswith(" ")]


def pages(ask, **arguments):
    text = ask(**arguments)
    yield text
    while cursor := re.search(r'cursor="(\d+)"', text):
        yield (text := ask(**arguments, cursor=cursor[1]))


def test_the_tree_folds_repeats_and_shows_results_and_exceptions(ask):
    record(SHOP, "checkout(['DE', 'DE', 'DE', 'XX'])", status=1)
    text = ask()
    assert body(text) == [
        "  checkout raised TypeError",
        "    Cart.rate ×4 -> 0.19, null swallowed «KeyError: XX» at line 10",
        "    tax ×3 -> 19.0",
        "    tax raised «TypeError: unsupported operand type(s) for *: 'int' and 'NoneType'» at shop.py:15",
    ]
    assert "failed: 9 calls of 3 functions" in text
    assert re.search(r'Next: get_calls\(id="\w+", function="[\w.]+"\)$', text)


@pytest.mark.parametrize(
    ("ending", "failures"), [("", []), ("; divide()", ["divide"]), ("; Lazy().x", ["__getattr__"])]
)
def test_an_exception_that_hasattr_or_a_loop_takes_is_no_failure(store, ending, failures):
    source = """
    class Lazy:
        def __getattr__(self, name):
            raise AttributeError(name)
        def __iter__(self):
            return self
        def __next__(self):
            raise StopIteration
    def probe():
        return hasattr(Lazy(), "x"), list(Lazy())
    def divide():
        return 1 / 0
    """
    record(source, f"probe(){ending}", cid="run", status=1 if ending else 0)
    source = Source(store)
    [run] = load_runs(source, source.bundle("run"))
    assert (
        sorted({node.function.function.removeprefix("Lazy.") for node in fold(run) if node.began_failure}) == failures
    )


def test_a_functions_calls_are_folded_with_the_unusual_one_first(ask):
    record(SHOP, "checkout(['DE', 'DE', 'DE', 'XX'])", status=1)
    assert re.sub(r" \[e\d\]", "", ask(function="rate")) == textwrap.dedent("""\
        Cart.rate at shop.py:5-11: 4 calls on 2 paths, the unusual first
        1. «self="<Cart>", country="XX"» -> null
           caught «KeyError: XX» at line 10
           from checkout at shop.py:21; ran lines 6, 8-11
           line 6: «country == HOME» false, with «country="XX", HOME="DE"»
           line 10: «KeyError» caught
        2. «self="<Cart>", country="DE"» -> 0.19 (3 times)
           from checkout at shop.py:21; ran lines 6-7
           line 6: «country == HOME» true, with «country="DE", HOME="DE"»""")
    assert "1. «amount=100, rate=null» raised «TypeError: unsupported operand" in ask(function="tax")
    assert "raised «TypeError: unsupported operand" in ask(function="checkout")


def test_the_command_and_the_library_give_the_same_as_data(library):
    record(SHOP, "checkout(['DE', 'XX'])", status=1)
    printed = json.loads(crumbs("calls", "latest", "shop.py:Cart.rate", "--json").stdout)
    assert printed["text"] == library.calls("latest", "rate").text
    assert [(call["arguments"]["country"], call["result"]) for call in printed["calls"]] == [("XX", None), ("DE", 0.19)]
    rows = [(row.depth, row.function, row.count, row.raised) for row in library.calls().tree]
    assert rows == [
        (0, "checkout", 1, "TypeError"),
        (1, "Cart.rate", 2, None),
        (1, "tax", 1, None),
        (1, "tax", 1, "TypeError"),
    ]


def test_lines_that_an_exception_skipped_did_not_run(library):
    source = """
    def parse(text):
        try:
            number = int(text)
            number += 1
        except ValueError:
            number = None
        number += 1
        return number
    """
    record(source, "parse('x')", status=1)
    assert library.calls("latest", "parse").calls[0].lines == [(2, 3), (5, 7)]


def test_recursion_and_cycles_are_folded_and_counted_calls_are_said_to_be(ask, library):
    source = """
    def even(n):
        return n == 0 or odd(n - 1)
    def odd(n):
        return n != 0 and even(n - 1)
    def sign(n):
        if n == 9999:
            return -1
        return 1
    def main():
        even(10)
        for n in range(10_000):
            sign(n)
    """
    record(source, "main()")
    recorded = sum(call.count for call in library.calls("latest", "sign").calls)
    assert body(ask()) == [
        "  main",
        "    even -> true",
        "      odd ×5 recursive -> true",
        "        even ×5 -> true",
        f"    sign ×{recorded} -> 1, -1 [of 10000]",
    ]
    assert f"The recorder's limit left out the details of {10_000 - recorded} calls." in ask()
    text = ask(function="sign")
    assert "All calls together ran lines 6-8." in text
    assert f"10000 calls; {10_000 - recorded} only counted" in text
    assert re.search(r"«n=9999» -> -1\n.*; recorded in part\n   line 6: «n == 9999» true, with «n=9999»", text)


def test_a_large_tree_is_an_outline_that_keeps_the_way_to_the_exception(ask):
    record(wide_and_deep(), "main()", status=1)
    text = ask()
    assert all(f" deep{n} raised" in text for n in range(41))
    assert "dull9 -> 9 (+1)" in text and "leaf9" not in text
    assert count_tokens(text) < 1200
    small = ask(max_tokens=200)
    assert "deep40 raised «ValueError: at the bottom»" in small and "in … > deep" in small


def test_the_way_to_a_suspect_is_kept_open(ask, library):
    source = wide_and_deep().replace("raise ValueError('at the bottom')", "return 1 if ODD else 0") + "ODD = False\n"
    record(source, "main()", cid="usual")
    record(source, "import shop; shop.ODD = True; main()", cid="odd")
    assert library.summary("odd").suspects[0].function == "deep40"
    text = ask(id="odd", max_tokens=300)
    assert "deep40 -> 1 <- suspect" in text and 'Next: get_calls(id="odd", function="deep40")' in text


def test_the_pages_show_every_line_and_every_call_once(ask, library):
    record(wide_and_deep(), "main()", status=1)
    lines = [line.split() for page in pages(ask, max_tokens=1500) for line in body(page)]
    assert sorted(words[0] for words in lines if words[0] != "in") == sorted(r.function for r in library.calls().tree)
    record("def double(n):\n    return 2 * n", "[double(n) for n in range(20)]", cid="doubles")
    texts = list(pages(ask, id="doubles", function="double", max_tokens=200))
    assert len(texts) > 1 and re.findall(r"«n=(\d+)»", "".join(texts)) == [str(n) for n in range(20)]
    assert "is no cursor" in ask(cursor="99999", is_error=True)


def test_an_ambiguous_or_unknown_name_gets_the_candidates(ask):
    Path("other.py").write_text("def tax(amount):\n    return 0\n", encoding="utf-8")
    record(SHOP, "checkout(['DE']); import other; other.tax(1)")
    assert "Give one of: tax (shop.py:14), tax (other.py:1)." in ask(function="tax", is_error=True)
    assert "other.py:tax -> 0" in ask()
    assert "«amount=1» -> 0" in ask(function="other.py:tax")
    assert "Did you mean: Cart.rate (shop.py:5)?" in ask(function="Basket.rates", is_error=True)
    assert "Leave the function out" in ask(function="zzz", is_error=True)


def test_a_function_may_be_named_as_any_reply_names_it(ask):
    record(SHOP, "checkout(['XX'])", status=1)
    for given in (
        "Cart.rate (shop.py:10)",
        "shop.py:9 in rate",
        "shop.py:9",
        "./shop.py::Cart.rate",
        "shop.py:1:rate",
        "shop.Cart.rate",
        "«Cart.rate»",
        "rate()",
    ):
        assert ask(function=given).startswith("Cart.rate at shop.py:5-11"), given
    assert "Did you mean: Cart.rate (shop.py:5)?" in ask(function="Cart", is_error=True)
    assert "tax (shop.py:14)" in ask(function="shop.py:1", is_error=True)


def test_a_line_tells_apart_two_definitions_of_one_name(ask):
    source = """
    class Cart:
        @property
        def size(self):
            return 1
        @size.setter
        def size(self, new):
            self.kept = new
    """
    record(source, "Cart().size += 1")
    assert "Give one of: Cart.size (shop.py:3), Cart.size (shop.py:6)." in ask(function="size", is_error=True)
    assert "shop.py:6-7: 1 call" in ask(function="Cart.size (shop.py:7)")


def test_an_excerpt_says_that_it_is_one(ask, store):
    function = {"id": "0123abcd", "file": "shop.py", "function": "tax", "line": 1, "end_line": 2, "count": 9}
    function["blocks"] = [{"kind": "start", "line": 1, "lines": [2]}]
    empty = {"functions": [], "calls": [], "branches": [], "exceptions": [], "excerpt": True}
    call = {"function": 0, "start": 1, "arguments": {}, "blocks": []}
    write(store, "some", attached(empty | {"functions": [function], "calls": [call]}, MEDIA_TYPE))
    write(store, "none", attached(empty, MEDIA_TYPE))
    for text in (ask(id="some"), ask(id="some", function="tax"), ask(id="some", function="zzz", is_error=True)):
        assert "This is an excerpt" in text and "only counted" not in text
    assert "It came in an export" in ask(id="none")


def test_an_export_answers_with_the_calls_of_its_suspects():
    record(wide_and_deep(), "main()", cid="deep", status=1)
    crumbs("export", "deep", "-o", "bug.zip")
    text = crumbs("calls", "deep", "--dir", "bug.zip").stdout
    assert "deep40 raised «ValueError: at the bottom»" in text and "This is an excerpt" in text
    assert "leaf9" not in text and "limit" not in text


def test_a_test_and_the_requests_that_it_made_each_have_their_tree(ask):
    Path("web.py").write_text(
        "import flask\napp = flask.Flask('web')\n@app.get('/double/<int:n>')\ndef double(n):\n    return str(n + 2)\n"
        "def prepare():\n    return app.test_client()\n",
        encoding="utf-8",
    )
    Path("test_web.py").write_text(
        "import web\ndef test_double():\n    assert web.prepare().get('/double/3').text == '6'\n", encoding="utf-8"
    )
    crumbs("run", "--", sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", status=1)
    text = ask()
    assert "test_web.py::test_double, failed" in text and "prepare -> " in text
    assert 'double -> «"5"»' in text.partition("GET /double/<int:n> -> 200")[2]


def test_a_bundle_without_calls_says_why(ask, store):
    record(SHOP, "checkout(['DE'])", cid="off", env=os.environ | {"CRUMBS_TRACE_CODE": "0"})
    write(store, "busy", event("span", "job", blocks="0123abcd:1"))
    write(store, "file", event("log", "line", {"imported": "log"}))
    write(store, "open", event("span", "job", phase="start"))
    record(SHOP, "checkout(['DE'])", cid="odd")
    shutil.rmtree(store.path / "attachments")
    assert "3.11 or later, or a Node test without coverage of its own, with `trace_code` on" in ask(id="off")
    assert "the calls were not kept" in ask(id="busy")
    assert "imported from a file" in ask(id="file")
    assert "has not finished" in ask(id="open")
    assert "cannot be read" in ask(id="odd")
