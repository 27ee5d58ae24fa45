"""The parsers of text that Crumbs wrote itself, each with good input and the errors that it may raise."""

from crumbs_core.errors import CrumbsError
from crumbs_core.parsing.bodies import decode_body
from crumbs_core.parsing.llm.replies import read_reply
from crumbs_core.parsing.llm.streams import assemble
from crumbs_core.parsing.log_exceptions import ExceptionFinder, error_line
from crumbs_core.parsing.log_lines import judge, parse_line
from crumbs_core.parsing.loose_values import without_codes
from crumbs_core.parsing.shell import parse_script
from crumbs_core.parsing.stacks import parse_stack
from crumbs_core.storage.index.fts_syntax import indexed_text, match_expression
from crumbs_ingest.helper import columns
from crumbs_ingest.importers.formats.transcripts.patches import patch_edits, shell_edits
from crumbs_mcp._agents.values import Supplied
from crumbs_mcp._coding_agents.trail.commands import purpose_of
from crumbs_mcp._queries.arguments import time_argument
from crumbs_recorder._databases.postgres.writes import parse_write
from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._shared import sql
from crumbs_recorder._shared.ids import bundle_id, parse_traceparent
from crumbs_redaction import Redactor

WRITES = [
    "UPDATE ONLY shop.\"Orders\" o SET (a, b) = (1, 'x''y'), c[1] = $1 WHERE id IN (%s, 2) RETURNING id AS n; -- end",
    "INSERT INTO t AS x (a, password) VALUES (1, E'\\''), (?, $$b$$) ON CONFLICT (a) DO UPDATE SET b = 1 RETURNING *",
    "DELETE FROM t /* all */ WHERE a IS DISTINCT FROM :a",
]
SQL = [*WRITES, "WITH c AS (SELECT 1) SELECT DISTINCT u.name AS n, count(*), [a b] FROM main.users u JOIN c ON 1"]
STACKS = [
    'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\nKeyError: 7\n\n'
    "During handling of the above exception, another exception occurred:\n\nValueError",
    "TypeError: x\n    at async f (file:///a/b.js:1:2)\nf@http://a/b.js:3:4\nCaused by: E\n\tat a/b.C.d(C.java:5)",
]
PATCH = (
    "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@ f\n a\n-b\n+c\n*** Add File: c\n+d\n*** End Patch"
)
SHELL = [
    f"cd src && apply_patch <<'EOF'\n{PATCH}\nEOF",
    "A=1 timeout 5 uv run pytest -q 2>&1 | tail; cat > 'a b' <<-E\nx\nE\nbash -lc \"sed -i s/a/b/ f\"",
]
STREAMS = [
    'data: {"choices": [{"delta": {"content": "a", "tool_calls": [{"index": 0, "function": {"name": "f"}}]}}]}\n',
    'data: {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}}\n'
    'data: {"type": "content_block_delta", "index": 0, "delta": {"text": "a"}}\ndata: [DONE]\n',
]
LINES = ["\x1b[31m2026-03-02T10:15:04.5+01:00 a.c:1:2: error: x\x1b]0;t\x07\r", '{"time": 1772446504, "level": 50}']
SECRETS = ['curl -u ann:pw https://a:b@c.test/?token=abc%40d --password \'x y\' {"ssn": "078-05-1120"} a@b.org', *SQL]
_redactor = Redactor()


def _stream(text):
    return read_reply(assemble(text).body)


def _body(text):
    kind, _, body = text.partition("\n")
    return decode_body(body.encode(), {"content-type": kind})


def _log_line(text):
    line = parse_line(without_codes(text))
    return list(judge(line, {}, ExceptionFinder(), 0)), line.moment, error_line(text)


def _claims(text):
    supplied = Supplied()
    supplied.add(text[: len(text) // 2])
    return list(supplied.missing(text))


def _redact(text):
    assert "<dropped" not in _redactor.redact(text)


PARSERS = {
    "sql shape": (sql.shape, SQL, ()),
    "sql columns": (lambda text: columns.column_names(text, ("n", "x", "y")), SQL, ()),
    "sql writes": (parse_write, WRITES, (NoImages,)),
    "stack traces": (parse_stack, STACKS, ()),
    "patches": (lambda text: patch_edits(text, "/srv"), [PATCH], ()),
    "shell edits": (lambda text: shell_edits(text, "/srv"), SHELL, ()),
    "shell commands": (lambda text: [purpose_of(command) for command in parse_script(text)], SHELL, ()),
    "model streams": (_stream, STREAMS, ()),
    "log lines": (_log_line, LINES, ()),
    "bodies": (_body, ["application/json; charset=utf-8\n[1]", "application/x-www-form-urlencoded\na=%41&b"], ()),
    "ids": (lambda text: (bundle_id(text), parse_traceparent(text)), [f"00-{'a1' * 16}-{'b2' * 8}-01"], ()),
    "times": (
        lambda text: time_argument(text, "at"),
        ["2026-03-02T10:15:04+01:00", "2026-03-02", "1.5h"],
        (CrumbsError,),
    ),
    "search words": (
        lambda text: (indexed_text(text), match_expression(text)),
        ['app/x.py "a b" 注文'],
        (CrumbsError,),
    ),
    "values in answers": (
        _claims,
        ["$1,299.50 or 7% on March 9th, the 5th of May, 2026-03-05: ORD-8842 https://a.b"],
        (),
    ),
    "redaction": (_redact, SECRETS, ()),
}
