import pytest

from crumbs_mcp._admin.audit.forget import choose
from tests.support.stores import event, everything_on_disk, write


@pytest.fixture
def people(store):
    write(store, "aa", event("log", "app", {"message": "refund for Margaret Thompson failed"}))
    write(store, "bb", event("state", "form", {"full_name": "MARGARET THOMPSON"}))
    write(store, "cc", event("log", "app", {"message": "refund for Margaret Okafor, 14 Mill Lane, failed"}))


def found(library, query):
    return sorted(match.id for match in library.search(query))


def test_forget_finds_a_name_that_was_masked_in_free_text(store, people):
    assert [bundle.id for bundle in choose(store, [], ["margaret thompson"])] == ["aa", "bb"]
    assert b"Margaret" not in everything_on_disk(store)


def test_search_finds_a_whole_name_or_address_behind_its_mask(library, people):
    assert found(library, "margaret thompson") == found(library, '"Margaret Thompson"') == ["aa", "bb"]
    assert found(library, "refund Margaret Thompson") == ["aa"]
    assert found(library, "14 Mill Lane") == found(library, 'refund "14 mill lane"') == ["cc"]
    assert found(library, "Margaret") == []
    assert "refund for <name:" in library.search("Margaret Okafor").matches[0].snippet


@pytest.mark.parametrize(("setting", "masked"), [("true", True), ("false", False)])
def test_the_setting_is_read_from_the_project(project, store, setting, masked):
    (project / "crumbs.toml").write_text(f"[redaction]\nnames = {setting}\n", encoding="utf-8")
    write(store, "aa", event("log", "app", {"message": "refund for Margaret Thompson failed"}))
    assert (b"Margaret" not in everything_on_disk(store)) is masked
