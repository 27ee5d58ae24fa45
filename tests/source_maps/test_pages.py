"""The stacks of real browsers."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crumbs_mcp import Library
from tests.source_maps.builds import CART_FRAMES, build, copy_shop, own
from tests.support.browser import browser as browser
from tests.support.processes import wait_for
from tests.support.serving import serving
from tests.support.stores import stored


class _Files(SimpleHTTPRequestHandler):
    """Serves a folder under a prefix that is no folder."""

    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/shop/v2"))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    shop = copy_shop(tmp_path_factory.mktemp("shop"))
    files = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Files, directory=shop / "dist"))
    threading.Thread(target=files.serve_forever, daemon=True).start()
    with files, serving(shop) as served:
        yield shop, served, f"http://127.0.0.1:{files.server_port}"
        files.shutdown()


@pytest.fixture
def fail(browser, site):
    """Builds the page, opens it and clicks. Returns the exception and its summary."""
    shop, served, address = site

    def visit(name, *options, after_loading=None):
        build(shop, "src/page.ts", f"dist/{name}", "--minify", *options)
        service = f"{browser.browser_type.name}-{name}"
        (shop / f"dist/{service}.html").write_text(
            f'<meta charset="utf-8"><script src="{served.url}/crumbs.js" data-service="{service}"></script>'
            f'<button>Total</button><script src="/shop/v2/{name}?v=3"></script>'
        )
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(f"{address}/{service}.html")
            if after_loading:
                build(shop, "src/page.ts", f"dist/{name}", *after_loading)
            page.click("button")
            [error] = wait_for(lambda: [one for one in stored(served.store, "exception") if one["service"] == service])
        return error["data"], Library(served.store.path).summary(error["cid"]).text

    return visit


def test_a_minified_page_gets_its_source_lines(fail):
    error, summary = fail("app.min.js", "--sourcemap")
    clicked = ("src/page.ts", 4, "showTotal", 'document.title = String(new Cart([{ name: "tea" }]).total());')
    assert own(error["frames"]) == [clicked, *CART_FRAMES]
    assert "src/cart.ts:16 in priceOf: «return item.offer!.price;»" in summary
    assert error.keys() == {"type", "message", "stacktrace", "handled", "frames"}


def test_with_no_map_the_frame_keeps_its_column(fail):
    error, summary = fail("bare.js")
    frame = error["frames"][-1]
    assert frame["column"] > 100
    assert f"shop/v2/bare.js:1:{frame['column']}" in summary


def test_a_page_from_before_the_last_build_is_not_mapped(fail):
    error, summary = fail("old.js", "--sourcemap", after_loading=["--sourcemap", "--minify", "--banner:js=void 0;"])
    assert {frame["file"] for frame in error["frames"]} == {"shop/v2/old.js"}
    assert "not mapped to its source" in summary
