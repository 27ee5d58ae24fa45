"""A tool call of a coding agent, with its result and its edits."""

from dataclasses import dataclass, field
from functools import cached_property

from crumbs_core.model.event import Event, text_of
from crumbs_mcp._coding_agents.trail import shell

_BY_CATEGORY = {"read": "look", "search": "look", "edit": "edit", "plan": "plan", "agent": "agent"}
_SUBJECTS = ("pattern", "query", "url", "description", "prompt", "path", "file_path")


@dataclass(eq=False)
class Call:
    event: Event
    result: Event | None
    edits: list[Event] = field(default_factory=list)

    @property
    def events(self) -> list[Event]:
        return list(dict.fromkeys(filter(None, [self.event, self.result, *self.edits])))

    @property
    def command(self) -> str:
        return self.event.text("command") or text_of(self.event.mapping("arguments").get("command"))

    @property
    def output(self) -> str:
        return self.result.text("output") if self.result else ""

    @property
    def subject(self) -> str:
        """What a call without a command is about."""
        given = (text_of(self.event.mapping("arguments").get(key)) for key in _SUBJECTS)
        edited = (edit.text("path") for edit in self.edits)
        return self.event.text("path") or next(filter(None, [*given, *edited]), "")

    @cached_property
    def commands(self) -> list[list[str]]:
        return shell.simple_commands(self.command)

    @cached_property
    def purpose(self) -> str:
        """`look`, `edit`, `test`, `build`, `plan`, `agent` or `other`. Of several, the one that matters most."""
        purposes = {shell.purpose_of(words) for words in self.commands}
        if check := next((check for check in ("test", "build") if check in purposes), None):
            return check
        if self.edits:
            return "edit"
        return "look" if purposes == {"look"} else _BY_CATEGORY.get(self.event.text("category"), "other")

    @cached_property
    def gist(self) -> str:
        """Equal for two runs of one command, whatever folder it changes to first and however its output is cut."""
        checks = [words for words in self.commands if shell.purpose_of(words) == self.purpose]
        return "; ".join(map(shell.program, checks or self.commands)) or f"{self.event.name} {self.subject}"

    @property
    def denied(self) -> bool:
        return self.result is not None and self.result.status == "denied"

    @cached_property
    def passed(self) -> bool | None:
        """None if that was not recorded. A check's output counts for more than the status of the pipeline it is in."""
        if not self.result or self.denied:
            return None
        code = self.result.number("exit_code")
        status = False if self.result.failed or code else True if self.result.status == "ok" or code == 0 else None
        if self.purpose not in ("test", "build"):
            return status
        said = shell.verdict("test" if self.purpose == "test" else "build", self.output)
        is_last = shell.purpose_of(self.commands[-1]) == self.purpose
        return status if said is None or (is_last and status is not None) else said

    @property
    def failed(self) -> bool:
        return self.passed is False
