"""A Node request is tied to the variables and the changes of code that it uses, and to no others."""

import subprocess

import httpx
import pytest

from tests.support.node import serving_node, wait_for_port
from tests.support.processes import free_port
from tests.support.stores import everything_on_disk

FILES = {
    "shop.mjs": """import express from "express";
import { config } from "./lib/config.mjs";
import { gross as withTax, label } from "./lib/index.mjs";

const app = express();
app.get("/price", (request, response) => {
  response.json({ cents: withTax(Number(request.query.net)) });
});
app.get("/label", (request, response) => {
  response.json({ text: label(config.greeting) });
});
app.listen(process.env.PORT);
""",
    "lib/index.mjs": 'export * from "./money.mjs";\n',
    "lib/config.mjs": """export const config = {
  tax: Number(process.env.TAX ?? 20),
  greeting: process.env.GREETING,
  database: process.env.DATABASE_URL,
  login: process.env.DATABASE_PASSWORD,
};
""",
    "lib/money.mjs": """import { config } from "./config.mjs";

const round = (cents) => Math.round(cents);

export function gross(net) {
  return round(net * (1 + config.tax / 100));
}

export function label(text) {
  return text.length;
}
""",
}
USUAL = {"GREETING": "hello", "DATABASE_URL": "postgres://db.internal/x8Kq02", "DATABASE_PASSWORD": "walrus"}


@pytest.fixture(scope="module")
def shop(copy_app):
    """The bundles of both routes after another variable, and then after a commit and an uncommitted edit."""
    folder = copy_app("web")
    (folder / "lib").mkdir()
    for path, text in (FILES | {".gitignore": "node_modules\n.crumbs\noutput.txt\n"}).items():
        (folder / path).write_text(text)

    def git(*arguments):
        identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)

    def edit(old, new):
        money = folder / "lib/money.mjs"
        money.write_text(money.read_text().replace(old, new))

    def visit(times, **variables):
        port = free_port()
        with serving_node(folder, "node", "shop.mjs", env=USUAL | variables | {"PORT": str(port)}) as recording:
            wait_for_port(port)
            for path in ["/price?net=104", "/label"] * times:
                httpx.get(f"http://127.0.0.1:{port}{path}", timeout=60).raise_for_status()
        return recording

    for arguments in (["init"], ["add", "."], ["commit", "-m", "Open the shop"]):
        git(*arguments)
    visit(12)
    visit(1, TAX="0.2")
    edit("Math.round", "Math.ceil")
    git("commit", "-am", "Round up")
    edit("text.length", "text.length + 1")
    edit("const round", "// Five\n// lines\n// move\n// the\n// rest.\nconst round")
    return visit(1, TAX="0.2")


def summary(shop, place):
    return shop.library.summary(shop.events("http.server")[place]["cid"])


def test_a_changed_variable_is_a_finding_only_where_the_code_uses_it(shop):
    changed = 'The environment variable TAX is «"0.2"», but not set in all 12 passing runs sampled'
    assert [finding.title for finding in summary(shop, -4).findings] == [changed]
    assert not summary(shop, -3).findings


def test_only_plain_values_with_harmless_names_are_recorded(shop):
    assert shop.events("http.server")[0]["data"]["variables"].keys() == {"TAX", "GREETING"}
    assert b"walrus" not in everything_on_disk(shop.store) and b"x8Kq02" not in everything_on_disk(shop.store)


def test_each_route_is_blamed_on_the_change_to_its_own_functions(shop):
    price, label = summary(shop, -2), summary(shop, -1)
    assert "«Round up» changed lib/money.mjs:3 in round" in price.findings[0].title
    assert "An uncommitted edit changed lib/money.mjs:15 in label" in label.findings[0].title
    assert "uncommitted edit" not in price.text and "Round up" not in label.text
