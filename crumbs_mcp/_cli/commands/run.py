import click

from crumbs_mcp._cli.options import warn, with_store
from crumbs_recorder._store.files import Store


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND [ARGUMENT]...", nargs=-1, required=True, type=click.UNPROCESSED)
@with_store
def command(store: Store, words: tuple[str, ...]) -> None:
    """Run a command, and record it and every Python process that it starts.

    Input, output, signals and the exit status are passed on. Nothing needs to be installed in the command's
    environment. Example: crumbs run -- uvicorn shop:app --reload
    """
    from crumbs_recorder._run.command import run

    if not words[0]:
        raise click.UsageError("The command's name is empty.")
    run(store, words, lambda message: warn(f"crumbs: {message}"))
