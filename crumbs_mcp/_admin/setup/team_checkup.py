"""What `crumbs doctor` says of a team's server. It sends no event."""

import os
from collections.abc import Iterator
from importlib.metadata import version
from urllib.parse import urlsplit

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.project_tags import tag_in
from crumbs_core.storage.remote.delivery import Delivery
from crumbs_core.storage.remote.errors import RemoteError, WrongToken
from crumbs_core.storage.remote.key_proof import is_servers_key
from crumbs_core.storage.remote.protocol import VERSION
from crumbs_core.storage.remote.sending import SendingStore, only_reads
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_ingest.receiver.access import is_loopback
from crumbs_mcp._admin.setup.check import Check
from crumbs_mcp._render import phrases

_LOST = (
    "Recording works, but a value that is masked here gets another mask than on other hosts and on the server. So a "
    "search or `crumbs forget` for an email address misses these events, and one person counts as several."
)


class TeamCheckup:
    def __init__(self, store: RemoteStore) -> None:
        self._store = SendingStore(store.place, store.path)
        self._tokens = {scope: os.environ.get(f"CRUMBS_{scope.upper()}_TOKEN", "") for scope in ("read", "write")}
        self.can_read = self._can_send = False

    def checks(self) -> Iterator[Check]:
        """Afterwards, `can_read` says whether the server's bundles can be checked."""
        try:
            yield from self._server()
        except RemoteError as error:
            yield Check("Server", str(error), problem=True)
        if only_reads():
            place = self._store.path
            yield Check("Sending", f"off, as there is no CRUMBS_WRITE_TOKEN. Read what you record with --dir {place}")
        else:
            yield from self._key()
            yield from self._spool()

    def _server(self) -> Iterator[Check]:
        tokens = []
        if not only_reads():
            try:
                Delivery(self._store.writing).greet()
                self._can_send = True
                tokens.append(Check("Sending", "the server takes events from here"))
            except WrongToken as error:
                tokens.append(Check("Sending", str(error), problem=True))
        if self._tokens["read"] or not self._tokens["write"]:
            try:
                self._store.revision()
                self.can_read = True
                tokens.append(Check("Reading", "the server answers questions from here"))
            except WrongToken as error:
                tokens.append(Check("Reading", str(error), problem=True))
        address = urlsplit(self._store.place)
        speaks = f", and understands Crumbs {version('crumbs-mcp')} (protocol {VERSION})"
        is_plain = address.scheme == "http" and not is_loopback(address.hostname or "")
        yield Check(
            "Server",
            f"{self._store.place} answers{speaks if self._can_send or self.can_read else ''}"
            + ("; tokens and events travel unencrypted, so use https outside a private network" if is_plain else ""),
        )
        yield from tokens
        if len(set(filter(None, map(tag_in, self._tokens.values())))) > 1:
            yield Check("Reading", "The two tokens are for different projects. Use those of one.", problem=True)

    def _key(self) -> Iterator[Check]:
        if not (key := os.environ.get("CRUMBS_KEY")):
            advice = "Give the server and every sender the same CRUMBS_KEY."
            yield Check("Key", f"CRUMBS_KEY is not set. {_LOST} {advice}", problem=True)
        elif self._can_send:
            try:
                if is_servers_key(self._store.writing, key):
                    yield Check("Key", "CRUMBS_KEY is the server's, so masks agree")
                else:
                    advice = "Give the server and every sender the same one."
                    yield Check("Key", f"CRUMBS_KEY is not the server's. {_LOST} {advice}", problem=True)
            except CrumbsError as error:
                yield Check("Key", str(error), problem=True)

    def _spool(self) -> Iterator[Check]:
        store = self._store
        if store.complaint:
            yield Check("Spool", store.complaint, problem=True)
        limit = "no limit of size" if store.spool_size is None else f"up to {phrases.size(store.spool_size)}"
        if not _is_writable(store):
            text = f"{store.path} cannot be written, so events wait in a temporary folder, or else in memory"
            yield Check("Spool", f"{text}. To keep them across a restart, name a volume in CRUMBS_DIR")
        own = [spool for spool in store.spools(of_any_service=True) if spool.names()]
        for spool in own:
            sizes, lost = spool.sizes(), spool.losses()
            text = f"{phrases.size(sum(sizes.values()))} of events wait in {spool.folder}, with {limit}"
            dropped = f"; {lost.events - lost.reported:,} were dropped" if lost.events > lost.reported else ""
            since = f"; the oldest is from {phrases.moment(spool.written_at(min(sizes)))}" if sizes else ""
            yield Check("Spool", f"{text}{since}{dropped}. `crumbs send` sends them.", problem=True)
        if not own:
            yield Check("Spool", f"nothing waits; {limit}")
        for spool in store.foreign_spools():
            text = f"The events in {spool.folder} were recorded for {spool.describe_owner(store.place)}."
            advice = "Run `crumbs send` with those settings, give that folder to `crumbs send --also`, or delete it."
            yield Check("Spool", f"{text} {advice}", problem=True)


def _is_writable(store: RemoteStore) -> bool:
    nearest = next(path for path in (store.path, *store.path.parents) if os.path.exists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
