import sys
from contextlib import closing
from typing import Any

import click
import orjson

from crumbs_core.model.kinds import Test
from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import is_remote
from crumbs_mcp._cli import options
from crumbs_mcp._source import Source


@click.command()
@click.argument("id", default="latest")
@click.option("--url", metavar="BASE", help="The server to send to. Default: the recorded address, if it is loopback.")
@click.option("--print", "only_print", is_flag=True, help="Print the curl or test command, and do not run it.")
@click.option("--yes", "-y", is_flag=True, help="Repeat a write without asking.")
@click.option(
    "--set", "values", metavar="NAME=VALUE", multiple=True, help="Give a masked value or a header. NAME:=JSON is typed."
)
@click.option("--omit", metavar="NAME", multiple=True, help="Send the request without a masked value or a header.")
@click.option("--body", metavar="FILE", help="Give the whole body, where it was cut or is binary.")
@click.option("--event", metavar="EVENT", help="The request or test to run, such as e7, where a bundle has several.")
@click.option("--python", metavar="PATH", help="The Python for a test. Default: that of the project's environment.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    metavar="SECONDS",
    help="How long to wait. Default: 60 for a reply, and no limit for a test.",
)
@options.json_option
@options.with_store
def command(store: Store, id: str, event: str | None, only_print: bool, as_json: bool, **chosen: Any) -> None:
    """Send a recorded request or run a recorded test again, and say whether it is fixed, the same or different.

    The exit status is 0 if a failed run now passes or a 2xx reply has changed, 1 if it still fails or the reply is
    the same, and 2 if it cannot be run.
    """
    from crumbs_mcp._admin.rerun.choice import chosen_run
    from crumbs_mcp._admin.rerun.tests import command_for, rerun_test
    from crumbs_mcp._cli import rerunning

    if is_remote(store) and not only_print:
        store.check_appendable([])
    with closing(Source(store)) as opened:
        source, run = opened.ask(lambda source: (source, chosen_run(source, id, event)))
        given = _given(chosen["values"], chosen["omit"], chosen["body"])
        if isinstance(run.operation, Test):
            if given or chosen["url"]:
                raise options.BadInput("That bundle is a test. --url, --set, --omit and --body are for requests.")
            test = command_for(run, chosen["python"])
            if only_print:
                return _show_command(test.line, as_json)
            options.warn(f"Running: {test.line}")
            result = rerun_test(source, run, test, chosen["timeout"])
        elif only_print:
            return _show_command(rerunning.curl_line(run, chosen["url"], given), as_json)
        else:
            result = rerunning.ask_and_send(source, run, chosen["url"], given, chosen["yes"], chosen["timeout"])
    if as_json:
        options.show_json([result])
    else:
        options.show(result.text)
    sys.exit(result.exit_status)


def _given(values: tuple[str, ...], omitted: tuple[str, ...], body: str | None) -> dict[str, Any]:
    """Return the user's values by the names of their gaps."""
    from crumbs_mcp._admin.rerun.gaps import BODY, LEFT_OUT

    given: dict[str, Any] = dict.fromkeys(omitted, LEFT_OUT) | ({BODY: body} if body else {})
    for setting in values:
        key, equals, text = setting.partition("=")
        if not equals or key.rstrip(":") == BODY:
            raise options.BadInput("--set needs NAME=VALUE, as in header.cookie=VALUE. For a whole body use --body.")
        try:
            given[key.removesuffix(":")] = orjson.loads(text) if key.endswith(":") else text
        except orjson.JSONDecodeError as error:
            raise options.BadInput(f"The value after {key}= is not JSON. For a text, leave out the colon.") from error
    return {key.lower() if key.startswith("header.") else key: value for key, value in given.items()}


def _show_command(line: str, as_json: bool) -> None:
    if as_json:
        options.show_json([{"command": line}])
    else:
        options.show(line)
