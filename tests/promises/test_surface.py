"""A program that follows the user docs of a release keeps working in every later one."""

from tests.promises.surface import documented, pinned, surface


def test_nothing_that_was_promised_is_gone_or_changed():
    assert pinned() - surface() == set()


def test_what_the_docs_show_is_pinned():
    assert documented(surface()) - pinned() == set(), "run `python -m tests.promises.surface`"


def test_only_what_the_docs_show_is_pinned():
    assert pinned() - documented(pinned()) == set()
