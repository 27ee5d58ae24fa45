import click

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.opening import team_url
from crumbs_mcp._cli.options import named_folder, remember_folder, show, warn
from crumbs_mcp._render.phrases import count


@click.command()
@remember_folder
def command() -> None:
    """Send the events that wait in the spool to the server in $CRUMBS_URL.

    Every recorded process does this too. Use it where none will start again, as at the end of a CI job.
    """
    from crumbs_core.storage.remote.delivery import Delivery
    from crumbs_core.storage.remote.sending import SendingStore

    if not (url := team_url()):
        raise CrumbsError("Set CRUMBS_URL and CRUMBS_WRITE_TOKEN to what they were when the events were recorded.")
    store = SendingStore(url, named_folder())
    delivery = Delivery(store.writing)
    try:
        for spool in store.spools(of_any_service=True):
            delivery.empty_patiently(spool)
    except (CrumbsError, OSError) as error:
        raise CrumbsError(f"{error} What was not sent stays in the spool.") from error
    if delivery.refusal:
        warn(delivery.refusal)
    show(f"Sent {count(delivery.events, 'event')} to {store.place}." if delivery.events else "No events are waiting.")
    for spool in store.foreign_spools():
        warn(f"The events in {spool.folder} stay there: they were recorded for {spool.describe_owner(store.place)}.")
