"""The evidence against a function. It holds only plain, redacted values, because an export stores it."""

from dataclasses import dataclass, field
from typing import Any, Literal

Symptom = Literal["crash", "assertion", "statement", "row", "reply", "request"]
"""Where a bad value ended up."""


@dataclass(frozen=True)
class CallPlace:
    """A recorded call: the id of the operation whose trace has it, and that trace's clock at its start."""

    operation: str
    start: int


@dataclass(frozen=True)
class Condition:
    """What leads to a block. `kind` is the block's, and `values` are those of the variables in `text`."""

    kind: str
    text: str
    values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class NewBranch:
    """Passing runs ran the function, but none took this block."""

    condition: Condition
    passing: int
    is_first: bool
    kind: Literal["new_branch"] = "new_branch"


@dataclass(frozen=True)
class NewFunction:
    """No passing run ran the function."""

    kind: Literal["new_function"] = "new_function"


@dataclass(frozen=True)
class NewCombination:
    """Passing runs took each of two blocks, but none took both."""

    first: Condition
    second: Condition
    kind: Literal["new_combination"] = "new_combination"


@dataclass(frozen=True)
class MissingBranch:
    """Every passing run of the function took this block, and this run did not."""

    passing: int
    kind: Literal["missing_branch"] = "missing_branch"


@dataclass(frozen=True)
class MissingCall:
    """In every passing run that was read, the function called `callee`. In this run nothing did."""

    callee: str
    kind: Literal["missing_call"] = "missing_call"


@dataclass(frozen=True)
class Coverage:
    """How many of the failing and the passing runs took a block. This run counts as failing."""

    failing: int
    all_failing: int
    passing: int
    all_passing: int
    condition: Condition
    kind: Literal["coverage"] = "coverage"


@dataclass(frozen=True)
class Birth:
    """The function is the first to have a value that ended up in a symptom. It gave it to `callee`, or returned it."""

    value: Any
    symptom: Symptom
    callee: str | None = None
    odd_from: int = 0
    """In a text, where the part begins that is odd."""
    is_sent: bool = False
    """Whether the function itself gave it to the database."""
    kind: Literal["birth"] = "birth"


@dataclass(frozen=True)
class Supplied:
    """The function returned a value to `caller`. The value was bad, or the caller then crashed or made a bad one."""

    value: Any
    caller: str
    kind: Literal["supplied"] = "supplied"


@dataclass(frozen=True)
class CalledSuspect:
    """The function made the call for which a leading suspect is named."""

    callee: str
    kind: Literal["called_suspect"] = "called_suspect"


@dataclass(frozen=True)
class Swallowed:
    """An exception that the application caught, and that no passing run has. Both places are `file:line`."""

    type: str
    arguments: Any
    raised_at: str
    caught_at: str
    is_origin: bool = False
    """Whether the function is the one that raised it."""
    kind: Literal["swallowed"] = "swallowed"


@dataclass(frozen=True)
class UnusualValue:
    """The function returned a value of another shape than in passing runs, or gave one to `callee` as `parameter`."""

    value: Any
    usual: list[str]
    callee: str | None = None
    parameter: str | None = None
    kind: Literal["unusual_value"] = "unusual_value"


@dataclass(frozen=True)
class ChangedResult:
    """For equal arguments, passing runs agree on another result."""

    value: Any
    usual: Any
    kind: Literal["changed_result"] = "changed_result"


@dataclass(frozen=True)
class NewCall:
    """No passing run that was read has a call with these arguments, this path and this result."""

    kind: Literal["new_call"] = "new_call"


@dataclass(frozen=True)
class NewInput:
    """The function was given a value that came with the run's input, and with that of no passing run."""

    value: Any
    kind: Literal["new_input"] = "new_input"


@dataclass(frozen=True)
class SharedWord:
    """The function's name has a word of the run's URL, or of its test's name."""

    value: str
    within: Literal["URL", "test's name"]
    kind: Literal["shared_word"] = "shared_word"


@dataclass(frozen=True)
class OnStack:
    """The exception that failed the run went through the function. At depth 0 it is the application's innermost."""

    type: str
    depth: int
    kind: Literal["on_stack"] = "on_stack"


@dataclass(frozen=True)
class ChangedCode:
    """The function's text has changed lately. `commit` is empty if none is known."""

    commit: str
    kind: Literal["changed_code"] = "changed_code"


Facts = (
    NewBranch
    | NewFunction
    | NewCombination
    | MissingBranch
    | MissingCall
    | Coverage
    | Birth
    | Supplied
    | CalledSuspect
    | Swallowed
    | UnusualValue
    | ChangedResult
    | NewCall
    | NewInput
    | SharedWord
    | OnStack
    | ChangedCode
)


@dataclass(frozen=True)
class Evidence:
    """Some facts about the function with this id. `strength`, mostly up to 1, compares them with others alike."""

    function: str
    line: int
    facts: Facts
    strength: float
    call: CallPlace | None = None


@dataclass(frozen=True)
class RankedFunction:
    """`evidence` has the weightiest first. `arguments` and the returned `values` are those of `call`."""

    file: str
    function: str
    line: int
    evidence: list[Evidence]
    arguments: dict[str, Any]
    values: list[Any]
    call: CallPlace | None


@dataclass(frozen=True)
class Ranking:
    """The suspects of a run, the likeliest first."""

    suspects: list[RankedFunction] = field(default_factory=list)
    failed: bool = False
    passing: int = 0
    """How many passing runs it was compared with."""
    calls_made: int = 0
    calls_kept: int = 0

    @property
    def calls(self) -> dict[str, set[int]]:
        """By the id of an operation, the `start` of each of the calls that the suspects rest on."""
        found: dict[str, set[int]] = {}
        for suspect in self.suspects:
            for call in filter(None, [suspect.call, *(evidence.call for evidence in suspect.evidence)]):
                found.setdefault(call.operation, set()).add(call.start)
        return found
