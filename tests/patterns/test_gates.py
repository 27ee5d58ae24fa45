"""A pattern only sees what its rule's gate lets through, so its examples also go through the whole redactor."""

import tomllib
from pathlib import Path

import pytest

from crumbs_redaction import Redactor


def test_no_gate_hides_a_kind_of_street():
    path = Path(__file__).with_name("examples") / "crumbs_redaction._text.addresses.toml"
    examples = tomllib.loads(path.read_text(encoding="utf-8"))["streets"]["finds"]
    streets = [text for text in examples if not text.startswith((",", "\n"))]  # those are towns, which follow a street
    redactor = Redactor()
    assert [street for street in streets if "<address:" not in redactor.redact(street)] == []


@pytest.mark.parametrize(
    ("text", "mask"),
    [("(02) 5550 1234", "<phone:"), ("ana@example.com.py", "<email:"), ("ana@example.co.rs", "<email:")],
)
def test_a_check_after_the_gate_does_not_turn_away_real_values(text, mask):
    assert Redactor().redact(text).startswith(mask)
