"""An action is a coding agent's tool call, together with its result and its edits."""

from dataclasses import dataclass, field
from functools import cached_property

from crumbs_core.model.event import Event, mapping_of, text_of
from crumbs_core.model.kinds import FileEdit, ToolCall, ToolResult
from crumbs_core.parsing.log_exceptions import error_line
from crumbs_core.parsing.log_signs import Verdict, shows
from crumbs_core.parsing.shell import Command, parse_script
from crumbs_mcp._coding_agents.trail.commands import CHECKS, Purpose, purpose_of, without_launcher

_PURPOSE_BY_CATEGORY = {
    "read": Purpose.LOOK,
    "search": Purpose.LOOK,
    "edit": Purpose.EDIT,
    "plan": Purpose.PLAN,
    "agent": Purpose.AGENT,
}
_SUBJECT_KEYS = ("pattern", "query", "url", "description", "prompt", "path", "file_path")
_MAX_TEXT = 20_000


@dataclass(frozen=True)
class ActionFailure:
    command: str
    exit_code: float | None
    error: str
    """The line of the output that is likeliest to say what went wrong."""
    action: "Action" = field(repr=False)


@dataclass(eq=False)
class Action:
    event: ToolCall | FileEdit
    """An edit that was logged without a call is an action of its own."""
    result: ToolResult | None
    edits: list[FileEdit] = field(default_factory=list)

    @property
    def events(self) -> list[Event]:
        return list(dict.fromkeys(event for event in (self.event, self.result, *self.edits) if event))

    @property
    def last_event(self) -> Event:
        """The result, or the call if it has none."""
        return self.result or self.event

    @property
    def script(self) -> str:
        """The shell script that it runs, if any."""
        return ToolCall.command.of(self.event) or self._argument("command")

    @property
    def output(self) -> str:
        return text_of(self.result.output) if self.result else ""

    @property
    def output_tail(self) -> str:
        """The end of the output, where a command says how it went."""
        return self.output[-_MAX_TEXT:]

    @property
    def subject(self) -> str:
        """What an action without a script is about, such as a path or a search pattern."""
        candidates = [self.event.path, *map(self._argument, _SUBJECT_KEYS), *(edit.path for edit in self.edits)]
        return next(filter(None, candidates), "")

    @cached_property
    def commands(self) -> list[Command]:
        return parse_script(self.script[:_MAX_TEXT]) if self.script else []

    @cached_property
    def purpose(self) -> Purpose:
        """Of a script with several purposes, the one that matters most."""
        purposes = {purpose_of(command) for command in self.commands}
        for check in CHECKS:
            if check in purposes:
                return check
        if self.edits:
            return Purpose.EDIT
        if purposes == {Purpose.LOOK}:
            return Purpose.LOOK
        return _PURPOSE_BY_CATEGORY.get(ToolCall.category.of(self.event), Purpose.OTHER)

    @cached_property
    def signature(self) -> str:
        """Equal for two runs of one command, whatever folder it changes to first and however its output is cut."""
        main = [command for command in self.commands if purpose_of(command) == self.purpose]
        return "; ".join(map(without_launcher, main or self.commands)) or f"{self.event.name} {self.subject}"

    @property
    def denied(self) -> bool:
        return self.result is not None and self.result.status == "denied"

    @cached_property
    def passed(self) -> bool | None:
        """None if the outcome was not recorded.

        A later command, such as `| tail`, hides the exit status of a test or a build. Its output then decides.
        """
        by_status = self._passed_by_status()
        if self.denied or self.purpose not in CHECKS:
            return by_status
        if by_status is not None and purpose_of(self.commands[-1]) == self.purpose:
            return by_status
        failure = Verdict.TESTS_FAILED if self.purpose == Purpose.TEST else Verdict.BUILD_FAILED
        if shows(self.output_tail, failure):
            return False
        if self.purpose == Purpose.TEST and shows(self.output_tail, Verdict.TESTS_PASSED):
            return True
        return by_status

    @property
    def failed(self) -> bool:
        return self.passed is False

    @property
    def failure(self) -> ActionFailure:
        """How an action that `failed` did so."""
        exit_code = self.result.exit_code if self.result else None
        return ActionFailure(self.signature, exit_code, error_line(self.output_tail), self)

    def _passed_by_status(self) -> bool | None:
        if not self.result or self.denied:
            return None
        if self.result.failed or self.result.exit_code:
            return False
        return True if self.result.status == "ok" or self.result.exit_code == 0 else None

    def _argument(self, key: str) -> str:
        return text_of(mapping_of(ToolCall.arguments.of(self.event)).get(key))
