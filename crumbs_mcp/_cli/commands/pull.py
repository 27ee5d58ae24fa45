import shlex

import click

from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import open_remote, team_url
from crumbs_mcp._cli import options
from crumbs_mcp._render.phrases import count


@click.command()
@click.argument("id")
@options.json_option
@options.with_local_store
def command(store: Store, id: str, as_json: bool) -> None:
    """Copy a bundle from the team's store at CRUMBS_URL into the local one, with what its summary rests on."""
    from crumbs_core.storage.archive import BadArchive
    from crumbs_ingest.pipeline.pipeline import Pipeline
    from crumbs_ingest.pipeline.receiving import receive
    from crumbs_mcp._admin.export.gathering import gather
    from crumbs_mcp._admin.export.subjects import Selection

    if not (url := team_url()):
        raise options.BadInput("pull needs the team's server in CRUMBS_URL, and a token in CRUMBS_READ_TOKEN.")
    if id.startswith("tag:"):
        raise options.BadInput("pull takes one bundle's id. For a tag, use `crumbs export` and `crumbs import`.")
    team = open_remote(url, store.path)
    archive = gather(team, Selection(id, screenshots=True, all_calls=True)).archive
    item, excerpts = archive.manifest.bundles[0], len(archive.manifest.bundles) - 1
    elsewhere = "Pull it into another folder with --dir."
    try:
        received = receive(Pipeline(store), archive)
    except BadArchive:
        raise options.BadInput(f"{store.place} has a different bundle with the id {item.id}. {elsewhere}") from None
    if received.removed:
        raise options.BadInput(f"{store.place} has pruned or forgotten {item.id}. {elsewhere}")
    added = received.added[item.id]
    if as_json:
        options.show_json([{"id": item.id, "events": item.events, "added": added, "excerpts": excerpts}])
    else:
        what = f"{count(added, 'new event')}, with excerpts of {count(excerpts, 'other run')}"
        options.show(f"Pulled {item.id} into {store.place}: {what}." if added else f"{item.id} was pulled already.")
        options.show(f"Read it offline with: crumbs --dir {shlex.quote(store.place)} summary {item.id}")
    options.warn(*([f"It is sealed anew: {item.resealed}."] if item.resealed and added else []), *received.remarks)
