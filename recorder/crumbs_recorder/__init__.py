"""Record what a program does, as redacted bundles that a coding agent can read.

Importing this package loads only the standard library. Redacting and writing happen in a helper process.
"""

from crumbs_recorder import _loader  # noqa: F401 - it must come first, as it loads the others
from crumbs_recorder._api import attach, bundle, flush, init, log, span
from crumbs_recorder._http.asgi import asgi
from crumbs_recorder._http.wsgi import wsgi

__all__ = ["asgi", "attach", "bundle", "flush", "init", "log", "span", "wsgi"]
