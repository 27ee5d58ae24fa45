"""Finds the line of a stack trace that names the exception. It goes by the line's place, since any name may be one."""

import re
from collections import deque
from dataclasses import dataclass, field

from crumbs_core.parsing.log_signs import Sign, Verdict, shows, sign_of

_LOOKED_AT = 400
_MARGIN = " \t>|+"  # also that of a quoted mail, and of a member of an exception group
_PYTHON_HEADING = "Traceback (most recent call last):"
_PYTHON_FRAME = re.compile(r'File ".*", line \d+')
_PYTHON_EXCEPTION = re.compile(r"(?:[\w<>]+\.)*\w*[a-z]\w*(?:: |:?$)")
_CLASS_NAME = re.compile(r"(?:\w+\.)+\w+: |(?:[A-Z]+[a-z]+){2,}: ")
# Java, .NET and JavaScript print the exception, and then its frames.
_BEFORE_FRAMES = re.compile(
    r'(?:Exception in thread "[^"]*" |Caused by: |Uncaught |Unhandled exception\. |---> )?'
    r"(?!Trace:|Received:|Expected:|Actual:|Warning:)"
    r"(?:[\w$]+\.)*[A-Z][\w$]*[a-z][\w$]*(?: \[\w+\])?(?: \(\w+\))?(?:: |$)"
)
_POWERSHELL_PLACE = re.compile(r"At .+:\d+ char:\d+$")
_POWERSHELL_ERROR = re.compile(r"[A-Z][a-z]+-[A-Z]\w+ : |\S+ : The term ")
_RUST_PANIC = re.compile(r"thread '.*' .*panicked at \S+:$")
# Ruby, Elixir, Go, PHP and C++ name the exception in a form of their own.
_BY_ITS_FORM = re.compile(
    r"\S+:\d+:in [`'].*: .* \([A-Z][\w:]*\)$|\*\* \([A-Z][\w.]*\) |panic: |(?:PHP )?Fatal error: +Uncaught "
    r"|terminate called after throwing |what\(\): "
)
_NO_INFORMATION = re.compile(r"\W*+(?:(?:Exit code:? ?\d+|FAIL|FAILURES|Traceback.*|Output:|Wall time.*)\W*)?", re.I)
_POWERSHELL_WRAPPED_LINES = 5
_SOURCES_FOLLOWED = 1000


def last_exception(text: str) -> str:
    """Return the last line of a text that names the exception of a stack trace, or "" if there is none."""
    finder = ExceptionFinder()
    found = [finder.add(number, line, sign_of(line)) for number, line in enumerate(text.split("\n"))]
    return next((each[1].strip() for each in reversed(found) if each), "")


def error_line(output: str) -> str:
    """Return the line of a failed command's output that is likeliest to say what went wrong."""
    lines = [line.strip() for line in output.split("\n") if not _NO_INFORMATION.fullmatch(line[:_LOOKED_AT])]
    failed_test = next((line for line in lines if shows(line, Verdict.TESTS_FAILED)), "")
    if found := failed_test or last_exception(output):
        return found
    signs = [sign_of(line) for line in lines]
    for sign in (Sign.ERROR, Sign.FALLOUT, Sign.HINT):
        if sign in signs:
            return lines[signs.index(sign)]
    return lines[-1] if lines else ""


@dataclass
class _Trace:
    """What the last lines of one program were."""

    frame_indent: int | None = None
    """While in a Python traceback."""
    has_heading: bool = False
    after_frame: bool = False
    after_panic: bool = False
    recent: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=_POWERSHELL_WRAPPED_LINES))


class ExceptionFinder:
    """Takes a log's lines in order. The lines of different sources may be interleaved."""

    def __init__(self) -> None:
        self._traces: dict[str, _Trace] = {}

    def add(self, place: int, text: str, sign: Sign, source: str = "") -> tuple[int, str] | None:
        """The place and text of this line or an earlier one, if it has now turned out to name an exception."""
        start = text[:_LOOKED_AT]
        body = start.lstrip(_MARGIN)
        if not body:
            return None
        if (trace := self._traces.get(source)) is None:
            if len(self._traces) >= _SOURCES_FOLLOWED:
                self._traces.clear()
            trace = self._traces[source] = _Trace()
        recent = trace.recent
        found = None
        if _names_exception(trace, body, len(start) - len(body)):
            found = place, text
        elif body.startswith("at ") and sign == Sign.FRAME and recent:
            found = recent[-1] if _BEFORE_FRAMES.match(recent[-1][1][:_LOOKED_AT].lstrip(_MARGIN)) else None
        elif body.startswith("At ") and _POWERSHELL_PLACE.match(body):
            found = next((line for line in reversed(recent) if _POWERSHELL_ERROR.match(line[1])), None)
        recent.append((place, text))
        return found


def _names_exception(trace: _Trace, body: str, indent: int) -> bool:
    """Follow the traces that end with their exception."""
    after_frame, after_panic = trace.after_frame, trace.after_panic
    trace.after_frame = body.startswith("File ") and _PYTHON_FRAME.match(body) is not None
    trace.after_panic = body.startswith("thread ") and _RUST_PANIC.match(body) is not None
    if trace.after_frame:
        trace.frame_indent = indent
    elif body.endswith(_PYTHON_HEADING):
        trace.has_heading, trace.frame_indent = True, None
    elif trace.frame_indent is not None and indent <= trace.frame_indent:
        # A paste may have lost its indentation, and then a frame's source line looks like any other.
        flat = indent == trace.frame_indent
        if _CLASS_NAME.match(body) or (
            trace.has_heading and not (flat and after_frame) and _PYTHON_EXCEPTION.match(body)
        ):
            trace.has_heading, trace.frame_indent = False, None
            return True
        if not (flat and (after_frame or not body.strip("^~ ") or body.startswith("[Previous line"))):
            trace.has_heading, trace.frame_indent = False, None
    return after_panic or _BY_ITS_FORM.match(body) is not None
