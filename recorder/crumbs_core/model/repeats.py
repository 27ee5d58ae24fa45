"""What tells that a run repeats another: its input and code, whether it passed, and the mark of a rerun."""

import functools
import re
from hashlib import blake2b

import orjson

from crumbs_core.model.event import Event, text_of
from crumbs_core.model.kinds import Http, HttpServer, Process, Span, Test, Work
from crumbs_recorder._shared.ids import is_bundle_id

RERUN_HEADER = "crumbs-rerun"
"""Marks a request as a rerun. Its value is the id of the bundle that it repeats."""
RERUN_VARIABLE = "CRUMBS_RERUN_OF"
"""The same for all that a command records."""
READING_METHODS = ("GET", "HEAD", "OPTIONS")

_MAX_LABEL = 100
_CALLER_HEADERS = ("user-id", "-user", "username", "tenant", "tenant-id")
_LOGIN = re.compile(
    r"(?<![a-z])(?:log[-_]?[io]n|sign[-_]?in|sso|saml|o?auth(?:orize)?)(?![a-z])|[?&](?:next|return_?to|return_?url)=",
    re.I,
)


@functools.lru_cache(maxsize=1)  # an index asks twice: for a bundle's overview, and for its keys
def input_digest(operation: Event) -> str:
    """Return a text that is equal for the runs of one test, and for requests, tasks and commands with one input.

    It differs between services and between environments.
    """
    given: object = None
    if isinstance(operation, Http):
        path, _, query = operation.url.partition("?")
        headers = operation.request_headers
        caller = headers and {name: value for name, value in headers.items() if name.endswith(_CALLER_HEADERS)}
        given = [operation.method, path, sorted(query.split("&")), operation.request_body, caller]
    elif isinstance(operation, Span):
        given = operation.arguments
    elif isinstance(operation, Process):
        given = operation.command
    # A request may fail before its route is known, so its URL stands for its name.
    name = "" if Http.url.of(operation) else operation.name
    if isinstance(operation, Test) and operation.file and "::" in name:  # two packages may have tests of one name
        name = f"{operation.file}::{name.partition('::')[2]}"
    environment = [operation.environment] if operation.environment else []  # stored verdicts of reruns hold digests
    try:
        text = orjson.dumps([operation.service, name, given, *environment], option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:  # it reads deeper nesting than it writes
        text = ascii([operation.id, operation.ts]).encode()
    return blake2b(text, digest_size=8).hexdigest()


def version_of(event: Event) -> list[str]:
    """Return the commit, the digest of uncommitted changes and the release that ran. It is empty if none is known."""
    commit, dirty, release = Work.commit.of(event), Work.dirty.of(event), Work.release.of(event)
    return [commit[:_MAX_LABEL], dirty[:_MAX_LABEL], release[:_MAX_LABEL]] if commit or dirty or release else []


def versions_differ(one: list[str], other: list[str]) -> bool | None:
    """Whether two results of `version_of` stand for different code, or None if they do not tell.

    A deployed run often has a release and a short commit, where a run of the same code in a checkout has neither.
    """
    if not (one and other):
        return None
    (commit, dirty, release), (other_commit, other_dirty, other_release) = one, other
    signs = [release != other_release] if release and other_release else []
    if commit and other_commit:
        signs.append(dirty != other_dirty or not (commit.startswith(other_commit) or other_commit.startswith(commit)))
    return any(signs) if signs else None


def has_passed(operation: Event) -> bool:
    """Whether an operation did its work. A refusal, a skipped test and a redirect that turns a caller away did not."""
    if operation.failed or operation.open or operation.status not in ("ok", None):
        return False
    if not isinstance(operation, Http):
        return Test.outcome.of(operation) != "skipped" and "stopped" not in operation.data
    code = operation.status_code or 200
    # A form that was accepted is answered with a redirect.
    accepted = code in (302, 303) and operation.method.upper() not in READING_METHODS and not leads_to_login(operation)
    return code < 300 or accepted


def leads_to_login(reply: Http) -> bool:
    """Whether a reply redirects to what looks like a page for logging in."""
    return _LOGIN.search(text_of(reply.response_headers.get("location"))[:2000]) is not None


def rerun_of(event: Event) -> str | None:
    """Return the id of the bundle that an event says it is a rerun of."""
    marked = Work.rerun_of.of(event)  # a note has it under the same key
    if not marked and "request_headers" in event.data and isinstance(event, HttpServer):
        marked = text_of(event.request_headers.get(RERUN_HEADER))
    return marked if marked and is_bundle_id(marked) else None
