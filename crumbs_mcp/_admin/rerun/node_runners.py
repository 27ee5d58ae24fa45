"""The commands of Vitest, Jest and node:test. The recorded titles become a pattern, which only selects."""

import os
import re
from pathlib import Path

from crumbs_core.errors import CrumbsError
from crumbs_core.model.event import text_of
from crumbs_mcp._admin.rerun.checkout_files import CheckoutFiles, content_of
from crumbs_mcp._admin.rerun.gaps import pattern_for
from crumbs_mcp._admin.rerun.runner_command import RunnerCommand, as_argument
from crumbs_mcp._render.quoting import name, quote

_RUNNERS = {
    "vitest": (["run"], "--testNamePattern"),
    "jest": (["--runTestsByPath"], "--testNamePattern"),
    "node:test": (["--test"], "--test-name-pattern"),
}
"""The words before a test's file, and the option that selects by name."""
_PLAIN_FLAG = re.compile(r"--(?:experimental-[a-z-]+-(?:types|modules|mocks|snapshots)|enable-source-maps)")
_LOADER_OPTIONS = ("-r", "--require", "--import", "--loader", "--experimental-loader")
_PROJECT_OPTIONS = (*_LOADER_OPTIONS, "--conditions", "--env-file", "--experimental-")
_LOADERS = ("tsx", "tsx/esm", "tsx/cjs", "ts-node/esm", "ts-node/register", "@swc-node/register", "@babel/register")


def node_command(files: CheckoutFiles, python: str | None) -> RunnerCommand | None:
    """For a test whose event names its runner, file and titles. Without titles, the file failed to load."""
    test = files.test.operation
    if (runner := text_of(test.data.get("runner"))) not in _RUNNERS:
        return None
    file = files.root / files.the_one(files.ending_in(text_of(test.data.get("file"))))
    places = [place for place in file.parents if place.is_relative_to(files.root)]
    recorded = [place for place in places if os.path.relpath(place, files.root) == test.data.get("directory")]
    folder = next(iter(recorded or [place for place in places if (place / "package.json").is_file()]), files.root)
    titles = _texts(test.data.get("titles"))
    if runner == "node:test":
        if b"node:test" not in content_of(file):  # Node would run any script as a test
            raise files.missing()
        program, titles = ["node", *_node_options(_texts(test.data.get("node_options")), places)], titles[:1]
    else:
        program = [_installed(runner, places, folder)]
    words, option = _RUNNERS[runner]
    # A suite whose hook failed has the titles of no test, so the pattern also takes the tests inside it.
    selection = [f"{option}=^{pattern_for(' '.join(titles))}( |$)"] if titles else []
    meant = re.compile(rf"{pattern_for(test.name)}(?: > .*|::.*)?", re.DOTALL)
    path = as_argument(os.path.relpath(file, folder))
    return RunnerCommand(folder, [*program, *selection, *words, path], lambda now: bool(meant.fullmatch(now)))


def _texts(recorded: object) -> list[str]:
    return [text_of(one).replace("\0", "") for one in recorded] if isinstance(recorded, list) else []


def _installed(runner: str, places: list[Path], folder: Path) -> str:
    """The project's own copy, since `npx` might download one."""
    for place in places:
        if (program := place / "node_modules/.bin" / runner).is_file():
            return os.path.relpath(program, folder)
    raise CrumbsError(f"{runner} is not installed in {name(str(folder), 200)}. Install the project's packages first.")


def _node_options(recorded: list[str], places: list[Path]) -> list[str]:
    """An option can load any code, so it must be a well-known one, or stand in a package.json of the checkout."""
    scripts = " ".join(content_of(place / "package.json").decode("utf-8", "replace") for place in places)
    local = " {} ".format(" ".join(scripts.replace('"', " ").replace("=", " ").split()))
    options: list[str] = []
    for word in recorded:
        if options and not word.startswith("-"):
            options[-1] += f"={word}"
        else:
            options.append(word)
    for option in options:
        flag, _, value = option.partition("=")
        is_known = _PLAIN_FLAG.fullmatch(option) or (flag in _LOADER_OPTIONS and value in _LOADERS)
        if not is_known and not (flag.startswith(_PROJECT_OPTIONS) and f" {f'{flag} {value}'.strip()} " in local):
            raise CrumbsError(
                f"The test ran with Node's option {quote(option, 100)}, which no package.json of this checkout has. "
                "Run the test yourself under `crumbs run`."
            )
    return [f"--require={option[3:]}" if option.startswith("-r=") else option for option in options]
