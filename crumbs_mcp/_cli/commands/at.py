import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli.options import budget_option, json_option, show, show_json, with_store
from crumbs_mcp._queries.state import get_state_at


@click.command()
@click.argument("id", required=False)
@click.argument("time", required=False)
@click.option("--agent", help="In place of ID: this agent's run at that time.")
@budget_option
@json_option
@with_store
def command(store: Store, id: str | None, time: str | None, agent: str | None, max_tokens: int, as_json: bool) -> None:
    """Print what was known at a moment of a run, and nothing later.

    TIME is RFC 3339, an age such as 2h, or an event such as e7. Without it, the end of the run.
    """
    if agent and time is None:
        id, time = None, id
    state = get_state_at(store, id, time, agent=agent, max_tokens=max_tokens)
    if as_json:
        show_json([state])
    else:
        show(state.text)
