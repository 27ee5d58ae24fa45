"""What a shell command is for, and what its output says of a check. Nothing here runs anything."""

import re
import shlex
from posixpath import basename
from typing import Literal

Purpose = Literal["test", "build", "look", "other"]

_LONGEST = 20_000
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-? *(['\"]?)(\w++)\1([^\n]*+).*?(?:\n[ \t]*+\2(?![^\n])|\Z)", re.DOTALL)
_QUIET_REDIRECT = re.compile(r"\d?>&\d|&?\d?>\s*/dev/null")
_LAUNCHER = re.compile(
    r"^(?:\w+=\S*|do|then|else|!|\{|time|sudo|env|nice|nohup|xargs|timeout \S+|npx|bunx|uvx|(?:ba|z)?sh(?: -l?c)?"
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
    r"|lsof|echo|printf|cd|date|sleep|set|for|done|fi|test|\[|json\.tool)(?!\S)"
    r"|^sed (?!(?:.* )?-(?:[a-zA-Z]*|-)i)|^find (?!.*-(?:delete|exec))"
    r"|^git (?:status|diff|log|show|blame|grep|ls-files|rev-parse|remote -v|config --get"
    r"|branch(?: -[avr]+| --show-current)?$)"
    r"|^gh \w+ (?:view|list|diff|checks)|^curl (?!.*(?:-[XdoFT]|--data)\b)"
)
_FAILED = re.compile(
    r"^(?:--- FAIL|FAIL(?:ED)?\b|not ok \d|test result: FAILED|BUILD FAIL)"
    r"|^[^\n]{0,40}\b[1-9]\d* (?:failed|failing|failures?)\b|^=* ?(?:\d+ \w+, )*[1-9]\d* errors? in \d",
    re.MULTILINE,
)
_PASSED = re.compile(
    r"^(?:ok\s+\S|OK\b|PASS\b|test result: ok)|\b[1-9]\d* (?:passed|passing)\b|\b0 failures", re.MULTILINE
)
_BROKEN = re.compile(
    r"^\S+:\d+(?::\d+)?:? (?:fatal )?error\b|^error(?:\[\w+\])?:|\berror TS\d+|^Found [1-9]\d* err", re.M
)
_TELLING = re.compile(r"error|fail|exception|not found|no such|denied|cannot|assert|:\d+:", re.IGNORECASE)
_NOISE = re.compile(r"\W*(?:Exit code:? ?\d+|FAIL|FAILURES|Traceback.*|Output:|Wall time.*|)\W*", re.IGNORECASE)


def simple_commands(command: str) -> list[list[str]]:
    """The words of each command in a list or pipeline, without here-documents."""
    text = _QUIET_REDIRECT.sub(" ", _HERE_DOCUMENT.sub(r"\3", command[:_LONGEST])).replace("\\\n", " ")
    lexer = shlex.shlex(text, posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(";&|()\n"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # an open quotation: what came before it still counts
        pass
    return [words for words in commands if words]


def program(words: list[str]) -> str:
    """A command on one line, without its folder and what merely launches it."""
    text = " ".join(words)[:400]
    while True:
        first, space, rest = text.partition(" ")
        text = (first if "=" in first else basename(first)) + space + rest
        if not (launcher := _LAUNCHER.match(text)):
            return text
        text = text[launcher.end() :]


def purpose_of(words: list[str]) -> Purpose:
    """`build` takes in linters and type checkers."""
    text = program(words)
    if not {"--version", "--help", "--collect-only"}.isdisjoint(words):
        return "look"
    if _TEST.match(text):
        return "test"
    if _BUILD.match(text):
        return "build"
    return "look" if _LOOK.match(text) and not any(word.startswith(">") for word in words) else "other"


def verdict(purpose: Purpose, output: str) -> bool | None:
    """Whether a check passed, by its output alone: a pipe into `tail` hides the exit status."""
    output = output[-_LONGEST:]
    if (_FAILED if purpose == "test" else _BROKEN).search(output):
        return False
    return True if purpose == "test" and _PASSED.search(output) else None


def telling_line(output: str) -> str:
    """The line of a failure's output that is likeliest to say what went wrong."""
    lines = [line.strip() for line in output[-_LONGEST:].split("\n") if not _NOISE.fullmatch(line[:200])]
    if "Traceback (most recent call last)" in output and not _FAILED.search(output[-_LONGEST:]):
        lines.reverse()
    marked = (line for pattern in (_FAILED, _TELLING) for line in lines if pattern.search(line))
    return next(marked, lines[-1] if lines else "")
