"""Frames from the text of a Python, JavaScript or Java stack trace."""

import functools
import re
from typing import Any

from crumbs_recorder._shared.location import project_root

_OUTER_FRAMES = 15
_INNER_FRAMES = 45
_MAX_CHAIN = 8
_MAX_LINE = 1000

_PYTHON_FRAME = re.compile(r'\s*File "(?P<file>[^"]+)", line (?P<line>\d{1,9})(?:, in (?P<function>.+))?')
_PYTHON_JOINT = re.compile(r"\n(The above exception was the direct cause|During handling of the above) .*:\n")
_PYTHON_GROUP_MARGIN = re.compile(r"^ +[|+] ", re.MULTILINE)
_V8_FRAME = re.compile(
    r"\s*at (?:async )?(?:(?P<function>[^(]+) \()?(?P<file>.+):(?P<line>\d{1,9}):(?P<column>\d{1,9})\)?(?: \{)?"
)
_GECKO_FRAME = re.compile(r"(?P<function>[^@\s]*)@(?P<file>\w+://\S+):(?P<line>\d{1,9}):(?P<column>\d{1,9})")
_JAVA_FRAME = re.compile(r"\s*at (?:\S*/)?(?P<function>[^\s(/]+)\((?P<file>[^():]+)(?::(?P<line>\d{1,9}))?\)")
_JAVA_JOINT = re.compile(r"\n(?:Caused by| *\[cause\]): ")
_HEADLINE = re.compile(r"(?P<type>[A-Za-z_$][\w.$]*)(?: \[\w+\])?(?:: (?P<message>.*))?")

_LIBRARY = re.compile(r".*/(?:site-packages/|dist-packages/|(?=node_modules/))|.*/lib/python\d\.\d+t?/", re.IGNORECASE)
_RUNTIME = ("node:", "node_modules/", "internal/", "<", "chrome-extension:", "moz-extension:")
_JAVA_LIBRARIES = (
    *("java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "kotlin.", "kotlinx.", "scala.", "reactor."),
    *("org.springframework.", "org.apache.", "org.eclipse.", "org.hibernate.", "org.junit.", "org.postgresql."),
    *("io.netty.", "io.grpc.", "io.undertow.", "io.opentelemetry.", "com.fasterxml.", "com.mysql.", "com.zaxxer."),
)


def parse_stack(text: str) -> dict[str, Any]:
    """What the text tells of an exception's `type`, `message`, `frames` and `chain`."""
    text = text.replace("\r\n", "\n")
    if "(most recent call last):" in text or text.lstrip().startswith('File "'):
        *earlier, last = _PYTHON_JOINT.split(_PYTHON_GROUP_MARGIN.sub("", text))
        thrown = _python(last)
        chain = [
            _python(part) | {"relation": "cause" if joint.startswith("The") else "context"}
            for part, joint in list(zip(earlier[::2], earlier[1::2], strict=True))[::-1][:_MAX_CHAIN]
        ]
    else:
        first, *causes = _JAVA_JOINT.split(text)
        thrown = _innermost_first(first)
        chain = [_innermost_first(part) | {"relation": "cause"} for part in causes[:_MAX_CHAIN]]
    return thrown | {"chain": chain} if chain else thrown


def locate(file: str) -> tuple[str, bool]:
    """A source file's path as it is recorded, and whether it is the application's own."""
    path = file.removeprefix("file://").replace("\\", "/")
    if library := _LIBRARY.match(path):
        return path[library.end() :], False
    return path.removeprefix(_project()), not path.startswith(_RUNTIME)


@functools.cache
def _project() -> str:
    return f"{project_root()}/"


def _python(text: str) -> dict[str, Any]:
    frames: list[dict[str, Any]] = []
    headline = ""
    for line in text.split("\n"):
        if match := _PYTHON_FRAME.fullmatch(line[:_MAX_LINE]):
            frames.append(_frame(match))
            headline = ""
        elif line.startswith("    ") and frames and not headline:
            frames[-1].setdefault("source", line.strip()[:_MAX_LINE])
        elif not headline and line[:1].strip():
            headline = line
    return _thrown(headline, frames)


def _innermost_first(text: str) -> dict[str, Any]:
    lines = [line[:_MAX_LINE].rstrip() for line in text.partition("\n\tSuppressed: ")[0].strip("\n").split("\n")]
    frames = []
    for line in lines:
        if match := _JAVA_FRAME.match(line):
            frames.append(_frame(match) | {"in_app": not match["function"].startswith(_JAVA_LIBRARIES)})
        elif match := _V8_FRAME.fullmatch(line) or _GECKO_FRAME.fullmatch(line):
            frames.append(_frame(match) | {"column": int(match["column"])})
    # V8 shows built-in functions with no place, as in `at Array.map (<anonymous>)`.
    return _thrown(lines[0], [frame for frame in reversed(frames) if "line" in frame])


def _frame(match: re.Match[str]) -> dict[str, Any]:
    path, own = locate(match["file"])
    frame: dict[str, Any] = {"file": path, "in_app": own}
    if match["line"]:
        frame["line"] = int(match["line"])
    if match["function"]:
        frame["function"] = match["function"]
    return frame


def _thrown(headline: str, frames: list[dict[str, Any]]) -> dict[str, Any]:
    match = _HEADLINE.fullmatch(headline)
    thrown: dict[str, Any] = {name: value for name, value in match.groupdict().items() if value} if match else {}
    if len(frames) > _OUTER_FRAMES + _INNER_FRAMES:
        thrown["frames_cut"] = len(frames) - _OUTER_FRAMES - _INNER_FRAMES
        frames = frames[:_OUTER_FRAMES] + frames[-_INNER_FRAMES:]
    return thrown | {"frames": frames} if frames else thrown
