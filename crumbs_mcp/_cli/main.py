"""The entry points `crumbs` and `crumbs-mcp`."""

import gc
import importlib
import keyword
from typing import Any

import click

from crumbs_core.errors import CrumbsError
from crumbs_core.plugins import module_names
from crumbs_mcp._cli import commands
from crumbs_mcp._cli.options import BadInput, remember_folder

_ALLOCATIONS_PER_COLLECTION = 50_000  # events are many small objects without cycles


class _Commands(click.Group):
    """A command whose name is a Python keyword has a file that ends in an underscore."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name.removesuffix("_") for name in module_names(commands)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{commands.__name__}.{cmd_name}{'_' * keyword.iskeyword(cmd_name)}")
        command: click.Command = module.command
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
