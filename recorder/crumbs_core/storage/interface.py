"""What every kind of store offers. Nothing here depends on files or on a database.

Each call may be a round trip to a server, so calls take many ids or queries at once. All raise `StoreError` if the
store cannot be reached.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from crumbs_core.errors import CrumbsError, NewerFormat
from crumbs_core.model.attachments import AttachmentKey
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.huge_bundles import Abridge, Selection
from crumbs_core.model.overview import Overview
from crumbs_core.storage.words import Word

Facet = Literal["service", "tag", "agent", "session", "project", "release", "route", "environment"]
"""A field of `Filter` whose recorded values can be listed."""

PageStart = tuple[int, int]
"""A time in microseconds, and how many rows of exactly that time were on earlier pages."""


def microseconds(seconds: float) -> int:
    """Return a time as a whole number, which a `PageStart` can name exactly."""
    return round(seconds * 1e6)


@dataclass(frozen=True)
class Filter:
    """Selects bundles. A field that is left empty matches all of them."""

    status: str | None = None
    tag: str | None = None
    service: str | None = None
    agent: str | None = None
    session: str | None = None
    project: str | None = None
    """A project's folder, or any whole part of that path."""
    release: str | None = None
    """A release's name, or at least the first 7 characters of a commit."""
    since: float | None = None
    until: float | None = None
    route: str | None = None
    """A route or a path, with or without its method (see `model.routes`), of any request in the bundle."""
    ids: tuple[str, ...] | None = None
    environment: str | None = None
    """One of `Overview.environments`, or `NO_ENVIRONMENT` for the bundles that have none."""


class Entry(NamedTuple):
    """A bundle in a list. `repeats` is the number of bundles that it stands for."""

    id: str
    overview: Overview
    repeats: int = 1


class Totals(NamedTuple):
    """How many bundles have each status, and when the oldest and the newest of them began."""

    by_status: dict[str, int]
    oldest: float | None
    newest: float | None


class Repeats(NamedTuple):
    """The bundles with one signature: how many there are, for how many known people, and the oldest's overview."""

    bundles: int
    people: int
    first: Overview


class CodePath(NamedTuple):
    """The oldest bundle with one `Overview.code_path`, how many have it, and how many twins ran on that version."""

    since: int
    """In microseconds."""
    first: str
    bundles: int
    twins: int


class KeyQuery(NamedTuple):
    """Asks for the events under a key (see `model.keys`) that began between two times, the newest first."""

    key: str
    before: float | None = None
    after: float | None = None
    limit: int | None = None
    oldest_first: bool = False
    status: str | None = None
    """The status that their bundles must have."""
    reruns: bool = True
    """Whether the events of reruns count."""


class Reference(NamedTuple):
    """An event that was found by key, with its bundle's status and number of events."""

    bundle: str
    seq: int
    ts: float
    status: str
    bundle_events: int


class Hit(NamedTuple):
    """An event that matches a search."""

    bundle: str
    event: Event


class Occurrences(NamedTuple):
    """The newest of the bundles that have a word, and how many have it."""

    bundles: list[str]
    total: int


class EventKey(NamedTuple):
    """What makes an event the same as a stored one."""

    id: str
    is_start: bool = False
    from_span: str | None = None
    """The OpenTelemetry span that it comes from. It counts as stored if a stored request lists that span."""


class BundleState(NamedTuple):
    """How many events a bundle has, and which of those that were asked about are among them."""

    events: int
    keys: Set[EventKey]


class RedactedEvent(NamedTuple):
    """An event that has passed redaction. The writer adds `v`, `cid`, `seq` and `hash`."""

    id: str
    ts: float | None
    """Without a time, it gets that of the event before it."""
    fields: dict[str, Any]
    """The other stored fields, in their stored order."""
    attachment: bytes | None = None
    """The content of the attachment that the fields name."""


class Reader(Protocol):
    """Answers one question, in one thread. An id that the store does not have is left out of a result."""

    @property
    def index_incomplete(self) -> bool:
        """Whether a call that does not wait for the index was answered before the index had all bundles."""

    def catch_up(self) -> None:
        """Wait until the index has all bundles. Calls that use the index do this unless they say otherwise."""

    def close(self) -> None: ...

    def complete_ids(self, prefixes: Collection[str], *, excerpts: bool = False) -> dict[str, list[str]]:
        """Return for each prefix some of the ids that start with it, or only itself if it is a whole id.

        With `excerpts`, the ids are those of the excerpts that came with exports.
        """

    def similar_ids(self, ids: Collection[str], prefix_length: int) -> dict[str, list[str]]:
        """Return for each id some other ids, including the one that shares the longest start with it.

        Ids that share fewer than `prefix_length` characters may be left out.
        """

    def load(
        self, ids: Collection[str], *, abridge: Abridge = "huge", selection: Selection | None = None
    ) -> dict[str, Bundle | CrumbsError]:
        """Return each bundle, or the reason why it cannot be read. An excerpt stands in for a missing bundle.

        A bundle of the size that `abridge` names may come in part (see `Bundle.abridged`): its beginning, its end and
        examples of what lies between, or with a selection the matches nearest to its place and the event there.
        """

    def first_events(self, ids: Collection[str]) -> dict[str, Event]:
        """Return the first event of each bundle, which describes an imported run."""

    def sealed_lines(self, bundle_id: str) -> Iterator[bytes]:
        """Stream a bundle's lines exactly as they were hashed."""

    def attachments(self, keys: Collection[AttachmentKey]) -> dict[AttachmentKey, bytes]:
        """Return the content of attachments. One that no longer has its digest is left out."""

    def sizes(self, ids: Collection[str]) -> dict[str, int]:
        """Return how many bytes each bundle's lines take."""

    def latest(self) -> str | None:
        """Return the bundle to show if none is named: an export's subject, the newest failure, or else the newest."""

    def entries(
        self,
        chosen: Filter,
        *,
        grouped: bool = False,
        limit: int | None = None,
        start: PageStart | None = None,
        wait: bool = True,
    ) -> list[Entry]:
        """List bundles, the newest first. With `grouped`, the newest repeat of a failure stands for all of them."""

    def overviews(self, ids: Collection[str]) -> dict[str, Overview]:
        """Return the overviews of some bundles. This does not wait for the index."""

    def repeats(self, signatures: Collection[str]) -> dict[str, Repeats]:
        """Return the repeats of each failure (see `Overview.signature`). This does not wait for the index."""

    def code_paths(self, twins: Collection[str], chosen: Filter) -> dict[str, CodePath]:
        """Return the paths that some `Overview.twins` took. This does not wait for the index."""

    def lookup(self, queries: Sequence[KeyQuery]) -> list[list[Reference]]:
        """Return the answer to each query. This does not wait for the index."""

    def facets(self, fields: Collection[Facet], limit: int) -> dict[Facet, list[str]]:
        """Return up to `limit` recorded values of each field."""

    def totals(self, chosen: Filter) -> Totals: ...

    def search(
        self, query: str, chosen: Filter, *, limit: int | None = None, start: PageStart | None = None
    ) -> list[Hit]:
        """Return the events that have all terms of a query (see `words.terms`), the newest first.

        The filter's times apply to the events, and its other fields to their bundles.
        """

    def count_hits(self, query: str, chosen: Filter) -> dict[str, int]:
        """Return how often `search` matches in each bundle, the newest first. Empty if there are too many to count."""

    def occurrences(self, words: Sequence[Word], chosen: Filter, limit: int) -> list[Occurrences]:
        """Return where each word occurs, in any of its forms. The filter applies as in `search`."""

    def best_hits(self, weights: Mapping[Word, float], ids: Collection[str]) -> dict[str, Event]:
        """Return each bundle's event whose words weigh the most, or the first of those."""

    def problems(self) -> list[str]:
        """Return a message for each bundle that cannot be read, or only in part."""

    def removed(self) -> set[str]:
        """Return the bundles that were pruned or forgotten, which no import may bring back."""

    def received_excerpts(self, subject: str) -> list[Bundle]:
        """Return the excerpts that came in an export with a bundle, except of runs that the store has whole."""

    def received_commits(self, ids: Collection[str]) -> dict[str, dict[str, Any]]:
        """Return, by bundle and event id, what the exporter's repository said about an operation. It is unchecked."""


class Writer(Protocol):
    """Appends to a store that other writers may be appending to. One thread at a time may use it.

    What a call has written is durable when the call returns, and repeating the call changes nothing.
    """

    def stored(self, keys: Mapping[str, Collection[EventKey]]) -> dict[str, BundleState | NewerFormat]:
        """Return what each bundle holds already, so that it need not be redacted again, or why it is closed."""

    def append(self, events: Mapping[str, Sequence[RedactedEvent]]) -> dict[str, int]:
        """Number, chain and store the events that each bundle lacks. Return how many those were."""

    def adopt(
        self, chains: Mapping[str, Sequence[bytes]], attachments: Mapping[AttachmentKey, bytes]
    ) -> dict[str, int]:
        """Store redacted, chained bundles and their attachments. Return how many lines of each were new.

        A stored bundle grows only if the given chain begins with it.
        """


class Store(Protocol):
    """A place where bundles are kept. It holds nothing open, and threads may share it."""

    @property
    def path(self) -> Path:
        """The folder or file that the user chose. The project's settings and repository are looked for from there."""

    @property
    def place(self) -> str:
        """The path or URL by which a message names the store. It holds no password or token."""

    @property
    def read_only(self) -> bool: ...

    def key(self) -> str | None:
        """Return the key of the digests in masks, if it is known. It is for writers: a reader asks for `masks`."""

    def masks(self, terms: list[str]) -> list[list[str]]:
        """Return for each term of a query the masks that may stand in its place (see `words.masks_by_term`)."""

    def revision(self) -> object:
        """Return a value that changes whenever a bundle does."""

    def reader(self, *, cache: bool = False) -> Reader:
        """Open a reader. With `cache`, the last large bundles stay in memory for later readers that ask for it."""

    def exists(self) -> bool:
        """Whether the store has been created, and not deleted since."""

    def writer(self) -> Writer:
        """Create the store if need be, and return a writer."""

    def check_appendable(self, ids: Collection[str]) -> None:
        """Raise `CrumbsError` unless events can be added to these stored bundles."""

    def local_folder(self, purpose: Literal["cache", "deploys"]) -> AbstractContextManager[Path]:
        """Provide a private folder for state that stays on this machine. An `OSError` becomes a `StoreError`."""
