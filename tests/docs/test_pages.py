import re

import pytest

from crumbs_mcp import Library
from crumbs_mcp._cli.main import main
from crumbs_mcp._queries import TOOLS, load_question
from tests.docs.pages import PAGES, ROOT


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(\S+?)\)", page.read_text("utf-8"))
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_command_has_help_and_a_row(name):
    assert main.get_command(None, name).help
    assert f"| `crumbs {name}" in (ROOT / "docs/commands.md").read_text("utf-8")


@pytest.mark.parametrize("name", TOOLS)
def test_every_question_has_a_row_and_three_faces(name):
    assert f"| `{load_question(name).tool_name}` | `{name}` | `{name}` |" in (ROOT / "docs/tools.md").read_text("utf-8")
    assert getattr(Library, name).__wrapped__ is load_question(name).answer
