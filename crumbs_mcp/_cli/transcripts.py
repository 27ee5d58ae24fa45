"""`crumbs import --agents` and `--watch`."""

import time
from collections.abc import Iterator
from pathlib import Path

from crumbs_core.storage.interface import Store
from crumbs_ingest.importers.agents import AgentsImporter
from crumbs_ingest.importers.formats.transcripts import vendors
from crumbs_ingest.importers.result import ImportResult
from crumbs_mcp._cli.importing import complaints, import_paths
from crumbs_mcp._cli.options import show, show_json, warn
from crumbs_mcp._escaping import one_line
from crumbs_mcp._render import phrases

# A pause lasts so many times as long as the work before it, within these seconds.
_PAUSE_FACTOR, _SHORTEST_PAUSE, _LONGEST_PAUSE = 20, 1, 30


def import_agents(store: Store, *, as_json: bool) -> bool:
    """Import from the vendors' own folders. Returns whether any file was imported or was there already."""
    if not (found := vendors.all_transcripts()):
        homes = ", ".join(str(vendor.home()) for vendor in vendors.VENDORS.values())
        warn(f"Found no transcripts in {homes}. If they lie elsewhere, name the folder: `crumbs import PATH`.")
        return False
    return import_paths(store, found, as_json=as_json, named=False, importer=AgentsImporter)


def watch(store: Store, paths: tuple[str, ...], *, agents: bool, as_json: bool) -> None:
    """After an import, which has said what is wrong so far, import each transcript that changes. It never returns."""
    importer = AgentsImporter(store)
    done: dict[Path, str] = {}
    said: set[str] | None = None
    while True:
        began = time.process_time()
        files = [*(vendors.all_transcripts() if agents else ()), *_files(store, paths)]
        changed = {path: now for path in files if (now := vendors.stamp(path)) != done.get(path)}
        faults = []
        results = importer.run(changed) if changed else ()
        for result in results:
            if not (result.problem and result.path.suffix == ".db"):  # a lock can pass with no change to the file
                done[result.path] = changed[result.path]
            faults += complaints(result)
            _announce(result, as_json)
        if said is None:
            warn("Watching for new and growing transcripts. Stop with Ctrl-C.")
        else:
            warn(*(fault for fault in faults if fault not in said))
        said = {*(said or ()), *faults}
        time.sleep(min(max((time.process_time() - began) * _PAUSE_FACTOR, _SHORTEST_PAUSE), _LONGEST_PAUSE))


def _files(store: Store, paths: tuple[str, ...]) -> Iterator[Path]:
    for top in map(Path, paths):
        found = sorted(top.rglob("*")) if top.is_dir() else [top]
        for path in found:
            if path.suffix in vendors.SUFFIXES and not path.absolute().is_relative_to(store.path) and path.is_file():
                yield path


def _announce(result: ImportResult, as_json: bool) -> None:
    for cid, added in (+result.bundles).items():
        if as_json:
            show_json([{"id": cid, "file": one_line(str(result.path), 4000)}])
        else:
            show(f"{phrases.moment(time.time())} {cid}: {phrases.count(added, 'new event')}")
