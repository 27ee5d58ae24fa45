"""python programs.py PROGRAM NAME: writes until its input ends, and prints the events that were acknowledged."""

import itertools
import json
import random
import resource
import select
import sys
import time
from collections.abc import Iterator

SHARED = "5" * 32


def batches(name: str) -> Iterator[list[tuple[str, str, dict[str, str]]]]:
    """Bundle, name and data. Half go to a bundle that all writers share, and some are too long for one page."""
    dice, numbers = random.Random(name), itertools.count()
    while not select.select([sys.stdin], [], [], 0.002)[0]:
        own = f"{name}-{next(numbers) // 200}"
        yield [
            (dice.choice([SHARED, own]), f"event {name}-{next(numbers)}", {"text": "word " * dice.choice([1, 9, 1500])})
            for _ in range(dice.randint(1, 8))
        ]


def acknowledge(batch: list[tuple[str, str, dict[str, str]]]) -> None:
    print(json.dumps([name for _, name, _ in batch]), flush=True)


def writer(name: str, refusals: str = "0") -> None:
    """The write path that all sources share. For each refusal, the system cuts a write short, as on a full disk."""
    from crumbs_core.errors import StoreError
    from crumbs_core.storage.files.store import FileStore
    from crumbs_ingest.pipeline.pipeline import Pipeline

    store, dice, left = FileStore(), random.Random(name), int(refusals)
    writing, usual = Pipeline(store), resource.getrlimit(resource.RLIMIT_FSIZE)
    for number, batch in enumerate(batches(name)):
        if left:  # new bundles are shorter than the ledger, so that the cut can fall in either
            batch = [(f"{name}-full-{number}" if number % 2 else cid, event, data) for cid, event, data in batch]
            file = dice.choice(
                [*store.ledger.glob("*.jsonl"), *store.bundles.glob(f"*/{SHARED}.jsonl")] or [store.path]
            )
            resource.setrlimit(resource.RLIMIT_FSIZE, (file.stat().st_size + dice.randrange(600), usual[1]))
        drafts = [{"cid": cid, "id": event, "kind": "log", "name": event, "data": data} for cid, event, data in batch]
        try:
            writing.write(drafts)
        except StoreError:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
            left -= 1
            if dice.random() < 0.5:
                continue
            writing.write(drafts)
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        acknowledge(batch)
        if int(refusals) and left <= 0:
            return


def application(name: str) -> None:
    import crumbs_recorder as crumbs

    crumbs.init("app")
    waiting = []
    for batch in batches(name):
        for cid, event, data in batch:
            with crumbs.bundle("work", id=cid):
                crumbs.log("log", event, data)
        waiting += batch
        if crumbs.flush(60):  # this also vouches for what an earlier call could not
            acknowledge(waiting)
            waiting.clear()
        else:
            time.sleep(0.1)
        time.sleep(0.005)


if __name__ == "__main__":
    {"writer": writer, "application": application}[sys.argv[1]](*sys.argv[2:])
