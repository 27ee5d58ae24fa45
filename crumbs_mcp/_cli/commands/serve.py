import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli.options import show, warn, with_local_store


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=4318, help="4318 by default; 0 takes a free one.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here. Any but loopback needs tokens.")
@click.option("--allow-origin", multiple=True, metavar="URL", help="Take events from pages of this origin too.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Answer to this name too. It needs tokens.")
@click.option("--write-token", envvar="CRUMBS_WRITE_TOKEN", show_envvar=True, help="Lets its holder send events.")
@click.option("--read-token", envvar="CRUMBS_READ_TOKEN", show_envvar=True, help="Lets its holder read them.")
@with_local_store
def command(
    store: Store,
    port: int,
    host: str,
    allow_origin: tuple[str, ...],
    allow_host: tuple[str, ...],
    write_token: str | None,
    read_token: str | None,
) -> None:
    """Receive OpenTelemetry and browser events, and serve the viewer and MCP over HTTP.

    Give tokens in the environment: other users of a machine can see a command line.
    """
    from crumbs_mcp._server.policy import make_policy

    policy = make_policy(host, allow_host, allow_origin, write_token, read_token)

    from crumbs_mcp._server.server import base_url, listen, serve

    with listen(host, port) as listener:
        url = base_url(listener)
        lines = [
            f"Crumbs is serving {store.path} at {url}",
            f"  OpenTelemetry  OTEL_EXPORTER_OTLP_ENDPOINT={url} OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
            f'  In a page      <script src="{url}/crumbs.js"></script>',
            f"  MCP            {url}/mcp",
            f"  Viewer         {url}/",
        ]
        if policy.has_tokens:
            writing = "needs the write token" if policy.write_token else "is off without CRUMBS_WRITE_TOKEN"
            reading = "needs the read token" if policy.read_token else "is off without CRUMBS_READ_TOKEN"
            lines.append(f"Listening on {host}. Sending events {writing}; reading {reading}.")
        serve(store, listener, policy, lambda: show("\n".join(lines)), warn)
