"""The signals that drift compares, how large a change must be to count, and how much it says about a cause.

The weights were set by hand while looking at the simulated histories and the TrainTicket cases that docs/drift.md
reports, so they are fitted on that data.
"""

from typing import NamedTuple


class Signal(NamedTuple):
    label: str
    """Names the feature; `{}` is its subject."""
    rise_weight: float = 1.0
    fall_weight: float = 1.0
    """What a rise and a fall weigh in the ranking: causes above symptoms, and worse above better."""
    unit: str = "share"
    """A share of runs is tested with Fisher's test, any other unit with Mann-Whitney's."""
    min_difference: float = 0.1
    """A number's median must also change by the factor `MIN_RATIO`."""
    alpha_weight: float = 1.0
    """Its share of alpha, relative to the other signals."""


MIN_RATIO = 1.3
_MIN_ALARMING_SHARE = 0.05
_MIN_MS = 10

SIGNALS = {
    "tool": Signal("use of tool {}", alpha_weight=5),
    "tool_calls": Signal("calls of tool {} in a run that uses it", 0.5, 0.3, unit="calls", min_difference=1),
    "tool_error": Signal("failures of tool {}", 1.5, 1.0, min_difference=_MIN_ALARMING_SHARE),
    "tool_denied": Signal("denials of tool {}", min_difference=_MIN_ALARMING_SHARE),
    "tool_reply": Signal("shape of the reply of tool {}", 1.5, 1.5),
    "tool_schema": Signal("schema of tool {}", 1.5, 1.5),
    "tool_duration": Signal("duration of tool {}", 1.0, 0.3, unit="ms", min_difference=_MIN_MS),
    "model": Signal("model", 1.6, 1.6),
    "prompt_version": Signal("prompt version", 1.6, 1.6),
    "finish_reason": Signal("finish reason of model calls", 0.8, 0.8),
    "model_calls": Signal("model calls in a run", 0.2, 0.2, unit="calls", min_difference=1),
    "model_duration": Signal("duration of model calls", 0.8, 0.3, unit="ms", min_difference=_MIN_MS),
    "tokens": Signal("{} tokens in a run", 0.25, 0.2, unit="tokens", min_difference=10),
    "reply": Signal("runs with a reply"),
    "reply_length": Signal("reply length", 0.7, 0.7, unit="characters", min_difference=10),
    "reply_structure": Signal("reply structure", 0.7, 0.7),
    "refusal": Signal("refusals", min_difference=_MIN_ALARMING_SHARE),
    "decision": Signal("decision {}", min_difference=_MIN_ALARMING_SHARE),
    "outcome": Signal("outcome of decision {}"),
    "marked": Signal("runs marked {}", min_difference=_MIN_ALARMING_SHARE),
    "empty_retrieval": Signal("empty results of retrieval {}", 1.5, 1.0, min_difference=_MIN_ALARMING_SHARE),
    "step": Signal("step {}"),
    "step_count": Signal("calls of {}", 0.6, 0.2, unit="calls", min_difference=1),
    "log": Signal("log line {}"),
    "error_log": Signal("error log {}", 1.3, 0.3, min_difference=_MIN_ALARMING_SHARE, alpha_weight=3),
    "exception": Signal("exception {}", 1.5, 0.3, min_difference=_MIN_ALARMING_SHARE, alpha_weight=3),
    "failure": Signal("failures of {}", 1.3, 0.3, min_difference=_MIN_ALARMING_SHARE, alpha_weight=3),
    "status": Signal("status of {}", min_difference=_MIN_ALARMING_SHARE),
    "own_duration": Signal("duration of {}, less its steps", 1.2, 0.2, unit="ms", min_difference=_MIN_MS),
    "step_duration": Signal("duration of {}", 1.2, 0.2, unit="ms", min_difference=_MIN_MS),
    "transit": Signal("duration of transit from {}", 1.2, 0.2, unit="ms", min_difference=_MIN_MS),
    "total_duration": Signal("total duration of {}", 0.2, 0.1, unit="ms", min_difference=_MIN_MS),
}
