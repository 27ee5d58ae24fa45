"""What drift looks at, how large a change must be to count, and how much it says about a cause."""

from typing import NamedTuple


class Signal(NamedTuple):
    label: str
    """Names the feature; `{}` is its subject."""
    unit: str = "share"
    """A share of runs is tested with Fisher's test, any other unit with Mann-Whitney's."""
    least: float = 0.1
    """The smallest difference that counts. A number's median must also change by `LEAST_RATIO`."""
    rises: float = 1.0
    falls: float = 1.0
    """What a rise and a fall weigh in the ranking: causes above symptoms, and worse above better."""
    weight: float = 1.0
    """Its share of alpha."""


LEAST_RATIO = 1.3
_LEAST_MS = 10

SIGNALS = {
    "tool": Signal("use of tool {}", weight=5),
    "tool_calls": Signal("calls of tool {} in a run that uses it", "calls", 1, 0.5, 0.3),
    "tool_error": Signal("failures of tool {}", least=0.05, rises=1.5),
    "tool_denied": Signal("denials of tool {}", least=0.05),
    "tool_reply": Signal("shape of the reply of tool {}", rises=1.5, falls=1.5),
    "tool_schema": Signal("schema of tool {}", rises=1.5, falls=1.5),
    "tool_duration": Signal("duration of tool {}", "ms", _LEAST_MS, 1, 0.3),
    "model": Signal("model", rises=1.6, falls=1.6),
    "prompt_version": Signal("prompt version", rises=1.6, falls=1.6),
    "finish_reason": Signal("finish reason of model calls", rises=0.8, falls=0.8),
    "model_calls": Signal("model calls in a run", "calls", 1, 0.2, 0.2),
    "model_duration": Signal("duration of model calls", "ms", _LEAST_MS, 0.8, 0.3),
    "tokens": Signal("{} tokens in a run", "tokens", 10, 0.25, 0.2),
    "reply": Signal("runs with a reply"),
    "reply_length": Signal("reply length", "characters", 10, 0.7, 0.7),
    "reply_structure": Signal("reply structure", rises=0.7, falls=0.7),
    "refusal": Signal("refusals", least=0.05),
    "decision": Signal("decision {}", least=0.05),
    "outcome": Signal("outcome of decision {}"),
    "marked": Signal("runs marked {}", least=0.05),
    "empty_retrieval": Signal("empty results of retrieval {}", least=0.05, rises=1.5),
    "step": Signal("step {}"),
    "step_count": Signal("calls of {}", "calls", 1, 0.6, 0.2),
    "log": Signal("log line {}"),
    "error_log": Signal("error log {}", least=0.05, rises=1.3, falls=0.3, weight=3),
    "exception": Signal("exception {}", least=0.05, rises=1.5, falls=0.3, weight=3),
    "failure": Signal("failures of {}", least=0.05, rises=1.3, falls=0.3, weight=3),
    "status": Signal("status of {}", least=0.05),
    "own_duration": Signal("duration of {}, less its steps", "ms", _LEAST_MS, 1.2, 0.2),
    "step_duration": Signal("duration of {}", "ms", _LEAST_MS, 1.2, 0.2),
    "transit": Signal("duration of transit from {}", "ms", _LEAST_MS, 1.2, 0.2),
    "total_duration": Signal("total duration of {}", "ms", _LEAST_MS, 0.2, 0.1),
}
