"""The stacks and callers of built Node programs."""

import pytest

from tests.source_maps.builds import CART_FRAMES, build, copy_shop, own
from tests.support.node import run_node

HANDLER = ("src/server.ts", 8, "<anonymous>", 'response.json(new Cart([{ name: "tea" }]).total());')


@pytest.fixture
def shop(tmp_path):
    return copy_shop(tmp_path / "shop")


def build_server(shop, *options, output="dist/server.cjs"):
    return build(shop, "src/server.ts", output, "--platform=node", *options)


def thrown(recording):
    return next(event for event in recording.events("exception") if event["name"] == "TypeError")


def callers(recording):
    return {
        event["data"].get("message", event["kind"]).partition(":")[0]: event["data"].get("caller")
        for event in recording.events()
        if event["name"] == "console" or event["kind"] == "http.client"
    }


def test_a_bundled_and_minified_server_gets_its_source_lines(shop):
    build_server(shop, "--minify", "--sourcemap")
    recording = run_node(shop, "node", "dist/server.cjs")
    error = thrown(recording)
    frames = error["data"]["frames"]
    assert own(frames) == [HANDLER, *CART_FRAMES]
    assert any(frame["file"] == "node_modules/router/lib/layer.js" for frame in frames)
    assert frames[-1]["built"].startswith("dist/server.cjs:")
    assert not any("script" in frame or "locals" in frame for frame in frames)
    found = callers(recording)
    assert (found["adding up"], found["http.client"]) == ("src/server.ts:7", "src/server.ts:12")
    assert "src/cart.ts:16 in priceOf: «return item.offer!.price;»" in recording.library.summary(error["cid"]).text


def test_an_inline_map_of_readable_code_keeps_the_locals(shop):
    build_server(shop, "--sourcemap=inline", "--sources-content=false", "--packages=external")
    frames = thrown(run_node(shop, "node", "dist/server.cjs"))["data"]["frames"]
    assert own(frames) == [HANDLER, *CART_FRAMES]
    assert frames[-1]["locals"] == {"item": {"name": "tea"}}


def test_a_stack_that_node_has_mapped_is_not_mapped_again(shop):
    build_server(shop, "--minify", "--sourcemap", "--packages=external")
    recording = run_node(shop, "node", "--enable-source-maps", "dist/server.cjs")
    frames = thrown(recording)["data"]["frames"]
    assert [frame[:2] for frame in own(frames)] == [frame[:2] for frame in (HANDLER, *CART_FRAMES)]
    assert not any("built" in frame for frame in frames)
    assert callers(recording)["adding up"] == "src/server.ts:7"


def test_a_server_that_was_built_again_while_it_ran_is_not_mapped(shop):
    build_server(shop, "--minify", "--sourcemap", "--packages=external")
    later = build_server(shop, "--sourcemap=inline", "--packages=external", output="dist/later.cjs")
    recording = run_node(shop, "node", "dist/server.cjs", env={"REBUILT": str(later)})
    frame = thrown(recording)["data"]["frames"][-1]
    assert (frame["file"], frame["unmapped"]) == ("dist/server.cjs", "was built again after it was loaded")
    assert "source" not in frame
    assert callers(recording)["adding up"] == "dist/server.cjs:1"
