import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli.options import show, with_store
from crumbs_mcp._escaping import clean
from crumbs_mcp._render.phrases import count


@click.command()
@with_store
def command(store: Store) -> None:
    """Say what is recorded, where, and what is wrong."""
    from crumbs_mcp._admin.setup.checkup import check_all

    problems = 0
    for check in check_all(store):
        label = "PROBLEM: " if check.problem else ""
        show(f"{check.topic:<10} {label}{clean(check.text)}")
        problems += check.problem
    show(f"\n{count(problems, 'problem')} found." if problems else "\nNothing is wrong.")
