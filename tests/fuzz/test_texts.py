"""The parsers of text take any text: they give a result, or raise the one error that their callers expect."""

from contextlib import suppress

import pytest

from tests.support.mutations import ROUNDS, damaged
from tests.support.parsers import PARSERS


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_texts(name):
    parse, samples, expected = PARSERS[name]
    for sample in samples:
        parse(sample)
        for text in damaged(sample, name, 20 * ROUNDS):
            with suppress(*expected):
                parse(text)
