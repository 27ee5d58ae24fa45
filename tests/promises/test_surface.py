"""A program that was written against a release keeps working in every later one."""

from tests.promises.surface import pinned, surface


def test_nothing_that_was_released_is_gone_or_changed():
    assert pinned() - surface() == set()


def test_all_that_is_public_is_pinned():
    assert surface() - pinned() == set(), "make it private, or run `python -m tests.promises.surface`"
