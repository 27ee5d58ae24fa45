"""A power cut, as a copy of the store without any write that was not synced."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp import Library
from crumbs_mcp._admin.audit.verify import verify
from tests.support import otlp
from tests.support.processes import crumbs, need, recorded
from tests.support.serving import serving
from tests.support.stores import stored

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the log of syncs needs LD_PRELOAD")


class Disk:
    """The store's files are only appended to, so a synced length gives their content at that moment."""

    def __init__(self, root, library):
        self._root, self._log, self._cuts = root, root.parent / "syncs", 0
        self.variables = {"LD_PRELOAD": str(library), "SYNC_ROOT": str(root), "SYNC_LOG": str(self._log)}

    def syncs(self):
        return self._log.read_text().split("\n")[:-1]

    def cut(self, syncs):
        """The store as a machine finds it that lost power after these syncs."""
        facts = (fact.split() for sync in syncs for fact in sync.split("\t") if fact)
        durable = {int(inode): rest for _, inode, *rest in facts}

        def restore(path, copy):
            known = durable.get(path.stat().st_ino, [])
            if path.is_file():
                copy.write_bytes(path.read_bytes()[: int(known[0]) if known else 0])
            else:
                copy.mkdir()
                for entry in path.iterdir():
                    if entry.name in known:
                        restore(entry, copy / entry.name)

        self._cuts += 1
        restore(self._root, copy := self._root.parent / f"after-{self._cuts}")
        return FileStore(copy / ".crumbs")


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    built = tmp_path_factory.mktemp("preload") / "sync_log.so"
    source = Path(otlp.__file__).with_name("sync_log.c")
    subprocess.run([need("cc", "install a C compiler"), "-shared", "-fPIC", "-o", built, source], check=True)
    return built


@pytest.fixture
def disk(project, preload):
    return Disk(project, preload)


def spans(numbers):
    return otlp.traces(*(otlp.span(1, f"work {number}", traceId=f"{number * 2**120 + 1:032x}") for number in numbers))


def test_events_survive_once_flush_has_returned(disk):
    program = """
        import os
        for round in range(3):
            for cid in ("aa01", f"b{round}01"):
                with crumbs.bundle("job", id=cid):
                    crumbs.log("log", f"round {round}")
            assert crumbs.flush(60)
            print(open(os.environ["SYNC_LOG"]).read().count("\\n"))
    """
    acknowledged = recorded(program, env=os.environ | disk.variables).stdout.split()
    for rounds, syncs in enumerate(map(int, acknowledged), 1):
        after = disk.cut(disk.syncs()[:syncs])
        assert [event["name"] for event in stored(after, "log")] == [f"round {n // 2}" for n in range(2 * rounds)]
        assert after.key() and verify(after).ok and not verify(after).notes


def test_the_ledger_never_names_an_event_that_a_power_cut_takes(disk):
    recorded(
        "for n in range(3):\n crumbs.log('log', 'x'); crumbs.flush(60)",
        env=os.environ | disk.variables,
    )
    for syncs in range(len(disk.syncs())):
        after = disk.cut(disk.syncs()[:syncs])
        assert [fault for fault in verify(after).faults if fault["bundle"]] == []


def test_no_event_names_an_attachment_that_a_power_cut_takes(disk):
    recorded("crumbs.attach('prices', [1200, 650]); assert crumbs.flush(60)", env=os.environ | disk.variables)
    for syncs in range(len(disk.syncs()) + 1):
        after = disk.cut(disk.syncs()[:syncs])
        assert [fault for fault in verify(after).faults if fault["bundle"]] == []
    assert Library(after.path).attachment().content == [1200, 650]


def test_events_survive_once_the_server_has_answered(disk, project):
    with serving(project, **disk.variables) as server, ThreadPoolExecutor(8) as senders:

        def send(number):
            assert httpx2.post(f"{server.url}/v1/traces", json=spans([number]), trust_env=False, timeout=60).is_success
            return disk.syncs()

        answered = list(senders.map(send, range(16)))
    for number, syncs in enumerate(answered):
        assert f"work {number}" in [event["name"] for event in stored(disk.cut(syncs))]


@pytest.mark.parametrize("bundles", [3, 250])
def test_an_import_survives_once_it_has_ended(disk, bundles):
    Path("spans.json").write_text(json.dumps(spans(range(bundles))))
    crumbs("import", "spans.json", env=os.environ | disk.variables)
    verdict = verify(disk.cut(disk.syncs()))
    assert (verdict.ok, verdict.bundles, verdict.events, verdict.notes) == (True, bundles, bundles, [])


def test_a_forgotten_bundle_stays_gone(disk):
    Path("spans.json").write_text(json.dumps(spans([1, 2])))
    crumbs("import", "spans.json", env=os.environ | disk.variables)
    crumbs("forget", "01", env=os.environ | disk.variables)
    listings = [
        sync for sync in disk.syncs() if sync.startswith(f"entries {Path('.crumbs/bundles/01').stat().st_ino} ")
    ]
    assert [".jsonl" in listing for listing in listings] == [True, False]
    assert verify(disk.cut(disk.syncs())).ok
