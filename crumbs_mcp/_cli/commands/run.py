import os

import click

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.opening import open_folder
from crumbs_mcp._cli.options import remember_folder, warn


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--otlp", is_flag=True, help="Point the command's OpenTelemetry at Crumbs, not at its own endpoint.")
@click.argument("words", metavar="-- COMMAND [ARGUMENT]...", nargs=-1, required=True, type=click.UNPROCESSED)
@remember_folder
def command(words: tuple[str, ...], otlp: bool) -> None:
    """Run a command, and record it and every Python process that it starts.

    Input, output, signals and the exit status are passed on. Nothing needs to be installed in the command's
    environment. Example: crumbs run -- uvicorn shop:app --reload
    """
    from crumbs_ingest.run.command import run, run_unrecorded

    if not words[0]:
        raise click.UsageError("The command's name is empty.")
    try:
        store = open_folder(click.get_current_context().meta.get("crumbs.dir"))
    except CrumbsError as error:
        _say(f"{error} The command runs unrecorded.")
        os.environ["CRUMBS_OFF"] = "1"
        run_unrecorded(words, _say)
    run(store, words, _say, otlp=otlp)


def _say(message: str) -> None:
    warn(f"crumbs: {message}")
