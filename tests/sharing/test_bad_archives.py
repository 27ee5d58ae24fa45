"""A file that is not what was exported is refused with the reason, and the store stays as it was."""

import io
import random
import zipfile
from pathlib import Path

import pytest

from crumbs_core.storage import archive
from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.importers.driver import Importer
from crumbs_mcp import CrumbsError, Library
from tests.sharing.test_export import exported, failure, members
from tests.support.processes import crumbs
from tests.support.stores import everything_on_disk

BUNDLE = "bundles/aa11.jsonl"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return packed.getvalue()


def edited(name, old, new):
    return lambda files: zipped(files | {name: files[name].replace(old, new)})


def with_fresh_checksums(files):
    whole = archive.unpack(zipped(files))
    return archive.pack(archive.Archive(whole.manifest, {"aa11": files[BUNDLE].replace(b"boom", b"fine")}), "")


def link(files):
    member = zipfile.ZipInfo("bundles/link.jsonl")
    member.external_attr = 0o120777 << 16
    return zipped(files | {member: b"../../x"})


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (edited(BUNDLE, b"boom", b"fine"), "altered: 'bundles/aa11.jsonl' does not match"),
        (edited("summary.md", b"boom", b"fine"), "altered: 'summary.md' does not match"),
        (edited("manifest.json", b'"events": 2', b'"events": 1'), "altered: its manifest does not match"),
        (edited("manifest.json", b'"v": 1', b'"v": 3'), "upgrade Crumbs"),
        (with_fresh_checksums, "altered: line 2 of bundle aa11"),
        (lambda files: zipped(files | {"bundles/bb.jsonl": b""}), "not in its manifest"),
        (lambda files: zipped({name: files[name] for name in ("manifest.json", "summary.md")}), "is missing"),
        (lambda files: zipped({name: files[name] for name in ("summary.md", BUNDLE)}), "has no manifest.json"),
        (lambda files: zipped(files)[:-40], "cut short"),
        (lambda files: zipped({"../out": b"x"} | files), "leaves the archive"),
        (lambda files: zipped(files | {"/out": b"x"}), "leaves the archive"),
        (lambda files: zipped(files | {"..\\out": b"x"}), "leaves the archive"),
        (link, "leaves the archive"),
        (lambda files: zipped(files | {BUNDLE: bytes(2**21)}), "too large"),
    ],
)
def test_refusals(store, tmp_path, monkeypatch, spoil, reason):
    failure(store)
    Path("bad.zip").write_bytes(spoil(members(exported(store, "bug.zip"))))
    monkeypatch.setattr(archive, "MAX_BYTES", 2**20)
    other = FileStore(tmp_path / "other")
    (result,) = Importer(other).run(["bad.zip"])
    assert reason in result.problem and not other.path.exists()
    with pytest.raises(CrumbsError, match=reason):
        Library("bad.zip")


def test_a_flipped_bit_is_refused_or_changes_nothing(store):
    failure(store)
    packed = exported(store, "bug.zip").read_bytes()
    whole, dice, refused = archive.unpack(packed), random.Random(1), 0
    for place in range(len(packed)):
        spoiled = bytearray(packed)
        spoiled[place] ^= 1 << dice.randrange(8)
        try:
            assert archive.unpack(bytes(spoiled)) == whole
        except archive.BadArchive:
            refused += 1
    assert refused > len(packed) * 0.8


def test_a_different_bundle_with_the_same_id_stays(store, tmp_path):
    failure(other := FileStore(tmp_path / "other"), message="theirs")
    failure(store, message="ours")
    exported(other, "bug.zip")
    before = everything_on_disk(store)
    assert "a different bundle with the id aa11" in crumbs("import", "bug.zip", status=2).stderr
    assert everything_on_disk(store) == before
