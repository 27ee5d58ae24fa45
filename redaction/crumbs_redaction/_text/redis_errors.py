"""The command that redis-py quotes when a pipeline fails. Only its name and key stay, since the rest has no names."""

from collections.abc import Iterator

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule, text_of

_LONGEST_COMMAND = 2000


def _arguments(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    done = 0
    for _, start in hits:
        if start < done:
            continue
        command, found, _ = data[start : start + _LONGEST_COMMAND].partition(b") of pipeline caused error")
        if not found:  # the text was cut
            command = command.partition(b"\n")[0]
        done = start + len(command)
        if len(parts := command.split(b" ", 2)) == 3 and parts[2]:
            yield MaskRange(done - len(parts[2]), done, Kind.PASSWORD, text_of(parts[2]))


RULE = TextRule(r"Command # \d+ \([A-Z]", _arguments)
