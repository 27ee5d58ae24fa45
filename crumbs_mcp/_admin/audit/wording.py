"""The words for each problem that an audit can find. A fault's text starts with the word that the docs list."""

from crumbs_core.storage.maintenance.problems import Fault, Notice, Problem
from crumbs_mcp._render.phrases import count

PAST_TENSE = {"prune": "pruned", "forget": "forgotten"}
_LATER_BREAKS_SHOWN = 5

_HEAD_UNKNOWN = "no record has the given head: the store was rewritten or rolled back, or it is another store"
_TEMPLATES: dict[Fault | Notice, str] = {
    Fault.UNREADABLE: "cannot be read: {reason}",
    Fault.KEY_EMPTY: "empty, so nothing is recorded: restore it, or delete it to go on under a new key",
    Fault.LEDGER_MISSING: "deleted: there are bundles, but no ledger vouches for them",
    Fault.SEGMENT_MISSING: "deleted: this segment of the ledger is missing",
    Fault.RECORD_EDITED: "tampered with: this record was edited, or records before it were dropped or reordered",
    Fault.HEAD_UNKNOWN: _HEAD_UNKNOWN,
    Fault.HEAD_UNKNOWN_OR_RETIRED: f"{_HEAD_UNKNOWN}; or the head is older than the ledger, whose start was pruned",
    Fault.BUNDLE_MISSING: "deleted: the ledger records {events}, and no removal",
    Fault.BUNDLE_SHORTENED: "shortened: {events} left of the {recorded} in the ledger",
    Fault.SHORTER_THAN_LISTED: "shortened: {events} left of the {recorded} that the server lists",
    Fault.BUNDLE_UNRECORDED: "inserted: no ledger record names this bundle, or the ledger's last records were deleted",
    Fault.EVENTS_UNRECORDED: "inserted: {events} beyond the ledger's record, or the ledger's last records were deleted",
    Fault.REMOVED_BUT_STORED: "inserted: it is recorded as {removed_by}, but is stored: `crumbs forget` removes it",
    Fault.CHUNK_DAMAGED: "edited or damaged: some of its lines cannot be unpacked",
    Fault.ROW_EDITED: "edited: its row in the table of bundles has another length or last hash than its lines",
    Fault.LINE_REPLACED: "replaced: the chain is whole, but not the recorded one at line {last}",
    Fault.LINES_REPLACED: "replaced: the chain is whole, but not the recorded one at lines {first} to {last}",
    Fault.LINE_NOT_JSON: "edited or damaged: the line is not a JSON object",
    Fault.LINE_IN_NEWER_FORMAT: "edited, or written in a newer format: upgrade Crumbs to tell which",
    Fault.EVENT_EDITED: "edited: the content or time of e{seq} no longer fits the chain of hashes",
    Fault.EVENT_REPEATED: "inserted: e{seq} is there twice",
    Fault.EVENT_MOVED: "reordered: e{seq} stands where e{expected} belongs",
    Fault.EVENT_MISSING: "dropped: e{first} is missing",
    Fault.EVENTS_MISSING: "dropped: e{first} to e{last} are missing",
    Fault.EXCERPT_EDITED: "edited or damaged: it no longer fits its chain of hashes",
    Fault.EXCERPT_REPLACED: "shortened or replaced: it is not the excerpt that was received",
    Fault.ATTACHMENT_MISSING: "deleted: an event names this attachment, but it is missing",
    Fault.ATTACHMENT_CHANGED: "edited or damaged: the attachment no longer has the digest that its event names",
    Fault.ATTACHMENT_LOST: "edited or deleted: the server has no attachment with the digest that its event names",
    Notice.TORN_LINE: "torn by a crash, or still being written",
    Notice.BUNDLE_NOT_IN_LEDGER: "not vouched for: no ledger record names it (copied in, or its writer crashed)",
    Notice.EVENTS_NOT_IN_LEDGER: "{events} beyond the ledger's record: a crash, or a write under way",
    Notice.ATTACHMENT_ORPHANED: "orphaned: no event names this attachment (copied in, a crash, or a write under way)",
    Notice.REMOVAL_UNFINISHED: "recorded as {removed_by}, but the file is there: `crumbs forget` removes it",
    Notice.REMOVED_AFTER_HEAD: "{removed_by} after the given head",
    Notice.REWRITTEN_AFTER_HEAD: "{removed_by} after the given head, and written anew: that head does not vouch for it",
    Notice.SEGMENTS_RETIRED: "pruning has retired its first {segments}",
}


def describe(problem: Problem) -> str:
    text = _TEMPLATES[problem.kind].format_map({name: _in_words(name, fact) for name, fact in problem.facts.items()})
    if problem.later_breaks:
        text += f"; the chain also breaks at line {', '.join(map(str, problem.later_breaks[:_LATER_BREAKS_SHOWN]))}"
    if len(problem.later_breaks) > _LATER_BREAKS_SHOWN:
        text += " and more"
    return text


def _in_words(name: str, fact: int | str) -> str:
    if name in ("events", "segments"):
        return count(int(fact), name.removesuffix("s"))
    return PAST_TENSE[str(fact)] if name == "removed_by" else str(fact)
