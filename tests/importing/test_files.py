"""What holds for every format: packing, files as people save them, repeats, and broken files."""

import gzip
import json
from pathlib import Path

import pytest
import zstandard

from crumbs_core.storage.files.store import FileStore
from tests.support.processes import crumbs
from tests.support.sample_files import CI_LOG, JUNIT, SAMPLES, as_bytes, imported
from tests.support.stores import stored

PACKED = {"gzip": gzip.compress, "zstd": zstandard.compress}
SAVED = {
    "with a byte order mark": lambda text: text.encode("utf-8-sig"),
    "on Windows": lambda text: text.replace("\n", "\r\n").encode(),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "with blank lines": lambda text: f"\n{text}\n\n".encode(),
}
TEXTS = [form for form, sample in SAMPLES.items() if not isinstance(sample, bytes)]


def told(store):
    """The events, less the lines of a log that say nothing and the numbers that these shift."""
    events = [event for event in stored(store) if event["data"].get("message") != ""]
    kept = [{k: v for k, v in e["data"].items() if k not in ("line", "lines", "imported")} for e in events]
    return [(e["kind"], e["name"], e.get("status"), data) for e, data in zip(events, kept, strict=True)]


@pytest.mark.parametrize("form", SAMPLES)
def test_a_format_is_told_by_content_and_a_packed_copy_adds_nothing(form, store):
    first = imported(store, SAMPLES[form])
    assert (first.format, first.problem, first.remarks) == (form.split()[0], None, [])
    for pack in PACKED.values():
        again = imported(store, pack(as_bytes(SAMPLES[form])), "a copy.txt")
        assert again.bundles.keys() == first.bundles.keys() and not again.bundles.total()


@pytest.mark.parametrize("form", TEXTS)
def test_files_as_people_save_them_import_like_clean_ones(form, store, project):
    imported(store, SAMPLES[form])
    for way, save in SAVED.items():
        other = FileStore(project / way)
        assert imported(other, save(as_bytes(SAMPLES[form]).decode())).problem is None, way
        assert told(other) == told(store), way


@pytest.mark.parametrize("form", [form for form in SAMPLES if not form.startswith("log")])
def test_a_file_that_is_cut_short_is_broken_and_no_log(form, store):
    content = as_bytes(SAMPLES[form])
    for cut in (content[: len(content) * 3 // 4], gzip.compress(content)[:-20]):
        result = imported(store, cut, "cut.log")
        assert "cut short" in result.problem and not result.bundles
    assert not stored(store)


@pytest.mark.parametrize("around", ["```json\n{}\n```\n", "// from staging\r\n\r\n{}", "# Trace\n```\n{}\n```"])
def test_json_after_a_fence_or_a_comment_is_a_log_only_by_its_name(around, store):
    content = around.format(json.dumps(SAMPLES["har"], indent=2))
    assert "code fence or a comment" in imported(store, content, "trace.json").problem
    assert not stored(store)
    assert imported(store, content, "trace.log").format == "log"
    assert imported(store, "# build 7\n[12:00:01] started\n", "build.txt").format == "log"


def test_in_a_folder_bad_files_are_named_and_the_rest_is_imported(project):
    files = {"ci/build.txt": CI_LOG, "Ünï code/report 1.xml": JUNIT, "cut.xml": JUNIT[:-30], "empty": ""}
    files |= {"notes.md": "Steps to reproduce", "shot.png": b"\x89PNG\r\n\x1a\n\0\0\0\r", "package.json": {"a": 1}}
    for name, content in files.items():
        (path := project / "ticket" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))
    result = crumbs("import", "ticket", "--json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [Path(row["file"]).name for row in rows] == ["build.txt", "report 1.xml"]
    assert [line.partition(" (")[0] for line in result.stderr.splitlines() if line.startswith("Skipped")] == [
        "Skipped ticket/cut.xml: its XML is broken or cut short",
        "Skipped ticket/empty: it is empty",
        "Skipped ticket/notes.md: it is of no known format; if it is a log, name the file itself",
        "Skipped ticket/package.json: it is JSON, but of no known format",
        "Skipped ticket/shot.png: it is of no known format",
    ]
    assert "Nothing new in 2 files; skipped 5" in crumbs("import", "ticket").stdout


def test_standard_input_is_read_and_nothing_to_import_is_an_error():
    assert "-: log, bundle" in crumbs("import", "-", input=CI_LOG).stdout
    assert "No such file" in crumbs("import", "missing.log", status=2).stderr
