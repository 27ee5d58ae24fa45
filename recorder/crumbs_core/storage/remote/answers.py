"""A server's side of the reading calls. It bounds what one request may ask of the store."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from pydantic import ValidationError

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import AttachmentKey
from crumbs_core.model.huge_bundles import Abridge, Selection, is_abridged
from crumbs_core.model.page_recordings import holds_screenshots
from crumbs_core.storage.interface import KeyQuery, Reader, Reference, Store
from crumbs_core.storage.remote.calls import IDS_IN_RESULT, MAX_ITEMS, MAX_ROWS, read_arguments, write_result
from crumbs_core.storage.remote.contents import MAX_CONTENT, Part, bundle_part, pack
from crumbs_core.storage.words import terms

MAX_REQUEST = 8 * 2**20
_MAX_WORDS = 2000
_MAX_REFERENCES = 200_000
_QUERIES_AT_ONCE, _ATTACHMENTS_AT_ONCE = 200, 8
_PIECE = 2**18
_UNKNOWN_FIELD = ("unexpected_keyword_argument", "extra_forbidden")

Answer = Callable[[bytes], bytes | Iterator[bytes]]


class BadCall(CrumbsError):
    """The arguments are malformed, or ask for too much."""


class NewerCall(BadCall):
    """The call has an argument or a field that this release does not know."""


def answers(store: Store) -> dict[str, Answer]:
    """Return for each call's name the function from a request's body to the reply's. The store is not touched yet."""
    found: dict[str, Answer] = {name: partial(_plain_call, store, name) for name in IDS_IN_RESULT}
    return found | {
        "load": partial(_content_call, store, _load),
        "attachments": partial(_content_call, store, _attachments),
        "received_excerpts": partial(_content_call, store, _excerpts),
        "sealed_lines": lambda body: _sealed_lines(store, **_arguments(Reader.sealed_lines, body)),
        "masks": lambda body: write_result(store.masks(**_arguments(Store.masks, body))),
        "revision": lambda body: write_result(str(store.revision())),
    }


def _arguments(method: Callable[..., Any], body: bytes) -> dict[str, Any]:
    try:
        arguments = read_arguments(method, body)
        inspect.signature(method).bind(None, **arguments)
    except (LookupError, ValueError, TypeError, RecursionError) as error:
        kinds = [fault["type"] for fault in error.errors()] if isinstance(error, ValidationError) else []
        if isinstance(error, LookupError) or any(kind in _UNKNOWN_FIELD for kind in kinds):
            raise NewerCall("This server does not know all arguments of this call.") from error
        fault = f"too long: a list may have {MAX_ITEMS:,} items" if "too_long" in kinds else "malformed"
        raise BadCall(f"The arguments are {fault}.") from error
    return arguments


def _plain_call(store: Store, name: str, body: bytes) -> bytes:
    method = getattr(Reader, name)
    arguments = _arguments(method, body)
    if "limit" in method.__annotations__ and not _is_bounded(arguments.get("limit")):
        raise BadCall(f"{name} needs a limit of at most {MAX_ROWS:,}.")
    words = arguments.get("words") or arguments.get("weights") or terms(arguments.get("query", ""))
    if len(words) > _MAX_WORDS:
        raise BadCall(f"A search may have {_MAX_WORDS} words.")
    with closing(store.reader()) as reader:
        try:
            result = _lookup(reader, **arguments) if name == "lookup" else getattr(reader, name)(**arguments)
        except (OverflowError, ValueError) as error:
            raise BadCall(f"An argument of {name} is out of range.") from error
        return write_result(result, reader.index_incomplete)


def _is_bounded(limit: int | None) -> bool:
    return limit is not None and 0 <= limit <= MAX_ROWS


def _lookup(reader: Reader, queries: Sequence[KeyQuery]) -> list[list[Reference]]:
    bounded = [one if _is_bounded(one.limit) else one._replace(limit=MAX_ROWS) for one in queries]
    found: list[list[Reference]] = []
    while len(found) < len(bounded):
        found += reader.lookup(bounded[len(found) :][:_QUERIES_AT_ONCE])
        if sum(map(len, found)) > _MAX_REFERENCES:
            raise BadCall(f"Those keys have more than {_MAX_REFERENCES:,} events. Ask for fewer.")
    return found


def _content_call(store: Store, answer: Callable[..., bytes], body: bytes) -> bytes:
    arguments = _arguments(answer, body)
    with closing(store.reader()) as reader:
        return answer(reader, **arguments)


def _load(reader: Reader, ids: list[str], abridge: Abridge = "huge", selection: Selection | None = None) -> bytes:
    if selection and len(selection.kinds) + len(selection.words) > _MAX_WORDS:
        raise BadCall(f"A selection may have {_MAX_WORDS} kinds and words.")
    sizes, chosen, large, total = reader.sizes(ids), [], [], 0
    for one in ids:
        if total > MAX_CONTENT:
            break
        if (size := sizes.get(one, 0)) > MAX_CONTENT and not is_abridged(size, abridge):
            large.append((Part(one, is_large=True), b""))
        else:
            chosen.append(one)
            total += size
    loaded = reader.load(chosen, abridge=abridge, selection=selection)
    return pack(len(chosen) + len(large), [*map(bundle_part, loaded, loaded.values()), *large])


def _attachments(reader: Reader, keys: list[AttachmentKey]) -> bytes:
    """Screenshots cannot be redacted, so they stay on the machine that holds them."""
    found: dict[AttachmentKey, bytes] = {}
    done = 0
    while done < len(keys) and sum(map(len, found.values())) <= MAX_CONTENT:
        some = keys[done : done + _ATTACHMENTS_AT_ONCE]
        found |= reader.attachments(some)
        done += len(some)
    return pack(done, ((Part(key.bundle), content) for key, content in found.items() if not holds_screenshots(content)))


def _excerpts(reader: Reader, subject: str) -> bytes:
    return pack(1, (bundle_part(excerpt.id, excerpt) for excerpt in reader.received_excerpts(subject)))


def _sealed_lines(store: Store, bundle_id: str) -> Iterator[bytes]:
    piece = bytearray()
    with closing(store.reader()) as reader:
        for line in reader.sealed_lines(bundle_id):
            piece += line
            if len(piece) >= _PIECE:
                yield bytes(piece)
                piece.clear()
    yield bytes(piece)
