"""Each scenario causes its fault a number of times. Its docstring is its row's title."""

import http.client
import itertools
import json
import os
import re
import shutil
import signal
import time
from contextlib import closing, suppress
from typing import Any

from benchmarks.crashes.programs import SHARED
from benchmarks.crashes.trial import CRUMBS, Trial
from crumbs_core.storage.files.ledger import Ledger
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp import CrumbsError
from crumbs_mcp._admin.audit.verify import verify

_WRITERS = 3


def writers(trial: Trial, times: int) -> None:
    """SIGKILL to one of three writers on one bundle"""
    _kill_programs(trial, "writer", times)


def applications(trial: Trial, times: int) -> None:
    """SIGKILL to one of three recorded applications on one bundle"""
    trial.tell_helper_ids()
    _kill_programs(trial, "application", times)
    trial.await_helpers()


def helpers(trial: Trial, times: int) -> None:
    """SIGKILL to an application's helper, beside another writer"""
    trial.tell_helper_ids()
    application, other = trial.program("application"), trial.program("writer")
    for _ in range(times):
        application.progress()
        application.progress()
        trial.pause(0.05)
        os.kill(trial.helper_ids()[-1], signal.SIGKILL)
        trial.faults += 1
    application.progress()
    application.end()
    other.end()
    trial.await_helpers()


def server(trial: Trial, times: int) -> None:
    """SIGKILL to `crumbs serve`, while three exporters send and retry"""
    numbers, unanswered = itertools.count(1), []

    def send(port: int) -> None:
        try:
            batch = unanswered.pop()
        except IndexError:
            batch = [next(numbers) for _ in range(20)]
        with (
            closing(http.client.HTTPConnection("127.0.0.1", port)) as connection,
            suppress(OSError, http.client.HTTPException),
        ):
            connection.request("POST", "/v1/traces", _otlp(batch), {"content-type": "application/json"})
            assert connection.getresponse().status == 200
            trial.acknowledged.update(f"event {number}" for number in batch)
            return
        unanswered.append(batch)

    for _ in range(times):
        with trial.start(CRUMBS, "serve", "--port", 0) as serving:
            port, before = int(re.search(r":(\d+)$", serving.stdout.readline())[1]), len(trial.acknowledged)
            with trial.meanwhile(*[lambda port=port: send(port)] * _WRITERS):
                _until(lambda before=before: len(trial.acknowledged) > before)
                trial.pause(0.2)
                serving.kill()
        trial.faults += 1
    _write_once_more(trial)


def imports(trial: Trial, times: int) -> None:
    """SIGKILL to an import, which is then repeated beside another"""
    ledger = Ledger(trial.store)
    for number in range(times):
        spans = range(1 + number * 3000, 1 + (number + 1) * 3000)
        (file := trial.folder / "spans.json").write_text(_otlp(spans), encoding="utf-8")
        before = ledger.end()
        with trial.start(CRUMBS, "import", file) as importing:
            _until(lambda before=before: ledger.end() != before)
            trial.pause(0.1)
            importing.kill()
        trial.faults += 1
        with trial.start(CRUMBS, "import", file) as first, trial.start(CRUMBS, "import", file) as second:
            first.communicate()
            second.communicate()
        trial.errors += [f"an import exited with {run.returncode}" for run in (first, second) if run.returncode]
        trial.acknowledged.update(f"event {span}" for span in spans)


def full_disk(trial: Trial, times: int) -> None:
    """a write cut short by a limit on file size, as on a full disk"""
    other, cramped = trial.program("writer"), trial.program("writer", times)
    cramped.process.wait()
    cramped.end()
    other.progress()
    other.end()
    trial.faults += times


def index(trial: Trial, times: int) -> None:
    """the index deleted, cut short or overwritten, beside a writer and a reader"""
    _requests(trial, "kept", 40, acknowledged=True)
    writer = trial.program("writer")
    with trial.meanwhile(lambda: _read(trial)):
        for _ in range(times):
            trial.pause(0.3)
            files = sorted(trial.store.index.glob("*.db"))
            with suppress(FileNotFoundError):
                if not files or trial.dice.random() < 0.3:
                    shutil.rmtree(trial.store.index, ignore_errors=True)
                else:
                    with trial.dice.choice(files).open("r+b") as file:
                        file.seek(trial.dice.randrange(max(1, os.fstat(file.fileno()).st_size)) // 4096 * 4096)
                        file.truncate() if trial.dice.random() < 0.5 else file.write(trial.dice.randbytes(8192))
            trial.faults += 1
            if trial.faults == 5:  # or each rebuild would take longer than the last
                writer.end()
            _read(trial)
    writer.end()


def pruning(trial: Trial, times: int) -> None:
    """pruning beside a reader and `verify`, with SIGKILL to every second one"""
    _requests(trial, "kept", 40, acknowledged=True)
    ledger = Ledger(trial.store)
    with trial.meanwhile(lambda: _read(trial), lambda: trial.errors.extend(map(str, verify(trial.store).faults))):
        for number in range(times):
            _requests(trial, f"old{number}", 450, acknowledged=False)
            before = ledger.end()
            with trial.start(CRUMBS, "prune", "--older-than", "1d") as process:
                if number % 2:
                    _until(lambda before=before: ledger.end() != before)
                    trial.pause(0.02)
                    process.kill()
                process.communicate()
            trial.errors += [f"prune exited with {process.returncode}"] * (process.returncode > 0)
            trial.faults += 1
    with trial.start(CRUMBS, "prune", "--older-than", "1d") as process:
        process.communicate()


SCENARIOS = {
    scenario.__name__: (scenario, times)
    for scenario, times in (
        *((writers, 200), (applications, 40), (helpers, 60), (server, 40), (imports, 30)),
        *((full_disk, 200), (index, 100), (pruning, 30)),
    )
}


def _kill_programs(trial: Trial, name: str, times: int) -> None:
    running = [trial.program(name) for _ in range(_WRITERS)]
    for _ in range(times):
        victim = running.pop(0)
        victim.progress()
        trial.pause(0.03)
        victim.end(kill=True)
        trial.faults += 1
        running.append(trial.program(name))
    running[-1].progress()
    for program in running:
        program.end()


def _write_once_more(trial: Trial) -> None:
    """The next writer is the one that enters in the ledger what a killed one left."""
    Pipeline(trial.store).write([{"cid": SHARED, "id": "last", "kind": "log", "name": "last"}])


def _otlp(numbers: Any) -> str:
    spans = [
        {"traceId": SHARED if n % 2 else f"{n // 20 + 1:032x}", "spanId": f"{n:016x}", "name": f"event {n}"}
        | {"startTimeUnixNano": str(10**18 + n), "endTimeUnixNano": str(10**18 + n + 1)}
        for n in numbers
    ]
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def _requests(trial: Trial, prefix: str, number: int, *, acknowledged: bool) -> None:
    """Runs of one route. Those that must stay are of today, and the last of them fails."""
    drafts = [
        {"cid": f"{prefix}-{n}", "id": "s1", "kind": "http.server", "name": f"event {prefix}-{n}", "service": "shop"}
        | {
            "data": {"method": "GET", "route": "/pay", "tag": prefix},
            "ts": (time.time() if acknowledged else 10**9) + n,
        }
        | {"status": "error" if acknowledged and n == number - 1 else "ok"}
        for n in range(number)
    ]
    Pipeline(trial.store).write(drafts)
    trial.acknowledged.update(draft["name"] for draft in drafts if acknowledged)


def _read(trial: Trial) -> None:
    try:
        assert trial.library.summary().id == "kept-39"
        assert len(list(trial.library.search("kept", limit=200, max_tokens=15_000))) == 40
        assert len(list(trial.library.list(limit=30))) == 30
    except CrumbsError as error:
        trial.errors.append(str(error))


def _until(condition: Any) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("nothing is being written")
        time.sleep(0.002)
