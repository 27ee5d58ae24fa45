import shlex
from pathlib import Path

import click

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.opening import team_url
from crumbs_mcp._cli.options import named_folder, remember_folder, show, warn
from crumbs_mcp._render.phrases import count


@click.command()
@click.option(
    "--also",
    multiple=True,
    metavar="SPOOL",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Send this spool too, although it was recorded for another server or project.",
)
@remember_folder
def command(also: tuple[Path, ...]) -> None:
    """Send the events that wait in the spool to the server in $CRUMBS_URL.

    Every recorded process does this too. Use it where none will start again, as at the end of a CI job.
    """
    from crumbs_core.storage.remote.delivery import Delivery
    from crumbs_core.storage.remote.sending import SendingStore

    if not (url := team_url()):
        raise CrumbsError("Set CRUMBS_URL and CRUMBS_WRITE_TOKEN to what they were when the events were recorded.")
    store = SendingStore(url, named_folder())
    delivery = Delivery(store.writing)
    own, foreign = store.spools(of_any_service=True), store.foreign_spools()
    for folder in also:
        if not any(map(folder.samefile, (spool.folder for spool in own + foreign))):
            raise CrumbsError(f"{folder} is no spool of {store.path} in which events wait. `crumbs doctor` lists them.")
    try:
        for spool in [*(one for one in foreign if any(map(one.folder.samefile, also))), *own]:
            delivery.empty_patiently(spool)
    except (CrumbsError, OSError) as error:
        raise CrumbsError(f"{error} What was not sent stays in the spool.") from error
    if delivery.refusal:
        warn(delivery.refusal)
    sent = f"Sent {count(delivery.events, 'event')} to {store.place}."
    show(sent if delivery.events else f"No events are waiting for {store.place} and this token.")
    for spool in store.foreign_spools():
        warn(
            f"Some events stay, because they were recorded for {spool.describe_owner(store.place)}. "
            f"If they belong here, run `crumbs send --also {shlex.quote(str(spool.folder))}`."
        )
