import sys

import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli import options
from crumbs_mcp._cli.operating import with_operated_store
from crumbs_mcp._render.phrases import count


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--value",
    "values",
    metavar="TEXT",
    multiple=True,
    help="Every bundle that holds this email address, name, number or other value, masked or not. "
    "May be repeated; - reads one value a line from standard input.",
)
@click.option("--dry-run", is_flag=True, help="Only list what would be removed.")
@options.json_option
@with_operated_store
def command(store: Store, ids: tuple[str, ...], values: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Remove bundles for good, by id or by a person's value.

    The ledger records the removal, so `verify` still passes and no import brings them back.
    """
    from crumbs_core.storage.maintenance.opening import maintenance_of
    from crumbs_mcp._admin.audit.forget import choose

    given = [value for value in values if value != "-"] + (_piped() if "-" in values else [])
    if not ids and not given:
        raise click.UsageError("Name a bundle, or give a person's value with --value.")
    maintenance = maintenance_of(store)
    chosen = choose(store, ids, given)
    if not dry_run:
        maintenance.erase([bundle.id for bundle in chosen])
    if not chosen:
        outcome = f"No bundle in {maintenance.place} holds that value, in the clear or under a known key's mask."
    elif dry_run:
        outcome = f"Would forget {count(len(chosen), 'bundle')}. Nothing was removed."
    else:
        outcome = f"Forgot {count(len(chosen), 'bundle')}. The ledger records it."
    notes = maintenance.erasure_notes(by_value=bool(given), erased=bool(chosen) and not dry_run)
    if as_json:
        options.show_json(chosen)
        options.warn(outcome, *notes)
    else:
        lines = [bundle.id + (f" (first in e{bundle.seq})" if bundle.seq else "") for bundle in chosen]
        options.show("\n".join([*lines, outcome, *notes]))


def _piped() -> list[str]:
    try:
        return [line for line in sys.stdin.buffer.read().decode("utf-8-sig").splitlines() if line.strip()]
    except UnicodeDecodeError:
        raise options.BadInput("Standard input is not UTF-8. Save the values as UTF-8, one a line.") from None
