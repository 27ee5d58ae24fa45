"""How the catalog's work grows with a store, counted in the steps of SQLite's virtual machine."""

from contextlib import closing

from crumbs_core.storage.interface import Filter
from tests.support.stores import event, write

BUNDLES = 400


def test_a_service_filter_is_linear_and_a_facet_does_not_read_every_bundle(store):
    write(store, "", *(event("log", "app", cid=f"run-{number}") for number in range(BUNDLES)))
    with closing(store.reader()) as reader:
        reader.catch_up()
        steps = []
        reader._indexes.catalog.db.set_progress_handler(lambda: steps.append(1), 1)
        assert reader.facets(["service"], 10) == {"service": ["shop"]}
        assert 0 < len(steps) < BUNDLES * 2
        assert reader.totals(Filter(service="shop")).by_status == {"ok": BUNDLES}
        assert len(steps) < BUNDLES * 100
