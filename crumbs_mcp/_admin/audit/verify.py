"""The report of `crumbs verify`."""

from dataclasses import dataclass
from typing import TypedDict

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import is_sha256
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.interface import Audit
from crumbs_core.storage.maintenance.opening import auditor_of
from crumbs_core.storage.maintenance.problems import Problem
from crumbs_mcp._admin.audit.wording import PAST_TENSE, describe
from crumbs_mcp._escaping import one_line
from crumbs_mcp._render.phrases import count

_FAULTS_SHOWN, _NOTES_SHOWN = 50, 20
_LONGEST_PATH = 300
_WITHOUT_LEDGER = (
    "A read token cannot check the ledger, so a deleted or rewritten bundle would not show. "
    "`crumbs verify --database URL` checks that too, and gives the head."
)


class Remark(TypedDict):
    """A fault or a note. `file` is relative to the store."""

    file: str
    line: int | None
    bundle: str | None
    problem: str


@dataclass(frozen=True)
class Verification:
    """`head` is given only for a store without faults."""

    ok: bool
    head: str | None
    bundles: int
    events: int
    faults: list[Remark]
    notes: list[Remark]
    text: str


def verify(store: Store, head: str | None = None) -> Verification:
    """With `head`, the store must also be a continuation of the one that had this digest."""
    if head is not None:
        head = head.strip().lower()
        if not is_sha256(head):
            raise CrumbsError("--head takes the 64 hexadecimal characters that an earlier `crumbs verify` printed.")
    auditor = auditor_of(store)
    found = auditor.audit(head)
    faults = [_remark(problem) for problem in found.problems if problem.is_fault]
    notes = [_remark(problem) for problem in found.problems if not problem.is_fault]
    lines = [_headline(auditor.place, found, len(faults))]
    lines += _listed("FAULT", faults, _FAULTS_SHOWN) + _listed("Note", notes, _NOTES_SHOWN)
    if found.saved_head_at and not faults:
        position = f"record {found.saved_head_at} of {found.ledger_records}"
        lines.append(f"The given head is {position}: the store continues from it.")
    if found.ledger_records is None:
        lines.append(_WITHOUT_LEDGER)
    digest = found.head if found.head and not faults else None
    if digest:
        lines += [f"Head: {digest}", "Keep it elsewhere: `crumbs verify --head DIGEST` then shows a rewritten store."]
    return Verification(not faults, digest, found.bundles, found.events, faults, notes, "\n".join(lines))


def _remark(problem: Problem) -> Remark:
    return Remark(file=problem.place, line=problem.line, bundle=problem.bundle, problem=describe(problem))


def _headline(place: str, found: Audit, faults: int) -> str:
    place = one_line(place, _LONGEST_PATH)
    if not (found.bundles or found.ledger_records or faults):
        return f"Nothing to verify: nothing is recorded in {place}."
    outcome = f"FAILED with {count(faults, 'fault')}" if faults else "Intact"
    sizes = [
        count(found.bundles, "bundle"),
        *(f"{number} {PAST_TENSE[op]}" for op, number in sorted(found.removed.items())),
        count(found.events, "event"),
    ]
    if found.ledger_records is not None:
        sizes.append(count(found.ledger_records, "ledger record"))
    return f"{outcome}: {', '.join(sizes)} in {place}"


def _listed(title: str, remarks: list[Remark], shown: int) -> list[str]:
    lines = []
    for remark in remarks[:shown]:
        line_number = f" line {remark['line']}" if remark["line"] else ""
        lines.append(f"{title}: {one_line(remark['file'], _LONGEST_PATH)}{line_number}: {remark['problem']}")
    if len(remarks) > shown:
        lines.append(f"{title}: {len(remarks) - shown} more; --json lists all.")
    return lines
