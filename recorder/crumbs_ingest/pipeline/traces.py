"""Redacts the parts of call traces that can hold data. `recorder/spec/calls.md` describes a trace."""

from collections import defaultdict
from typing import Any

from crumbs_core.model.calls import MEDIA_TYPE
from crumbs_core.model.draft import Draft, DraftAttachment
from crumbs_ingest.pipeline.trace_form import check_trace
from crumbs_redaction import Redactor
from crumbs_redaction._calls.calls import CallRedaction
from crumbs_redaction._calls.judging import Judgement
from crumbs_redaction._calls.names import Purpose, purpose_of
from crumbs_redaction._known import RunValues

_NO_TRACE = "<dropped: the attachment is no call trace>"
_REDACTION_FAILED = "<dropped: redaction failed>"
_ANY_PURPOSE = Purpose(parses=True)
"""It masks the least, so what was judged for any other purpose stays as it is."""
_VARIABLES, _UNNAMED_VALUES = ("arguments", "values"), ("value", "usual")

Record = dict[str, Any]


def is_trace(attachment: DraftAttachment) -> bool:
    return attachment["media_type"] == MEDIA_TYPE


def function_names(data: Any, redaction: CallRedaction) -> dict[str, list[str]] | None:
    """Return the `code` in an operation's data, if that is only harmless names of files and functions."""
    code = data.get("code") if type(data) is dict else None
    if type(code) is not dict:
        return None
    names = list(code)
    for functions in code.values():
        if type(functions) is not list:
            return None
        names += functions
    return code if set(map(type, names)) == {str} and not redaction.mask_names(set(names)) else None


class Traces:
    """The traces among some drafts of one bundle. They are large, so they are redacted in place."""

    def __init__(self, drafts: list[Draft], redactor: Redactor, known: RunValues) -> None:
        """Add the secrets that the traces give away to `known`."""
        self._known = known
        self._redaction = redactor.for_calls()
        self._unnamed: list[tuple[list[Record], Record]] = []
        """Values that are redacted under the name of their field, each with the records that hold it."""
        self._attachments = {
            at: self._add(one) for at, draft in enumerate(drafts) if (one := draft.get("attachment")) and is_trace(one)
        }
        if self._attachments:
            self._redaction.share_secrets(known)

    def redacted(self) -> dict[int, DraftAttachment | str]:
        """By the place of its draft, each trace or the marker that refuses it. Call it once `known` is complete."""
        if not self._attachments:
            return {}
        try:
            self._redaction.finish(self._known)
        except Exception:  # the events are stored all the same
            return dict.fromkeys(self._attachments, _REDACTION_FAILED)
        for records, field in self._unnamed:
            for record in records:
                record.update(field)
        return self._attachments

    def _add(self, attachment: DraftAttachment) -> DraftAttachment | str:
        trace = attachment["content"]
        try:
            named = dict.pop(trace, "named", ())  # they only teach secrets, and are not stored
            check_trace(trace, self._redaction.mask_names)
            purposes = [purpose_of(function["file"], function["function"]) for function in trace["functions"]]
            arguments = self._add_calls(trace["calls"], purposes)
            self._add_branches([*trace["branches"], *named], purposes, arguments)
            self._add_conditions(trace["functions"])
            for exception in trace["exceptions"]:
                self._add_field([exception], "args")
        except (TypeError, LookupError, RecursionError):
            return _NO_TRACE
        return attachment

    def _add_calls(self, calls: list[Record], purposes: list[Purpose]) -> dict[int | None, Judgement]:
        """Return what is known of each call's arguments, by the call's place."""
        add = self._redaction.add
        arguments: dict[int | None, Judgement] = {}
        for place, call in enumerate(calls):
            function = call["function"]
            purpose = purposes[function]
            own = arguments[place] = add(call["arguments"], function, purpose, arguments.get(call.get("parent")))
            if result := call.get("result"):
                add(result, function, purpose, own, is_result=True)
            for value in call.get("yields", ()):
                add(value, function, purpose, own, is_result=True)
        return arguments

    def _add_branches(
        self, branches: list[Record], purposes: list[Purpose], arguments: dict[int | None, Judgement]
    ) -> None:
        for branch in branches:
            if values := branch.get("values"):
                self._redaction.add(values, None, purposes[branch["function"]], arguments.get(branch.get("call")))

    def _add_conditions(self, functions: list[Record]) -> None:
        by_text = defaultdict(list)
        for function in functions:
            for block in function["blocks"]:
                if "condition" in block:
                    by_text[block["condition"]].append(block)
        for text, blocks in by_text.items():
            if not text.isidentifier():  # the name of a variable is no data
                self._add_field(blocks, "condition")

    def _add_field(self, records: list[Record], name: str) -> None:
        field = {name: records[0][name]}
        self._redaction.add(field, None, _ANY_PURPOSE)
        self._unnamed.append((records, field))


def redact_quoted(facts: Any, redactor: Redactor, known: RunValues) -> Any:
    """Return a masked copy of JSON data that quotes a run's traces, as the ranking of its suspects does.

    The rules for events would take a parser's `token` for a secret, and so change what the data says.
    """
    redaction = redactor.for_calls()
    holders: list[tuple[Record, Record]] = []

    def copied(item: Any) -> Any:
        if isinstance(item, list):
            return [copied(one) for one in item]
        if not isinstance(item, dict):
            return redactor.redact(item)
        record: Record = {}
        for key, one in item.items():
            if key in _VARIABLES and isinstance(one, dict):
                record[key] = dict(one)
                redaction.add(record[key], None, _ANY_PURPOSE)
            elif key in (*_VARIABLES, *_UNNAMED_VALUES, "text"):
                holders.append((record, {key: one}))
                redaction.add(holders[-1][1], None, _ANY_PURPOSE)
            else:
                record |= (
                    redactor.redact({key: one}) if isinstance(one, str | int) else {redactor.redact(key): copied(one)}
                )
        return record

    try:
        copy = copied(facts)
        redaction.finish(known)
    except (TypeError, ValueError, RecursionError):
        return _REDACTION_FAILED
    for record, field in holders:
        record.update(field)
    return copy
