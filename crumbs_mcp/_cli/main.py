"""The entry points `crumbs` and `crumbs-mcp`."""

import gc
import importlib
from typing import Any

import click

from crumbs_core.errors import CrumbsError
from crumbs_core.plugins import module_names
from crumbs_mcp._cli import commands
from crumbs_mcp._cli.options import BadInput, remember_folder
from crumbs_mcp._cli.questions import question_command
from crumbs_mcp._queries import QUESTIONS, load_question

_ALLOCATIONS_PER_COLLECTION = 50_000  # events are many small objects without cycles
_FILES = {name.removesuffix("_"): name for name in module_names(commands)}  # `import` is in import_.py


class _Commands(click.Group):
    """The questions, and a command for each file in `commands`. Only the one that runs is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*QUESTIONS, *_FILES])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in QUESTIONS:
            return question_command(cmd_name, load_question(cmd_name))
        if cmd_name not in _FILES:
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{_FILES[cmd_name]}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CrumbsError as error:
            raise BadInput(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="crumbs-mcp", prog_name="crumbs")
@remember_folder
def main() -> None:
    """Record what a program did, and give a coding agent the cause of a failure. Start with `crumbs demo`."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)


def serve_mcp() -> None:
    """`crumbs-mcp`, which is `crumbs mcp`."""
    from crumbs_mcp._cli.commands.mcp import command

    try:
        command.main(help_option_names=["-h", "--help"])
    except CrumbsError as error:
        refusal = BadInput(str(error))
        refusal.show()
        raise SystemExit(refusal.exit_code) from error
