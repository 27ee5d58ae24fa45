"""Puts the built script and stylesheet in one HTML document, under a policy that lets nothing else run or load."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from urllib.parse import quote

import orjson

PAGE_PLAYER = "page-player.js"
SCRIPTS_ON_DEMAND = (PAGE_PLAYER, "map-layout.js")
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#c2620a"><circle cx="2.5" cy="13" r="1.5"/>'
    '<circle cx="6.5" cy="9.5" r="2"/><circle cx="12" cy="4.5" r="3.2"/></svg>'
)


def encode(answer: object) -> bytes:
    """Return JSON in which no text can end the element that holds it."""
    return orjson.dumps(answer).replace(b"<", b"\\u003c")


def content_policy(*, served: bool, with_player: bool = False) -> str:
    """A recorded page's frame inherits the policy and brings its own styles. A served page fetches some scripts."""
    player = "'self'" if served else _hash(PAGE_PLAYER) if with_player else ""
    styles = "'unsafe-inline'" if player else _hash("viewer.css")
    directives = [
        "default-src 'none'",
        f"script-src {_hash('viewer.js')} {player}".rstrip(),
        f"style-src {styles}",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        # With Trusted Types required and none allowed, the browser refuses to turn any string into markup.
        "require-trusted-types-for 'script'",
        "trusted-types 'none'",
    ]
    if served:
        directives.append("connect-src 'self'")
    return "; ".join(directives)


def render_page(evidence: object = None, *, with_player: bool = False) -> str:
    """Without `evidence`, the page asks the server that it came from."""
    served = evidence is None
    held = "" if served else f'<script type="application/json" id="evidence">{encode(evidence).decode()}</script>'
    if with_player:
        held += f"<script>{built(PAGE_PLAYER)}</script>"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{content_policy(served=served, with_player=with_player)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>Crumbs</title>
<link rel="icon" href="data:image/svg+xml,{quote(_ICON)}">
<style>{built("viewer.css")}</style>
<body>
<noscript>This page needs JavaScript. If you see it in a preview, save it and open it in a browser.</noscript>
{held}
<script>{built("viewer.js")}</script>
</body>
</html>
"""


@cache
def built(name: str) -> str:
    return (files(__package__) / "built" / name).read_text(encoding="utf-8")


def _hash(name: str) -> str:
    digest = hashlib.sha256(built(name).encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
