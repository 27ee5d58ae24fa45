"""A bundle's numbered lines, weighed once for the findings and the section that quote them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.groups import groups
from crumbs_mcp._analysis.output.weights import Row, Weights, weigh
from crumbs_mcp._bundles.event import Event
from crumbs_recorder._importers.log_fields import fields_of
from crumbs_recorder._importers.log_signs import Sign, sign_of, visible

_BY_LEVEL = {"error": Sign.ERROR, "critical": Sign.ERROR, "warning": Sign.HINT, "debug": Sign.ROUTINE}
_sign_of = lru_cache(4096)(sign_of)


@dataclass
class Output:
    """The lines that are not blank, of one log or one command."""

    owner: Event | None
    lines: list[Event]
    failed: bool
    outshone: bool
    """The bundle has a recorded exception or a failed test, which says more than the text about it."""

    @cached_property
    def rows(self) -> list[Row]:
        return [_row(line) for line in self.lines]

    @property
    def in_doubt(self) -> bool:
        """It gives no verdict, and speaks of something that went wrong."""
        undecided = self.owner is not None and self.owner.status == "unknown"
        return undecided and any(row.sign in (Sign.HINT, Sign.FALLOUT) for row in self.rows)

    @cached_property
    def weights(self) -> Weights:
        return weigh(self.rows)


def outputs(case: Case) -> list[Output]:
    """For `Case.derived`."""
    bundle = case.bundle
    numbered = [event for event in bundle.of_kind("log") if event.number("line") and event.text("message").strip()]
    if not numbered:
        return []
    outshone = any(event.failed and not event.data.get("handled") for event in bundle.of_kind("exception", "test"))
    found = []
    for lines in groups(numbered, lambda event: event.parent):
        owner = bundle.by_id.get(lines[0].parent or "") or bundle.head
        # Of work that has not finished, the reader also wants to know where it stands.
        failed = owner.failed if owner and owner.status else bundle.overview.status != "ok"
        found.append(Output(owner, lines, failed, outshone))
    return found


def _row(line: Event) -> Row:
    whole = line.text("message")
    fields = fields_of(whole) if whole.startswith("{") else None
    text = fields.message if fields and fields.message else visible(whole)
    sign = _BY_LEVEL.get(fields.level, Sign.NONE) if fields and fields.level else _sign_of(text[:400])
    return Row(text, sign, line.data.get("red") is True, min(len(whole), 135) // 4 + 4)
