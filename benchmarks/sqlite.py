"""The CPU of bulk work on SQLite in the program's own process, with the recorder and without it.

    python -m benchmarks.sqlite

Each workload runs in a new process on a database in memory, where the recorder's share is largest. The time includes
background threads and a final flush, and is the best of several rounds that take turns.
"""

import argparse
import os
import subprocess
import sys
import tempfile

_PROGRAM = """
import sys, time
if sys.argv[1:]:
    import crumbs_recorder
    crumbs_recorder.init("bulk")
import sqlite3
db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v)")
db.execute("CREATE TABLE big (id INTEGER PRIMARY KEY, v)")
db.execute("WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300000) INSERT INTO big (v) SELECT i FROM n")
N = range(1, 100_001)
began = time.process_time()
{work}
db.commit()
if sys.argv[1:]:
    assert crumbs_recorder.flush(300)
print(time.process_time() - began)
"""
WORKLOADS = {
    "100,000 single INSERTs": "for n in N: db.execute('INSERT INTO t (v) VALUES (?)', (n,))",
    "the same, with a commit after each": "for n in N: db.execute('INSERT INTO t (v) VALUES (?)', (n,)); db.commit()",
    "the same, with the values in the text": "for n in N: db.execute(f'INSERT INTO t (v) VALUES ({n})')",
    "100,000 single UPDATEs": "for n in N: db.execute('UPDATE big SET v = 0 WHERE id = ?', (n,))",
    "100,000 single SELECTs": "for n in N: db.execute('SELECT v FROM big WHERE id = ?', (n,)).fetchone()",
    "`executemany` of 100,000 from a generator": "db.executemany('INSERT INTO t (v) VALUES (?)', ((n,) for n in N))",
    "one UPDATE of 300,000 rows": "db.execute('UPDATE big SET v = v + 1')",
    "iterating over 300,000 rows": "for row in db.execute('SELECT * FROM big'): pass",
}


def seconds(work: str, folder: str, *arguments: str) -> float:
    command = [sys.executable, "-c", _PROGRAM.format(work=work), *arguments]
    environment = os.environ | {"CRUMBS_DIR": os.path.join(folder, "store")}
    return float(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    print("| Work | Plain, s | Recorded, s | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, work in WORKLOADS.items():
            times = [(seconds(work, folder), seconds(work, folder, "record")) for _ in range(rounds)]
            plain, recorded = map(min, zip(*times, strict=True))
            print(f"| {name} | {plain:.2f} | {recorded:.2f} | {recorded / plain:.1f} |", flush=True)


if __name__ == "__main__":
    main()
