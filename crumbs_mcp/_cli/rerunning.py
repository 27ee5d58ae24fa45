"""What `crumbs rerun` asks before it sends a request. Without a terminal, one message names all that it needs."""

import sys
from typing import Any

import click

from crumbs_core.model.kinds import Http
from crumbs_mcp._admin.rerun.address import Address, NoAddress, address_for
from crumbs_mcp._admin.rerun.bodies import has_lost_fields
from crumbs_mcp._admin.rerun.gaps import BODY, LEFT_OUT, Gap, check_names, has_marker
from crumbs_mcp._admin.rerun.request import build_request, gaps_of, why_it_writes
from crumbs_mcp._admin.rerun.requests import rerun_request
from crumbs_mcp._admin.rerun.result import Rerun
from crumbs_mcp._admin.rerun.shell import Variables, curl_words
from crumbs_mcp._cli import options
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._runs.run import Run
from crumbs_mcp._source import Source

_REPLY_SECONDS = 60
_LOST_FIELDS = "The form was cut after this field. Add later ones with --set body.NAME=VALUE, or give --body FILE."


def curl_line(run: Run, url: str | None, given: dict[str, Any]) -> str:
    """Return the request as a command, in which a shell variable stands for each value that is missing."""
    _checked_gaps(run, given)
    variables = Variables()
    try:
        address = address_for(_request(run), url)
        base = address.origin + address.prefix
    except NoAddress:
        address, base = None, variables(Gap("base_url", ""))
    line = variables.line(curl_words(build_request(run, address, given, variables), base))
    if variables.names:
        options.warn(f"The command needs these shell variables, which the bundle lacks: {', '.join(variables.names)}.")
    return line


def ask_and_send(
    source: Source, run: Run, url: str | None, given: dict[str, Any], confirmed: bool, seconds: float | None
) -> Rerun:
    gaps = _checked_gaps(run, given)
    missing = [gap for gap in gaps if gap.name not in given]
    writes = None if confirmed else why_it_writes(run)
    has_terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    try:
        address = address_for(_request(run), url)
    except NoAddress as error:
        also = "" if has_terminal else _needs(run, missing, writes)
        raise options.BadInput(f"{error} It also needs:\n{also}" if also else str(error)) from error
    if not has_terminal and (needs := _needs(run, missing, writes)):
        raise options.BadInput(f"Nothing was sent to {address.origin}. Run the command again with:\n{needs}")
    try:
        given = given | {gap.name: _ask(gap) for gap in missing}
        if writes and not click.confirm(_question(run, address, writes), err=True):
            raise click.Abort
    except click.Abort as error:
        raise options.BadInput("Nothing was sent.") from error
    request = build_request(run, address, given, lambda gap: LEFT_OUT)
    secrets = [str(given[gap.name]) for gap in gaps if not gap.is_file and given[gap.name] is not LEFT_OUT]
    return rerun_request(source, run, request, address, secrets=secrets, seconds=seconds or _REPLY_SECONDS)


def _request(run: Run) -> Http:
    assert isinstance(run.operation, Http)
    return run.operation


def _checked_gaps(run: Run, given: dict[str, Any]) -> list[Gap]:
    gaps = gaps_of(run)
    check_names(given, gaps, open_ended=has_lost_fields(_request(run)))
    if masked := [key for key, value in given.items() if isinstance(value, str) and has_marker(value)]:
        raise options.BadInput(f"The value for {name(masked[0])} is itself a mask. Give the real value, or use --omit.")
    return [gap for gap in gaps if not (BODY in given and gap.name.startswith("body."))]


def _needs(run: Run, missing: list[Gap], writes: str | None) -> str:
    lines = [f"  {gap.option}   ({_why(gap)})" for gap in missing]
    if missing and has_lost_fields(_request(run)) and missing[-1].name != BODY:
        lines.append(f"      {_LOST_FIELDS}")
    if writes:
        lines.append(f"  --yes   (the request {writes}, so sending it again may change data)")
    if missing:
        lines.append("Masked and cut values are never sent. --omit NAME sends the request without one.")
    return "\n".join(lines)


def _why(gap: Gap) -> str:
    return f"for the body, because {gap.recorded}" if gap.name == BODY else f"recorded as {quote(gap.recorded, 100)}"


def _ask(gap: Gap) -> Any:
    what = "The path of a file" if gap.is_file else "The value"
    text = f"{what} of {name(gap.name)} ({_why(gap)}), or nothing to leave it out"
    return click.prompt(text, default="", show_default=False, hide_input=not gap.is_file, err=True) or LEFT_OUT


def _question(run: Run, address: Address, writes: str) -> str:
    request = _request(run)
    what = quote(f"{request.method} {request.url}", 200)
    return f"{what} {writes}, so it may change data. Send it to {address.origin} again?"
