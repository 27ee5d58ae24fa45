"""Tells what a shell command is for: testing, building, or only looking."""

import re
from enum import StrEnum, auto
from posixpath import basename

from crumbs_core.parsing.shell import Command


class Purpose(StrEnum):
    LOOK = auto()
    EDIT = auto()
    TEST = auto()
    BUILD = auto()
    """Also linting and type checking."""
    PLAN = auto()
    AGENT = auto()
    """Starting a subagent."""
    OTHER = auto()


CHECKS = (Purpose.TEST, Purpose.BUILD)
_MAX_LENGTH = 400
_LAUNCHER = re.compile(
    r"^(?:\w+=\S*|time|sudo|env|nice|nohup|xargs|timeout \S+|npx|bunx|uvx|(?:ba|z)?sh(?: -l?c)?"
    r"|(?:uv|poetry|pipenv|pdm|hatch|coverage|crumbs) run(?: -\S*)*|(?:bundle|pnpm|npm) exec|python[\d.]* -m) "
)
_TEST = re.compile(
    r"^(?:py\.?test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|pest|ctest|bats|\S*tests?\.sh)(?!\S)"
    r"|^(?:go|cargo|swift|dotnet|mix|deno|zig|dart|flutter|bazel|sbt|rails|rake|playwright|manage\.py|composer"
    r"|xcodebuild|mvnw?|gradlew?|make|just|task|npm|pnpm|yarn|bun)"
    r"(?: (?:-\S+(?: \S+)??|run|clean))* (?:nextest|tests?)(?![^ :_-])"
    r"|^node --test|^python[\d.]* (?:\S*/)?(?:manage\.py test|(?:run_?)?tests?(?:_\w+)?\.py|\w+_test\.py)"
)
_BUILD = re.compile(
    r"^(?:tsc|mypy|pyright|eslint|flake8|pylint|ruff check|golangci-lint|rubocop|shellcheck|javac|gcc|g\+\+|clang)"
    r"(?!\S)"
    r"|^(?:go|cargo|swift|dotnet|zig|bazel|mix|mvnw?|gradlew?|make|just|npm|pnpm|yarn|bun)(?: run)?"
    r" (?:build|vet|check|clippy|compile|lint|typecheck)\b|^make$"
)
_LOOK = re.compile(
    r"^(?:cat|head|tail|less|ls|tree|pwd|wc|nl|stat|file|du|rg|e?grep|fd|which|diff|sort|uniq|cut|tr|awk|jq|ps|pgrep"
    r"|lsof|echo|printf|cd|date|sleep|set|test|\[|json\.tool)(?!\S)"
    r"|^sed (?!(?:.* )?-(?:[a-zA-Z]*|-)i)|^find (?!.*-(?:delete|exec))"
    r"|^git (?:status|diff|log|show|blame|grep|ls-files|rev-parse|remote -v|config --get"
    r"|branch(?: -[avr]+| --show-current)?$)"
    r"|^gh \w+ (?:view|list|diff|checks)|^curl (?!.*(?:-[XdoFT]|--data)\b)"
)


def without_launcher(command: Command) -> str:
    """Return a command on one line, without its program's folder and what only launches it, such as `uv run`."""
    text = " ".join(command.words)[:_MAX_LENGTH]
    while True:
        first, space, rest = text.partition(" ")
        text = (first if "=" in first else basename(first)) + space + rest
        launcher = _LAUNCHER.match(text)
        if not launcher:
            return text
        text = text[launcher.end() :]


def purpose_of(command: Command) -> Purpose:
    if not {"--version", "--help", "--collect-only"}.isdisjoint(command.words):
        return Purpose.LOOK
    text = without_launcher(command)
    if _TEST.match(text):
        return Purpose.TEST
    if _BUILD.match(text):
        return Purpose.BUILD
    return Purpose.LOOK if _LOOK.match(text) and not command.output else Purpose.OTHER
