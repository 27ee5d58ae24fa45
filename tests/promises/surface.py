"""Everything that a program can depend on, as a list of facts. `python -m tests.promises.surface` pins the new ones."""

import asyncio
import dataclasses
import inspect
import json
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
from crumbs_core.storage.files.layout import Store
from crumbs_ingest.receiver.sink import Sink
from crumbs_mcp._cli.main import main
from crumbs_mcp._mcp.server import ToolServer
from crumbs_mcp._server import routes
from crumbs_mcp._server.policy import make_policy
from crumbs_mcp._server.site import Site

PINNED = Path(__file__).with_name("surface.json")


def pinned():
    return set(json.loads(PINNED.read_text(encoding="utf-8")))


def surface():
    """What each call requires is a fact too, so a new argument without a default takes a fact away."""
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        return {*_tools(store), *asyncio.run(_routes(store)), *_commands(), *_python()}


def _tools(store):
    for tool in asyncio.run(ToolServer(store).list_tools()):
        yield f"tool {tool.name} requires {sorted(tool.input_schema.get('required', []))}"
        for name, schema in tool.input_schema["properties"].items():
            yield f"tool {tool.name} {name}={schema.get('default')!r}"
            for form in schema.get("anyOf", [schema]):
                yield from (f"tool {tool.name} {name} takes {taken}" for taken in form.get("enum", [form["type"]]))


async def _routes(store):
    async with AsyncExitStack() as lifetime:
        site = Site(store, Sink(store, print), make_policy("127.0.0.1", (), (), None, None), lifetime)
        return [
            f"route {method} {route.path}"
            for module in modules(routes)
            for route in await module.routes(site)
            for method in route.methods
            if not route.path.startswith("/viewer/")  # these serve only the page of the same release
        ]


def _commands():
    yield from (f"program {script.name}" for script in distribution("crumbs-mcp").entry_points)
    for name in ("", *main.list_commands(None)):
        command, title = main.get_command(None, name) or main, f"command crumbs {name}".strip()
        yield f"{title} requires {[parameter.opts[-1] for parameter in command.params if parameter.required]}"
        for place, argument in enumerate(one for one in command.params if isinstance(one, click.Argument)):
            yield f"{title} argument {place + 1}" + " and more" * (argument.nargs < 0)
        for parameter in command.params:
            if isinstance(parameter, click.Option):
                yield from (f"{title} {flag}" + " VALUE" * (not parameter.is_flag) for flag in parameter.opts)
            for choice in getattr(parameter.type, "choices", ()):
                yield f"{title} {parameter.opts[-1]} takes {choice!r}"


def _python():
    for package in (crumbs_mcp, crumbs_recorder, crumbs_redaction):
        for name in package.__all__:
            thing, title = getattr(package, name), f"python {package.__name__}.{name}"
            yield title
            if not (inspect.isclass(thing) and issubclass(thing, Exception)):
                yield from _call(title, thing)
            for method, function in inspect.getmembers(thing, inspect.isfunction):
                if not method.startswith("_"):
                    yield from _call(f"{title}.{method}", function)


def _call(title, function):
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    yield f"{title}() requires {[one.name for one in parameters if one.default is one.empty]}"
    for place, one in enumerate(parameters):
        default = "" if one.default is one.empty else f"={one.default!r}"
        yield f"{title}({one.name}{default})" + ("" if one.kind is one.KEYWORD_ONLY else f" at {place + 1}")
    if inspect.isfunction(function):
        yield from _fields(f"{title}()", typing.get_type_hints(function).get("return"))


def _fields(title, kind):
    if dataclasses.is_dataclass(kind):
        for name, inner in typing.get_type_hints(kind).items():
            if not name.startswith("_"):
                yield f"{title}.{name}"
                yield from _fields(f"{title}.{name}", inner)
    for inner in typing.get_args(kind):
        yield from _fields(title, inner)


if __name__ == "__main__":
    PINNED.write_text(json.dumps(sorted(pinned() | surface()), indent=0) + "\n", encoding="utf-8")
