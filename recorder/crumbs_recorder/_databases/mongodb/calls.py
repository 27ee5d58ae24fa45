"""Turns a client's commands and their replies into queries. A cursor's further batches are part of its query."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from crumbs_recorder._databases.mongodb.commands import decoded, shape_of, statement_of, values_of
from crumbs_recorder._databases.mongodb.documents import KEY, changed_documents
from crumbs_recorder._databases.origin import origin
from crumbs_recorder._databases.queries import MAX_IMAGES, MAX_ROWS, SWITCHED_OFF, NoImages, Query, Transaction
from crumbs_recorder._shared.endpoints import endpoint
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._shared.snapshot import plain_text, snapshot

_SYSTEM = "mongodb"
_OF_THE_DRIVER = ("hello", "ismaster", "ping", "endsessions", "saslstart", "saslcontinue", "authenticate", "getnonce")
_ENDS = {"commitTransaction": "COMMIT", "abortTransaction": "ROLLBACK"}
_MAX_OPEN = 1000
"""Of cursors and of transactions, which the application may leave without a word."""


class _Sent(NamedTuple):
    name: str
    command: Mapping[str, Any]
    query: Query
    transaction: Transaction | None


class Commands:
    """`request` tells a command from all others that are in progress, and `server` is a host and a port."""

    def __init__(self) -> None:
        self._sent: dict[Any, _Sent] = {}
        self._cursors: dict[tuple[Any, int], Query] = {}
        self._transactions: dict[Any, Transaction] = {}

    def start(self, request: Any, server: Any, database: str, name: str, command: Mapping[str, Any]) -> None:
        """Take note of a command that is about to be sent."""
        transaction = self._transaction(command)
        query = None
        if name == "killCursors":
            for cursor in command["cursors"]:
                if unread := self._cursors.pop((server, cursor), None):
                    unread.release()
        elif name == "getMore":
            query = self._cursors.pop((server, command[name]), None)
        elif name in _ENDS:
            query = transaction.begin(_ENDS[name]) if transaction else None
            if not query:
                self._transactions.pop(_transaction_id(command), None)
        elif name.lower() not in _OF_THE_DRIVER:
            shape, values = shape_of(name, command), values_of(name, command)
            query = Query(_SYSTEM, statement_of(name, shape.table, values), None, origin(), shape)
            query.data["database"] = endpoint(_SYSTEM, server[0], server[1], database)
            query.data.update({"params": values} if values else {})
            if name == "find" or query.writes:
                query.data["primary_key"] = KEY
            if transaction and query.writes:
                transaction.database = query.data["database"]
        if query:
            self._sent[request] = _Sent(name, command, query, transaction)

    def succeed(self, request: Any, server: Any, reply: Mapping[str, Any], seconds: float) -> None:
        """Record a reply, which may still tell of writes that failed."""
        if not (sent := self._sent.pop(request, None)):
            return
        query = sent.query
        if isinstance(cursor := reply.get("cursor"), Mapping) and sent.name != "bulkWrite":
            self._read(sent, server, cursor, seconds)
            return
        query.span.stop_clock()
        errors = [*reply.get("writeErrors", ()), *filter(None, [reply.get("writeConcernError")])]
        try:
            self._note(sent, reply)
            if sent.transaction and not errors:
                sent.transaction.follow(query, still_open=sent.name not in _ENDS, failed=False)
            elif query.writes and not errors:
                query.data["in_transaction"] = False
            if sent.name in _ENDS:
                self._transactions.pop(_transaction_id(sent.command), None)
        finally:
            if errors:
                query.data["error"] = _error_text(errors[0], len(errors) - 1)
            query.finish("error" if errors else "ok")

    def fail(self, request: Any, failure: Mapping[str, Any]) -> None:
        """Record that the server refused a command, or that no reply came."""
        if sent := self._sent.pop(request, None):
            sent.query.data["error"] = _error_text(failure)
            sent.query.finish("error")
            if sent.transaction and sent.name == "abortTransaction":  # an error had ended it before
                sent.transaction.abandon("an error ended the transaction")

    def _read(self, sent: _Sent, server: Any, cursor: Mapping[str, Any], seconds: float) -> None:
        query, batch = sent.query, cursor.get("firstBatch", cursor.get("nextBatch", ()))
        if sent.name != "getMore":
            query.read(KEY)
            seconds = 0
        if any(isinstance(document, bytes) for document in batch[:1]) or isinstance(batch, bytes):  # raw batches
            query.finish()
            return
        query.add_rows([*map(decoded, batch[:MAX_ROWS]), *batch[MAX_ROWS:]], seconds)
        if not cursor["id"]:
            query.release(exhausted=True)
        elif _waits_for_changes(sent.command):
            query.release()
        else:
            self._cursors[server, cursor["id"]] = query
            if len(self._cursors) > _MAX_OPEN:
                self._cursors.pop(next(iter(self._cursors))).release()

    def _note(self, sent: _Sent, reply: Mapping[str, Any]) -> None:
        name, command, query, _ = sent
        if name == "count":
            query.set_rows(["n"], [[snapshot(reply["n"])]])
        elif name == "distinct":
            query.set_rows([plain_text(command["key"])], [[snapshot(value)] for value in reply["values"][:MAX_ROWS]])
            query.data["row_count"] = len(reply["values"])
        elif reply.get("value") is not None and query.writes:
            query.set_rows(KEY, [snapshot(decoded(reply["value"]))])
        count = reply.get("lastErrorObject", reply).get("n")
        if not query.writes:
            return
        if count is None or command.get("writeConcern", {}).get("w") == 0:
            query.data["no_images"] = "the write was not acknowledged"
            return
        query.data["row_count"] = int(count)
        try:
            if not settings.row_images:
                raise NoImages(SWITCHED_OFF)
            pairs = changed_documents(name, command, reply) if count else []
            for before, after in pairs:
                query.add_image(query.data["table"], KEY, before, after)
            if pairs and name == "delete":
                raise NoImages("only the `_id` of the deleted document is known")
            if pairs and name == "update":
                raise NoImages("only the fields that it set are known, and not their earlier values")
            if pairs and pairs[0][0] and command.get("new"):
                raise NoImages("the earlier values of the fields that it wrote are not known")
            if len(pairs) < count:
                raise NoImages(f"only {MAX_IMAGES} of the documents are kept")
        except NoImages as reason:
            query.data["no_images"] = str(reason)

    def _transaction(self, command: Mapping[str, Any]) -> Transaction | None:
        if command.get("autocommit") is not False:
            return None
        if command.get("startTransaction"):
            self._transactions[_transaction_id(command)] = Transaction(_SYSTEM)
            if len(self._transactions) > _MAX_OPEN:
                del self._transactions[next(iter(self._transactions))]
        return self._transactions.get(_transaction_id(command))


def _transaction_id(command: Mapping[str, Any]) -> tuple[Any, Any]:
    return command["lsid"]["id"], command["txnNumber"]


def _waits_for_changes(command: Mapping[str, Any]) -> bool:
    """Tell whether a cursor has no end, so that the time of its batches is not the query's."""
    return bool(command.get("tailable")) or any("$changeStream" in stage for stage in command.get("pipeline", ()))


def _error_text(error: Mapping[str, Any], others: int = 0) -> str:
    kind = error.get("codeName") or error.get("errtype") or f"error {error.get('code')}"
    return plain_text(f"{kind}: {error.get('errmsg')}" + (f" (and {others} more)" if others else ""))
