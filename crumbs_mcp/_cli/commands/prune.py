from collections import Counter
from typing import TYPE_CHECKING

import click

from crumbs_core.storage.interface import Store
from crumbs_core.storage.limits import INCLUDABLE, RetentionLimits, parse_age, parse_size
from crumbs_mcp._cli import options
from crumbs_mcp._cli.operating import with_operated_store
from crumbs_mcp._render import phrases

if TYPE_CHECKING:
    from crumbs_core.storage.retention import PruningPlan

_UNITS = {"d": 86_400, "h": 3600, "m": 60}
_REASONS = {"agents": "agent runs", "peers": "as peers"}


@click.command()
@click.option("--older-than", metavar="AGE", help="Remove what ended longer ago than this, such as 30d.")
@click.option("--max-size", metavar="SIZE", help="Remove until the store takes no more than this, such as 500MB.")
@click.option(
    "--include",
    type=click.Choice(INCLUDABLE),
    multiple=True,
    help="Also remove imported bundles, agent runs, or each operation's last passing runs. May be repeated.",
)
@click.option("--save", is_flag=True, help="Make these the limits of a team's project, which its servers then apply.")
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@options.json_option
@with_operated_store
def command(
    store: Store,
    older_than: str | None,
    max_size: str | None,
    include: tuple[str, ...],
    save: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Remove old bundles, passing runs first. Tagged and shared ones stay.

    Without --older-than and --max-size it applies the project's limits: for a folder 5 GB, unless crumbs.toml says
    otherwise, and for a team's store those of the last --save.
    """
    from crumbs_core.storage.maintenance.opening import maintenance_of

    maintenance = maintenance_of(store)
    limits = maintenance.limits()
    size, age = limits.size, limits.age
    if older_than is not None or max_size is not None:
        size = None if max_size is None else parse_size(max_size, "--max-size")
        age = None if older_than is None else parse_age(older_than, "--older-than")
    elif save:
        raise click.UsageError('--save needs --older-than or --max-size. The value "none" takes the limits away.')
    limits = RetentionLimits(size, age, frozenset(include) if save else limits.include.union(include))
    if save and not dry_run:
        maintenance.save_limits(limits)
    if not maintenance.was_created():
        options.warn(f"Nothing to prune: nothing is recorded in {maintenance.place}.")
        return
    pruned = maintenance.prune(limits, dry_run=dry_run)
    limit = "" if size is None else f"; the limit is {phrases.size(size)}"
    place = maintenance.place[:1].upper() + maintenance.place[1:]
    lines = [_outcome(pruned, dry_run), f"{place} takes {phrases.size(maintenance.size())}{limit}."]
    if maintenance.saves_limits:
        lines.append(_saved(maintenance.limits()))
    if pruned.over_limit:
        lines.append("What is spared, with the latest failures, does not fit that limit.")
    if pruned.spared:
        kept = ", ".join(f"{number} {_REASONS.get(why, why)}" for why, number in pruned.spared.most_common())
        more = " ".join(f"--include {kind}" for kind in INCLUDABLE if pruned.spared[kind])
        lines.append(f"Spared: {kept}." + (f" With {more}, those can go too." if more else ""))
    if as_json:
        options.show_json({"id": b.id, "status": b.status, "bytes": b.size} for b in pruned.bundles)
        options.warn(*lines)
    else:
        options.show("\n".join(lines))


def _saved(limits: RetentionLimits) -> str:
    given = [f"--older-than {_age(limits.age)}"] if limits.age is not None else []
    given += [f"--max-size {phrases.size(limits.size).replace(' ', '')}"] if limits.size is not None else []
    if not given:
        return "Its servers prune nothing by themselves. --save, with --older-than or --max-size, gives them limits."
    given += [f"--include {kind}" for kind in sorted(limits.include)]
    return f"Its servers prune it by themselves, as with {' '.join(given)}."


def _age(seconds: float) -> str:
    unit, length = next(((unit, length) for unit, length in _UNITS.items() if seconds % length == 0), ("s", 1))
    return f"{seconds / length:g}{unit}"


def _outcome(pruned: "PruningPlan", dry_run: bool) -> str:
    if not pruned.bundles:
        return "Nothing to prune."
    statuses = Counter(bundle.status for bundle in pruned.bundles)
    what = f"{phrases.count(statuses.total(), 'bundle')} ({', '.join(f'{n} {s}' for s, n in statuses.most_common())})"
    return f"Would prune {what}; --json lists them. Nothing was removed." if dry_run else f"Pruned {what}."
