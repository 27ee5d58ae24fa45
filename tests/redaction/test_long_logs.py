"""The lines of a long log are sifted together, and each is still masked as it would be alone."""

from pathlib import Path

from crumbs_redaction import Redactor

MARKED = Path(__file__).with_name("lines.txt").read_text(encoding="utf-8")
SAMPLES = MARKED.replace("«", "").replace("»", "").split("\n")


def records(messages):
    return [{"line": number, "message": message} for number, message in enumerate(messages, 1)]


def test_the_lines_that_open_a_gate_are_found_together():
    gates = Redactor("key")._verdicts._scanner._gates
    lines = [line.encode() for line in (*SAMPLES, "", "password", "= hunter2", "4111 1111 1111 1111")]
    opening = {index for index, line in enumerate(lines) if gates.opened(line)}
    assert gates.opening_lines(b"\n".join(lines)) == opening and 100 < len(opening) < len(lines)


def test_a_long_log_is_masked_as_its_lines_are_alone():
    sensitive = ["4111 1111 1111 1111", "2026-03-02T10:15:04Z J. Kowalczyk wrote", "one\nmail ada@example.org", "MX-42"]
    messages = [*(f"2026-03-02T10:15:04Z INFO step {number}" for number in range(1500)), *sensitive, None]
    for patterns in ([], [r"MX-\d+"]):
        masked, _ = Redactor("key", patterns=patterns).redact_each(records(messages), [], known={})
        assert masked == list(map(Redactor("key", patterns=patterns).redact, records(messages)))
        assert sum(one["message"] not in messages for one in masked) == 3 + len(patterns)
