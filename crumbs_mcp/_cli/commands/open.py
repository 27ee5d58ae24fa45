import os
import threading
import webbrowser

import click

from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import is_remote
from crumbs_mcp._cli.options import show, with_store


@click.command()
@click.argument("id", required=False)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Without a server: listen here, not on any port."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@with_store
def command(store: Store, id: str | None, port: int, no_browser: bool) -> None:
    """Show a bundle, one of its events (4bf92f35:e12) or the whole library in a browser.

    If `crumbs serve` is not running for this store, the viewer is served until Ctrl-C.
    """
    from crumbs_mcp._viewer.links import place_of
    from crumbs_recorder._shared.servers import running_at

    place = place_of(store, id)
    if is_remote(store):
        store.revision()  # a wrong URL or token is reported here, and not in the page
    # A server for the local folder does not have the team's bundles, and the team's viewer has no checkout.
    if not is_remote(store) and (url := running_at(store.path)):
        show(url + place)
        if not no_browser:
            webbrowser.open(url + place)
        return

    import asyncio

    from crumbs_mcp._server.policy import make_policy
    from crumbs_mcp._server.server import base_url, listen, until_stopped
    from crumbs_mcp._viewer.web import viewer_gate

    token = None if is_remote(store) else os.environ.get("CRUMBS_READ_TOKEN")
    policy = make_policy("127.0.0.1", (), (), None, token)
    with listen("127.0.0.1", port) as listener:
        link = base_url(listener) + place

        def ready() -> None:
            show(f"{link}\nServing the viewer for {store.place} until Ctrl-C.")
            if not no_browser:  # a browser in the terminal returns only when it is closed
                threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

        asyncio.run(until_stopped(viewer_gate(store, policy), listener, ready))
