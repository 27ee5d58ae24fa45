import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli import options


@click.command()
@click.argument("id")
@click.argument("text", nargs=-1, required=True)
@click.option("--event", metavar="EVENT", help="The event that the note is about, as e7.")
@options.json_option
@options.with_store
def command(store: Store, id: str, text: tuple[str, ...], event: str | None, as_json: bool) -> None:
    """Add a note to a bundle. It is redacted, shown in the summary and found by search."""
    from crumbs_mcp._admin.annotations import add_note

    cid, seq = add_note(store, id, " ".join(text), event)
    if as_json:
        options.show_json([{"id": cid, "seq": seq}])
    else:
        options.show(f"Noted in {cid} as e{seq}.")
