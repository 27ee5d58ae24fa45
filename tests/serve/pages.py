"""A web site whose page has the browser script."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.processes import wait_for
from tests.support.stores import stored


class Handler(BaseHTTPRequestHandler):
    """Gives the site's page for `/`, and for other paths the status, `to` and `allow` that the query asks for."""

    def answer(self):
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.command, url.path, self.headers))
        if url.path == "/hang":
            self.server.closing.wait()
        if url.path in ("/hang", "/drop"):
            return
        self.send_response(int(query.get("status", 200)))
        self.send_header("content-type", "text/html; charset=utf-8")
        self.send_header("access-control-allow-origin", "*")
        self.send_header("access-control-allow-headers", query.get("allow", ""))
        self.send_header("location", query.get("to", ""))
        self.end_headers()
        self.wfile.write(self.server.html.encode() if url.path == "/" else body)

    do_GET = do_HEAD = do_POST = do_OPTIONS = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def web_site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url, site.seen, site.closing = f"http://127.0.0.1:{site.server_port}", [], threading.Event()
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        yield site
        site.closing.set()
        site.shutdown()


class Visit:
    def __init__(self, page, server, site, service):
        self.page, self.server, self.site, self.service, self.errors = page, server, site, service, []
        page.on("pageerror", lambda error: self.errors.append(error.message))

    def open(self, body, settings="", head=""):
        tag = f'<script src="{self.server.url}/crumbs.js" data-service="{self.service}" {settings}></script>'
        self.site.html = f'<!doctype html><link rel="icon" href="data:,">{head}{tag}\n{body}'
        self.page.goto(self.site.url)

    def events(self, kind=None, count=1):
        """This visit's, once there are so many."""

        def found():
            self.page.wait_for_timeout(1)  # lets Playwright deliver its events
            events = [event for event in stored(self.server.store, kind) if event.get("service") == self.service]
            return events if len(events) >= count else None

        return wait_for(found, 30)

    def header(self, path, name="traceparent"):
        return next(headers[name] for _, seen, headers in reversed(self.site.seen) if seen == path)
