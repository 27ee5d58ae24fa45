"""The checks of an audit that are the same for every kind of store."""

from collections import Counter
from collections.abc import Callable, Iterator

from crumbs_core.model.event import mapping_of
from crumbs_core.model.lines import parse_line
from crumbs_core.storage.maintenance.chains import Chain, find_mismatch
from crumbs_core.storage.maintenance.history import BundleHistory, History
from crumbs_core.storage.maintenance.interface import Audit
from crumbs_core.storage.maintenance.problems import Fault, Notice, Problem


def check_chain(chain: Chain, recorded: BundleHistory | None, place: str, cid: str) -> Iterator[Problem]:
    """Compare a bundle with itself, and with the ledger's records of it."""
    if broken := chain.first_break or find_mismatch(chain, recorded.states if recorded else []):
        yield Problem(broken.fault, place, broken.line, cid, broken.facts, broken.later_breaks)
        return
    if recorded is None:
        yield Problem(Notice.BUNDLE_NOT_IN_LEDGER, place, None, cid)
    elif recorded.removed_by:
        yield Problem(Notice.REMOVAL_UNFINISHED, place, None, cid, {"removed_by": recorded.removed_by})
    elif len(chain.hashes) > recorded.events:
        facts = {"events": len(chain.hashes) - recorded.events}
        yield Problem(Notice.EVENTS_NOT_IN_LEDGER, place, recorded.events + 1, cid, facts)
    if chain.torn:
        yield Problem(Notice.TORN_LINE, place, len(chain.hashes) + 1, cid)


def check_excerpt(chain: Chain, receipt: bytes, place: str, cid: str) -> Iterator[Problem]:
    """An excerpt is in no ledger. The receipt of the bundle that it came with names its last hash."""
    if chain.first_break:
        yield Problem(Fault.EXCERPT_EDITED, place, chain.first_break.line, cid)
    elif chain.hashes[-1:] != [mapping_of((parse_line(receipt) or {}).get("excerpts")).get(cid)]:
        yield Problem(Fault.EXCERPT_REPLACED, place, None, cid)


def conclude(
    history: History, problems: list[Problem], bundles: int, events: int, place_of: Callable[[str], str]
) -> Audit:
    """Add to the problems what the ledger says of the saved head, and the removals that limit what that proves."""
    if history.saved_head and not history.saved_head_at:
        problems.insert(0, Problem(Fault.HEAD_UNKNOWN_OR_RETIRED if history.retired else Fault.HEAD_UNKNOWN, "ledger"))
    if history.retired:
        problems.append(Problem(Notice.SEGMENTS_RETIRED, "ledger", facts={"segments": history.retired}))
    for cid, op in history.removed_after_saved_head.items():
        note = Notice.REMOVED_AFTER_HEAD if history.bundles[cid].removed_by else Notice.REWRITTEN_AFTER_HEAD
        problems.append(Problem(note, place_of(cid), None, cid, {"removed_by": op}))
    return Audit(
        bundles=bundles,
        events=events,
        ledger_records=history.records,
        removed=Counter(bundle.removed_by for bundle in history.bundles.values() if bundle.removed_by),
        head=history.head,
        saved_head_at=history.saved_head_at,
        problems=problems,
    )
