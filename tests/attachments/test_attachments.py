"""An attachment is redacted with its bundle, covered by its chain, and goes wherever the bundle goes."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from crumbs_core.model.attachments import MAX_ATTACHMENT_BYTES, AttachmentKey
from crumbs_core.model.lines import seal
from crumbs_core.storage import archive
from crumbs_core.storage.files import attachments as attachment_files
from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.limits import RetentionLimits
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_mcp import CrumbsError, Library
from crumbs_mcp._admin.audit.forget import Chosen, choose
from crumbs_mcp._admin.audit.verify import verify
from tests.sharing.test_export import exported, imported, members
from tests.support.processes import crumbs, recorded, wait_for
from tests.support.stores import T0, attached, event, everything_on_disk, stored, write

PRICES = [{"sku": "MUG", "cents": 1200}]


def files(store):
    return sorted(store.attachments.rglob("*.json"))


def problems(remarks):
    return [(remark["bundle"], remark["problem"].partition(":")[0]) for remark in remarks]


@pytest.fixture
def other(tmp_path):
    return FileStore(tmp_path / "other")


def test_a_program_attaches_a_value_and_a_user_reads_it(store, library):
    recorded("""
        with crumbs.bundle("job", id="aa"):
            crumbs.attach("prices", [{"sku": f"MUG-{n}", "note": "\\x1b[2J"} for n in range(150_000)])
        assert crumbs.flush(100)
    """)
    found = library.attachment("aa")
    assert (found.name, len(found.content), found.content[-1]["sku"]) == ("prices", 150_000, "MUG-149999")
    printed = crumbs("attachment", "aa", f"e{found.seq}").stdout
    assert json.loads(printed) == found.content and "\x1b" not in printed
    assert found.sha256 in (page := library.events("aa").text) and "MUG" not in page
    assert library.summary("aa").status == "ok"


def test_the_event_names_the_file_by_its_digest(store):
    write(store, "aa", event("log", "before"), attached(PRICES, media_type="application/vnd.shop.prices+json"))
    (file,), (plain, naming) = files(store), stored(store)
    content = file.read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    assert file == store.path / f"attachments/aa/aa/{digest}.json" and json.loads(content) == PRICES
    assert naming["attachment"] == {
        "sha256": digest,
        "size": len(content),
        "media_type": "application/vnd.shop.prices+json",
    }
    assert (plain["v"], naming["v"], file.stat().st_mode & 0o777) == (1, 2, 0o600)


def test_a_value_that_is_masked_anywhere_in_the_run_is_masked_everywhere(store, library):
    write(store, "aa", event("state", "login", {"password": "quokka-zebra-41", "email": "ann@example.org"}))
    write(store, "bb", event("log", "other run"))
    write(
        store,
        "cc",
        event("log", "app", {"message": "got walrus-tiger-77"}),
        attached({"args": ["quokka-zebra-41", "ann@example.org"], "api_key": "walrus-tiger-77", "pin_of": "k9x2m7q4"})
        | {"secrets": ["k9x2m7q4"]},
        event("state", "login", {"password": "quokka-zebra-41"}),
    )
    mask = stored(store, cid="aa")[0]["data"]["email"]
    assert library.attachment("cc").content == {"args": ["<secret>", mask], "api_key": "<secret>", "pin_of": "<secret>"}
    assert not any(value in everything_on_disk(store) for value in (b"quokka", b"walrus", b"ann@", b"k9x2m7q4"))


def test_a_secret_from_an_earlier_flush_is_masked(store, library):
    recorded("""
        with crumbs.bundle("job", id="aa"):
            crumbs.log("state", "login", {"password": "quokka-" + "zebra-41"})
            crumbs.flush(60)
            crumbs.attach("calls", [["check", "quokka-" + "zebra-41"]])
    """)
    assert library.attachment("aa").content == [["check", "<secret>"]]


@pytest.mark.parametrize(
    ("draft", "reason"),
    [
        (attached(["x" * 1000] * (MAX_ATTACHMENT_BYTES // 1000)), "larger than 16 MB"),
        (attached({"set": {1}}), "not JSON"),
        (attached(PRICES, media_type="text/plain; key=quokka"), "not JSON"),
    ],
    ids=["size", "value", "media type"],
)
def test_a_refused_attachment_leaves_its_event_with_the_reason(store, library, draft, reason):
    write(store, "aa", draft)
    with pytest.raises(CrumbsError, match=reason):
        library.attachment("aa")
    assert not files(store) and verify(store).ok and b"quokka" not in everything_on_disk(store)


def test_an_attachment_that_masks_make_too_large_is_refused(store, monkeypatch):
    monkeypatch.setattr("crumbs_ingest.pipeline.attachments.MAX_ATTACHMENT_BYTES", 20)
    write(store, "aa", attached(["a@example.org"]))
    assert "larger than" in stored(store)[0]["attachment"] and not files(store)


def test_repeats_are_stored_once(store, library):
    for _ in range(2):
        write(store, "aa", attached(PRICES), attached(PRICES))
    assert (len(stored(store)), len(files(store))) == (2, 1) and not verify(store).notes
    with pytest.raises(CrumbsError, match=r"2 attachments\. Name the event of one, such as e1"):
        library.attachment("aa")
    assert library.attachment("aa", 2).content == PRICES


def test_a_write_that_failed_halfway_is_completed_by_the_next(store, library, monkeypatch):
    write(store, "aa", event("log", "start", id="start"))

    def crash(paths):
        files(store)[0].write_bytes(b'[{"sku"')
        raise OSError("No space left on device")

    with monkeypatch.context() as patched, pytest.raises(CrumbsError, match="No space"):
        patched.setattr(attachment_files, "sync", crash)
        write(store, "aa", attached(PRICES))
    verdict = verify(store)
    assert (verdict.ok, verdict.events, problems(verdict.notes)) == (True, 1, [("aa", "orphaned")])
    write(store, "aa", attached(PRICES))
    assert library.attachment("aa").content == PRICES and not verify(store).notes


@pytest.mark.parametrize(
    ("spoil", "word"),
    [
        (Path.unlink, "deleted"),
        (lambda file: file.write_bytes(file.read_bytes().replace(b"1200", b"1100")), "edited or damaged"),
        (lambda file: file.write_bytes(b""), "edited or damaged"),
    ],
)
def test_a_lost_attachment_is_a_fault_and_is_neither_read_nor_exported(store, library, spoil, word):
    write(store, "aa", attached(PRICES))
    spoil(files(store)[0])
    assert problems(verify(store).faults) == [("aa", word)]
    with pytest.raises(CrumbsError, match="missing or was changed"):
        library.attachment("aa")
    assert "sealed anew: it had lost 1 attachment" in crumbs("export", "aa", "-o", "bug.zip").stdout
    with pytest.raises(CrumbsError, match="missing or damaged"):
        Library("bug.zip").attachment()


def test_an_export_carries_it_into_another_store_byte_for_byte(store, other):
    write(store, "aa", event("log", "before"), attached({"to": "ann@example.org"}))
    ticket = exported(store, "bug.zip", "aa")
    manifest = json.loads(members(ticket)["manifest.json"])
    assert (manifest["v"], manifest["masks"]) == (2, {"email": 1}) and "resealed" not in manifest["bundles"][0]
    assert Library(ticket).attachment() == Library(store.path).attachment("aa")
    assert [imported(ticket, other).bundles.total() for _ in range(2)] == [2, 0]
    assert stored(other) == stored(store) and files(other)[0].read_bytes() == files(store)[0].read_bytes()
    assert verify(other).ok and not verify(other).notes
    crumbs("--dir", ticket, "export", "aa", "-o", "again.zip")
    assert members("again.zip") == members(ticket)


def forged_export(content, member):
    """A .zip with valid checksums, whose one event names `content` and which holds `member` under that digest."""
    key = AttachmentKey("aa", hashlib.sha256(content).hexdigest())
    ref = {"sha256": key.sha256, "size": len(content), "media_type": "application/json"}
    envelope = {"v": 2, "cid": "aa", "seq": 1, "id": "s1", "ts": "2026-03-02T10:15:04Z"}
    line, head = seal(envelope | event("attachment", "data", attachment=ref), "")
    manifest = archive.Manifest(bundles=[archive.ManifestEntry(id="aa", role="subject", events=1, head=head)], masks={})
    Path("bad.zip").write_bytes(
        archive.pack(archive.Archive(manifest, {"aa": line}, {key: member} if member else {}), "")
    )
    return "bad.zip"


@pytest.mark.parametrize(
    ("content", "member", "reason"),
    [
        (b"[1]", None, "is missing"),
        (b"[1]", b"[2]", "not the one that its event names"),
        (*[b" " * MAX_ATTACHMENT_BYTES + b"1"] * 2, "too large"),
    ],
    ids=["missing", "swapped", "large"],
)
def test_an_export_with_a_wrong_attachment_is_refused(store, content, member, reason):
    assert reason in crumbs("import", forged_export(content, member), status=2).stderr and not store.path.exists()


def test_an_attachment_that_is_not_json_is_neither_read_nor_imported(store):
    file = forged_export(b"password=quokka", b"password=quokka")
    assert "not JSON" in crumbs("--dir", file, "attachment", status=2).stderr
    assert "came without 1 of its attachments" in imported(file, store).remarks[0]
    assert b"quokka" not in everything_on_disk(store)


def test_an_export_without_attachments_keeps_format_1(store):
    write(store, "aa", event("log", "plain"))
    assert json.loads(members(exported(store, "bug.zip", "aa"))["manifest.json"])["v"] == 1


@pytest.mark.parametrize("rule_added", ["before the export", "before the import"])
def test_a_later_rule_reaches_into_it(store, other, rule_added):
    write(store, "aa", attached({"member": "MBR-12345"}))
    if rule_added == "before the import":
        exported(store, "bug.zip", "aa")
    Path("crumbs.toml").write_text("[redaction]\npatterns = ['MBR-\\d+']\n")
    if rule_added == "before the export":
        assert b"MBR-1" not in b"".join(members(exported(store, "bug.zip", "aa")).values())
    imported("bug.zip", other)
    assert Library(other.path).attachment("aa").content == {"member": "<secret>"}
    assert b"MBR-1" not in everything_on_disk(other) and verify(other).ok and not verify(other).notes


def test_a_cited_event_of_another_run_goes_without_its_attachment(store, other):
    key = {"table": "loans", "primary_key": ["id"]}
    row = key | {"operation": "DELETE", "key": {"id": 7}, "before": {"id": 7}}
    trace = {"attachment": attached("private trace")["attachment"]}
    write(
        store,
        "edit",
        event("http.server", "POST /edit", {"route": "/edit", "status_code": 200}, status="ok") | trace,
        event("db.query", "DELETE loans", key | {"operation": "DELETE"}, parent="s1") | trace,
        event("db.row", "DELETE loans", row, parent="s2") | trace,
    )
    read = key | {"statement": "SELECT * FROM loans WHERE id = 7", "operation": "SELECT", "row_count": 0}
    request = event("http.server", "GET /loan", {"route": "/loan", "status_code": 500}, status="error")
    write(store, "fail", request, event("db.query", "SELECT loans", read, parent="s1"), at=T0 + 5)
    ticket = exported(store, "bug.zip", "fail")
    assert "[edit:e3]" in Library(ticket).summary().text
    content = b"".join(members(ticket).values())
    assert b"private trace" not in content and files(store)[0].stem.encode() not in content
    imported(ticket, other)
    assert verify(other).ok and not files(other)


@pytest.mark.parametrize("form", ["folder", "gztar", "zip", "unzipped export"])
def test_a_copied_store_brings_it_back(store, other, tmp_path, form):
    write(store, "aa", attached(PRICES))
    write(store, "bb", attached(PRICES))
    if form == "unzipped export":
        shutil.unpack_archive(exported(store, "bug.zip", "aa"), copy := tmp_path / "copy")
    elif form == "folder":
        copy = shutil.copytree(store.path, tmp_path / "copy")
    else:
        copy = shutil.make_archive(tmp_path / "copy", form, store.path.parent, ".crumbs")
    assert not imported(copy, other).remarks
    assert Library(other.path).attachment("aa").content == PRICES and stored(other, cid="aa") == stored(store, cid="aa")
    assert len(files(other)) == verify(other).bundles and not verify(other).notes


def test_a_bundle_that_is_imported_without_its_attachment_says_so(store, other):
    write(store, "aa", attached(PRICES))
    (remark,) = imported(store.bundle_path("aa"), other).remarks
    assert "came without 1 of its attachments" in remark and verify(other).ok
    assert "missing or damaged" in stored(other)[0]["attachment"]


def test_prune_counts_attachments_and_removes_them_with_their_bundle(store):
    for number in range(10):
        job = event("span", "job", status="ok")
        write(store, f"run-{number}", job, attached([number] * 100_000, parent="s1"), at=T0 + number)
    assert maintenance_of(store).size() > 2_000_000
    pruned = maintenance_of(store).prune(RetentionLimits(1_600_000, None))
    assert [bundle.id for bundle in pruned.bundles] == ["run-0", "run-1", "run-2"]
    assert all(bundle.size > 200_000 for bundle in pruned.bundles) and maintenance_of(store).size() <= 1_600_000
    assert len(files(store)) == 7 and verify(store).ok and not verify(store).notes


def test_writing_attachments_starts_the_pruning(store):
    Path("crumbs.toml").write_text('[retention]\nmax_size = "2MB"\n')
    recorded("""
        for number in range(20):
            with crumbs.bundle("job"):
                crumbs.attach("numbers", [number] * 80_000)
            crumbs.flush(60)
    """)
    wait_for(lambda: maintenance_of(store).size() <= 2_000_000, seconds=180)


@pytest.fixture
def orphan(store):
    """What a crash during a bundle's first write leaves."""
    write(store, "aa", event("log", "fine"))
    file = store.attachments / f"bb/bb/{'0' * 64}.json"
    file.parent.mkdir(parents=True)
    file.write_text('{"customer":"cust-77')
    assert problems(verify(store).notes) == [("bb", "orphaned")]
    return file


def test_prune_removes_the_attachments_of_a_bundle_that_was_never_written(store, orphan):
    maintenance_of(store).prune(RetentionLimits(None, None))
    assert not orphan.exists() and not verify(store).notes


def test_forget_finds_and_removes_an_orphan(store, orphan):
    assert choose(store, [], ["cust-77"]) == choose(store, ["bb"], []) == [Chosen("bb")]
    maintenance_of(store).erase(["bb"])
    assert not orphan.exists() and verify(store).ok


@pytest.mark.parametrize("value", ["ann@example.org", "cust-7781", "Zoë\u00a0Quay"])
def test_forget_finds_a_value_inside_it(store, value):
    write(store, "aa", event("log", "start"), attached({"to": "ann@example.org", "for": "cust-7781\nzoë\tquay"}))
    write(store, "bb", attached({"to": "jo@example.org", "for": "cust-77812"}))
    assert "aa (first in e2)\nForgot 1 bundle" in crumbs("forget", "--value", value).stdout
    assert [file.parent.name for file in files(store)] == ["bb"] and verify(store).ok and not verify(store).notes
