"""What is sensitive in a SQL statement, and in the parameters and rows that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crumbs_redaction._columns import kind_named_by
from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import SECRETS, SENSITIVE, Kind

Columns = dict[int | str, Kind]  # by position from 0, and by name


class SqlValue(NamedTuple):
    """A literal with its place in the statement, or a placeholder with its position and name."""

    text: str = ""
    start: int = 0
    end: int = 0
    keys: tuple[int | str, ...] = ()

    def given(self, parameters: Any) -> Any:
        """Return the literal's text, or the parameter that is bound to the placeholder."""
        if not self.keys:
            return self.text
        if isinstance(parameters, dict):
            names = (f"{sign}{self.keys[-1]}" for sign in ("", ":", "@", "$"))
            return next((parameters[name] for name in names if name in parameters), None)
        position = int(self.keys[0])
        return (
            parameters[position] if isinstance(parameters, list | tuple) and 0 <= position < len(parameters) else None
        )


@dataclass
class SqlStatement:
    """What is sensitive in one statement."""

    literals: list[tuple[int, int, Kind]] = field(default_factory=list)
    parameters: Columns = field(default_factory=dict)
    results: Columns = field(default_factory=dict)
    pairs: list[tuple[SqlValue, SqlValue]] = field(default_factory=list)  # in a key-value table, a key and its value
    lookups: list[SqlValue] = field(default_factory=list)  # all the keys of such a table that the statement gives
    value_results: list[int | str] = field(default_factory=list)  # the results that are the values under them
    slots: int = 0
    positions: int = 0  # fewer than `slots` where a numbered placeholder recurs
    about_people: bool = False
    selects_all: bool = False
    end: int = 0

    @property
    def takes_secrets(self) -> bool:
        """Whether any parameter is a secret."""
        return not SECRETS.isdisjoint(self.parameters.values())

    def add(self, value: SqlValue, kind: Kind) -> None:
        """Note that `value` is of this kind."""
        if value.keys:
            self.parameters |= dict.fromkeys(value.keys, kind)
        else:
            self.literals.append((value.start, value.end, kind))

    def mask_values_under_written_keys(self, fields: FieldNames) -> None:
        """Add the values whose keys are literals, which takes no parameters to tell."""
        for value, kind in self.keyed_values(None, fields):
            self.add(value, kind)

    def keyed_values(self, parameters: Any, fields: FieldNames) -> list[tuple[SqlValue, Kind]]:
        """Return the values that are stored under sensitive keys, given one set of parameters."""
        return [(value, kind) for key, value in self.pairs if (kind := kind_named_by(key.given(parameters), fields))]

    def parameter_kinds(self, parameters: Any, fields: FieldNames) -> Columns:
        """Return the kinds of one set of parameters."""
        keyed = self.keyed_values(parameters, fields)
        kinds = self.parameters | {key: kind for value, kind in keyed for key in value.keys}
        if isinstance(parameters, dict):  # OpenTelemetry numbers them, from 0 or from 1, and leaves out the nulls
            firsts = (0,) if "0" in parameters else (0, 1)
            return {str(at + n): kind for at, kind in kinds.items() if isinstance(at, int) for n in firsts} | kinds
        if self.takes_secrets and isinstance(parameters, list | tuple) and self._is_miscounted(parameters):
            unplaced: Columns = dict.fromkeys(range(len(parameters)), Kind.UNNAMED_PRIVATE)  # any may be the secret
            return unplaced | {at: kind for at, kind in kinds.items() if kind in SECRETS}
        return kinds

    def _is_miscounted(self, parameters: Sequence[Any]) -> bool:
        is_cut = bool(parameters) and str(parameters[-1]).startswith("<cut: ")
        return len(parameters) != self.positions and not is_cut

    def result_kinds(self, parameters: Any, fields: FieldNames) -> Columns:
        """Return the kinds of the columns that the statement returns, given its parameters."""
        found: Columns = {}
        if self.about_people and self.selects_all:
            found = {"name": Kind.NAME, "display_name": Kind.NAME, "city": Kind.ADDRESS}
        if self.lookups and (holders := self.value_results or (["value"] if self.selects_all else [])):
            given = [key.given(parameters) for key in self.lookups]
            keys = [key for one in given for key in (one if isinstance(one, list | tuple) else [one])]
            kinds = {kind_named_by(key, fields) for key in keys} & SENSITIVE
            if kind := Kind.PASSWORD if len(kinds) > 1 else next(iter(kinds), None):
                found |= dict.fromkeys(holders, kind)
        return found | self.results
