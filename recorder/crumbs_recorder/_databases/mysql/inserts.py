"""The rows of an INSERT or a REPLACE: found by the keys that it gives, else by those that the server gave."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, product

from crumbs_recorder._databases.mysql.catalog import backquote
from crumbs_recorder._databases.mysql.rows import Pair, Row
from crumbs_recorder._databases.mysql.watch import Effect, Watch
from crumbs_recorder._databases.parameters import PARAMETER_MARK, can_resend, shift
from crumbs_recorder._databases.queries import AMBIGUOUS, MAX_IMAGES, NoImages


class InsertWatch(Watch):
    """Watches an INSERT or a REPLACE whose rows are known by the keys that it gives, returns or has numbered."""

    def can_find_rows(self) -> bool:
        """Tell whether the statement says enough about its rows."""
        table, write = self.table, self.write
        indexes = table.unique if write.may_conflict else [[column.lower() for column in table.key]]
        given = [self._given(columns) for columns in indexes]
        self._conditions = [condition for conditions in given for condition in conditions or ()]
        if not table.key or None in given:
            return not write.may_conflict and bool(table.key) and self._is_numbered()
        return bool(self._conditions) or self._is_numbered()

    def prepare(self) -> None:
        if self.write.may_conflict and self._conditions:
            self._changes = self.rows.changes_on_server()
            self.before = self.rows.each(self._conditions)

    def find(self, effect: Effect) -> list[Pair]:
        if not self._conditions:
            return [(None, row) for row in self._numbered_rows(effect)]
        pairs = self._pair(self.rows.each(self._conditions + self._having_keys_of_before()))
        changed = [(before, after) for before, after in pairs if before != after]
        # The server counts 0, 1 or 2 for a row that stayed as it was.
        affected = sum(effect.count_of(pair) for pair in changed)
        is_whole = len(self.shifts) * len(self.write.rows or ()) < MAX_IMAGES
        if affected > effect.changed or (is_whole and effect.changed > affected + 2 * (len(pairs) - len(changed))):
            raise NoImages(AMBIGUOUS)
        if any(before for before, _ in changed):
            own = len(self.before) if is_whole else effect.changed // 2
            if not self._was_alone(own):
                raise NoImages(AMBIGUOUS)
        return changed

    def _numbered_rows(self, effect: Effect) -> Sequence[Row]:
        result, counter = effect.results[0], self.table.columns[str(self.table.counter)].name
        if result.rows and counter in result.labels:  # RETURNING
            place = result.labels.index(counter)
            numbers = [row[counter if isinstance(row, dict) else place] for row in result.rows[:MAX_IMAGES]]
            return self.rows.each([f"{backquote(counter)} = {self.rows.mark(number)}" for number in numbers])
        found: list[Row] = []
        for result in effect.results:
            if not (result.first_id and result.affected):
                raise NoImages("the server did not tell which rows were inserted")
            # The numbers of one statement are consecutive, unless a query gives its rows.
            extra = 0 if self.write.rows else 1
            rows = self.rows.numbered_from(result.first_id, min(result.affected + extra, MAX_IMAGES - len(found)))
            if len(rows) > result.affected or not rows or self.rows.cell(rows[0], counter) != result.first_id:
                raise NoImages(AMBIGUOUS)
            found += rows
            if len(found) == MAX_IMAGES:
                break
        return found

    def _is_numbered(self) -> bool:
        """Tell whether the server numbers all the rows."""
        counter = self.table.counter
        values = self._values(counter) if counter else None
        return values is not None and not any(values)

    def _given(self, columns: Sequence[str | None]) -> list[str] | None:
        """Return a condition for each row that gives these columns, or None if their values cannot be told."""
        given = [self._values(column) if column else None for column in columns]
        if not given or None in given:
            return None
        rows = [row for row in zip(*(values or () for values in given)) if all(row)]
        if rows and len(rows) < len(given[0] or ()) and not self.write.may_conflict:
            return None
        return [" AND ".join(f"{backquote(str(name))} = ({sql})" for name, sql in zip(columns, row)) for row in rows]

    def _values(self, name: str) -> list[str] | None:
        """Return the SQL that each row gives a column, which is empty for NULL or a new number. None if not known."""
        column, listed = self.table.columns[name], self.write.columns
        listed = self.table.visible_columns if listed is None else listed
        places = [place for place, other in enumerate(listed) if other.lower() == name]
        is_counter = name == self.table.counter
        if places and self.write.rows is None:
            return None
        values = []
        for by, row in islice(product(self.shifts, self.write.rows or [[]]), MAX_IMAGES):
            value = row[places[0]] if places and places[0] < len(row) else None
            if value is None or value.sql.upper() == "DEFAULT":
                if not (is_counter or column.defaults_to_null) or column.extra.endswith(" generated"):
                    return None
                values.append("")
            elif value.is_constant and can_resend(sql := shift(value.sql, by), self.rows.parameters):
                values.append("" if self._literal(sql) in (("NULL", "0") if is_counter else ("NULL",)) else sql)
            else:
                return None
        return values

    def _literal(self, sql: str) -> str:
        """Return a lone parameter that is None or 0 as SQL, and anything else as it is, in capitals."""
        number = sql.strip(PARAMETER_MARK)
        if number != sql and number.isdigit():
            value = self.rows.parameters[int(number)]
            return "NULL" if value is None else "0" if type(value) is int and not value else sql
        return sql.upper()
