"""Writes an export in the form that its file's name asks for, and says what is in it."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.archive import Item, pack
from crumbs_core.storage.interface import Store
from crumbs_mcp._admin.export.case_file import CaseFile, OtherRuns, count_masks, gather
from crumbs_mcp._admin.export.chat import conversation
from crumbs_mcp._admin.export.markdown import markdown
from crumbs_mcp._render.phrases import count, size
from crumbs_mcp._render.quoting import one_line, to_json
from crumbs_mcp._source import Source

_RESEALED_LISTED = 5
_OTHER_RUNS: dict[str, OtherRuns] = {".jsonl": "none", ".md": "whole"}


class Form(NamedTuple):
    """A file's content, what it holds in words, and its masks by kind."""

    content: bytes
    holds: str
    masks: dict[str, int]


@dataclass(frozen=True)
class Exported:
    """`bundles` are those that the file was made from."""

    file: str
    bytes: int
    bundles: list[dict[str, object]]
    masks: dict[str, int]
    text: str


def export(store: Store, id: str | None, tag: str | None, file: Path) -> Exported:
    """Raises `CrumbsError`, and then leaves an earlier file of that name as it was."""
    if (ending := file.suffix.lower()) not in _FORMS:
        raise CrumbsError(f"The file's ending chooses its form: {', '.join(_FORMS)}. Give -o a name such as bug.zip.")
    if any(file.resolve().is_relative_to(own.resolve()) for own in (store.bundles, store.ledger)):
        raise CrumbsError(f"{file} lies among the store's own files. Choose another folder.")
    case = gather(store, id, tag, other_runs=_OTHER_RUNS.get(ending, "excerpts"))
    content, holds, masks = _FORMS[ending](case)
    draft = file.with_name(f".crumbs-{os.getpid()}.part")
    try:
        try:
            draft.write_bytes(content)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CrumbsError(f"Cannot write {file}: {error.strerror}. Choose another path with -o.") from error
    text = f"Wrote {one_line(str(file), 500)} ({size(len(content))}): {holds}."
    bundles = [item.model_dump(exclude={"commits"}) for item in case.archive.manifest.bundles]
    return Exported(str(file), len(content), bundles, masks, f"{text}\n{redaction_report(case, masks)}")


def redaction_report(case: CaseFile, masks: dict[str, int]) -> str:
    """What is masked, and which bundles today's rules changed."""
    masked = ", ".join(f"{number} {kind}" for kind, number in masks.items()) or "nothing"
    resealed = [item for item in case.archive.manifest.bundles if item.resealed]
    lines = [f"Masked: {masked}." + ("" if resealed else " Today's redaction rules found nothing more.")]
    lines += [f"Bundle {item.id} is sealed anew: {item.resealed}." for item in resealed[:_RESEALED_LISTED]]
    if more := len(resealed[_RESEALED_LISTED:]):
        lines.append(f"And so {'is' if more == 1 else 'are'} {count(more, 'more bundle')}; --json lists all.")
    return "\n".join(lines)


def page(case: CaseFile) -> Form:
    """The viewer with the evidence in it."""
    from crumbs_mcp._viewer.standalone import standalone_page

    html = standalone_page(case.store, case.archive.subjects)
    shown = (case.archive.contents[item.id] for item in case.archive.manifest.bundles if item.role != "peer")
    return Form(html.encode(), f"a page with {_holdings(case, 'subject', 'cited')}", count_masks(*shown))


def _zip(case: CaseFile) -> Form:
    holds = f"{_holdings(case, 'subject', 'cited', 'peer')}, a manifest and a summary"
    return Form(pack(case.archive, markdown(case)), holds, case.archive.manifest.masks)


def _markdown(case: CaseFile) -> Form:
    content = markdown(case).encode()
    return Form(content, f"the summary of {_named(case.archive.subjects)}", count_masks(content))


def _chat(case: CaseFile) -> Form:
    subjects = case.archive.subjects
    with closing(Source(case.store)) as source:
        runs = [run for cid in subjects if (run := conversation(source.bundle(cid)))]
    if not runs:
        raise CrumbsError(
            f"A .jsonl holds agent runs as chat messages, and there are none in {_named(subjects)}. "
            "Export a .zip, or get the raw events with `crumbs events ID --all --json`."
        )
    holds = f"{count(sum(len(run['messages']) for run in runs), 'chat message')} of {count(len(runs), 'run')}"
    if others := len(subjects) - len(runs):
        holds += f"; left out {count(others, 'bundle')} without any"
    content = "".join(f"{to_json(run)}\n" for run in runs).encode()
    return Form(content, holds, count_masks(content))


def _holdings(case: CaseFile, *roles: str) -> str:
    items: list[Item] = [item for item in case.archive.manifest.bundles if item.role in roles]
    numbers = Counter(item.role for item in items)
    events = sum(item.events for item in items if item.role == "subject")
    commits = {c["id"] for item in items for found in item.commits.values() for c in found["relevant"]}
    parts = [
        f"{_named(case.archive.subjects)} ({count(events, 'event')})",
        numbers["cited"] and f"excerpts of {count(numbers['cited'], 'cited run')}",
        numbers["peer"] and f"what the findings rest on from {count(numbers['peer'], 'other run')}",
        commits and f"source code from {count(len(commits), 'commit')}",
    ]
    return ", ".join(str(part) for part in parts if part)


def _named(ids: list[str]) -> str:
    return f"bundle {ids[0]}" if len(ids) == 1 else count(len(ids), "bundle")


_FORMS: dict[str, Callable[[CaseFile], Form]] = {
    ".zip": _zip,
    ".html": page,
    ".md": _markdown,
    ".jsonl": _chat,
}
