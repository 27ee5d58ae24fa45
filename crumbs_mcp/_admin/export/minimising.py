"""Cuts other runs down to what a summary rests on, because they are other people's data.

The method is delta debugging: some parts are taken out, and stay out if the summary is the same without them.
"""

from collections.abc import Callable, Sequence

from crumbs_mcp._admin.export.excerpt_parts import Excerpts, Part, RolePart, RunPart, RunParts

_MAX_EVENTS_TRIED = 200_000
_MAX_GROUPS_TRIED = 5


def needed_parts(
    runs: RunParts, ids: list[str], summary: str, gives_same_summary: Callable[[Excerpts], bool], trials: int
) -> set[Part]:
    """The parts of the runs with these ids without which the summary changes.

    If the trials run out, a private value stays only where the summary shows it or its field's name.
    """
    search = _Search(runs, runs.all_parts(ids), gives_same_summary, trials)
    for group in runs.similar_runs(ids)[:_MAX_GROUPS_TRIED]:
        search.try_without(group)
    ids = [cid for cid in ids if RunPart(cid) in search.kept]
    unmentioned, mentioned = runs.private_fields(ids, summary)
    search.bisect(unmentioned, drop_untried=True)
    search.bisect(runs.roles(ids))
    search.bisect([field for field in mentioned if RolePart(field.role) in search.kept])
    for group in runs.similar_runs(runs.excerpts(search.kept)):
        # If the first, the middle and the last run are each needed, the summary counts them all.
        samples = dict.fromkeys((group[0], group[len(group) // 2], group[-1]))
        if any(search.try_without([run]) for run in samples):
            search.bisect([run for run in group if run in search.kept])
    return search.kept


class _Search:
    """The parts that are still kept, and the trials that are left."""

    def __init__(
        self, runs: RunParts, kept: set[Part], gives_same_summary: Callable[[Excerpts], bool], trials: int
    ) -> None:
        self.kept = kept
        self._runs = runs
        self._gives_same_summary = gives_same_summary
        self._trials_left = trials
        self._events_tried = 0

    @property
    def _exhausted(self) -> bool:
        return self._trials_left <= 0 or self._events_tried > _MAX_EVENTS_TRIED

    def try_without(self, parts: Sequence[Part]) -> bool:
        """Take some parts out together if the summary is the same without them, and say whether they went."""
        if self._exhausted:
            return False
        smaller = self.kept.difference(parts)
        excerpts = self._runs.excerpts(smaller)
        self._trials_left -= 1
        self._events_tried += sum(map(len, excerpts.values()))
        if not self._gives_same_summary(excerpts):
            return False
        self.kept = smaller
        return True

    def bisect(self, parts: Sequence[Part], *, drop_untried: bool = False, some_needed: bool = False) -> bool:
        """Take out as many of some parts as can go, by halves, and say whether all went.

        With `drop_untried`, parts also go untried once the trials have run out. `some_needed` says that the parts
        are known not to go all together.
        """
        known_to_be_needed = some_needed and len(parts) == 1
        if self._exhausted and drop_untried and not known_to_be_needed:
            self.kept.difference_update(parts)
            return False
        if not parts or (not some_needed and self.try_without(parts)):
            return True
        if len(parts) > 1:
            middle = len(parts) // 2
            first_half_went = self.bisect(parts[:middle], drop_untried=drop_untried)
            self.bisect(parts[middle:], drop_untried=drop_untried, some_needed=first_half_went)
        return False
