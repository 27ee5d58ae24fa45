"""Finishes the events that an application hands over, and writes them."""

import marshal
import threading
from collections.abc import Callable

from crumbs_recorder._errors import CrumbsError
from crumbs_recorder._format.bodies import decode_body
from crumbs_recorder._format.draft import Draft
from crumbs_recorder._helper.checkout import Checkout
from crumbs_recorder._helper.deploys import Deploys
from crumbs_recorder._store.files import Store
from crumbs_recorder._store.writer import Writer


class Filer:
    """Writes to whichever store a batch names."""

    def __init__(self, checkout: Callable[[], Checkout]) -> None:
        self._checkout = checkout
        self._deploys: dict[str, Deploys] = {}
        self.preloaded = False
        self._writers: dict[str, Writer] = {}

    def file(self, store: str, events: list[bytes], release: str | None) -> str:
        """Write a batch. Returns nothing once it is in its files, else the reason why it is not."""
        try:
            if store not in self._writers:
                self._writers[store] = Writer(Store(store))
                self._deploys[store] = Deploys(self._writers[store], self._checkout())
            drafts = [_decode_bodies(draft) for draft in map(marshal.loads, events) if draft]
            self._deploys[store].stamp(drafts, release)
            self._writers[store].write(drafts)
        except CrumbsError as error:
            return str(error)
        except Exception as error:  # its message might quote what was not redacted
            return f"Events were lost to a fault in Crumbs ({type(error).__name__}). Please report it."
        return ""

    def preload(self) -> None:
        """Use an idle moment to load Presidio, so that the first email address does not delay its bundle."""
        for writer in self._writers.values():
            self.preloaded = True
            threading.Thread(target=writer.masker.redactor.preload, daemon=True).start()


def _decode_bodies(draft: Draft) -> Draft:
    data = draft["data"]
    for side in ("request", "response"):
        if isinstance(body := data.get(f"{side}_body"), bytes):
            data[f"{side}_body"] = decode_body(body, data.get(f"{side}_headers") or {}, data.get(f"{side}_size"))
    return draft
