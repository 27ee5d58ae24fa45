"""Cases in which «marked» parts of a text, or values wrapped in `Hide`, must be masked and all else must stay."""

import re
from dataclasses import dataclass

MASK = re.compile(r"<(?:secret|[a-z_]+:[0-9a-f]{12})>")


@dataclass
class Hide:
    value: object

    def __eq__(self, other):
        return bool(MASK.fullmatch(str(other)))


def query(statement, params=None, **more):
    return {"statement": statement, "params": params, **more}


def unmark(case):
    if isinstance(case, dict):
        return {key: unmark(item) for key, item in case.items()}
    if isinstance(case, list | tuple):
        return type(case)(map(unmark, case))
    if isinstance(case, str):
        return re.sub("[«»]", "", case)
    return case.value if isinstance(case, Hide) else case


def _blacked_out(value):
    if isinstance(value, dict):
        return {key: _blacked_out(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_blacked_out, value))
    if isinstance(value, str):
        return MASK.sub("█", re.sub("«[^»]*»", "█", value))
    return "█" if isinstance(value, Hide) else value


def assert_masks_the_marks(redact, case):
    masked = redact(unmark(case))

    assert _blacked_out(masked) == _blacked_out(case)
    assert redact(masked) == masked
