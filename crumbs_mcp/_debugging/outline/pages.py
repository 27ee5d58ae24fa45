"""What an HTML reply says. Its markup would fill a summary with the start of a page's head."""

from html.parser import HTMLParser

from crumbs_core.model.kinds import HttpServer

_MAX_PARSED = 40_000
_UNREAD = ("script", "style", "nav", "header", "svg", "template", "noscript", "select")


def is_html(request: HttpServer) -> bool:
    """Whether a reply is a page, or a fragment of one."""
    start = body.lstrip()[:14].lower() if isinstance(body := request.response_body, str) else ""
    is_declared = "html" in str(request.response_headers.get("content-type"))
    return start.startswith(("<!doctype html", "<html")) or (is_declared and start.startswith("<"))


def page_text(html: str) -> str:
    """Return a page's title, its error messages, and then the text of its main part."""
    reader = _Reader()
    reader.feed(html[:_MAX_PARSED])
    parts = (" ".join(" ".join(words).split()) for words in (reader.title, reader.errors, reader.main or reader.rest))
    return " | ".join(filter(None, parts))


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title: list[str] = []
        self.errors: list[str] = []
        self.main: list[str] = []
        self.rest: list[str] = []
        self._open: list[tuple[str, list[str] | None]] = [("", self.rest)]
        """The open elements, each with the list that takes its text."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        target, classes = self._open[-1][1], dict(attrs).get("class") or ""
        if target is None or tag in _UNREAD:
            target = None
        elif tag == "title":
            target = self.title
        elif tag in ("p", "ul", "span") and ("error" in classes or "invalid" in classes):
            target = self.errors
        elif tag == "main":
            target = self.main
        self._open.append((tag, target))

    def handle_endtag(self, tag: str) -> None:
        place = next((n for n in range(len(self._open) - 1, 0, -1) if self._open[n][0] == tag), None)
        if place:
            del self._open[place:]

    def handle_data(self, data: str) -> None:
        if (target := self._open[-1][1]) is not None and data.strip():
            target.append(data)

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """The base class raises an error for a section of an unknown kind."""
        return self.parse_bogus_comment(i)
