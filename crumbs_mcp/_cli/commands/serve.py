from typing import Any

import click

from crumbs_core.storage.limits import parse_size
from crumbs_mcp._cli.options import BadInput, local_folder_option, named_folder, show, warn

_TEAM_REQUESTS, _TEAM_BYTES = 60_000, "1GB"


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=4318, help="4318 by default; 0 takes a free one.")
@click.option("--grpc-port", type=click.IntRange(0, 65535), help="Also take OTLP over gRPC; 4317 is usual.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here. Any but loopback needs tokens.")
@click.option("--allow-origin", multiple=True, metavar="URL", help="Take events from pages of this origin too.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Answer to this name too. It needs tokens.")
@click.option("--write-token", envvar="CRUMBS_WRITE_TOKEN", show_envvar=True, help="Lets its holder send events.")
@click.option("--read-token", envvar="CRUMBS_READ_TOKEN", show_envvar=True, help="Lets its holder read them.")
@click.option(
    "--database",
    envvar="CRUMBS_DATABASE_URL",
    show_envvar=True,
    metavar="URL",
    help="Serve a team's projects from PostgreSQL, with tokens from `crumbs token`.",
)
@click.option(
    "--requests-per-minute",
    type=click.IntRange(0),
    metavar="N",
    help=f"For each token; 0 is no limit. With --database {_TEAM_REQUESTS}, else none.",
)
@click.option(
    "--bytes-per-minute", metavar="SIZE", help=f"For each token, unpacked. With --database {_TEAM_BYTES}, else none."
)
@click.option(
    "--max-body", default="none", metavar="SIZE", help="Refuse a larger request, even if its route would not."
)
@local_folder_option
def command(
    port: int,
    grpc_port: int | None,
    host: str,
    allow_origin: tuple[str, ...],
    allow_host: tuple[str, ...],
    write_token: str | None,
    read_token: str | None,
    database: str | None,
    **rates: Any,
) -> None:
    """Receive OpenTelemetry, Sentry and browser events, and serve the viewer and MCP over HTTP.

    Give tokens and the database's URL in the environment: other users of a machine can see a command line.
    """
    from crumbs_core.storage.opening import open_local
    from crumbs_ingest.receiver.quotas import Limits
    from crumbs_mcp._server.policy import make_policy, team_policy

    database = _chosen_database(database)
    limits = Limits(*_limits(is_team=database is not None, **rates))
    if database is None:
        store = open_local(named_folder())
        policy = make_policy(host, allow_host, allow_origin, write_token, read_token, limits)
    else:
        policy = team_policy(allow_host, allow_origin, limits)

    from crumbs_mcp._server.server import base_url, free_address, listen, serve, site_gate, with_grpc

    with listen(host, port) as listener:
        url = base_url(listener)
        key, attribute = ("WRITE_TOKEN", ' data-token="WRITE_TOKEN"') if policy.has_tokens else ("crumbs", "")
        lines = [
            f"Crumbs is serving {store.path if database is None else 'the projects of a database'} at {url}",
            f"  OpenTelemetry  OTEL_EXPORTER_OTLP_ENDPOINT={url} OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
            f"  Sentry         SENTRY_DSN={url.replace('//', f'//{key}@')}/1",
            f'  In a page      <script src="{url}/crumbs.js"{attribute}></script>',
            f"  MCP            {url}/mcp",
            f"  Viewer         {url}/",
        ]
        if policy.team:
            lines.append(f"  Crumbs         CRUMBS_URL={url}")
            lines.append(f"Listening on {host}. Sending and reading need tokens, which `crumbs token create` makes.")
            if write_token or read_token:
                lines.append("CRUMBS_WRITE_TOKEN and CRUMBS_READ_TOKEN in the server's environment are not used.")
        elif policy.has_tokens:
            writing = "needs the write token" if policy.write_token else "is off without CRUMBS_WRITE_TOKEN"
            reading = "needs the read token" if policy.read_token else "is off without CRUMBS_READ_TOKEN"
            lines.append(f"Listening on {host}. Sending events {writing}; reading {reading}.")
        if database is None:
            opening = site_gate(store, listener, policy, warn)
        else:
            from crumbs_mcp._server.team import team_gate

            opening = team_gate(database, policy, warn)
        if grpc_port is not None:
            address, grpc_port, grpc_url = free_address(host, grpc_port)
            lines.insert(2, f"  over gRPC      OTEL_EXPORTER_OTLP_ENDPOINT={grpc_url} OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
            opening = with_grpc(opening, address, grpc_port)
        serve(opening, listener, lambda: show("\n".join(lines)))


def _chosen_database(url: str | None) -> str | None:
    """`--dir` counts before `$CRUMBS_DATABASE_URL`. The tokens' variables may be meant for another command."""

    def is_typed(name: str) -> bool:
        return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE

    if url is None or (named_folder() and not is_typed("database")):
        return None
    if named_folder():
        raise BadInput("A server has one store. Give --database for a team's, or --dir for a folder, but not both.")
    if is_typed("write_token") or is_typed("read_token"):
        raise BadInput(
            "A team's server takes no --write-token or --read-token. `crumbs token create` makes a project's tokens."
        )
    return url


def _limits(
    is_team: bool, requests_per_minute: int | None, bytes_per_minute: str | None, max_body: str
) -> tuple[int | None, int | None, int | None]:
    return (
        _TEAM_REQUESTS if requests_per_minute is None and is_team else requests_per_minute,
        parse_size(bytes_per_minute or (_TEAM_BYTES if is_team else "none"), "--bytes-per-minute"),
        parse_size(max_body, "--max-body"),
    )
