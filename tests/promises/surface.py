"""What the user docs promise to programs. `python -m tests.promises.surface` pins what is new.

A fact is a pair: a tool, command, route or Python name, and one thing that it takes or gives.
"""

import asyncio
import dataclasses
import inspect
import json
import re
import tempfile
import typing
from contextlib import AsyncExitStack
from importlib.metadata import distribution
from pathlib import Path

import click

import crumbs_mcp
import crumbs_recorder
import crumbs_redaction
from crumbs_core.plugins import modules
from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.receiver.sink import Sink
from crumbs_mcp._cli.main import main
from crumbs_mcp._mcp.server import ToolServer
from crumbs_mcp._server import routes
from crumbs_mcp._server.policy import make_policy
from crumbs_mcp._server.site import Site
from tests.docs.pages import PAGES

PINNED = Path(__file__).with_name("surface.json")
EXISTS = ""


def pinned():
    owners = json.loads(PINNED.read_text(encoding="utf-8"))
    return {(owner, member) for owner, members in owners.items() for member in [EXISTS, *members]}


def surface():
    """What a call requires is a fact too, so a new argument without a default takes a fact away."""
    with tempfile.TemporaryDirectory() as folder:
        store = FileStore(folder)
        facts = {*_tools(store), *asyncio.run(_routes(store)), *_commands(), *_python()}
    return facts | {(owner, EXISTS) for owner, _ in facts}


def documented(facts):
    """The facts whose names the user docs show. A documented call promises every field of its result."""
    docs = " ".join(page.read_text(encoding="utf-8") for page in PAGES if page.name != "architecture.md")
    words = set(re.findall(r"[\w/-]+", docs))

    def is_shown(text):
        name = re.findall(r"[\w/-]+", text)[-1]
        return bool({name, name.rstrip("/"), name.removeprefix("--").replace("-", "_")} & words)

    return {
        (owner, member)
        for owner, member in facts
        if is_shown(owner.partition("{")[0]) and (not member.startswith("takes ") or is_shown(member.split()[1]))
    }


def _requires(names):
    return f"requires {', '.join(names) or 'nothing'}"


def _tools(store):
    for tool in asyncio.run(ToolServer(store).list_tools()):
        yield f"tool {tool.name}", _requires(sorted(tool.input_schema.get("required", [])))
        for name, schema in tool.input_schema["properties"].items():
            for form in schema.get("anyOf", [schema]):
                yield f"tool {tool.name}", f"takes {name} as {form['type']}"


async def _routes(store):
    async with AsyncExitStack() as lifetime:
        site = Site(store, Sink(store, print), make_policy("127.0.0.1", (), (), None, None), lifetime)
        return [
            (f"route {method} {route.path}", EXISTS)
            for module in modules(routes)
            for route in await module.routes(site)
            for method in route.methods - {"HEAD"}
            if not route.path.startswith("/viewer/")  # these serve only the page of the same release
        ]


def _commands():
    yield from ((f"program {script.name}", EXISTS) for script in distribution("crumbs-mcp").entry_points)
    for name in main.list_commands(None):
        parameters, owner = main.get_command(None, name).params, f"command {name}"
        arguments = [parameter for parameter in parameters if isinstance(parameter, click.Argument)]
        required = [parameter for parameter in parameters if parameter.required]
        yield owner, _requires("an argument" if one in arguments else one.opts[0] for one in required)
        for place, argument in enumerate(arguments, 1):
            yield owner, f"arguments from {place}" if argument.nargs < 0 else f"argument {place}"
        for parameter in parameters:
            if isinstance(parameter, click.Option):
                for flag in parameter.opts:
                    yield owner, f"takes {flag}" if parameter.is_flag else f"takes {flag} VALUE"
            for choice in getattr(parameter.type, "choices", ()):
                yield owner, f"takes {choice} for {parameter.opts[-1]}"


def _python():
    for package in (crumbs_mcp, crumbs_recorder, crumbs_redaction):
        for name in package.__all__:
            thing, owner = getattr(package, name), f"python {package.__name__}.{name}"
            yield owner, EXISTS
            if not (inspect.isclass(thing) and issubclass(thing, Exception)):
                yield from _call(owner, thing)
            for method, function in inspect.getmembers(thing, inspect.isfunction):
                if not method.startswith("_"):
                    yield from _call(f"{owner}.{method}", function)


def _call(owner, function):
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    yield owner, _requires(one.name for one in parameters if one.default is one.empty)
    for place, one in enumerate(parameters, 1):
        yield owner, f"takes {one.name}" if one.kind is one.KEYWORD_ONLY else f"takes {one.name} at {place}"
    if inspect.isfunction(function):
        for field in _fields("", typing.get_type_hints(function).get("return")):
            yield owner, f"gives {field}"


def _fields(path, kind):
    if dataclasses.is_dataclass(kind):
        for name, inner in typing.get_type_hints(kind).items():
            if not name.startswith("_"):
                yield f"{path}.{name}"
                yield from _fields(f"{path}.{name}", inner)
    for inner in typing.get_args(kind):
        yield from _fields(path, inner)


def _pin(facts):
    owners = {}
    for owner, member in sorted(facts):
        owners.setdefault(owner, []).append(member)
    lines = [f"{json.dumps(owner)}: {json.dumps([one for one in members if one])}" for owner, members in owners.items()]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    _pin(pinned() | documented(surface()))
