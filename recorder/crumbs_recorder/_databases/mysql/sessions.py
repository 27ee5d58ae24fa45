"""The state of a connection, as far as the statements on it tell. The recorder sends nothing on it to ask."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from crumbs_recorder._databases.mysql import catalog
from crumbs_recorder._databases.mysql.drivers import Address, Driver
from crumbs_recorder._databases.queries import Query, Transaction
from crumbs_recorder._shared.endpoints import endpoint
from crumbs_recorder._shared.sql import shape, standard_form
from crumbs_recorder._shared.sql_tokens import Token, dotted, find, parse, split, unquote

_DEFINITIONS = ("CREATE", "ALTER", "DROP", "RENAME")
_COMMITTING = (*_DEFINITIONS, "TRUNCATE", "GRANT", "REVOKE", "LOCK", "ANALYZE", "OPTIMIZE", "REPAIR", "FLUSH", "CHECK")
_FOLLOWED = (*_COMMITTING, "BEGIN", "START", "COMMIT", "ROLLBACK", "UNLOCK", "USE", "SET", "XA")

_sessions: WeakKeyDictionary[Any, MySqlSession] = WeakKeyDictionary()


class MySqlSession:
    """One connection. `options` are the arguments with which it was made, if the recorder saw that."""

    def __init__(self, driver: Driver, options: dict[str, Any] | None = None) -> None:
        self.driver, self.options = driver, options
        self.transaction = Transaction("mysql")
        self.call: Any = None
        """The call of the driver that is in progress. Those that it makes in its turn are part of it."""
        self.reading: tuple[int, Query] | None = None
        """The id of the cursor whose rows are still to be fetched, with its query."""
        self.address: Address | None = None
        self.reset("")

    def reset(self, reason: str) -> None:
        """Take note that the server has ended the session."""
        self.stop_reading()
        self.transaction.abandon(reason)
        self.database: str | None = None
        """The database that a USE chose."""
        self.has_begun = self.has_locked_tables = False
        self.temporary_tables: set[str] = set()
        self.time_zone = "DEFAULT"

    def database_name(self, schema: str | None = None) -> str:
        """Return the name of the database that a statement names, or else of the current one."""
        return schema or self.database or (self.address.database if self.address else "")

    def endpoint(self, schema: str | None = None) -> str:
        """Return the `database` of an event."""
        host, port, _ = self.address or ("", 0, "")
        return endpoint("mysql", host, port, self.database_name(schema))

    def stop_reading(self, exhausted: bool = False) -> None:
        """Finish the query whose rows were being fetched."""
        if self.reading:
            (_, query), self.reading = self.reading, None
            query.release(exhausted)

    def follow(self, statement: str, failed: bool = False) -> bool:
        """Take note of a statement or script, and tell whether it has ended the transaction that was open."""
        if not is_script(statement) and shape(statement, "mysql").operation not in _FOLLOWED:
            return False
        statements = split(parse(standard_form(statement, "mysql")), (";",))
        if failed:  # even a definition that fails has committed, unless it could not be parsed
            return statements[0][0].word in _COMMITTING and not _is_temporary(statements[0])
        if statements and statements[0][0].word == "CREATE" and find(statements[0], ("BEGIN",)) < len(statements[0]):
            statements = statements[:1]  # the rest is the body of a procedure or a trigger
        return any([self._follow(tokens) for tokens in statements])  # noqa: C419 - each must be followed

    def _follow(self, tokens: list[Token]) -> bool:
        words = [token.word for token in tokens]
        if words[0] == "USE" and len(tokens) > 1:
            self.database = unquote(tokens[1].text)
        elif words[0] == "SET":
            self._follow_settings(tokens[1:])
        elif _is_temporary(tokens):
            named = [
                token for token in tokens[find(tokens, ("TABLE",)) + 1 :] if token.word not in ("IF", "NOT", "EXISTS")
            ]
            self.temporary_tables.update(unquote(name.text).lower() for name in dotted(named)[0][-1:])
        elif words[0] == "UNLOCK":
            had_locks, self.has_locked_tables = self.has_locked_tables, False
            return had_locks
        elif words[:2] in (["BEGIN"], ["BEGIN", "WORK"], ["START", "TRANSACTION"], ["XA", "START"], ["XA", "BEGIN"]):
            self.has_begun, self.has_locked_tables = True, False
            return True
        elif words[0] in _COMMITTING or ({"COMMIT", "ROLLBACK"} & set(words[:2]) and "TO" not in words):
            if words[0] in _DEFINITIONS:
                catalog.forget()
            self.has_locked_tables |= words[0] == "LOCK"
            self.has_begun = words[-2:] == ["AND", "CHAIN"]
            return True
        return False

    def _follow_settings(self, tokens: list[Token]) -> None:
        for setting in split(tokens):
            words = [token.word for token in setting if token.word not in ("@", ".", ":", "SESSION", "LOCAL")]
            if words[:2] == ["TIME_ZONE", "="] and len(words) == 3 and words[2][0] in "'\"D":
                self.time_zone = setting[-1].text


def _is_temporary(tokens: list[Token]) -> bool:
    return tokens[0].word in _DEFINITIONS and any(token.word == "TEMPORARY" for token in tokens[1:4])


def is_script(statement: str) -> bool:
    """Tell whether a text holds several statements."""
    if ";" not in statement.rstrip("; \n"):
        return False
    return any(token.text == ";" for token in parse(standard_form(statement, "mysql")))


def open_session(driver: Driver, connection: Any, options: dict[str, Any]) -> MySqlSession:
    """Take note of a connection that is about to be made."""
    session = _sessions[connection] = MySqlSession(driver, options)
    return session


def session_of(driver: Driver, connection: Any) -> MySqlSession:
    """Return the session of a driver's connection."""
    return _sessions.get(connection) or _sessions.setdefault(connection, MySqlSession(driver))
