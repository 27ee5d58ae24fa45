"""Text is UTF-8 unless it says otherwise. What is not gets a message, and is never misread in silence."""

import pytest

from tests.support.sample_files import imported, summary_of
from tests.support.stores import stored

START, ERROR = "2026-03-02 10:15:02 INFO started\r\n", "2026-03-02 10:15:04 ERROR pump stalled\r\n"
REPORT = '<?xml version="1.0" encoding="{}"?><testsuite><testcase name="t"><failure>{}</failure></testcase></testsuite>'


def test_a_stray_byte_costs_one_character_and_its_line_is_named(store):
    result = imported(store, "größe ok\n".encode() * 9000 + b"caf\xe9\n" + ERROR.encode())
    messages = {event["data"]["line"]: event["data"]["message"] for event in stored(store, "log")}
    assert [messages[line] for line in (9000, 9001, 9002)] == ["größe ok", "caf\ufffd", ERROR.strip()]
    assert "line 9001" in result.remarks[0] and "not UTF-8" in result.remarks[0]


def test_a_replacement_character_that_the_file_really_has_is_no_fault(store):
    assert imported(store, "the page showed caf\ufffd\n").remarks == []


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (START.encode("utf-16") + ERROR.encode(), "mixes two encodings"),
        (START.encode("utf-16") + ERROR.strip().encode() + b"\n", "mixes two encodings"),
        (START.encode("utf-16") + ERROR.strip().encode(), "mixes two encodings"),
        ((START + ERROR).encode("utf-16-le"), "iconv -f UTF-16LE"),
        ((START + ERROR).encode("utf-16-be"), "iconv -f UTF-16BE"),
    ],
)
def test_text_that_would_be_stored_as_noise_is_refused(content, reason, store):
    assert reason in imported(store, content, "app.log").problem and not stored(store)


@pytest.mark.parametrize("added", [ERROR.encode("utf-16-le"), ERROR.encode("utf-16")])
def test_lines_that_powershell_added_to_a_utf8_log_are_read_and_named(added, store, library):
    result = imported(store, START.encode() + added)
    assert "line 2 is in UTF-16" in result.remarks[0]
    assert summary_of(library, result).findings[0].title == "Line 2: «ERROR pump stalled»"


def test_japanese_in_utf16_is_not_taken_for_a_second_encoding(store):
    line = "ありがとうございました…ありがとうございました上"
    assert imported(store, f"{line}\r\n{line}".encode("utf-16")).remarks == []
    assert [event["data"]["message"] for event in stored(store, "log")] == [line, line]


@pytest.mark.parametrize(
    ("content", "message", "remarks"),
    [
        (REPORT.format("ISO-8859-1", "größe").encode("latin-1"), "größe", 0),
        (REPORT.format("Shift_JIS", "注文").encode("shift_jis"), "注文", 0),
        (REPORT.format("utf-16", "größe").encode(), "größe", 0),
        (REPORT.format("UTF-8", "café").encode("latin-1"), "caf\ufffd", 1),
        (REPORT.format("UTF-8", "5%&#x8;&#0;&#xD83D;&#xFFFF;&#233;").encode(), "5%é", 0),
    ],
)
def test_xml_is_read_as_it_declares_and_despite_what_xml_forbids(content, message, remarks, store):
    assert len(imported(store, content).remarks) == remarks
    assert stored(store, "test")[0]["data"]["message"] == message


@pytest.mark.parametrize(("before", "hole"), [("", 5000), ("", 3_000_000), (START, 4096)])
def test_a_log_with_a_hole_of_zero_bytes_is_read(before, hole, store, library):
    result = imported(store, before.encode() + bytes(hole) + ERROR.encode(), "app.log")
    assert summary_of(library, result).findings[0].title.endswith("«ERROR pump stalled»")
