"""A client that keeps cookies, fills in forms, and checks that each reply is the healthy one."""

from html.parser import HTMLParser
from typing import Any

import httpx

_TIMEOUT_SECONDS = 120


class Visitor(httpx.Client):
    def __init__(self, address: str) -> None:
        super().__init__(base_url=address, timeout=_TIMEOUT_SECONDS, trust_env=False)

    def ask(self, path: str, status: int = 200, method: str = "GET", **options: Any) -> httpx.Response:
        reply = self.request(method, path, **options)
        if reply.status_code != status:
            raise RuntimeError(f"{method} {path} answered {reply.status_code}, not {status}:\n{reply.text[:1000]}")
        return reply

    def browse(self, *paths: str, status: int = 200) -> None:
        for path in paths:
            self.ask(path, status)

    def submit(self, path: str, changes: dict[str, Any], status: int = 302) -> httpx.Response:
        """Load a page, and post the fields of its forms back to it with some changes."""
        return self.ask(path, status, "POST", data=fields_of(self.ask(path)) | changes)


def fields_of(page: httpx.Response) -> dict[str, Any]:
    form = _Fields()
    form.feed(page.text)
    return form.values


class _Fields(HTMLParser):
    """Collects the values that a browser would send for a page's fields."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, Any] = {}
        self._select = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        name, kind = given.get("name") or "", given.get("type")
        if tag == "select":
            self._select = name
        elif tag == "option" and "selected" in given:
            self.values.setdefault(self._select, []).append(given.get("value"))
        elif tag == "input" and name and kind not in ("submit", "file") and "__prefix__" not in name:
            if kind not in ("checkbox", "radio"):
                self.values[name] = given.get("value") or ""
            elif "checked" in given:
                self.values[name] = given.get("value") or "on"
