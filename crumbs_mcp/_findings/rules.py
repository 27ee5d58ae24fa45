"""Every rule that can make a finding, from the highest rank to the lowest. No other file gives a finding a score."""

# ruff: noqa: PIE796 (the rows compare by identity, so equal rows are not aliases)

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Role(StrEnum):
    SYMPTOM = auto()
    """What went wrong."""
    CAUSE = auto()
    """Why it went wrong."""
    CONTEXT = auto()
    """Something unusual that may be harmless."""


class Confidence(StrEnum):
    CERTAIN = auto()
    """The events state it."""
    LIKELY = auto()
    """It is inferred from several facts that agree."""
    POSSIBLE = auto()
    """It is inferred, and a harmless explanation exists."""


@dataclass(frozen=True, eq=False)
class Rank:
    score: float
    role: Role
    confidence: Confidence
    up_to: float | None = None
    """For a rule whose findings vary in strength: the score at full strength. `score` is then that of the weakest."""
    never_merge: bool = False
    """The finding says something new about its events, so it stays even if a higher finding explains them."""
    detail_step: float = 8
    """How much less priority each detail line has than the one before, when a summary is short of room."""


SYMPTOM, CAUSE, CONTEXT = Role
CERTAIN, LIKELY, POSSIBLE = Confidence
SERIOUS_SCORE = 70
"""From this score on, a finding in another run is enough to suspect what that run wrote."""


class Rule(Enum):
    """Of findings with equal scores, the one with the earlier event comes first, and then the rule listed first."""

    FALSE_CLAIM = Rank(99, SYMPTOM, LIKELY)
    REPORTED_BUG = Rank(95, SYMPTOM, CERTAIN, detail_step=3)
    FAILED_TEST = Rank(93, SYMPTOM, CERTAIN)
    UNCAUGHT_EXCEPTION = Rank(92, SYMPTOM, CERTAIN)
    FAILED_TURN = Rank(90, SYMPTOM, CERTAIN)
    CAUGHT_EXCEPTION_IN_FAILURE = Rank(88, SYMPTOM, CERTAIN)
    FAILED_TASK = Rank(87, SYMPTOM, CERTAIN, never_merge=True)
    EMPTIED_VALUE = Rank(87, CAUSE, LIKELY, never_merge=True)
    TESTS_LEFT_FAILING = Rank(86, SYMPTOM, CERTAIN)
    STALE_ENTRY = Rank(85, CAUSE, LIKELY, never_merge=True, detail_step=2)
    TOOL_REPLY_CHANGED = Rank(84, CAUSE, LIKELY)
    LOST_UPDATE = Rank(84, CAUSE, LIKELY, never_merge=True)
    COMMIT_SINCE_LAST_PASS = Rank(83, CAUSE, LIKELY, never_merge=True, detail_step=2)
    BASELINE_DIFFERENCE = Rank(68, CAUSE, LIKELY, up_to=86, never_merge=True)
    IGNORED_TOOL_FAILURE = Rank(82, CAUSE, LIKELY)
    ERROR_LINE = Rank(80, SYMPTOM, LIKELY, up_to=82)
    STALE_REPLY = Rank(82, CAUSE, LIKELY, never_merge=True)
    FURTHER_FAILED_TEST = Rank(81, SYMPTOM, CERTAIN)
    FAILED_MODEL_CALL = Rank(81, SYMPTOM, CERTAIN)
    TOOL_LOOP = Rank(80, SYMPTOM, CERTAIN)
    FIRST_FAILURE = Rank(80, SYMPTOM, CERTAIN)
    FRUITLESS_TOOL_LOOP = Rank(79, SYMPTOM, CERTAIN)
    RETRY_APPLIED_TWICE = Rank(79, CAUSE, POSSIBLE, never_merge=True)
    IGNORED_EMPTY_RESULT = Rank(78, CAUSE, LIKELY)
    SILENT_ROLLBACK = Rank(78, CAUSE, CERTAIN)
    ROW_CHANGED_EARLIER = Rank(77, CAUSE, LIKELY, never_merge=True)
    UNSUPPLIED_ARGUMENT = Rank(76, CAUSE, LIKELY)
    REQUEST_APPLIED_TWICE = Rank(76, CAUSE, LIKELY, never_merge=True)
    SILENT_UNMATCHED_WRITE = Rank(76, CAUSE, CERTAIN)
    TEAM_MEMBER_CRASHED = Rank(74, SYMPTOM, CERTAIN)
    TOLERATED_FAILURE = Rank(74, SYMPTOM, CERTAIN)
    TEAM_CODE_FAILED = Rank(73, CAUSE, LIKELY)
    UNSUPPLIED_VALUE = Rank(72, SYMPTOM, POSSIBLE)
    RECENT_COMMIT = Rank(72, CAUSE, POSSIBLE, never_merge=True, detail_step=2)
    SILENT_UNCOMMITTED_WRITE = Rank(72, CAUSE, CERTAIN)
    ABANDONED_PLAN = Rank(70, SYMPTOM, LIKELY)
    INCOMPLETE_MODEL_REPLY = Rank(69, SYMPTOM, CERTAIN)
    FAILED_TOOL_CALL = Rank(68, SYMPTOM, CERTAIN)
    CAUGHT_EXCEPTION = Rank(68, CONTEXT, CERTAIN)
    TOOL_DEFINITION_CHANGED = Rank(66, CONTEXT, CERTAIN)
    UNMATCHED_WRITE = Rank(66, CONTEXT, CERTAIN)
    STEP_LIMIT_REACHED = Rank(63, SYMPTOM, CERTAIN)
    ERROR_LOGGED = Rank(62, SYMPTOM, CERTAIN)
    PROPAGATED_FAILURE = Rank(60, SYMPTOM, CERTAIN)
    REPEATED_MESSAGE = Rank(58, SYMPTOM, CERTAIN)
    CLIENT_DISCONNECTED = Rank(56, CONTEXT, CERTAIN, never_merge=True)
    REPEATED_QUERY = Rank(56, CAUSE, CERTAIN)
    MODEL_REFUSED = Rank(55, SYMPTOM, CERTAIN)
    ROLLBACK = Rank(50, CONTEXT, CERTAIN)
    UNCOMMITTED_WRITE = Rank(48, CONTEXT, CERTAIN)
    SLOW_STEP = Rank(45, SYMPTOM, CERTAIN, up_to=55)
    RETRIED_REQUEST = Rank(42, CONTEXT, CERTAIN)

    def score(self, strength: float) -> float:
        """Return the score of a finding whose strength is between 0 and 1. A greater strength counts as 1."""
        rank = self.value
        lowest, highest = rank.score, rank.up_to or rank.score
        return round(lowest + (highest - lowest) * min(strength, 1), 9)  # rounded, so that equal scores tie
