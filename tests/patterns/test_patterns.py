"""Each alternative of a regular expression has an example, so that none is there that can never match.

`examples/<module>.toml` has a table for each pattern of that module that has alternatives, with the texts that it
`finds` and, where a look-around or an anchor calls for them, those that it `misses`.
"""

import importlib
import re
import tomllib
from pathlib import Path

import pytest

from tests.support.patterns import untried

EXAMPLES = {
    (path.stem, name): table
    for path in sorted(Path(__file__).with_name("examples").glob("*.toml"))
    for name, table in tomllib.loads(path.read_text(encoding="utf-8")).items()
}


@pytest.mark.parametrize(("module", "name"), EXAMPLES)
def test_each_alternative_is_needed_by_an_example(module, name):
    pattern = getattr(importlib.import_module(module), name)
    if isinstance(getattr(pattern, "pattern", None), bytes):  # in its examples, a character stands for a byte
        pattern = re.compile(pattern.pattern.decode("latin-1"), pattern.flags | re.ASCII)
    find = pattern if callable(pattern) else pattern.search  # some modules keep only a pattern's method
    finds, misses = EXAMPLES[module, name]["finds"], EXAMPLES[module, name].get("misses", [])
    assert [text for text in finds if not find(text)] == []
    assert [text for text in misses if find(text)] == []
    assert untried(find.__self__, finds + misses) == []
