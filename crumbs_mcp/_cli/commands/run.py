import os

import click

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.opening import open_folder
from crumbs_mcp._cli.options import named_folder, remember_folder, warn


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--otlp", is_flag=True, help="Point the command's OpenTelemetry at Crumbs, not at its own endpoint.")
@click.option("--serve", is_flag=True, help="Also do what `crumbs serve` does: record pages, and serve the viewer.")
@click.option("--port", type=click.IntRange(0, 65535), help="The port for --serve, 4318 by default.")
@click.argument("words", metavar="-- COMMAND [ARGUMENT]...", nargs=-1, required=True, type=click.UNPROCESSED)
@remember_folder
def command(words: tuple[str, ...], otlp: bool, serve: bool, port: int | None) -> None:
    """Run a command, and record it and every Python and Node process that it starts.

    Input, output, signals and the exit status are passed on. Nothing needs to be installed in the command's
    environment. Example: crumbs run -- uvicorn shop:app --reload
    """
    from crumbs_core.storage.remote.sending import open_for_recording
    from crumbs_ingest.run.command import run, run_unrecorded

    if not words[0]:
        raise click.UsageError("The command's name is empty.")
    if port is not None and not serve:
        raise click.UsageError("--port is for --serve. The command's own options go after `--`.")
    try:
        store, complaint = (open_folder(folder), "") if (folder := named_folder()) else open_for_recording()
    except CrumbsError as error:
        _say(f"{error} The command runs unrecorded.")
        os.environ["CRUMBS_OFF"] = "1"
        run_unrecorded(words, _say)
    if complaint:
        _say(complaint)
    server = None
    if serve:
        from crumbs_mcp._server.background import serving

        server = serving(store, 4318 if port is None else port, _say)
    run(store, words, _say, otlp=otlp, beside=server)


def _say(message: str) -> None:
    warn(f"crumbs: {message}")
