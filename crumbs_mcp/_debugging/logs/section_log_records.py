"""The last log records of a failure, or of a bundle that holds nothing else. Of a healthy run, only its warnings."""

from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_core.model.naming import message_shape
from crumbs_mcp._debugging.outline.steps import is_logged_step
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._render import phrases
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import name, quote

_MOST = 6
_LENGTH = 240


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    bundle = case.bundle
    cited = {seq for found in evidence for seq in found.cited}
    records = [log for log in bundle.of_kind("log") if "line" not in log.data and log.seq not in cited]
    if not bundle.overview.agent:  # these are among what it did
        records = [record for record in records if not is_logged_step(record)]
    if bundle.overview.status == "ok" and len(bundle.of_kind("log")) < len(bundle.events):
        records = [record for record in records if _is_warning(record)]
    alike = groups((record for record in records if record.text("message")), lambda r: message_shape(r.text("message")))
    chosen = sorted(alike, key=lambda group: (_is_warning(group[-1]), group[-1].ts))[-_MOST:]
    if chosen:
        yield Section(75, "Logged:", [_line(group) for group in sorted(chosen, key=lambda group: group[-1].ts)])


def _is_warning(record: Event) -> bool:
    return record.text("level") == "warning"


def _line(group: list[Event]) -> Line:
    record, seqs = group[-1], [record.seq for record in reversed(group)]
    message = record.text("message").strip()
    if "\n" in message and len(message) > _LENGTH:  # captured output, which ends with what matters
        message = f"…{message[-_LENGTH:]}"
    text = f"  {name(record.text('level') or record.name, 30)} {quote(message, _LENGTH + 30)}{times(group)}"
    return Line(f"{text} {phrases.cite(seqs)}", 44 if _is_warning(record) else 28, seqs)
