"""The one-token faults of `benchmarks.faults`. Nothing is downloaded here."""

from pathlib import Path

import pytest

from benchmarks.faults import bugs
from benchmarks.faults.drawn import faults
from benchmarks.faults.drawn.libraries import SETS
from benchmarks.faults.drawn.mutations import Mutation, mutations_in

SOURCE = """\
LIMIT = 3 + 4

def fits(size, spare=0):
    if not size:  # 1 + 1
        return True
    return ("é or 2" and
            size < 10)
"""


def test_each_change_is_one_token_of_a_statement_that_ran_in_a_function(tmp_path: Path) -> None:
    (tmp_path / "sizes.py").write_text(SOURCE, encoding="utf-8")

    mutations = mutations_in(tmp_path, "sizes.py", executed={1, 3, 4, 6})

    assert [mutation.applied_to(SOURCE) for mutation in mutations] == [
        SOURCE.replace("not ", ""),
        SOURCE.replace(" and", " or"),
        SOURCE.replace("<", "<="),
        SOURCE.replace("10", "11"),
    ]


def test_a_draw_from_another_version_is_refused() -> None:
    with pytest.raises(ValueError, match="has no '-' in column 10"):
        Mutation("sizes.py", 1, 10, "-", "+").applied_to(SOURCE)


@pytest.mark.parametrize("name", SETS)
def test_each_half_has_fifty_different_faults(name: str) -> None:
    assert len({fault.mutation for fault in faults.load(name)}) == 50


def test_no_project_is_both_tuned_on_and_held_out() -> None:
    development = {bug.project for bug in bugs.load("development")} | {one.project for one in SETS["drawn"]}
    held_out = {bug.project for bug in bugs.load("held_out")} | {one.project for one in SETS["drawn_held_out"]}

    assert not development & held_out
