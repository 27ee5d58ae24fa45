"""Finds the other runs that the findings of an export's subjects rest on, and how much of them is needed."""

from collections import defaultdict
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.excerpts import HISTORY_KEY, without_attachment
from crumbs_core.model.kinds import parse_event
from crumbs_core.storage.archive import Archive, Manifest, ManifestEntry
from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_core.storage.interface import Store
from crumbs_ingest.pipeline.masking import Masker
from crumbs_ingest.pipeline.resealing import is_event, redact_again
from crumbs_mcp._admin.export.excerpt_parts import Excerpts, RunParts
from crumbs_mcp._admin.export.minimising import needed_parts
from crumbs_mcp._debugging.execution.facts import Ranking
from crumbs_mcp._queries.summary import Summary, summarise
from crumbs_mcp._render.budget import MAX_TOKENS
from crumbs_mcp._source import Source

_MAX_UNREAD_RUNS = 100
_MAX_TRIALS = 400
_MIN_TRIALS_PER_SUBJECT = 20

OtherRuns = Literal["none", "excerpts", "whole"]
"""Whole runs are quicker to gather than excerpts, but only a form that holds no events may use them."""


@dataclass
class Consulted:
    """What the subjects' summaries read besides the subjects themselves. All of it is redacted."""

    runs: dict[str, Bundle] = field(default_factory=dict)
    by_subject: dict[str, list[str]] = field(default_factory=dict)
    commits: defaultdict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """By bundle and event id, what the repository said about an operation."""
    rankings: dict[str, Ranking] = field(default_factory=dict)
    """By subject, its suspects. They are redacted later, with what the subject's own redaction has learnt."""


class Needed(NamedTuple):
    excerpts: Excerpts
    by_subject: dict[str, list[str]]
    cited: set[str]
    """The runs with an event that a summary cites."""


def consulted_by(store: Store, subjects: list[str], masker: Masker) -> Consulted:
    """Summarise each subject, and note what that reads."""
    consulted = Consulted()
    for subject in subjects:
        with closing(Source(store)) as source:
            summarise(source, subject, MAX_TOKENS)
            # A finding says that a count is of a sample because of runs that were listed and never read.
            source.others([cid for cid in source.named if cid not in source.consulted][:_MAX_UNREAD_RUNS])
        others = [run for run in source.consulted.values() if run.id not in subjects]
        others.sort(key=lambda run: (run.overview.started, run.id))
        for run in others:
            if run.id not in consulted.runs and (redacted := _redacted(run, masker)).stored:
                consulted.runs[run.id] = redacted
        consulted.by_subject[subject] = [run.id for run in others if run.id in consulted.runs]
        for (cid, event_id), commits in source.commits.items():
            consulted.commits[cid][masker.event_id(event_id)] = masker.redactor.redact(asdict(commits))
        if history := source.histories.get(subject):
            consulted.commits[subject][HISTORY_KEY] = masker.redactor.redact(asdict(history))
        if (ranking := source.suspects.get(subject)) and ranking.calls_made:
            consulted.rankings[subject] = ranking
    return consulted


def needed_of(consulted: Consulted, subjects: Archive, *, minimise: bool) -> Needed:
    """The consulted runs as excerpts: whole or, with `minimise`, cut down to what the subjects' summaries need."""
    store = _trial_store(subjects, consulted)
    whole = {cid: [event.record for event in run.stored] for cid, run in consulted.runs.items()}
    summaries = {
        subject: _summary(store, subject, {cid: whole[cid] for cid in ids})
        for subject, ids in consulted.by_subject.items()
    }
    citations = {(cited.bundle, cited.seq) for summary in summaries.values() for cited in summary.citations}
    cited_runs = {cid for cid, _ in citations}
    if not minimise:
        return Needed(whole, consulted.by_subject, cited_runs)

    def gives_same_summary(subject: str, excerpts: Excerpts) -> bool:
        return _summary(store, subject, excerpts) == summaries[subject]

    with closing(Source(store)) as source:
        parts = RunParts([source.bundle(subject) for subject in summaries], list(consulted.runs.values()), citations)
    trials = max(_MIN_TRIALS_PER_SUBJECT, _MAX_TRIALS // len(summaries))
    kept = {
        subject: needed_parts(parts, ids, summaries[subject].text, partial(gives_same_summary, subject), trials)
        for subject, ids in consulted.by_subject.items()
    }
    by_subject = {subject: sorted(parts.excerpts(own)) for subject, own in kept.items()}
    return Needed(parts.excerpts(set().union(*kept.values())), by_subject, cited_runs)


def _redacted(run: Bundle, masker: Masker) -> Bundle:
    events = [without_attachment(event.record) for event in run.stored if is_event(event.record)]
    redacted, _ = redact_again(run.id, events, {}, masker)
    return Bundle(run.id, map(parse_event, redacted))


def _trial_store(subjects: Archive, consulted: Consulted) -> ArchiveStore:
    """A store with the subjects, and with what the repository said about the other runs."""
    about_others = [
        ManifestEntry(id=cid, role="peer", events=0, head="", commits=consulted.commits[cid], excerpt=True)
        for cid in consulted.runs
        if consulted.commits[cid]
    ]
    manifest = Manifest(bundles=[*subjects.manifest.bundles, *about_others], masks={})
    return ArchiveStore(Archive(manifest, dict(subjects.contents), subjects.attachments), Path("export.zip"))


def _summary(store: ArchiveStore, subject: str, excerpts: Excerpts) -> Summary:
    runs = [Bundle(cid, map(parse_event, records)) for cid, records in excerpts.items()]
    with closing(Source(store)) as source, source.including(runs):
        return summarise(source, subject, MAX_TOKENS)
