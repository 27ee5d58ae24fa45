"""The Python face."""

import os

from crumbs_mcp._admin.export.opening import open_store
from crumbs_mcp._queries import blame, compare, drift, events, lineage, listing, replay, search, state, summary
from crumbs_mcp._render.budget import DEFAULT_TOKENS
from crumbs_recorder._core.muting import unrecorded


class Library:
    """Asks a store the same questions as the MCP tools, with the same arguments. It never changes a bundle.

    Each result has `text`, which is the tool's reply, and the same facts as typed fields. Bad input raises
    `CrumbsError`. Without a path, the store is `$CRUMBS_DIR` or `.crumbs` in the project. A path may also be
    that of a .zip from `crumbs export`.
    """

    @unrecorded()
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._store = open_store(path)

    @unrecorded()
    def list(
        self,
        *,
        status: str | None = None,
        tag: str | None = None,
        service: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        since: str | None = None,
        until: str | None = None,
        limit: int = listing.DEFAULT_LIMIT,
        cursor: str | None = None,
        max_tokens: int = DEFAULT_TOKENS,
    ) -> listing.Listing:
        """What was recorded, the newest first. Repeats of one failure are one row with a count."""
        return listing.list_bundles(
            self._store,
            status=status,
            tag=tag,
            service=service,
            agent=agent,
            session=session,
            since=since,
            until=until,
            limit=limit,
            cursor=cursor,
            max_tokens=max_tokens,
        )

    @unrecorded()
    def summary(self, id: str = "latest", *, max_tokens: int = DEFAULT_TOKENS) -> summary.Summary:
        """The ranked findings of a bundle."""
        return summary.get_summary(self._store, id, max_tokens=max_tokens)

    @unrecorded()
    def events(
        self,
        id: str = "latest",
        *,
        kind: str | None = None,
        around: int | str | None = None,
        query: str | None = None,
        limit: int = events.DEFAULT_LIMIT,
        cursor: str | None = None,
        max_tokens: int = DEFAULT_TOKENS,
    ) -> events.Events:
        """A page of a bundle's stored events."""
        return events.get_events(
            self._store, id, kind=kind, around=around, query=query, limit=limit, cursor=cursor, max_tokens=max_tokens
        )

    @unrecorded()
    def search(
        self,
        query: str,
        *,
        tag: str | None = None,
        agent: str | None = None,
        project: str | None = None,
        since: str | None = None,
        until: str | None = None,
        limit: int = search.DEFAULT_LIMIT,
        cursor: str | None = None,
        max_tokens: int = DEFAULT_TOKENS,
    ) -> search.Matches:
        """Events in any bundle that have every word of the query, the newest first."""
        return search.search_events(
            self._store,
            query,
            tag=tag,
            agent=agent,
            project=project,
            since=since,
            until=until,
            limit=limit,
            cursor=cursor,
            max_tokens=max_tokens,
        )

    @unrecorded()
    def compare(
        self, id: str = "latest", other: str | None = None, *, max_tokens: int = DEFAULT_TOKENS
    ) -> compare.Comparison:
        """Where two runs part. Without `other`, it is the last passing run of the same operation."""
        return compare.compare_bundles(self._store, id, other, max_tokens=max_tokens)

    @unrecorded()
    def why(self, id: str, event: int | str, *, max_tokens: int = DEFAULT_TOKENS) -> lineage.Lineage:
        """An event's causes back to the root, and its consequences, across bundles."""
        return lineage.get_lineage(self._store, id, event, max_tokens=max_tokens)

    @unrecorded()
    def at(
        self,
        id: str = "latest",
        at: int | str | None = None,
        *,
        agent: str | None = None,
        max_tokens: int = DEFAULT_TOKENS,
    ) -> state.State:
        """What a run, or an agent, knew at a time or when an event began, and nothing later."""
        return state.get_state_at(self._store, id, at, agent=agent, max_tokens=max_tokens)

    @unrecorded()
    def replay(
        self,
        id: str = "latest",
        *,
        session: str | None = None,
        cursor: str | None = None,
        max_tokens: int = DEFAULT_TOKENS,
    ) -> replay.Replay:
        """A page of the steps of a bundle or a session, with dead time and repeats folded."""
        return replay.get_replay(self._store, id, session=session, cursor=cursor, max_tokens=max_tokens)

    @unrecorded()
    def drift(
        self,
        *,
        agent: str | None = None,
        service: str | None = None,
        baseline: str | None = None,
        recent: str | None = None,
        alpha: float = drift.DEFAULT_ALPHA,
        max_tokens: int = DEFAULT_TOKENS,
    ) -> drift.Drift:
        """What changed in behaviour between two windows. By default, the newest 50 runs against the 200 before."""
        return drift.get_drift(
            self._store,
            agent=agent,
            service=service,
            baseline=baseline,
            recent=recent,
            alpha=alpha,
            max_tokens=max_tokens,
        )

    @unrecorded()
    def blame(
        self,
        path: str | os.PathLike[str] | None = None,
        line: int | None = None,
        *,
        commit: str | None = None,
        max_tokens: int = DEFAULT_TOKENS,
    ) -> blame.Blame:
        """The coding agents' runs, edits and prompts behind a line or a commit, the best match first."""
        file = None if path is None else os.fspath(path)
        return blame.blame_line(self._store, file, line, commit=commit, max_tokens=max_tokens)
