"""Makes one HTML document of the scripts and styles, under a policy that lets nothing else run or load."""

import base64
import hashlib
import re
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import orjson

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|const|class) (\w+))", re.MULTILINE)
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#c2620a"><circle cx="2.5" cy="13" r="1.5"/>'
    '<circle cx="6.5" cy="9.5" r="2"/><circle cx="12" cy="4.5" r="3.2"/></svg>'
)


def encode(answer: Any) -> bytes:
    """JSON in which no text can end the element that holds it."""
    return orjson.dumps(answer).replace(b"<", b"\\u003c")


def policy_of(*, served: bool) -> str:
    """With Trusted Types and no policy for them, the browser refuses to turn any string into markup."""
    return (
        f"default-src 'none'; script-src {_hash(_script())}; style-src {_hash(_style())}; img-src data:; "
        + "connect-src 'self'; " * served
        + "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    )


def render_page(evidence: Any = None) -> str:
    """Without evidence, the page asks the server that it came from."""
    held = (
        ""
        if evidence is None
        else f'<script type="application/json" id="evidence">{encode(evidence).decode()}</script>'
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy_of(served=evidence is None)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>Crumbs</title>
<link rel="icon" href="data:image/svg+xml,{quote(_ICON)}">
<style>{_style()}</style>
<body>
<noscript>This page needs JavaScript. If you see it in a preview, save it and open it in a browser.</noscript>
{held}
<script>{_script()}</script>
</body>
</html>
"""


@cache
def _script() -> str:
    """A file cannot import modules, so each becomes a function that returns its exports."""
    sources = _read("scripts")
    needs = {name: [needed for _, needed in _IMPORT.findall(text)] for name, text in sources.items()}
    parts = ['"use strict";', "const modules = {};"]
    for name in TopologicalSorter(needs).static_order():
        body = _EXPORT.sub("", _IMPORT.sub(r'const \1 = modules["\2"];', sources[name]))
        exported = ", ".join(_EXPORT.findall(sources[name]))
        parts.append(f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();')
    return "\n".join(parts)


@cache
def _style() -> str:
    return "\n".join(_read("styles").values())


def _read(folder: str) -> dict[str, str]:
    found = sorted((files(__package__) / folder).iterdir(), key=lambda file: file.name)
    return {file.name: file.read_text(encoding="utf-8") for file in found if file.name.endswith((".js", ".css"))}


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
