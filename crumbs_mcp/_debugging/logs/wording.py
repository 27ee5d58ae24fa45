"""The sentences for errors in logs."""

from collections.abc import Iterator

from crumbs_mcp._debugging.logs.detect_error_lines import ErrorLine
from crumbs_mcp._debugging.logs.detect_error_logs import LoggedError
from crumbs_mcp._render.labels import at
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.phrases import times
from crumbs_mcp._render.quoting import quote, value


@wording.register
def _error_line(facts: ErrorLine, page: Page) -> Iterator[str]:
    yield f"Line {facts.line:.0f}: {quote(facts.text, 200 if facts.is_first else 100)}{times(facts.count)}"


@wording.register
def _logged_error(facts: LoggedError, page: Page) -> Iterator[str]:
    yield f"Error logged{at(facts.record)}: {quote(facts.message, 300)}{times(facts.count)}"
    if facts.attributes:
        yield f"With {value(facts.attributes)}"
