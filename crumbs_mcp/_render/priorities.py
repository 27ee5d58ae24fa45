"""The order of a summary's sections, and which lines get room first when the budget is short."""

# ruff: noqa: PIE796 (the rows compare by identity, so equal rows are not aliases)

from dataclasses import dataclass
from enum import Enum, auto

from crumbs_mcp._findings.finding import Finding

LEADING_FINDINGS = 3
"""So many findings get room before any section does."""
_LEADING_TITLE_BONUS = 200
_LEADING_DETAIL_BONUS = 50


class Section(Enum):
    """The sections below the findings, from top to bottom."""

    STANDING = auto()
    SUSPECTS = auto()
    UNFINISHED_TURN = auto()
    PROMPTS = auto()
    TEST_TALLY = auto()
    NET_CHANGE = auto()
    OTHER_FAILED_TESTS = auto()
    UNDONE_EDITS = auto()
    FAILED_CALLS = auto()
    DENIED_CALLS = auto()
    CODING_TOTALS = auto()
    EXCUSED = auto()
    TRAFFIC = auto()
    PAGE_ACTIONS = auto()
    AGENT_RUN = auto()
    STEPS = auto()
    PAGE_CHANGES = auto()
    AGENT_PLANS = auto()
    AGENT_STEPS = auto()
    DIFFERENCES = auto()
    ROW_HISTORY = auto()
    RELATED_RUNS = auto()
    COMMITS = auto()
    SHALLOW_HISTORY = auto()
    CHECKOUT = auto()
    RUNNING_VERSION = auto()
    LOG_RECORDS = auto()
    SETTINGS = auto()
    OUTPUT = auto()
    NOTES = auto()
    PATH = auto()


MAX_SHARES = {Section.STEPS: 0.3, Section.ROW_HISTORY: 0.12}
"""The most that a section of background takes of the default budget, or of a larger one. A budget is not a target."""


@dataclass(frozen=True, eq=False)
class Level:
    base: float
    per_weight: float = 0
    """What each unit of a line's `weight` adds."""
    detail_gap: float = 1
    """How far below the line its first detail is. Each further detail is one lower."""


class Priority(Enum):
    """The kinds of line, on the same scale as the scores of findings."""

    NOTICE = Level(300)
    TEST_TALLY = Level(150)
    AGENT_QUESTION = Level(130)
    RETRIED_IN_OTHER_BUNDLE = Level(126)
    AGENT_ANSWER = Level(125)
    SUSPECT = Level(148, per_weight=-14, detail_gap=70)
    FIRST_PROMPT = Level(120)
    UNFINISHED_TURN = Level(115)
    LAST_TEST_RUN = Level(110)
    CHANGED_FILE = Level(100)
    SERVICE_PATH = Level(97)
    OTHER_FAILED_TEST = Level(96)
    STANDING = Level(95)
    PATH = Level(95)
    DENIED_CALL = Level(95)
    CODING_TOTALS = Level(90)
    TOOL_WITH_PROBLEM = Level(90)
    AGENT_DECISION = Level(88)
    RETRIED_MODEL_CALL = Level(86)
    LAST_USER_MESSAGE = Level(85)
    TAGS = Level(85)
    DIFFERING_FUNCTION = Level(84, per_weight=-5, detail_gap=30)
    TOOL = Level(80)
    UNDONE_EDIT = Level(80)
    EXCUSED = Level(79, per_weight=-3, detail_gap=8)
    FIRST_PLAN = Level(78)
    TRAFFIC = Level(78)
    REQUEST_STEP = Level(76)
    NOTE = Level(75, per_weight=1)
    FAILED_CALL = Level(75)
    PAGE_CHANGE = Level(75, per_weight=1)
    PAGE_ACTION_STEP = Level(74)
    REPLY = Level(75)
    NEW_COMMIT = Level(72, per_weight=-4, detail_gap=4)
    WRITE_STEP = Level(70, per_weight=2)
    DEPLOY_STEP = Level(70)
    LATER_PROMPT = Level(70)
    TEAM_MESSAGES = Level(70)
    TRANSACTION_END_STEP = Level(66)
    RECOVERED_CALL = Level(65)
    MAIN_AGENT_STEP = Level(65)
    LAST_PLAN = Level(64)
    CALL_STEP = Level(64)
    EMPTY_READ_STEP = Level(62, per_weight=4)
    RELATED_RUN = Level(62)
    WARNING_STEP = Level(60)
    SPAN_WITH_VALUES_STEP = Level(60)
    SLOWEST_REQUEST = Level(60)
    PAGE_RECORDING = Level(60)
    CODE_VERSION = Level(60)
    MORE_TOOLS = Level(60)
    CALLS_NOTE = Level(60)
    FOLDED_STEPS = Level(73)
    CACHE_HIT_STEP = Level(59, per_weight=5)
    READ_STEP = Level(58, per_weight=5)
    STATE_STEP = Level(56)
    CACHE_STEP = Level(55, per_weight=5)
    MODEL_USAGE = Level(55)
    DIFFERENCE = Level(50, per_weight=3)
    PAGE_ACTION = Level(50, per_weight=1)
    FAILED_LOOKUP = Level(50)
    ROW_WRITER = Level(48, per_weight=2.5, detail_gap=2)
    OLD_COMMIT = Level(48, per_weight=-4, detail_gap=4)
    SETTINGS = Level(46)
    FLAKY_TEST = Level(45)
    INFO_STEP = Level(44)
    WARNING_RECORD = Level(44)
    LAST_OUTPUT = Level(40, per_weight=1)
    OTHER_AGENT_STEP = Level(40)
    SPAN_STEP = Level(36)
    FAILED_OUTPUT = Level(30, per_weight=20)
    DEBUG_STEP = Level(30)
    LOG_RECORD = Level(28)
    NO_TESTS_NEEDED = Level(20)
    OUTPUT_BESIDE_EXCEPTION = Level(15, per_weight=20)

    def of_line(self, weight: float = 0) -> float:
        return self.value.base + self.value.per_weight * weight

    def of_detail(self, weight: float, place: int) -> float:
        return self.of_line(weight) - self.value.detail_gap - place


def title_priority(finding: Finding, rank: int) -> float:
    return finding.score + (_LEADING_TITLE_BONUS if rank < LEADING_FINDINGS else 0)


def detail_priority(finding: Finding, rank: int, place: int) -> float:
    bonus = _LEADING_DETAIL_BONUS if rank < LEADING_FINDINGS else 0
    return finding.score + bonus - 1 - finding.rule.value.detail_step * place
