"""The zip file of an export: a manifest, a summary, bundles and attachments. It is checked whole before any use."""

import io
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal

import orjson
from pydantic import BaseModel, ValidationError

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import MAX_ATTACHMENT_BYTES, AttachmentKey, attachment_key, digest_of
from crumbs_core.model.excerpts import expected_seq
from crumbs_core.model.lines import (
    FIRST_VERSION,
    FORMAT_VERSION,
    Line,
    claimed_hash,
    follows,
    is_newer,
    parse_line,
    parse_lines,
)
from crumbs_recorder._shared.ids import is_bundle_id

MANIFEST, SUMMARY = "manifest.json", "summary.md"
MAX_BYTES = 256 * 2**20
MAX_BUNDLES = 20_000
MAX_ATTACHMENTS = 40_000
_MAX_MEMBERS = MAX_BUNDLES + MAX_ATTACHMENTS + 3
_SYMBOLIC_LINK = 0o12
_ENCRYPTED = 1
_FORMAT = "crumbs-export"


class BadArchive(CrumbsError):
    """The message is the reason, as in `it was altered: ...`."""


class ManifestEntry(BaseModel):
    """A bundle in the manifest."""

    id: str
    role: Literal["subject", "cited", "peer"]
    events: int
    head: str
    resealed: str | None = None
    """Why its hashes are not those of the store that it came from."""
    original_head: str | None = None
    commits: dict[str, Any] = {}
    """By an operation's event id, what the repository said about it."""
    excerpt: bool | None = None
    """Whether it is only the part of a run that a subject's findings rest on."""
    excerpts: dict[str, str] | None = None
    """For a subject, the last hash of each excerpt that its findings rest on."""


class Manifest(BaseModel):
    format: str = _FORMAT
    v: int = FIRST_VERSION
    bundles: list[ManifestEntry]
    masks: dict[str, int]
    """How many masks of each kind the bundles hold."""


@dataclass(frozen=True)
class Archive:
    manifest: Manifest
    contents: dict[str, bytes]
    """The lines of each bundle."""
    attachments: dict[AttachmentKey, bytes] = field(default_factory=dict)

    @property
    def subjects(self) -> list[str]:
        """The bundles that were asked for, failures first."""
        return [item.id for item in self.manifest.bundles if item.role == "subject"]

    def lines(self, cid: str) -> Iterator[Line]:
        return parse_lines(io.BytesIO(self.contents[cid]))

    def find_attachments(self, keys: Collection[AttachmentKey]) -> dict[AttachmentKey, bytes]:
        return {key: self.attachments[key] for key in keys if key in self.attachments}

    def add(self, item: ManifestEntry, lines: list[bytes], attachments: Mapping[AttachmentKey, bytes]) -> None:
        self.manifest.bundles.append(item)
        self.contents[item.id] = b"".join(lines)
        self.attachments.update(attachments)


def pack(archive: Archive, summary: str) -> bytes:
    """Equal archives give equal bytes."""
    files = {SUMMARY: summary.encode()} | {_member(cid): content for cid, content in archive.contents.items()}
    files |= {_attachment_member(key): content for key, content in sorted(archive.attachments.items())}
    manifest = archive.manifest.model_dump(exclude_none=True)
    manifest["v"] = FORMAT_VERSION if archive.attachments else FIRST_VERSION
    manifest["files"] = {name: sha256(content).hexdigest() for name, content in files.items()}
    manifest["digest"] = _digest(manifest)
    files = {MANIFEST: orjson.dumps(manifest, option=orjson.OPT_INDENT_2)} | files
    too_many = len(archive.contents) > MAX_BUNDLES or len(archive.attachments) > MAX_ATTACHMENTS
    if too_many or sum(map(len, files.values())) > MAX_BYTES:
        raise CrumbsError(
            f"A .zip holds up to {MAX_BYTES >> 20} MB in {MAX_BUNDLES} bundles and {MAX_ATTACHMENTS} attachments. "
            "Export fewer, or a .md."
        )
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        for name, content in files.items():
            zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def unpack(packed: bytes) -> Archive:
    """Raises `BadArchive`."""
    files = _unzip(packed)
    inner = [name for name in files if name.lower().endswith(".zip")]
    if MANIFEST not in files and len(inner) == 1:  # a CI service puts a job's files in a zip of its own
        files = _unzip(files[inner[0]])
    manifest, digests = _read_manifest(files.pop(MANIFEST, b""))
    for name in {*files, *digests, *(_member(item.id) for item in manifest.bundles)}:
        if name not in files or name not in digests:
            raise _altered(f"{name!a:.140} is {'not in its manifest' if name in files else 'missing'}")
        if sha256(files[name]).hexdigest() != digests[name]:
            raise _altered(f"{name!a:.140} does not match its checksum")
    archive = Archive(manifest, {item.id: files[_member(item.id)] for item in manifest.bundles})
    for item in manifest.bundles:
        for key in _check_chain(item, archive.lines(item.id)):
            content = files.get(_attachment_member(key))
            if item.excerpt or content is None or digest_of(content) != key.sha256:
                raise _altered(f"an attachment of bundle {item.id} is missing, or is not the one that its event names")
            if len(content) > MAX_ATTACHMENT_BYTES:
                raise BadArchive(f"it is too large: an attachment has more than {MAX_ATTACHMENT_BYTES >> 20} MB")
            archive.attachments[key] = content
    return archive


def _unzip(packed: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as zipped:
            return _read_members(zipped)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise BadArchive(f"it is damaged or cut short ({error}); get the file again") from error


def _read_members(zipped: zipfile.ZipFile) -> dict[str, bytes]:
    members = zipped.infolist()
    for member in members:
        parts = member.filename.replace("\\", "/").split("/")
        if ".." in parts or not parts[0] or ":" in parts[0] or member.external_attr >> 28 == _SYMBOLIC_LINK:
            raise BadArchive(f"it has a path or link that leaves the archive, {member.filename!a:.140}")
        if member.flag_bits & _ENCRYPTED or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadArchive("it is encrypted or packed in an unusual way; use the file as it was exported")
    if sum(member.file_size for member in members) > MAX_BYTES or len(members) > _MAX_MEMBERS:
        raise BadArchive(f"it is too large: it unpacks to more than {MAX_BYTES >> 20} MB or {_MAX_MEMBERS} files")
    files: dict[str, bytes] = {}
    for member in members:
        if member.filename in files:
            raise _altered(f"{member.filename!a:.140} is in it twice")
        if not member.is_dir():
            with zipped.open(member) as stream:  # a read without a size would inflate all, whatever is declared
                files[member.filename] = stream.read(member.file_size + 1)
    return files


def _read_manifest(content: bytes) -> tuple[Manifest, dict[str, Any]]:
    fields = parse_line(content) or {}
    if fields.get("format") != _FORMAT:
        raise BadArchive(f"it has no {MANIFEST} of an export: it was altered, or `crumbs export` did not write it")
    if is_newer(fields):
        raise BadArchive(f"it has format version {fields['v']}, and this Crumbs knows {FORMAT_VERSION}; upgrade Crumbs")
    try:
        sealed = fields.pop("digest", None) == _digest(fields)
        manifest = Manifest.model_validate(fields)
    except (ValidationError, orjson.JSONEncodeError):
        raise _altered("its manifest is not valid") from None
    if not sealed:
        raise _altered("its manifest does not match its checksum")
    if len(manifest.bundles) > MAX_BUNDLES:
        raise BadArchive(f"it is too large: it has more than {MAX_BUNDLES} bundles")
    ids = {item.id for item in manifest.bundles if is_bundle_id(item.id)}
    if len(ids) < len(manifest.bundles) or not isinstance(fields.get("files"), dict):
        raise _altered("its manifest is not valid")
    excerpts = {(item.id, item.head) for item in manifest.bundles if item.excerpt}
    for item in manifest.bundles:
        if (item.excerpt and item.role == "subject") or not excerpts.issuperset((item.excerpts or {}).items()):
            raise _altered("its manifest is not valid")
    if not any(item.role == "subject" for item in manifest.bundles):
        raise _altered("its manifest names no bundle")
    return manifest, fields["files"]


def _check_chain(item: ManifestEntry, lines: Iterator[Line]) -> set[AttachmentKey]:
    """Return the attachments that the lines name."""
    head, number, seq = "", 0, 0
    attachments = set()
    for number, line in enumerate(lines, 1):
        record = line.record or {}
        seq = expected_seq(record, seq) if item.excerpt else number
        in_place = [record.get(key) for key in ("cid", "seq", "excerpt")] == [item.id, seq, item.excerpt]
        known_version = record.get("v") in (FIRST_VERSION, FORMAT_VERSION)
        if not (in_place and known_version and follows(line, head) and line.raw.endswith(b"}\n")):
            raise _altered(f"line {number} of bundle {item.id} does not fit its chain of hashes")
        head = claimed_hash(line)
        if key := attachment_key(item.id, record):
            attachments.add(key)
    if not number or (number, head) != (item.events, item.head):
        raise _altered(f"bundle {item.id} does not end as its manifest says")
    return attachments


def _member(cid: str) -> str:
    return f"bundles/{cid}.jsonl"


def _attachment_member(key: AttachmentKey) -> str:
    return f"attachments/{key.bundle}/{key.sha256}.json"


def _digest(manifest: dict[str, Any]) -> str:
    return sha256(orjson.dumps(manifest, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _altered(how: str) -> BadArchive:
    return BadArchive(f"it was altered: {how}; get the file again")
