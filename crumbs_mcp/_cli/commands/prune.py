from collections import Counter
from typing import TYPE_CHECKING

import click

from crumbs_core.storage.interface import Store
from crumbs_core.storage.limits import INCLUDABLE, RetentionLimits, parse_age, parse_size
from crumbs_mcp._cli import options
from crumbs_mcp._render import phrases

if TYPE_CHECKING:
    from crumbs_core.storage.retention import PruningPlan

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
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@options.json_option
@options.with_store
def command(
    store: Store, older_than: str | None, max_size: str | None, include: tuple[str, ...], dry_run: bool, as_json: bool
) -> None:
    """Remove old bundles, passing runs first. Tagged and shared ones stay.

    Without --older-than and --max-size it applies the project's limits: 5 GB, unless crumbs.toml says otherwise.
    """
    from crumbs_core.storage.maintenance.opening import maintenance_of

    maintenance = maintenance_of(store)
    limits = maintenance.limits()
    size, age = limits.size, limits.age
    if older_than is not None or max_size is not None:
        size = None if max_size is None else parse_size(max_size, "--max-size")
        age = None if older_than is None else parse_age(older_than, "--older-than")
    if not maintenance.was_created():
        options.warn(f"Nothing to prune: nothing is recorded in {maintenance.place}.")
        return
    pruned = maintenance.prune(RetentionLimits(size, age, limits.include.union(include)), dry_run=dry_run)
    limit = "" if size is None else f"; the limit is {phrases.size(size)}"
    lines = [_outcome(pruned, dry_run), f"{maintenance.place} takes {phrases.size(maintenance.size())}{limit}."]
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


def _outcome(pruned: "PruningPlan", dry_run: bool) -> str:
    if not pruned.bundles:
        return "Nothing to prune."
    statuses = Counter(bundle.status for bundle in pruned.bundles)
    what = f"{phrases.count(statuses.total(), 'bundle')} ({', '.join(f'{n} {s}' for s, n in statuses.most_common())})"
    return f"Would prune {what}; --json lists them. Nothing was removed." if dry_run else f"Pruned {what}."
