from contextlib import suppress

import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli.options import json_option, with_local_store


@click.command("import")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--agents",
    is_flag=True,
    help="Find the transcripts of Claude Code, Codex, Gemini CLI, Copilot CLI, OpenCode and Cursor.",
)
@click.option("--watch", is_flag=True, help="Go on importing transcripts as they appear and grow, until stopped.")
@json_option
@with_local_store
def command(store: Store, paths: tuple[str, ...], agents: bool, watch: bool, as_json: bool) -> None:
    """Import traces, test reports, logs, Sentry events, other stores and coding agents' transcripts.

    A PATH is a file, a folder, an archive, or - for standard input. Formats are told apart by content.
    Importing a file again adds only what is new.
    """
    from crumbs_mcp._cli import transcripts
    from crumbs_mcp._cli.importing import import_paths

    if not (paths or agents):
        raise click.UsageError("Name a PATH, or give --agents to import coding agents' transcripts.")
    imported = bool(paths) and import_paths(store, paths, as_json=as_json)
    if agents:
        imported |= transcripts.import_agents(store, as_json=as_json)
    if watch:
        with suppress(KeyboardInterrupt):
            transcripts.watch(store, paths, agents=agents, as_json=as_json)
    elif not imported:
        raise SystemExit(2)
