import os
import shutil

import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli import options


@click.command()
@click.argument("id")
@click.option("--run", "start", is_flag=True, help="Start the agent, and do not only print its command.")
@options.json_option
@options.with_store
def command(store: Store, id: str, start: bool, as_json: bool) -> None:
    """Print the command with which a coding agent takes up an imported run again.

    It warns if the checkout has moved on since, or the agent has deleted the run. A subagent is resumed through the
    run that started it.
    """
    from crumbs_mcp._queries.resume import plan_resume

    plan = plan_resume(store, id)
    options.warn(*(f"Warning: {warning}" for warning in plan.warnings))
    if as_json:
        options.show_json([plan])
    elif start:
        options.warn(plan.line)
    else:
        options.show(plan.line)
    if start:
        _become(plan.command, plan.folder or os.getcwd())


def _become(words: list[str], folder: str) -> None:
    """The agent takes this process's place, and so has the terminal, the signals and the exit status."""
    if not (found := shutil.which(words[0])):
        raise options.BadInput(f"`{words[0]}` is not on the PATH. Install it, or run the command where it is.")
    program = os.path.abspath(found)
    try:
        os.chdir(folder)
        os.execve(program, words, {**os.environ, "PWD": folder})
    except OSError as error:
        raise options.BadInput(
            f"`{words[0]}` cannot be started in the run's folder: {error.strerror}. Check the folder and the program."
        ) from error
