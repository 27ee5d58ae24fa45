"""Checks every bundle against its own chain and against the ledger. It takes no lock and changes nothing."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.event import mapping_of
from crumbs_core.model.lines import parse_line
from crumbs_core.storage.files.store import FileStore
from crumbs_mcp._admin.audit.chains import Break, Chain, read_chain
from crumbs_mcp._admin.audit.history import History, Life, Remark
from crumbs_mcp._render.phrases import count
from crumbs_mcp._render.quoting import one_line

_SHOWN = {"FAULT": 50, "Note": 20}
_PAST = {"prune": "pruned", "forget": "forgotten"}


@dataclass(frozen=True)
class Verdict:
    """`head` is given only for a store without faults."""

    ok: bool
    head: str | None
    bundles: int
    events: int
    faults: list[dict[str, Any]]
    notes: list[dict[str, Any]]
    text: str


@dataclass
class _Checked:
    events: int = 0
    faults: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)


def verify(store: FileStore, head: str | None = None) -> Verdict:
    """With `head`, the store must also be a continuation of the one that had this digest."""
    if head is not None and not re.fullmatch(r"[0-9a-f]{64}", head := head.strip().lower()):
        raise CrumbsError("--head takes the 64 hexadecimal characters that an earlier `crumbs verify` printed.")
    try:
        # Writers enter a change in the ledger after they have made it, so the ledger is read before the bundles.
        history = History(store, head)
        if history.faults:  # a writer may have been replacing a torn line
            history = History(store, head)
        files = bundle_files(store)
        excerpt_faults = list(_check_excerpts(store))
        checked = {b: _check(store, b, files.get(b, []), history) for b in sorted({*files, *history.lives})}
        # A write or a removal may have been under way. A fault counts once a later reading of the ledger confirms it.
        for with_notes in (True, False):
            if suspects := [b for b, result in checked.items() if result.faults or (with_notes and result.notes)]:
                later, files = History(store), bundle_files(store)
                checked |= {bundle: _check(store, bundle, files.get(bundle, []), later) for bundle in suspects}
    except OSError as error:
        raise CrumbsError(f"The store at {store.path} cannot be read: {error}. Check its permissions.") from error

    faults = history.faults + [fault for result in checked.values() for fault in result.faults] + excerpt_faults
    notes = history.notes + [note for result in checked.values() for note in result.notes]
    if not history.segments and files.keys() - _being_written(store) and not any(store.ledger.glob("*.jsonl")):
        faults.insert(0, Remark("ledger", None, None, "deleted: there are bundles, but no ledger vouches for them"))
        notes = []
    if store.key() == "":
        problem = "empty, so nothing is recorded: restore it, or delete it to go on under a new key"
        faults.insert(0, Remark("key", None, None, problem))
    if head and not history.kept_at:
        problem = "no record has the given head: the store was rewritten or rolled back, or it is another store"
        problem += "; or the head is older than the ledger, whose start was pruned" * bool(history.retired)
        faults.insert(0, Remark("ledger", None, None, problem))
    if history.retired:
        notes.append(Remark("ledger", None, None, f"pruning has retired its first {count(history.retired, 'segment')}"))
    for bundle, op in history.removed_since.items():
        again = "" if history.lives[bundle].removed else ", and written anew: that head does not vouch for it"
        notes.append(Remark(_place(store, bundle), None, bundle, f"{_PAST[op]} after the given head{again}"))

    events = sum(result.events for result in checked.values())
    lines = [_headline(store, history, len(files), events, len(faults))]
    lines += _listed("FAULT", faults) + _listed("Note", notes)
    if history.kept_at and not faults:
        lines.append(f"The given head is record {history.kept_at} of {history.records}: the store continues from it.")
    digest = history.head if history.head and not faults else None
    if digest:
        lines += [f"Head: {digest}", "Keep it elsewhere: `crumbs verify --head DIGEST` then shows a rewritten store."]
    rows = [fault._asdict() for fault in faults], [note._asdict() for note in notes]
    return Verdict(not faults, digest, len(files), events, *rows, "\n".join(lines))


def bundle_files(store: FileStore) -> dict[str, list[str]]:
    """The files of each bundle. There is more than one only where someone has copied it."""
    files = defaultdict(list)
    for bundle, path in store.walk():
        files[bundle].append(path)
    return dict(files)


def _check(store: FileStore, bundle: str, paths: list[str], history: History) -> _Checked:
    life, result = history.lives.get(bundle), _Checked()
    if life and not life.removed and not paths:
        problem = f"deleted: the ledger records {count(life.states[-1][0], 'event')}, and no removal"
        result.faults.append(Remark(_place(store, bundle), None, bundle, problem))
    for path in paths:
        file = os.path.relpath(path, store.path)
        try:
            chain = read_chain(path)
        except OSError as error:
            if not (life and life.removed and isinstance(error, FileNotFoundError)):
                result.faults.append(Remark(file, None, bundle, f"cannot be read: {error.strerror}"))
            continue
        result.events = len(chain.hashes)
        if broken := chain.broken or (life and _departure(chain, life)):
            result.faults.append(Remark(file, broken.line, bundle, broken.problem))
        else:
            result.notes += [Remark(file, line, bundle, note) for line, note in _loose_ends(chain, life)]
    return result


def _check_excerpts(store: FileStore) -> Iterator[Remark]:
    """The receipt of the bundle that an excerpt came with names its last hash."""
    for bundle, path in store.walk_excerpts():
        with suppress(FileNotFoundError):  # it is being replaced or removed
            chain, file = read_chain(path), os.path.relpath(path, store.received.parent)
            receipt = parse_line(store.receipt_path(Path(path).parent.name).read_bytes()) or {}
            if chain.broken:
                yield Remark(
                    file, chain.broken.line, bundle, "edited or damaged: it no longer fits its chain of hashes"
                )
            elif chain.hashes[-1:] != [mapping_of(receipt.get("excerpts")).get(bundle)]:
                yield Remark(file, None, bundle, "shortened or replaced: it is not the excerpt that was received")


def _departure(chain: Chain, life: Life) -> Break | None:
    """Where a whole chain leaves its records. All are checked, or a forger could append one that fits."""
    agreed, length = 0, len(chain.hashes)
    for lines, head in life.states:
        if lines > length:
            recorded = max(lines for lines, _ in life.states)
            return Break(length + 1, f"shortened: {count(length, 'event')} left of the {recorded} in the ledger")
        if lines < 1 or chain.hashes[lines - 1] != head:
            where = f"line {lines}" if lines <= agreed + 1 else f"lines {agreed + 1} to {lines}"
            return Break(min(agreed + 1, lines), f"replaced: the chain is whole, but not the recorded one at {where}")
        agreed = max(agreed, lines)
    return None


def _loose_ends(chain: Chain, life: Life | None) -> list[tuple[int | None, str]]:
    """What a crash can leave, and what nothing vouches for."""
    notes: list[tuple[int | None, str]] = []
    if life is None:
        notes.append((None, "not vouched for: no ledger record names it (copied in, or its writer crashed)"))
    elif life.removed:
        notes.append((None, f"recorded as {_PAST[life.removed]}, but the file is there: `crumbs forget` removes it"))
    elif (extra := len(chain.hashes) - (recorded := life.states[-1][0])) > 0:
        note = f"{count(extra, 'event')} beyond the ledger's record: a crash, or a write under way"
        notes.append((recorded + 1, note))
    if chain.torn:
        notes.append((len(chain.hashes) + 1, "torn by a crash, or still being written"))
    return notes


def _being_written(store: FileStore) -> set[str]:
    with suppress(OSError):
        return set((store.path / "writing").read_text(encoding="ascii", errors="replace").split())
    return set()


def _place(store: FileStore, bundle: str) -> str:
    return os.path.relpath(store.bundle_path(bundle), store.path)


def _headline(store: FileStore, history: History, bundles: int, events: int, faults: int) -> str:
    place = one_line(str(store.path), 300)
    if not (bundles or history.records or faults):
        return f"Nothing to verify: nothing is recorded in {place}."
    removed = Counter(life.removed for life in history.lives.values() if life.removed)
    gone = "".join(f", {number} {_PAST[op]}" for op, number in sorted(removed.items()))
    sizes = f"{count(bundles, 'bundle')}{gone}, {count(events, 'event')}, {count(history.records, 'ledger record')}"
    return f"{'FAILED with ' + count(faults, 'fault') if faults else 'Intact'}: {sizes} in {place}"


def _listed(title: str, remarks: list[Remark]) -> list[str]:
    lines = [
        f"{title}: {one_line(remark.file, 300)}{f' line {remark.line}' if remark.line else ''}: {remark.problem}"
        for remark in remarks[: _SHOWN[title]]
    ]
    return lines + [f"{title}: {len(remarks) - len(lines)} more; --json lists all."] * (len(remarks) > len(lines))
