"""The part of a team's token that is the same for all tokens of a project.

By it a sender tells a rotated token from another project's, even if it has never reached the server.
"""

from hashlib import sha256

_DIGITS = 10
_CHECK_DIGITS = 4


def project_tag(project: str) -> str:
    """Return what a project's tokens have between two underscores. It grants nothing."""
    return _with_check(sha256(project.encode()).hexdigest()[:_DIGITS])


def tag_in(token: str) -> str | None:
    """Return a token's tag. A token that a person chose has none, and neither has one whose tag was mistyped."""
    return next((part for part in token.split("_") if part == _with_check(part[:_DIGITS])), None)


def _with_check(digits: str) -> str:
    return digits + sha256(digits.encode(errors="replace")).hexdigest()[:_CHECK_DIGITS]
