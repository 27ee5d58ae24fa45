"""What one line of a log says about failure, in the words that compilers, test runners and CI services share."""

import functools
import re
from enum import IntEnum

import re2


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
# A word counts only where it stands alone, and not within a path, an option or an identifier.
_START, _END = r"(?<![\w/\\.=$@-])", r"(?![\w/\\=-])(?!\.\w)"
_LOOKAROUND = re.compile(r"\(\?<?!(?:\\.|[^()\\]|\([^()]*\))*\)")


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.ASCII)


_COMMAND = _any(r"^\$ \S", r"^##\[group\]Run ", r"^##\[section\]Starting", r"^Step \d+/\d+ :", r"^#\d+ \[.*\] RUN ")
_ROUTINE_START = _any(
    r"^(?:\[[\w ]+\] )?\s*(?:- )?(?:Download(?:ing|ed)|Fetching|Installing|Collecting|Compiling|Unpacking|Setting up"
    r"|Selecting|Preparing to|Get:|Hit:|Ign:|Requirement already|Resolving|Receiving|remote: |Extracting|[Cc]opying"
    r"|[Cc]hecking|=== (?:RUN|PAUSE|CONT)|travis_(?:time|fold):|section_(?:start|end):|##\[endgroup\])"
    r"(?!.*\b(?:ERROR|FAIL|failed|error)\b)"
)
_PASSED_TEST = _any(
    r"^\W*(?:ok\b|PASS\b|SKIP\b)", r"^\s*[✓✔√]", r"\b(?:PASSED|SKIPPED|XFAIL)\b(?!.*FAILED)", r"\.\. ?(?:ok$|SUCCESS)"
)
_NOTHING_WRONG = _any(
    r"(?i:\b(?:0|no|zero|without) (?:tests? )?(?:errors?|fail\w*|problems?|issues?|offenses)\b)",
    r'(?i:\b(?:errors?|fail\w*)"?[:= ]+(?:0|null|none|false|nil)\b)',
)
_JOB_PASSED = _any(r"[Bb]uild exited with 0", r"^Job succeeded", r"^Finished: SUCCESS", r"^(?:\[INFO\] )?BUILD SUCCESS")
_JOB_FAILED = _any(r"[Bb]uild exited with [1-9]", r"\bJob failed", r"^Finished: (?:FAILURE|ABORTED|UNSTABLE)")
_STEP_PASSED = _any(r"\bexited with (?:code |status )?0\.?$", r"^Process completed with exit code 0")
_STEP_FAILED = _any(
    r'(?:^The command |" )(?:.* )?exited with [1-9]\d*(?: during .*)?\.$',
    r"^##\[error\].*(?:exit code|exited with code|was canceled)",
    r"^Exited with code|script returned exit code|^Command exited with (?:code|status) [1-9]",
    r"^No output has been received|^Too long with no output|\b(?:job|log) (?:has )?exceeded the maximum",
)
_FRAME = _any(r"^(?:\[\w+\])?\s*at \S.*(?::\d+|:line \d+|\))$", r'^\s*File ".*", line \d+', r"^\s+from \S+:\d+:in ")
_WARNING = _any(rf"^(?:(?!(?i:error|fail)).)*?{_START}(?i:warn(?:ing)?|deprecated|\w+Warning){_END}")
_SERVICE_DIED = _any(r"^[\w.-]+ exited with code (?!130)(?!143)[1-9]", r"^\S+: Failed with result '")
_ONLY_A_VERDICT = _any(
    r"make(?:\[\d+\])?: \*\*\*|recipe for target|^npm (?:ERR!|error)|(?i:\bbuild fail)",
    r"(?i:\bexit(?:ed)?(?: with)?(?: exit)? (?:code|status):? [1-9]|non-?zero (?:exit|code|status))",
    r"^\W*(?:ERROR|error)\W*$",
)
_ERROR = _any(
    rf"{_START}(?i:error|fatal|failure|panic|failed)(?: ?\[?[A-Z]+\d+\]?)?(?::(?!:)|\]|!)",
    rf"{_START}(?:ERROR|FATAL|CRITICAL|FAIL|FAILED|FAILURES?|ERRORS){_END}",
    r"\b[A-Z]\w*(?:Error|Exception|Failure)(?::(?!:)|\)|$| at )|^Traceback \(|^Exception\b|\bpanicked at\b",
    r"^\s*not ok\b|^\s*[✗✘✖×✕❌●] |^E {2,}\S|^\s*\d+\) \S|^_{3,} .* _{3,}$",
    r"(?i:assertion.{0,40}fail|failed assert|failed test|segmentation fault|core dumped|out of memory)",
    r"undefined reference|command not found|^Killed\b|\b[1-9]\d* (?:tests? )?(?:failed|failing|failures?)\b",
    r"^\W*(?:\w+ )?Error (?:at|in|on|while) |^E: \S",
    r"^\s*\d+:\d+\s+error\s|(?i:\b(?:level|severity)\W{1,4}(?:error|fatal|critical)\b)",
    r": segfault at |\bOOMKilled\b|^Faulting application name|^[EF]\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ ",
    r": +\d+ (?:Killed|Aborted|Bus error|Illegal instruction)\b|^Bus error|^Illegal instruction|^terminate called ",
    r"killed by the OOM killer|\boom-kill:|No space left on device|Cannot allocate memory|Disk quota exceeded",
    r"is not recognized as (?:the name|a name|an internal)|^\s*\+ CategoryInfo +: (?!NotSpecified)",
)
_FAILURE_WORD = _any(rf"{_START}(?i:errors?|fail(?:ed|s|ures?|ing)?|fatal|exception|crashed|aborted|timed out){_END}")
_HINT = _any(
    rf"{_START}(?i:(?:un)?expected|cannot|can't|could ?n[o']t|unable to|not found|no such|missing|invalid"
    rf"|denied|refused|undefined|unresolved|does ?n[o']t|not available|timeout|conflicts?|violations?|problems?"
    rf"|offenses?|issues){_END}",
    r"^\s*\S+\.\w+(?::\d+(?::\d+)?:|\(\d+,\d+\):) |^diff ",
)
_RULES: tuple[tuple[re.Pattern[str], Sign | None], ...] = (
    (_COMMAND, Sign.COMMAND),
    (_ROUTINE_START, Sign.ROUTINE),
    (_PASSED_TEST, Sign.ROUTINE),
    (_NOTHING_WRONG, None),
    (_JOB_PASSED, Sign.JOB_PASSED),
    (_JOB_FAILED, Sign.JOB_FAILED),
    (_STEP_PASSED, Sign.STEP_PASSED),
    (_STEP_FAILED, Sign.STEP_FAILED),
    (_FRAME, Sign.FRAME),
    (_WARNING, Sign.ROUTINE),
    (_SERVICE_DIED, Sign.ERROR),
    (_ONLY_A_VERDICT, Sign.FALLOUT),
    (_ERROR, Sign.ERROR),
    (_FAILURE_WORD, Sign.FALLOUT),
    (_HINT, Sign.HINT),
)
"""The first rule that matches gives the sign. What the rule without a sign matches is hidden from those after it."""


def sign_of(text: str) -> Sign:
    """The sign of one line, given without its prefix."""
    text = text[:_LOOKED_AT]
    for place in candidate_rules(text):
        pattern, sign = _RULES[place]
        if pattern.search(text):
            if sign is not None:
                return sign
            text = pattern.sub("", text)
            return next((sign for later, sign in _RULES[place + 1 :] if sign and later.search(text)), Sign.NONE)
    return Sign.NONE


def candidate_rules(text: str) -> list[int]:
    """The places of the rules that may match. One pass finds them, and for most lines there is none."""
    return sorted(_all_rules().Match(text.encode("utf-8", "replace")) or ())


@functools.cache
def _all_rules() -> re2.Set:
    """The rules themselves without their negative lookarounds, which RE2 lacks. That can only make a rule wider."""
    rules = re2.Set.SearchSet()
    for pattern, _ in _RULES:
        rules.Add(_LOOKAROUND.sub("", pattern.pattern))
    rules.Compile()
    return rules
