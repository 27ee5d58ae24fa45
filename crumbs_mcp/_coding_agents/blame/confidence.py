"""How sure it is that an edit wrote a line. The numbers only order the evidence, and are no probabilities."""

from dataclasses import dataclass
from enum import Enum, auto

from crumbs_mcp._coding_agents.blame.recorded_edits import RecordedEdit

HIGH, MEDIUM = 0.8, 0.55
_HIGHEST, _RUNNER_UP, _LOWEST = 0.95, 0.4, 0.3


class Doubt(Enum):
    """`wording.py` has a sentence for each."""

    OUTCOME_UNKNOWN = auto()
    NO_CONTEXT = auto()
    AFTER_COMMIT = auto()
    TIED = auto()
    OVERWROTE = auto()
    MASKED = auto()
    OTHER_FOLDER = auto()
    CONCURRENT_COMMAND = auto()
    HISTORY_CUT = auto()
    LINES_UNRECORDED = auto()


_PENALTY = 0.2
_OTHER_PENALTIES = {Doubt.OTHER_FOLDER: 0.1, Doubt.OVERWROTE: 0.15, Doubt.MASKED: 0.15, Doubt.LINES_UNRECORDED: 0.65}


@dataclass(frozen=True)
class EditMatch:
    edit: RecordedEdit
    recorded: str
    """The line as the edit has it."""
    doubts: tuple[Doubt, ...]
    outranked: bool = False
    """Another run wrote the same line and fits better."""

    @property
    def is_guess(self) -> bool:
        """Whether the edit only may have written the line, because its text is not in the transcript."""
        return Doubt.LINES_UNRECORDED in self.doubts

    @property
    def confidence(self) -> float:
        score = max(_LOWEST, _HIGHEST - sum(_OTHER_PENALTIES.get(doubt, _PENALTY) for doubt in self.doubts))
        if self.outranked:
            return _LOWEST if score < MEDIUM else _RUNNER_UP
        return round(score, 2)
