"""Which files are taken for a script, its map and its sources, and what `crumbs doctor` says of them."""

import json
import os
import shutil
import time

import pytest

from crumbs_ingest.browser.events import Report
from crumbs_ingest.source_maps import loading
from crumbs_ingest.source_maps.outline import function_at
from crumbs_ingest.source_maps.step import MapStep
from tests.source_maps.builds import build, copy_shop
from tests.support.processes import crumbs

ORIGIN = "http://localhost:3000"
MAPPED = ("src/cart.ts", 16, "return item.offer!.price;")


@pytest.fixture
def shop(project):
    copy_shop(project)
    build(project, "src/page.ts", "dist/app.js", "--minify", "--sourcemap")
    return project


def frame_of(script, url=f"{ORIGIN}/app.js", size=None, age_ms=0):
    """The stored frame for a page that ran this script from a URL, and failed to read a price."""
    column = script.read_text(encoding="utf-8").index(".price") + 2
    scripts = [{"url": url, "size": script.stat().st_size if size is None else size, "age_ms": age_ms}]
    data = {"type": "TypeError", "stacktrace": f"TypeError\n    at e ({url}:1:{column})", "scripts": scripts}
    event = {"cid": "a" * 32, "id": "b" * 16, "ts": time.time(), "kind": "exception", "name": "TypeError", "data": data}
    [draft] = Report(events=[event]).drafts(ORIGIN)
    return MapStep()(draft)["data"]["frames"][0]


def place(frame):
    return frame["file"], frame["line"], frame.get("source")


def edit_map(shop, **changes):
    path = shop / "dist/app.js.map"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def name_map(shop, reference):
    script = shop / "dist/app.js"
    script.write_text(script.read_text().partition("//# source")[0] + f"//# sourceMappingURL={reference}\n")
    return script


@pytest.mark.parametrize(
    ("output", "url", "option"),
    [
        ("web/build/js/main.js", f"{ORIGIN}/static/main.js", "--sourcemap=external"),
        ("web/.next/static/chunks/page-3f9a1c07.js", "https://cdn.test/_next/page-3f9a1c07.js", "--sourcemap"),
        ("public/[id]/a b.js", f"{ORIGIN}/%5Bid%5D/a%20b.js", "--sourcemap=inline"),
    ],
)
def test_a_script_is_found_wherever_it_was_built(shop, output, url, option):
    assert place(frame_of(build(shop, "src/page.ts", output, "--minify", option), url)) == MAPPED


@pytest.mark.parametrize(
    "name",
    [
        "webpack://@acme/shop/./src/cart.ts",
        "webpack://_N_E/src/cart.ts?5a2f",
        "webpack:///(rsc)/./src/cart.ts",
        "turbopack:///[project]/src/cart.ts",
        "file://{shop}/src/cart.ts",
        "../../../src/cart.ts",
    ],
)
def test_each_bundlers_name_for_a_source_is_understood(shop, name):
    edit_map(shop, sources=[name.format(shop=shop), "page.ts"])
    assert place(frame_of(shop / "dist/app.js")) == MAPPED


def test_an_index_map_is_read(shop):
    path = shop / "dist/app.js.map"
    section = {"offset": {"line": 0, "column": 0}, "map": json.loads(path.read_bytes())}
    path.write_text(json.dumps({"version": 3, "sections": [section]}))
    assert place(frame_of(shop / "dist/app.js")) == MAPPED


@pytest.mark.parametrize("name", ["../node_modules/cart/index.js", "webpack:///../../src/cart.js", "webpack:///?650a"])
def test_the_code_of_a_library_or_the_bundler_is_not_the_projects(shop, name):
    edit_map(shop, sources=[name, "page.ts"])
    assert frame_of(shop / "dist/app.js")["in_app"] is False


def test_of_several_files_with_the_name_only_the_size_decides(shop):
    script = shop / "dist/app.js"
    build(shop, "src/page.ts", "admin/app.js", "--sourcemap")
    assert place(frame_of(script)) == MAPPED
    assert frame_of(script, size=0)["unmapped"] == "could be any of several files in the project"
    shutil.rmtree(shop / "admin")
    shutil.copytree(shop / "dist", shop / "static/collected")
    assert place(frame_of(script, size=0)) == MAPPED


def test_another_script_of_the_same_name_is_not_mapped(shop):
    script = shop / "dist/app.js"
    assert frame_of(script, "https://widgets.test/app.js", size=0)["file"] == "https://widgets.test/app.js"
    assert frame_of(script, size=77)["unmapped"] == "differs from the project's file of that name"
    assert frame_of(script, size=0, age_ms=600_000)["unmapped"] == "was built again after it was loaded"
    assert "compiled as it was served" in frame_of(script, f"{ORIGIN}/src/cart.ts")["unmapped"]


def test_a_map_that_an_earlier_build_left_is_not_used(shop):
    cart = shop / "src/cart.ts"
    cart.write_text(f"console.info('the cart');\n{cart.read_text()}")
    script = build(shop, "src/page.ts", "dist/app.js", "--minify")
    assert frame_of(script)["unmapped"] == "has a source map from another build"


def test_a_source_that_was_edited_since_is_quoted_only_from_the_map(shop):
    cart = shop / "src/cart.ts"
    cart.write_text(f"\n\n{cart.read_text()}")
    os.utime(cart, (time.time() + 60,) * 2)
    assert place(frame_of(shop / "dist/app.js")) == MAPPED
    edit_map(shop, sourcesContent=None)
    assert place(frame_of(shop / "dist/app.js")) == ("src/cart.ts", 16, None)


@pytest.mark.parametrize("name", ["../.env", "../.env.js", "../src/link.ts", "../src/out/keys.ts", "{outside}/keys.ts"])
@pytest.mark.parametrize("has_content", [False, True])
def test_only_the_projects_source_files_are_read_or_stored(shop, tmp_path_factory, name, has_content):
    outside, text = tmp_path_factory.mktemp("outside"), "private words\n" * 20
    for path in (shop / ".env", shop / ".env.js", outside / "keys.ts"):
        path.write_text(text)
    (shop / "src/link.ts").symlink_to(shop / ".env")
    (shop / "src/out").symlink_to(outside)
    edit_map(shop, sources=[name.format(outside=outside), "page.ts"], sourcesContent=[text, ""] if has_content else [])
    frame = frame_of(shop / "dist/app.js")
    assert (frame["file"], "private" in str(frame)) == ("app.js", False)


def test_no_script_or_map_is_read_outside_the_project(shop, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    shutil.copy(shop / "dist/app.js", outside / "far.js")
    shutil.move(shop / "dist/app.js.map", outside / "far.js.map")
    (shop / "dist/link.map").symlink_to(outside / "far.js.map")
    (shop / "dist/far.js").symlink_to(outside / "far.js")
    for reference in (outside / "far.js.map", os.path.relpath(outside / "far.js.map", shop / "dist"), "link.map"):
        assert frame_of(name_map(shop, reference))["unmapped"].startswith("names a source map that is missing")
    frame = frame_of(outside / "far.js", f"{ORIGIN}/{os.path.relpath(outside / 'far.js', shop)}")
    assert frame.keys() == {"file", "line", "column", "function", "in_app"}


def test_a_huge_map_is_not_read(shop):
    os.truncate(shop / "dist/app.js.map", loading.MAX_BYTES + 1)
    assert frame_of(shop / "dist/app.js")["unmapped"] == "has a source map that is larger than 64 MB"


def test_doctor_names_each_broken_or_missing_map(shop):
    code, good = (shop / "dist/app.js").read_text().partition("//#")[0], (shop / "dist/app.js.map").read_text()
    files = {
        "cut.js": code,
        "cut.js.map": good[:200],
        "wrong.js": code,
        "wrong.js.map": json.dumps(json.loads(good) | {"mappings": "AAAA,g"}),
        "old.js": f"void 0,0;{code}",
        "old.js.map": good,
        "lost.js": f"{code}//# sourceMappingURL=lost.js.map",
        "bare.js": code,
        "plain.js": "console.log(1);\n",
    }
    for name, text in files.items():
        (shop / "dist" / name).write_text(text)
    lines = [line for line in crumbs("doctor").stdout.splitlines() if line.startswith("Maps")]
    assert {line.removeprefix("Maps").strip().partition(", so its")[0] for line in lines} == {
        "source maps fit 1 built file",
        "PROBLEM: dist/cut.js has a source map that is not valid JSON, or is cut short",
        "PROBLEM: dist/wrong.js has a source map that has invalid mappings",
        "PROBLEM: dist/old.js has a source map from another build",
        "dist/lost.js names a source map that is missing, or is no .map file in the project",
        "dist/bare.js has no source map",
    }


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("a.ts", "const é = '🛒🛒🛒', a = () => 1, b = <T>(x: T) => fail(), c = () => 2", "b"),
        ("a.tsx", "class A { pay = () => <b>{fail()}</b> }", "A.pay"),
        ("a.js", "exports.pay = async function () { fail() }", "exports.pay"),
        ("a.js", "export default { 'pay': () => fail() }", "pay"),
        ("a.js", "function pay() {} fail()", "<anonymous>"),
        ("a.vue", "<template><a>it's</a></template><script>function pay() { fail() }</script>", "pay"),
    ],
)
def test_a_frame_is_named_for_the_function_around_it(file, text, expected):
    assert function_at(file, text, 0, len(text.partition("fail")[0].encode("utf-16-le")) // 2) == expected
