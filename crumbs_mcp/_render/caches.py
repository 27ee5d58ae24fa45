"""What a run did with a cache, in one line."""

from crumbs_core.model.kinds import Cache
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import at, label
from crumbs_mcp._render.quoting import name, quote, value


def cache_line(event: Cache, limit: int) -> str:
    """Return words such as `cache hit «price:7» -> «1200»` or `cache SET «price:7» to «1200» for 60 s`."""
    if not event.command:
        if event.operation and event.folded:
            return f"{phrases.count(event.folded, 'further call')} to a cache, only counted"
        return f"{label(event)} {value(event.data, limit)}" if event.data else label(event)
    text = _read(event, limit) if event.hit is not None else _command(event, limit)
    return text + (f" (and {event.folded:.0f} more, only counted)" if event.folded else "")


def lifetime(ttl: float) -> str:
    return f" for {phrases.duration(max(0, ttl) * 1000)}"


def _read(event: Cache, limit: int) -> str:
    return (
        f"cache hit {quote(event.key)} -> {value(event.value, limit)}"
        if event.hit
        else f"cache miss {quote(event.key)}"
    )


def _command(event: Cache, limit: int) -> str:
    text = f"cache {name(event.command, 30)}" + (f" {quote(event.key)}" if event.key else "")
    if event.has(Cache.value):
        text += f" to {value(event.value, limit)}"
    if event.has(Cache.arguments):
        text += f" with {value(event.arguments, limit)}"
    if type(event.ttl) in (int, float):
        text += lifetime(event.ttl)
    if event.operation != "other":
        text += at(event)
    if event.has(Cache.result):
        text += f" -> {value(event.result, limit)}"
    if event.applied is False and not event.error:
        text += ", which changed nothing"
    return text
