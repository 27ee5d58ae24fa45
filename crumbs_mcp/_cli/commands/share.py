import re
from collections import Counter
from typing import Any

import click

from crumbs_core.model.times import age_in_seconds, format_time
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.shares import Share, create_share, find_share, list_shares, revoke_share
from crumbs_core.storage.opening import team_url
from crumbs_mcp._cli import options
from crumbs_mcp._render import phrases

_DEFAULT_SERVER = "http://127.0.0.1:4318"
_LONGEST = 366 * 86_400


@click.command()
@click.argument("id", required=False)
@click.option("--tag", help="Every bundle with this tag, in place of an ID.")
@click.option("--expires", default="7d", metavar="AGE", help="How long the link works, such as 30m or 2w (7d).")
@click.option("--for", "purpose", type=click.Choice(["review", "teaching"]), help="What the link is for.")
@click.option("--url", help="Where readers reach `crumbs serve`. Default: where it runs on this machine.")
@click.option("--list", "listing", is_flag=True, help="List the links, and how often each was opened.")
@click.option("--revoke", metavar="LINK", help="End a link, given whole or by its id.")
@click.option("--screenshots", is_flag=True, help="Include a browser test's screenshots, which cannot be redacted.")
@options.json_option
@options.with_local_store
def command(store: Store, listing: bool, revoke: str | None, as_json: bool, **wanted: Any) -> None:
    """Make an expiring link to one bundle's page, served by `crumbs serve`."""
    if [listing, revoke is not None, bool(wanted["id"] or wanted["tag"])].count(True) != 1:
        raise click.UsageError("Give one of: a bundle's id (or latest), --tag, --list, --revoke.")
    if team_url() and not options.named_folder():
        raise options.BadInput(
            "A team's server has no shared links. Give a colleague the bundle's id, or send the page from "
            "`crumbs export ID -o FILE.html`. To share from a local store while CRUMBS_URL is set, give --dir."
        )
    if listing:
        found = list_shares(store)
        rows, text = list(map(_row, found)), _listing(found) if found else f"No links were made in {store.path}."
    elif revoke is not None:
        share = revoke_share(store, _find(store, revoke))
        rows, text = [_row(share)], f"Link {share.id} is {share.state}, and its page is deleted."
    else:
        rows, text = _share(store, **wanted)
    if as_json:
        options.show_json(rows)
    else:
        options.show(text)


def _share(
    store: Store, id: str | None, tag: str | None, expires: str, purpose: str | None, url: str | None, screenshots: bool
) -> tuple[list[dict[str, Any]], str]:
    from crumbs_mcp._admin.export.forms import page, redaction_report
    from crumbs_mcp._admin.export.gathering import gather
    from crumbs_mcp._admin.export.subjects import Selection
    from crumbs_mcp._queries.filters import read_filters
    from crumbs_recorder._shared.servers import running_at

    seconds = age_in_seconds(expires) or 0
    if not 0 < seconds <= _LONGEST:
        raise options.BadInput("--expires takes an age of up to a year, such as 30m, 12h or 7d.")
    if url and not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", url):
        raise options.BadInput("--url takes the server's address, such as https://crumbs.internal.")
    export = gather(store, Selection(id, read_filters({"tag": tag}), screenshots=screenshots))
    form = page(export)
    share, token = create_share(
        store, form.content, export.archive.subjects, [*export.archive.contents], purpose, seconds
    )
    server = url or running_at(store.path)
    link = f"{(server or _DEFAULT_SERVER).rstrip('/')}/s/{token}"
    options.warn(
        f"Until {phrases.moment(share.expires)}, whoever has this link sees {form.holds}.",
        redaction_report(export.archive, form.masks),
        ("" if server else "It works once `crumbs serve` is running. ")
        + f"To end it: crumbs share --revoke {share.id}",
    )
    return [_row(share) | {"url": link}], link


def _find(store: Store, id_or_link: str) -> Share:
    path = re.split("[#?]", id_or_link.strip())[0]
    share = find_share(store, path.rstrip("/").rpartition("/")[2])
    if not share:
        raise options.BadInput(f"No link of {store.path} has that id or address. `crumbs share --list` shows the ids.")
    return share


def _row(share: Share) -> dict[str, Any]:
    times = {"created": format_time(share.created), "expires": format_time(share.expires)}
    about = {"purpose": share.purpose, "state": share.state, "opens": share.opens}
    return {"id": share.id, "bundles": share.subjects, **about, **times}


def _listing(found: list[Share]) -> str:
    lines = []
    opens: Counter[str] = Counter()
    for share in found:
        what = f"bundle {share.subjects[0]}" if len(share.subjects) == 1 else f"{len(share.subjects)} bundles"
        state = f"until {phrases.moment(share.expires)}" if share.state == "active" else share.state
        opens[purpose := share.purpose or "unmarked"] += share.opens
        lines.append(f"{share.id}  {purpose:8}  {phrases.count(share.opens, 'open'):9}  {state:26}  {what}")
    return "\n".join([*lines, f"Opens: {', '.join(f'{number} {what}' for what, number in opens.most_common())}."])
