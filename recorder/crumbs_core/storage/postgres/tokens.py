"""A project's tokens. Only their digests are stored, so neither the database nor a backup of it gives one away."""

import hashlib
import re
import secrets
from typing import Any, Literal, NamedTuple

from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.project_tags import project_tag

Scope = Literal["read", "write"]

_TOKEN = re.compile(r"crumbs_(?:read|write)_[0-9a-f]{14}_[0-9a-f]{40}")
_SECRET_BYTES = 20
"""So many random bytes cannot be guessed from a fast hash either."""
_ID_DIGITS = 12
_SELECT = """
    SELECT tokens.id, projects.name, scope, tokens.name, tokens.created, revoked
    FROM crumbs.tokens JOIN crumbs.projects ON projects.number = tokens.project
"""


class Token(NamedTuple):
    """What is known about a token. Its id is no secret."""

    id: str
    project: str
    scope: Scope
    name: str
    created: float
    revoked: float | None


def is_well_formed(text: str) -> bool:
    """A token has only letters, digits and underscores, which every Sentry SDK accepts as a DSN's key."""
    return _TOKEN.fullmatch(text) is not None


def create_token(database: Database, project: str, scope: Scope, name: str = "") -> tuple[Token, str]:
    """Make a token, and its project if need be. Returns the token's text too, which cannot be had again."""
    number = database.project(project, create=True).number
    text = f"crumbs_{scope}_{project_tag(project)}_{secrets.token_hex(_SECRET_BYTES)}"
    digest = _digest(text)
    with database.connection() as connection:
        connection.execute(
            "INSERT INTO crumbs.tokens(id, digest, project, scope, name) VALUES (%s, %s, %s, %s, %s)",
            [digest.hex()[:_ID_DIGITS], digest, number, scope, name],
        )
    return _select(database, "digest = %s", digest)[0], text


def find_token(database: Database, text: str) -> Token | None:
    """Return the token with that text, unless it was revoked."""
    return next(iter(_select(database, "digest = %s AND revoked IS NULL", _digest(text))), None)


def list_tokens(database: Database, project: str | None = None) -> list[Token]:
    return _select(database, "projects.name = coalesce(%s, projects.name)", project)


def revoke_token(database: Database, id_or_text: str, project: str | None = None) -> Token | None:
    """Return the token as it is now, or None if there is none such. Revoking it again changes nothing."""
    wanted = _digest(id_or_text).hex()[:_ID_DIGITS] if is_well_formed(id_or_text) else id_or_text
    if not any(token.id == wanted for token in list_tokens(database, project)):
        return None
    with database.connection() as connection:
        connection.execute("UPDATE crumbs.tokens SET revoked = now() WHERE id = %s AND revoked IS NULL", [wanted])
    return _select(database, "tokens.id = %s", wanted)[0]


def _select(database: Database, condition: str, *values: Any) -> list[Token]:
    rows = database.rows(f"{_SELECT} WHERE {condition} ORDER BY projects.name, tokens.created", values)
    return [
        Token(id, project, scope, name, created.timestamp(), revoked and revoked.timestamp())
        for id, project, scope, name, created, revoked in rows
    ]


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
