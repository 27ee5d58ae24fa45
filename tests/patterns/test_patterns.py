"""Each alternative of a regular expression has an example, so that none is there that can never match.

`examples/<module>.toml` has a table for each pattern of that module that has alternatives, with the texts that it
`finds` and, where a look-around or an anchor calls for them, those that it `misses`. A table may also be named for a
tuple, list or dict of patterns. Patterns that are assembled from the same parts share one table, which lists their
names as `patterns`, so that a word list gets its examples once. For a pattern of bytes a character of an example
stands for a byte, unless the table names an `encoding`. Where a pattern is only a list of plain words,
`plain_words` makes each word its own example, which shows that none hides another.
"""

import importlib
import re
import tomllib
from pathlib import Path
from types import BuiltinMethodType

import pytest

from tests.support.patterns import alternatives, patterns_in, untried

ROOT = Path(__file__).parents[2]
PACKAGES = [ROOT / "crumbs_mcp", *sorted(ROOT.glob("recorder/crumbs_*")), ROOT / "redaction/crumbs_redaction"]
EXAMPLES = {
    (path.stem, name): table
    for path in sorted(Path(__file__).with_name("examples").glob("*.toml"))
    for name, table in tomllib.loads(path.read_text(encoding="utf-8")).items()
}


def values_of(module, name):
    return [getattr(importlib.import_module(module), each) for each in EXAMPLES[module, name].get("patterns", [name])]


@pytest.mark.parametrize(("module", "name"), EXAMPLES)
def test_each_alternative_is_needed_by_an_example(module, name):
    table, values = EXAMPLES[module, name], values_of(module, name)
    method = values[0].__name__ if isinstance(values[0], BuiltinMethodType) else "search"  # some keep only a method
    patterns, finds, misses = patterns_in(values), table["finds"], table.get("misses", [])
    if table.get("plain_words"):
        finds = finds + patterns[0].pattern.strip("()").split("|")
    if encoding := table.get("encoding"):
        finds, misses = ([text.encode(encoding).decode("latin-1") for text in texts] for texts in (finds, misses))
    found = [text for text in finds + misses if any(getattr(pattern, method)(text) for pattern in patterns)]
    assert found == finds
    assert untried(patterns, finds + misses, shared="patterns" in table) == []


def modules_with_patterns():
    for package in PACKAGES:
        for path in sorted(package.rglob("*.py")):
            if re.search(r"^import re$|\bre\.compile\b|\bregex\(", path.read_text(encoding="utf-8"), re.MULTILINE):
                yield ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")


def test_each_pattern_with_alternatives_has_examples():
    covered = {pattern for module, name in EXAMPLES for pattern in patterns_in(values_of(module, name))}
    missing = [
        f"{module}.{name}"
        for module in modules_with_patterns()
        for name, value in vars(importlib.import_module(module)).items()
        if name.isupper() or not isinstance(value, (tuple, list, dict))  # other containers are filled at run time
        if any(pattern not in covered and any(alternatives(pattern)) for pattern in patterns_in(value))
    ]
    assert missing == []


def test_an_alternative_that_is_hidden_or_has_no_example_is_reported():
    assert untried([re.compile(r"\b(?:id|ids|key|ref)s?\b")], ["two ids", "a key"]) == ["id", "ids", "ref"]


def test_a_shared_choice_needs_each_example_once():
    patterns = [re.compile(r"to (?:Rome|Oslo|Bern)"), re.compile(r"from (?:Rome|Oslo|Bern)")]
    assert untried(patterns, ["to Rome", "from Oslo"], shared=True) == ["Bern"]
    assert untried(patterns, ["to Rome", "from Oslo"]) == ["Oslo", "Bern", "Rome", "Bern"]
