from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import click

from crumbs_core.model.times import format_time
from crumbs_mcp._cli import options
from crumbs_mcp._render import phrases

if TYPE_CHECKING:
    from crumbs_core.storage.postgres.database import Database
    from crumbs_core.storage.postgres.tokens import Scope, Token

_LONGEST_NAME = 100
_database = click.option(
    "--database",
    "url",
    envvar="CRUMBS_DATABASE_URL",
    show_envvar=True,
    required=True,
    metavar="URL",
    help="The team's PostgreSQL database.",
)


@click.group()
def command() -> None:
    """Make, list and revoke the tokens of a team's server."""


@command.command()
@_database
@click.option("--project", required=True, metavar="NAME", help="It is made if it is new.")
@click.option("--scope", required=True, type=click.Choice(["read", "write"]), help="What its holder may do.")
@click.option("--name", default="", help="Who or what holds it, for the list.")
@options.json_option
def create(url: str, project: str, scope: "Scope", name: str, as_json: bool) -> None:
    """Make a token and print it. It cannot be shown again."""
    from crumbs_core.storage.postgres.tokens import create_token

    if len(name) > _LONGEST_NAME or not name.isprintable():
        raise options.BadInput(f"--name takes one line of up to {_LONGEST_NAME} characters.")
    with _opened(url) as database:
        token, text = create_token(database, project, scope, name)
    if as_json:
        options.show_json([{"token": text, **_row(token)}])
        return
    options.show(text)
    options.warn(
        f"This is a {scope} token of the project {project}, for CRUMBS_{scope.upper()}_TOKEN. It is not shown again. "
        f"To end it: crumbs token revoke {token.id}"
    )


@command.command("list")
@_database
@click.option("--project", metavar="NAME", help="Only this project's.")
@options.json_option
def list_(url: str, project: str | None, as_json: bool) -> None:
    """List the tokens' ids, projects and scopes."""
    from crumbs_core.storage.postgres.tokens import list_tokens

    with _opened(url) as database:
        tokens = list_tokens(database, project)
    if as_json:
        options.show_json(map(_row, tokens))
        return
    width = max((len(token.project) for token in tokens), default=0)
    lines = [f"{one.id}  {one.project:{width}}  {one.scope:5}  {_state(one):31}  {one.name}".rstrip() for one in tokens]
    options.show(
        "\n".join(lines) or f"There is no token{' of that project' * bool(project)}. `crumbs token create` makes one."
    )


@command.command()
@click.argument("id")
@_database
@click.option("--project", metavar="NAME", help="Only if it is this project's.")
@options.json_option
def revoke(id: str, url: str, project: str | None, as_json: bool) -> None:
    """End a token, given by its id or whole. Every server refuses it within 2 seconds."""
    from crumbs_core.storage.postgres.tokens import revoke_token

    with _opened(url) as database:
        token = revoke_token(database, id.strip(), project)
    if not token:
        raise options.BadInput("There is no such token, and nothing was revoked. `crumbs token list` shows the ids.")
    if as_json:
        options.show_json([_row(token)])
    else:
        options.show(f"The {token.scope} token {token.id} of the project {token.project} is revoked.")


@contextmanager
def _opened(url: str) -> Iterator["Database"]:
    from crumbs_core.storage.postgres.database import Database

    with closing(Database(url, size=1)) as database:
        yield database


def _state(token: "Token") -> str:
    return f"revoked {phrases.moment(token.revoked)}" if token.revoked else f"created {phrases.moment(token.created)}"


def _row(token: "Token") -> dict[str, Any]:
    times = {"created": format_time(token.created), "revoked": token.revoked and format_time(token.revoked)}
    return token._asdict() | times
