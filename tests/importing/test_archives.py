"""Archives, and copies of a store."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
import zstandard

from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.importers import compression
from crumbs_ingest.importers.driver import Importer
from crumbs_ingest.importers.formats import archive
from crumbs_mcp import Library
from crumbs_mcp._admin.audit.verify import verify
from tests.sharing.test_excerpts import failure  # noqa: F401
from tests.sharing.test_export import exported
from tests.support.processes import crumbs
from tests.support.sample_files import CI_LOG, JUNIT, SAMPLES, as_bytes, imported, zipped
from tests.support.stores import stored


def tarred(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in members.items():
            item = tarfile.TarInfo(name)
            item.size = len(as_bytes(content))
            tar.addfile(item, io.BytesIO(as_bytes(content)))
    return packed.getvalue()


def results(store, content):
    Path("attachment").write_bytes(content)
    return list(Importer(store).run(["attachment"]))


def formats(found):
    return {result.path.name: result.format for result in found if result.bundles}


PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda members: gzip.compress(tarred(members)),
    "tar.zst": lambda members: zstandard.compress(tarred(members)),
    "tar.bz2": lambda members: bz2.compress(tarred(members)),
    "tar.xz": lambda members: lzma.compress(tarred(members), preset=0),
}


@pytest.mark.parametrize("packing", PACKERS)
def test_an_archive_imports_as_its_files_would_and_unpacks_nothing(packing, store, project):
    members = {"ci/build.log.gz": gzip.compress(CI_LOG.encode()), "../report.xml": JUNIT, "shot.png": bytes(99)}
    members |= {"data/trace.zip": SAMPLES["playwright"], "spans.pb": SAMPLES["otlp protobuf"], "ci/._build.log": "x"}
    found = results(store, PACKERS[packing](members))
    expected = {"build.log.gz": "log", "report.xml": "junit", "trace.zip": "playwright", "spans.pb": "otlp"}
    assert formats(found) == expected and not any(result.problem for result in found)
    assert [remark.rpartition(": ")[2] for result in found for remark in result.remarks] == ["shot.png"]
    assert {path.name for path in project.iterdir()} <= {"attachment", store.path.name, ".git"}
    assert not imported(store, CI_LOG).bundles.total()


@pytest.mark.parametrize("packing", PACKERS)
def test_an_archive_that_is_cut_short_is_refused(packing, store):
    content = PACKERS[packing]({"a.log": CI_LOG, "b.log": CI_LOG * 20})
    (result,) = results(store, content[: len(content) // 2])
    assert "cut short" in result.problem and not stored(store)


def test_of_the_logs_of_github_actions_each_job_is_imported_once(store):
    members = {"0_test.txt": CI_LOG, "test/1_Set up job.txt": "$ pip install .", "lint/2_Run ruff.txt": "$ ruff"}
    assert formats(results(store, zipped(members))) == {"0_test.txt": "log", "2_Run ruff.txt": "log"}


def test_an_archive_past_a_limit_is_refused_before_anything_is_stored(store, monkeypatch):
    nested = CI_LOG
    for _ in range(4):
        nested = zipped({"inner": nested})
    assert "within 3 others" in results(store, nested)[0].problem
    monkeypatch.setattr(compression, "ANY_RATIO_UP_TO", 5)
    monkeypatch.setattr(archive, "MAX_MEMBERS", 2)
    for pack in (zipped, PACKERS["tar.zst"]):
        assert "more than 2 files" in results(store, pack(dict.fromkeys(("a.log", "b.log", "c.log"), "x")))[0].problem
        assert "500 times its size" in results(store, pack({"a.log": CI_LOG, "b.log": " " * 10**7}))[0].problem
    assert not stored(store)


def test_what_an_archive_holds_shares_its_limit(store, monkeypatch):
    monkeypatch.setattr(compression, "ANY_RATIO_UP_TO", 10**6)
    monkeypatch.setattr(compression, "MAX_RATIO", 1)
    found = results(store, zipped({f"{n}.log.gz": gzip.compress(b"%d" % n + b" " * 400_000) for n in range(9)}))
    assert len(formats(found)) == 2 and "times its size" in found[-1].problem and len(found) == 4


@pytest.fixture
def original(project):
    """A store in another project, with two bundles."""
    other = FileStore(project / "shop" / ".crumbs")
    imported(other, CI_LOG + "mail to ann@example.org\n")
    imported(other, JUNIT)
    crumbs("search", "total", "--dir", str(other.path))
    return other


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def written(name, content):
    Path(name).write_bytes(content)
    return [name]


COPIES = {
    "the store": lambda other: [other.path],
    "the store under another name": lambda other: [shutil.copytree(other.path, "backup")],
    "all that is in it": lambda other: sorted(other.path.iterdir()),
    "its bundles": lambda other: [shutil.copytree(other.bundles, "bundles")],
    "each file": lambda other: [shutil.copy(path, f"{n}.txt") for n, (_, path) in enumerate(other.walk())],
    "its project": lambda other: [other.path.parent],
    "a zip": lambda other: written("copy.zip", zipped(files_of(other.path))),
    "a zip of its bundles": lambda other: written(
        "copy.zip", zipped({name: held for name, held in files_of(other.path).items() if name.startswith("bundles")})
    ),
    "a tar": lambda other: written("copy.tgz", PACKERS["tar.gz"](files_of(other.path.parent))),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_of_a_store_gives_the_same_bundles_and_nothing_else(copy, original, store):
    paths = COPIES[copy](original)
    assert {result.format for result in Importer(store).run(paths) if result.bundles} == {"Crumbs store"}
    assert files_of(store.bundles) == files_of(original.bundles)
    assert not verify(store).faults and store.key() != original.key()
    assert not any(result.bundles.total() for result in Importer(store).run(paths))


def test_the_key_and_the_ledger_are_no_logs_even_by_themselves(original, store):
    paths = [shutil.copy(original.path / "key", "a.log"), shutil.copy(next(original.ledger.iterdir()), "b.log")]
    assert [result.problem.split()[4] for result in Importer(store).run(paths)] == ["key", "of"]
    assert not stored(store)


def test_a_copied_bundle_that_lost_its_end_says_so(original, store):
    bundle, path = next(original.walk())
    Path(path).write_bytes(b"".join(Path(path).read_bytes().splitlines(keepends=True)[:-2]))
    for _ in range(2):
        (result,) = Importer(store).run([original.path])
        assert bundle in result.remarks[0]
    assert [(gap["cid"], gap["data"]["lost"]) for gap in stored(store, "gap")] == [(bundle, 2)]


def test_excerpts_stay_excerpts_in_an_unzipped_export_and_in_a_copied_store(store, failure, tmp_path):  # noqa: F811
    with zipfile.ZipFile(exported(store, "bug.zip", "run-7")) as packed:
        packed.extractall("unzipped")
    first, second, third = (FileStore(tmp_path / name) for name in ("first", "second", "third"))
    for source, target in (("unzipped", first), (first.path, second)):
        (result,) = Importer(target).run([source])
        assert (list(result.bundles), result.remarks) == (["run-7"], [])
        assert Library(target.path).summary("run-7") == failure and verify(target).ok
    (result,) = Importer(third).run(["unzipped/bundles"])
    assert list(result.bundles) == ["run-7"] and "left out excerpts" in result.remarks[0]
