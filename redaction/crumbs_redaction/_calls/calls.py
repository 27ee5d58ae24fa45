"""Masks the values of a run's calls together, so that what one of them gives away is masked in all."""

from collections import defaultdict
from typing import Any, NamedTuple

from crumbs_redaction._calls.copies import CLASS, SHORTEST_NUMBER, spelled_by
from crumbs_redaction._calls.derived import Derived
from crumbs_redaction._calls.judging import Judge, Judgement
from crumbs_redaction._calls.names import Purpose
from crumbs_redaction._calls.walk import Found
from crumbs_redaction._kinds import Kind
from crumbs_redaction._known import RunValues, is_distinctive, remember, trim, unused_key
from crumbs_redaction._masks import SECRET
from crumbs_redaction._shapes import looks_like_password, looks_random
from crumbs_redaction._verdicts import Verdicts


class _Variables(NamedTuple):
    values: dict[str, Any]
    judgement: Judgement
    function: object
    context: Judgement | None


class CallRedaction:
    """Give it all values with `add`, then `share_secrets`, redact the run's other values, and `finish`."""

    def __init__(self, judge: Judge, verdicts: Verdicts) -> None:
        self._judge = judge.judge
        self._verdicts = verdicts
        self._added: list[_Variables] = []

    def add(
        self,
        values: dict[str, Any],
        function: object,
        purpose: Purpose,
        context: Judgement | None = None,
        *,
        is_result: bool = False,
    ) -> Judgement:
        """Note some variables by name, which `finish` masks in place. Raises `TypeError` if they are not JSON.

        Args:
            values: The arguments of a call, its result, or the variables of a condition.
            function: Anything that is equal for the calls of one function.
            purpose: What that function's name says.
            context: What `add` returned for the arguments of this call or, if these are arguments, of its caller.
            is_result: Whether the call returned or yielded this.
        """
        judgement = self._judge(purpose, values, context.looked_up if is_result and context else None)
        self._added.append(_Variables(values, judgement, function, context))
        return judgement

    def mask_names(self, names: set[str]) -> dict[str, str]:
        """Return those of some names of files, functions or types that are sensitive, each with its masked form."""
        scanned = {name: self._verdicts.scan(name)[0] for name in names - self._verdicts.clean}
        return {name: masked for name, masked in scanned.items() if masked != name}

    def share_secrets(self, known: dict[str, str]) -> None:
        """Add to `known` the masked values that cannot be ordinary words. The others are masked only in the calls."""
        for value, kind, mask, is_guess in self._found():
            if is_distinctive(value, mask) and (not is_guess or looks_like_password(value) or looks_random(value)):
                remember(known, value, kind, mask)
        trim(known)

    def finish(self, known: RunValues) -> None:
        """Mask all values."""
        for values, judgement, _, _ in self._added:
            if judgement.is_changed:
                _replace(values, judgement.masked)
        if masks := self._masks(known):
            derived = Derived(masks, self._verdicts)
            holding_secrets = self._mask_texts(derived)
            self._mask_fragments(derived, holding_secrets)

    def _judgements(self) -> dict[Judgement, None]:
        return {variables.judgement: None for variables in self._added}

    def _found(self) -> dict[Found, None]:
        return {found: None for judgement in self._judgements() for found in judgement.found}

    def _masks(self, known: RunValues) -> dict[str, str]:
        masks = dict(known)
        for value, kind, mask, _ in self._found():
            remember(masks, value, kind, mask)
            known.note(value, mask)
        return known.others | masks

    def _mask_texts(self, derived: Derived) -> set[Judgement]:
        """Return the judgements of the variables among which one is a secret."""
        judgements = self._judgements()
        changes = derived.changes(set().union(*(judgement.texts for judgement in judgements)))
        masked = {
            judgement: {name: self._changed(value, changes, name) for name, value in judgement.masked.items()}
            for judgement in judgements
            if changes and not changes.keys().isdisjoint(judgement.texts)
        }
        for values, judgement, _, _ in self._added if masked else ():
            if judgement in masked:
                _replace(values, masked[judgement])
        return {judgement for judgement in judgements if SECRET in masked.get(judgement, judgement.masked).values()}

    def _changed(self, value: Any, changes: dict[str, str], name: str) -> Any:
        sort = type(value)
        if sort is not list and sort is not dict:
            is_text = sort is str or (sort is int and value >= SHORTEST_NUMBER)
            is_exempt = self._verdicts.fields.kind(name) is Kind.EXEMPT
            return changes.get(str(value), value) if is_text and not is_exempt else value
        if spelled_by(value) in changes:
            return SECRET
        if sort is list:
            return [self._changed(item, changes, name) for item in value]
        if CLASS in value:
            return {key: item if key == CLASS else self._changed(item, changes, key) for key, item in value.items()}
        copy: dict[str, Any] = {}
        for key, item in value.items():
            is_data = key in changes and is_distinctive(key, SECRET)  # a field keeps a name that equals a weak password
            copy[unused_key(changes[key], copy, value) if is_data else key] = self._changed(item, changes, key)
        return copy

    def _mask_fragments(self, derived: Derived, holding_secrets: set[Judgement]) -> None:
        """Mask the characters of a secret: next to it, and where one variable spells it out from call to call."""
        series: defaultdict[tuple[object, str], list[tuple[dict[str, Any], str]]] = defaultdict(list)
        for values, judgement, function, context in self._added:
            for name, fragment in judgement.fragments:
                series[function, name].append((values, fragment))
                is_near = judgement in holding_secrets or context in holding_secrets
                if is_near and type(values[name]) is str and derived.has_fragment(fragment):
                    values[name] = SECRET
        for (_, name), taken in series.items():
            if len(taken) > 1 and derived.is_spelled_in("".join([fragment for _, fragment in taken])):
                for values, fragment in taken:
                    if derived.has_fragment(fragment):
                        values[name] = SECRET


def _replace(values: dict[str, Any], masked: dict[str, Any]) -> None:
    values.clear()
    values.update(masked)
