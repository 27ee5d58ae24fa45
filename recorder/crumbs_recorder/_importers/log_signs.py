"""What one line of a log says about failure, in the words that compilers, test runners and CI services share."""

import re
from enum import IntEnum


class Sign(IntEnum):
    NONE = 0
    ROUTINE = 1
    """A test that passed, a download, a warning, a count of no errors."""
    FRAME = 2
    """A line of a stack trace."""
    HINT = 3
    """Words that errors use, and other lines too."""
    FALLOUT = 4
    """It says that something failed, and not why."""
    ERROR = 5
    """A diagnostic, an exception or a failed test."""
    COMMAND = 6
    """A step begins."""
    STEP_PASSED = 7
    STEP_FAILED = 8
    JOB_PASSED = 9
    JOB_FAILED = 10


_LOOKED_AT = 400
TIMESTAMP = re.compile(r"\[?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?)( ?(?:Z|[+-]\d\d:?\d\d)\b)?\]? ?")
_PREFIX = re.compile(rf"(?:[^\t]{{1,100}}\t[^\t]{{1,100}}\t\ufeff?)?{TIMESTAMP.pattern}")
_SPELLED_CODES = re.compile(r"\^\[\[[0-9;]*[A-Za-z]")  # as `gh run view --log` prints them
# A word counts only where it stands alone, and not within a path, an option or an identifier.
_START, _END = r"(?<![\w/\\.=$@-])", r"(?![\w/\\=-]|\.\w)"


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# Most lines have none of these, and need no closer look. It is tried on the line in lower case.
_WORTH_A_LOOK = _any(
    "err|fail|exit|exception|fatal|panic|assert|expect|not|n't|no |unable|missing|invalid|denied|refused|undefined",
    "time[d ]*out|abort|crash|kill|fault|unknown|unresolved|conflict|violation|problem|offen|issue|critical|succe|pass",
    r"warn|traceback|terminated|exceeded|cancel|diff|ok|skip|deprecat|caused|[✗✘✖×✕❌●✓✔√]|:\d|\(\d|\d\) |line \d",
)
_COMMAND = _any(r"\$ \S", r"##\[group\]Run ", r"##\[section\]Starting", r"Step \d+/\d+ :", r"#\d+ \[.*\] RUN ")
_ROUTINE_START = _any(
    r"(?:\[[\w ]+\] )?\s*(?:- )?(?:Download(?:ing|ed)|Fetching|Installing|Collecting|Compiling|Unpacking|Setting up"
    r"|Selecting|Preparing to|Get:|Hit:|Ign:|Requirement already|Resolving|Receiving|remote: |Extracting|[Cc]opying"
    r"|[Cc]hecking|=== (?:RUN|PAUSE|CONT)|travis_(?:time|fold):|section_(?:start|end):|##\[endgroup\])"
    r"(?!.*\b(?:ERROR|FAIL|failed|error)\b)"
)
_PASSED_TEST = _any(
    r"^\W*(?:ok\b|PASS\b|SKIP\b)", r"^\s*[✓✔√]", r"\b(?:PASSED|SKIPPED|XFAIL)\b(?!.*FAILED)", r"\.\. ?(?:ok$|SUCCESS)"
)
_NOTHING_WRONG = re.compile(
    r"(?i)\b(?:0|no|zero|without) (?:tests? )?(?:errors?|fail\w*|problems?|issues?|offenses)\b"
    r"|\b(?:errors?|fail\w*)\"?(?:[:= ]+)(?:0|null|none|false|nil)\b"
)
_BY_ORDER = (
    (
        Sign.JOB_PASSED,
        _any(r"[Bb]uild exited with 0", r"^Job succeeded", r"^Finished: SUCCESS", r"^(?:\[INFO\] )?BUILD SUCCESS"),
    ),
    (Sign.JOB_FAILED, _any(r"[Bb]uild exited with [1-9]", r"\bJob failed", r"^Finished: (?:FAILURE|ABORTED|UNSTABLE)")),
    (Sign.STEP_PASSED, _any(r"\bexited with (?:code |status )?0\.?$", r"^Process completed with exit code 0")),
    (
        Sign.STEP_FAILED,
        _any(
            r"(?:^The command |\" )(?:.* )?exited with [1-9]\d*(?: during .*)?\.$",
            r"^##\[error\].*(?:exit code|exited with code|was canceled)",
            r"^Exited with code|script returned exit code|^Command exited with (?:code|status) [1-9]",
            r"^No output has been received|^Too long with no output|\b(?:job|log) (?:has )?exceeded the maximum",
        ),
    ),
    (Sign.FRAME, _any(r"^(?:\[\w+\])?\s*at \S.*(?::\d+|\))$", r'^\s*File ".*", line \d+', r"^\s+from \S+:\d+:in ")),
    (Sign.ROUTINE, _any(rf"^(?:(?!(?i:error|fail)).)*?{_START}(?i:warn(?:ing)?|deprecated|\w+Warning){_END}")),
    (
        Sign.FALLOUT,
        _any(
            r"make(?:\[\d+\])?: \*\*\*|recipe for target|^npm (?:ERR!|error)|(?i:\bbuild fail)",
            r"(?i:\bexit(?:ed)?(?: with)?(?: exit)? (?:code|status):? [1-9]|non-?zero (?:exit|code|status))",
            r"^\W*(?:ERROR|error)\W*$",
        ),
    ),
    (
        Sign.ERROR,
        _any(
            rf"{_START}(?i:error|fatal|failure|panic|failed)(?: ?\[?[A-Z]+\d+\]?)?(?::(?!:)|\]|!)",
            rf"{_START}(?:ERROR|FATAL|CRITICAL|FAIL|FAILED|FAILURES?|ERRORS){_END}",
            r"\b[A-Z]\w*(?:Error|Exception|Failure)(?::(?!:)|\)|$| at )|^Traceback \(|^Exception\b|\bpanicked at\b",
            r"^\s*not ok\b|^\s*[✗✘✖×✕❌●] |^E {2,}\S|^\s*\d+\) \S|^_{3,} .* _{3,}$",
            r"(?i:assertion.{0,40}fail|failed assert|failed test|segmentation fault|core dumped|out of memory)",
            r"undefined reference|command not found|^Killed\b|\b[1-9]\d* (?:tests? )?(?:failed|failing|failures?)\b",
            r"^\W*(?:\w+ )?Error (?:at|in|on|while) |^E: \S|\bERROR\(S\)",
            r"^\s*\d+:\d+\s+error\s|(?i:\b(?:level|severity)\W{1,4}(?:error|fatal|critical)\b)",
        ),
    ),
    (
        Sign.FALLOUT,
        _any(rf"{_START}(?i:errors?|fail(?:ed|s|ures?|ing)?|fatal|exception|crashed|aborted|timed out){_END}"),
    ),
    (
        Sign.HINT,
        _any(
            rf"{_START}(?i:(?:un)?expected|cannot|can't|could ?n[o']t|unable to|not found|no such|missing|invalid"
            rf"|denied|refused|undefined|unresolved|does ?n[o']t|not available|timeout|conflicts?|violations?|problems?"
            rf"|offenses?|issues){_END}",
            r"^\s*\S+\.\w+(?::\d+(?::\d+)?:|\(\d+,\d+\):) |^diff ",
        ),
    ),
)


def visible(line: str) -> str:
    """What a terminal would show last of a line that carriage returns redraw, less a timestamp at its start."""
    text = line.rpartition("\r")[2]
    if "^[" in text:
        text = _SPELLED_CODES.sub("", text)
    prefix = _PREFIX.match(text)
    return text[prefix.end() :] if prefix else text


def sign_of(text: str) -> Sign:
    """The sign of a line's `visible` text."""
    text = text[:_LOOKED_AT]
    if _COMMAND.match(text):
        return Sign.COMMAND
    if _ROUTINE_START.match(text):
        return Sign.ROUTINE
    if not _WORTH_A_LOOK.search(text.lower()) and not text.startswith(("E ", "___")):
        return Sign.NONE
    if _PASSED_TEST.search(text):
        return Sign.ROUTINE
    text = _NOTHING_WRONG.sub("", text)
    return next((sign for sign, pattern in _BY_ORDER if pattern.search(text)), Sign.NONE)
