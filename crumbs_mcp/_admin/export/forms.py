"""Writes an export in the form that its file's name asks for, and says what is in it."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from crumbs_core.errors import CrumbsError
from crumbs_core.model.excerpts import HISTORY_KEY, SUSPECTS_KEY
from crumbs_core.storage.archive import Archive, pack
from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.folder import is_own_file
from crumbs_mcp._admin.export.chat import conversation
from crumbs_mcp._admin.export.gathering import count_masks, gather
from crumbs_mcp._admin.export.markdown import markdown
from crumbs_mcp._admin.export.other_runs import OtherRuns
from crumbs_mcp._admin.export.screenshots import has_screenshots
from crumbs_mcp._admin.export.subjects import Selection
from crumbs_mcp._escaping import one_line, to_json
from crumbs_mcp._render.phrases import count, size
from crumbs_mcp._source import Source

_RESEALED_LISTED = 5
_SERVES_THOSE_AFTER_IT: tuple[OtherRuns, ...] = ("excerpts", "whole", "none")


class Rendered(NamedTuple):
    """A file's content, what it holds in words, and its masks by kind."""

    content: bytes
    holds: str
    masks: dict[str, int]


class _Form(NamedTuple):
    render: Callable[[ArchiveStore], Rendered]
    other_runs: OtherRuns


@dataclass(frozen=True)
class Exported:
    """`bundles` are those that the file was made from."""

    file: str
    bytes: int
    bundles: list[dict[str, object]]
    masks: dict[str, int]
    text: str


def export(store: Store, selection: Selection, files: Sequence[Path]) -> Iterator[Exported]:
    """Write each file. Raises `CrumbsError`, and then leaves an earlier file of that name as it was."""
    for file in files:
        if file.suffix.lower() not in _FORMS:
            endings = ", ".join(_FORMS)
            raise CrumbsError(f"The file's ending chooses its form: {endings}. Give -o a name such as bug.zip.")
        if is_own_file(store, file):
            raise CrumbsError(f"{file} lies among the store's own files. Choose another folder.")
    forms = [_FORMS[file.suffix.lower()] for file in files]
    needs = {form.other_runs for form in forms}
    gathered = gather(store, selection, other_runs=next(need for need in _SERVES_THOSE_AFTER_IT if need in needs))
    for file, form in zip(files, forms, strict=True):
        yield _write(gathered, file, form, is_last=file is files[-1])


def _write(gathered: ArchiveStore, file: Path, form: _Form, *, is_last: bool) -> Exported:
    """The files have the same bundles, so only the last one's text says which were sealed anew."""
    content, holds, masks = form.render(gathered)
    _replace(file, content)
    text = f"Wrote {one_line(str(file), 500)} ({size(len(content))}): {holds}."
    bundles = [item.model_dump(exclude={"commits"}) for item in gathered.archive.manifest.bundles]
    report = redaction_report(gathered.archive, masks).splitlines()
    return Exported(str(file), len(content), bundles, masks, "\n".join([text, *(report if is_last else report[:1])]))


def redaction_report(archive: Archive, masks: dict[str, int]) -> str:
    """What is masked, and which bundles today's rules changed."""
    masked = ", ".join(f"{number} {kind}" for kind, number in masks.items()) or "nothing"
    resealed = [item for item in archive.manifest.bundles if item.resealed]
    if not resealed:
        return f"Masked: {masked}. Today's redaction rules found nothing more."
    lines = [f"Masked: {masked}."]
    lines += [f"Bundle {item.id} is sealed anew: {item.resealed}." for item in resealed[:_RESEALED_LISTED]]
    if more := len(resealed[_RESEALED_LISTED:]):
        lines.append(f"And so {'is' if more == 1 else 'are'} {count(more, 'more bundle')}; --json lists all.")
    return "\n".join(lines)


def page(gathered: ArchiveStore) -> Rendered:
    """The viewer, with the subjects and the runs that they cite."""
    from crumbs_mcp._viewer.standalone import standalone_page

    archive = gathered.archive
    html = standalone_page(gathered, archive.subjects)
    shown = (archive.contents[item.id] for item in archive.manifest.bundles if item.role != "peer")
    return Rendered(html.encode(), f"a page with {_holdings(archive, 'subject', 'cited')}", count_masks(shown))


def _zip(gathered: ArchiveStore) -> Rendered:
    archive = gathered.archive
    holds = _holdings(archive, "subject", "cited", "peer")
    if archive.attachments:
        holds += f", {count(len(archive.attachments), 'attachment')}"
    return Rendered(pack(archive, markdown(gathered)), f"{holds}, a manifest and a summary", archive.manifest.masks)


def _markdown(gathered: ArchiveStore) -> Rendered:
    content = markdown(gathered).encode()
    return Rendered(content, f"the summary of {_named(gathered.archive.subjects)}", count_masks([content]))


def _chat(gathered: ArchiveStore) -> Rendered:
    subjects = gathered.archive.subjects
    with closing(Source(gathered)) as source:
        runs = [run for cid in subjects if (run := conversation(source.bundle(cid)))]
    if not runs:
        raise CrumbsError(
            f"A .jsonl holds agent runs as chat messages, and there are none in {_named(subjects)}. "
            "Export a .zip, or get the raw events with `crumbs events ID --all --json`."
        )
    holds = f"{count(sum(len(run['messages']) for run in runs), 'chat message')} of {count(len(runs), 'run')}"
    if len(runs) < len(subjects):
        holds += f"; left out {count(len(subjects) - len(runs), 'bundle')} without any"
    content = "".join(f"{to_json(run)}\n" for run in runs).encode()
    return Rendered(content, holds, count_masks([content]))


def _holdings(archive: Archive, *roles: str) -> str:
    """The bundles with some roles, in words."""
    items = [item for item in archive.manifest.bundles if item.role in roles]
    by_role = Counter(item.role for item in items)
    events = sum(item.events for item in items if item.role == "subject")
    beside = (SUSPECTS_KEY, HISTORY_KEY)
    of_operations = (found for item in items for key, found in item.commits.items() if key not in beside)
    commits = {commit["id"] for found in of_operations for commit in found["relevant"]}
    parts = [f"{_named(archive.subjects)} ({count(events, 'event')})"]
    if by_role["cited"]:
        parts.append(f"excerpts of {count(by_role['cited'], 'cited run')}")
    if by_role["peer"]:
        parts.append(f"what the findings rest on from {count(by_role['peer'], 'other run')}")
    if commits:
        parts.append(f"source code from {count(len(commits), 'commit')}")
    if has_screenshots(archive):
        parts.append("screenshots, in which nothing is redacted")
    return ", ".join(parts)


def _named(ids: list[str]) -> str:
    return f"bundle {ids[0]}" if len(ids) == 1 else count(len(ids), "bundle")


def _replace(file: Path, content: bytes) -> None:
    temporary = file.with_name(f".crumbs-{os.getpid()}.part")
    try:
        try:
            temporary.write_bytes(content)
            temporary.replace(file)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise CrumbsError(f"Cannot write {file}: {error.strerror}. Choose another path with -o.") from error


_FORMS = {
    ".zip": _Form(_zip, "excerpts"),
    ".html": _Form(page, "excerpts"),
    ".md": _Form(_markdown, "whole"),
    ".jsonl": _Form(_chat, "none"),
}
