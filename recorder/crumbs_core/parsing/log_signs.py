"""Decides whether text shows a failure: a line of a log, or the output of a test run, a build or a tool call.

`RULES` holds the words that compilers, test runners, CI services and tools use for it.
"""

import functools
import re
from enum import Enum, IntEnum, auto
from typing import NamedTuple

import re2


class Sign(IntEnum):
    """What one line says."""

    NONE = 0
    ROUTINE = 1
    """A test that passed, a download or a warning."""
    FRAME = 2
    """A line of a stack trace."""
    HINT = 3
    """Words that are common in errors, but also in other lines."""
    FALLOUT = 4
    """The line says that something failed, but not why."""
    ERROR = 5
    """A diagnostic, an exception or a failed test."""
    COMMAND = 6
    """A step of a job begins."""
    STEP_PASSED = 7
    STEP_FAILED = 8
    JOB_PASSED = 9
    JOB_FAILED = 10


class Verdict(Enum):
    """What a whole output says about the command or tool call that produced it."""

    TESTS_PASSED = auto()
    TESTS_FAILED = auto()
    BUILD_FAILED = auto()
    CALL_FAILED = auto()


class SignRule(NamedTuple):
    sign: Sign
    pattern: re.Pattern[str]
    example: str
    verdict: Verdict | None
    """What follows for the whole output if the pattern occurs in it."""


def _rule(sign: Sign, pattern: str, example: str, verdict: Verdict | None = None) -> SignRule:
    return SignRule(sign, re.compile(pattern, re.ASCII | re.MULTILINE), example, verdict)


def _word(pattern: str) -> str:
    """Match a word only where it stands alone, and not within a path, an option or an identifier."""
    return rf"(?<![\w/\\.=$@-]){pattern}(?![\w/\\=-])(?!\.\w)"


_NO_ERRORS = _rule(
    Sign.ROUTINE,
    r"(?i:\b(?:0|no|zero|without) (?:tests? )?(?:errors?|fail\w*|problems?|issues?|offenses)\b"
    r'|\b(?:errors?|fail\w*)"?[:= ]+(?:0|null|none|false|nil)\b)',
    "0 errors, 1 warning",
)
"""This rule gives no sign itself. What it matches is taken out of the line before the later rules see it."""

RULES = (
    _rule(Sign.COMMAND, r"^\$ \S|^##\[group\]Run |^##\[section\]Starting", "$ make test"),
    _rule(Sign.COMMAND, r"^Step \d+/\d+ :|^#\d+ \[.*\] RUN ", "Step 2/7 : RUN make"),
    _rule(
        Sign.ROUTINE,
        r"^(?:\[[\w ]+\] )?\s*(?:- )?(?:Download(?:ing|ed)|Fetching|Installing|Collecting|Compiling|Unpacking"
        r"|Setting up|Selecting|Preparing to|Get:|Hit:|Ign:|Requirement already|Resolving|Receiving|remote: |Extracting"
        r"|[Cc]opying|[Cc]hecking|=== (?:RUN|PAUSE|CONT)|travis_(?:time|fold):|section_(?:start|end):|##\[endgroup\])"
        r"(?!.*\b(?:ERROR|FAIL|failed|error)\b)",
        "Downloading flask",
    ),
    _rule(Sign.ROUTINE, r"^ok[ \t]+\S|^PASS\b", "ok 3 - reports an error", Verdict.TESTS_PASSED),
    _rule(Sign.ROUTINE, r"^\W*(?:ok\b|PASS\b|SKIP\b)|^\s*[✓✔√]", "  ✓ reports an error"),
    _rule(Sign.ROUTINE, r"\b(?:PASSED|SKIPPED|XFAIL)\b(?!.*FAILED)|\.\. ?(?:ok$|SUCCESS)", "test_error PASSED"),
    _NO_ERRORS,
    _rule(Sign.JOB_PASSED, r"[Bb]uild exited with 0|^Job succeeded", "Done. Your build exited with 0."),
    _rule(Sign.JOB_PASSED, r"^Finished: SUCCESS|^(?:\[INFO\] )?BUILD SUCCESS", "Finished: SUCCESS"),
    _rule(Sign.JOB_FAILED, r"[Bb]uild exited with [1-9]|\bJob failed", "ERROR: Job failed: exit code 1"),
    _rule(Sign.JOB_FAILED, r"^Finished: (?:FAILURE|ABORTED|UNSTABLE)", "Finished: FAILURE"),
    _rule(Sign.STEP_PASSED, r"\bexited with (?:code |status )?0\.?$", 'The command "make" exited with 0.'),
    _rule(Sign.STEP_PASSED, r"^Process completed with exit code 0", "Process completed with exit code 0."),
    _rule(
        Sign.STEP_FAILED,
        r'(?:^The command |" )(?:.* )?exited with [1-9]\d*(?: during .*)?\.$',
        'The command "make" exited with 2.',
    ),
    _rule(
        Sign.STEP_FAILED,
        r"^##\[error\].*(?:exit code|exited with code|was canceled)|^Exited with code|script returned exit code"
        r"|^Command exited with (?:code|status) [1-9]",
        "##[error]Process completed with exit code 1.",
    ),
    _rule(
        Sign.STEP_FAILED,
        r"^No output has been received|^Too long with no output|\b(?:job|log) (?:has )?exceeded the maximum",
        "The job exceeded the maximum time limit",
    ),
    _rule(Sign.FRAME, r"^(?:\[\w+\])?\s*at \S.*(?::\d+|:line \d+|\))$", "    at run (/srv/pump.js:3:9)"),
    _rule(Sign.FRAME, r'^\s*File ".*", line \d+|^\s+from \S+:\d+:in ', '  File "pump.py", line 3, in run'),
    _rule(
        Sign.ROUTINE,
        r"^(?:(?!(?i:error|fail)).)*?" + _word(r"(?i:warn(?:ing)?|deprecated|\w+Warning)"),
        "a.c:1: warning: unused",
    ),
    # Codes 130 and 143 mean that the service was told to stop.
    _rule(Sign.ERROR, r"^[\w.-]+ exited with code (?!130)(?!143)[1-9]", "pump-1 exited with code 137"),
    _rule(Sign.ERROR, r"^\S+: Failed with result '", "pump.service: Failed with result 'exit-code'."),
    _rule(Sign.FALLOUT, r"^BUILD FAIL", "BUILD FAILED in 3s", Verdict.TESTS_FAILED),
    _rule(Sign.FALLOUT, r"make(?:\[\d+\])?: \*\*\*|recipe for target", "make: *** [all] Error 2"),
    _rule(Sign.FALLOUT, r"^npm (?:ERR!|error)|(?i:\bbuild fail)|^\W*(?:ERROR|error)\W*$", "npm ERR! code 1"),
    _rule(
        Sign.FALLOUT,
        r"(?i:\bexit(?:ed)?(?: with)?(?: exit)? (?:code|status):? [1-9]|non-?zero (?:exit|code|status))",
        "returned non-zero exit status 2",
    ),
    _rule(Sign.ERROR, r"^(?:--- FAIL|FAIL(?:ED)?\b|not ok \d|test result: FAILED)", "FAIL cart", Verdict.TESTS_FAILED),
    _rule(
        Sign.ERROR,
        r"^\S+:\d+(?::\d+)?:? (?:fatal )?error:|^error(?:\[\w+\])?:|\berror TS\d+",
        "main.c:3:9: error: no type",
        Verdict.BUILD_FAILED,
    ),
    _rule(
        Sign.ERROR,
        r"(?<![\w/\\.=$@-])(?i:error|fatal|failure|panic|failed)(?: ?\[?[A-Z]+\d+\]?)?(?::(?!:)|\]|!)",
        "fatal: not a git repository",
    ),
    _rule(Sign.ERROR, _word("(?:ERROR|FATAL|CRITICAL|FAIL|FAILED|FAILURES?|ERRORS)"), "10:15 ERROR stalled"),
    _rule(Sign.ERROR, r"\b[A-Z]\w*(?:Error|Exception|Failure)(?::(?!:)|\)|$| at )", "KeyError: 7"),
    _rule(Sign.ERROR, r"^Traceback \(|^Exception\b|\bpanicked at\b", "thread 'main' panicked at main.rs"),
    _rule(Sign.ERROR, r"^\s*not ok\b|^\s*[✗✘✖×✕❌●] |^E {2,}\S|^\s*\d+\) \S|^_{3,} .* _{3,}$", "  ✗ adds tax"),
    _rule(
        Sign.ERROR,
        r"(?i:assertion.{0,40}fail|failed assert|failed test)|\b[1-9]\d* (?:tests? )?(?:failed|failing|failures?)\b",
        "Assertion `n > 0' failed",
    ),
    _rule(Sign.ERROR, r"^\W*(?:\w+ )?Error (?:at|in|on|while) |^E: \S|^\s*\d+:\d+\s+error\s", "Parse Error in a.js"),
    _rule(
        Sign.ERROR,
        r"(?i:\b(?:level|severity)\W{1,4}(?:error|fatal|critical)\b)|^[EF]\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ ",
        "level=error msg=dry",
    ),
    _rule(
        Sign.ERROR,
        r"(?i:segmentation fault|core dumped)|: segfault at |^Faulting application name|^terminate called "
        r"|^(?:Killed\b|Bus error|Illegal instruction)|: +\d+ (?:Killed|Aborted|Bus error|Illegal instruction)\b",
        "Segmentation fault",
    ),
    _rule(
        Sign.ERROR,
        r"(?i:out of memory)|\bOOMKilled\b|killed by the OOM killer|\boom-kill:|Cannot allocate memory"
        r"|No space left on device|Disk quota exceeded",
        "CUDA out of memory",
    ),
    _rule(
        Sign.ERROR,
        r"undefined reference|command not found|is not recognized as (?:the name|a name|an internal)"
        r"|^\s*\+ CategoryInfo +: (?!NotSpecified)",
        "sh: pump: command not found",
    ),
    _rule(Sign.FALLOUT, r"^=* ?(?:\d+ \w+, )*[1-9]\d* errors? in \d", "1 error in 0.2s", Verdict.TESTS_FAILED),
    _rule(
        Sign.FALLOUT,
        r"^\S+:\d+(?::\d+)?:? (?:fatal )?error\b|^Found [1-9]\d* err",
        "Found 2 errors.",
        Verdict.BUILD_FAILED,
    ),
    _rule(
        Sign.FALLOUT,
        _word("(?i:errors?|fail(?:ed|s|ures?|ing)?|fatal|exception|crashed|aborted|timed out)"),
        "the upload failed",
    ),
    _rule(
        Sign.HINT,
        _word(
            "(?i:(?:un)?expected|cannot|can't|could ?n[o']t|unable to|not found|no such|missing|invalid|denied|refused"
            "|undefined|unresolved|does ?n[o']t|not available|timeout|conflicts?|violations?|problems?|offenses?"
            "|issues)"
        ),
        "connection refused",
    ),
    _rule(Sign.HINT, r"^\s*\S+\.\w+(?::\d+(?::\d+)?:|\(\d+,\d+\):) |^diff ", "pump.py:3:9: E501 too long"),
    # The remaining rules judge an output, and say nothing about a line of a log.
    _rule(Sign.NONE, r"^.{0,40}\b[1-9]\d* (?:failed|failing|failures?)\b", "2 failed, 9 passed", Verdict.TESTS_FAILED),
    _rule(
        Sign.NONE,
        r"^(?:OK\b|test result: ok)|\b[1-9]\d* (?:passed|passing)\b|\b0 failures",
        "9 passed in 1s",
        Verdict.TESTS_PASSED,
    ),
    _rule(
        Sign.NONE,
        r"(?i:\A\s*(?:tool )?(?:[\w.]*(?:error|exception)|failed|failure|fatal)\b"
        r"(?:\s*[:(\[-]|\s+(?:\d{3}|in|while|to|\w+ing)\b))",
        "ToolError executing search",
        Verdict.CALL_FAILED,
    ),
    _rule(
        Sign.NONE,
        r"(?i:\A\s*(?:an error occurred|traceback \(most"
        r"|(?:HTTP )?[45]\d\d (?:not found|forbidden|unauthori|bad |internal|service)))",
        "HTTP 403 Forbidden",
        Verdict.CALL_FAILED,
    ),
)
"""The first rule that matches a line gives its sign."""

_NEGATIVE_LOOKAROUND = re.compile(r"\(\?<?!(?:\\.|[^()\\]|\([^()]*\))*\)")
_LINE_RULES = [rule for rule in RULES if rule.sign != Sign.NONE]
_MAX_LINE = 400
_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|\d+")


def sign_of(line: str) -> Sign:
    """Classify one line, given without its timestamp or other prefix."""
    line = line[:_MAX_LINE]
    for rule in candidate_rules(line):
        if rule is _NO_ERRORS:
            line = rule.pattern.sub("", line)
        elif rule.pattern.search(line):
            return rule.sign
    return Sign.NONE


def line_shape(text: str) -> str:
    """Return a text that is equal for lines that differ only in numbers."""
    return _VARYING.sub("", text[:200])


def shows(output: str, verdict: Verdict) -> bool:
    """Whether an output supports a verdict."""
    return any(rule.pattern.search(output) for rule in RULES if rule.verdict is verdict)


def candidate_rules(line: str) -> list[SignRule]:
    """Find the rules that may match a line, in one pass. Most lines have none."""
    indexes = _prefilter().Match(line.encode("utf-8", "replace"))
    return [_LINE_RULES[index] for index in sorted(indexes)] if indexes else []


@functools.cache
def _prefilter() -> re2.Set:
    """Compile the rules without their negative lookarounds, which RE2 lacks. That can only make a rule match more."""
    patterns = re2.Set.SearchSet()
    for rule in _LINE_RULES:
        patterns.Add(_NEGATIVE_LOOKAROUND.sub("", rule.pattern.pattern))
    patterns.Compile()
    return patterns
