"""A recorded process starts, crashes and ends as it would unrecorded, and its last events are stored."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from crumbs_ingest.node import lending
from tests.support.node import Recording, node_environment, run_node, run_script
from tests.support.processes import wait_for

LOG = 'const { log, flush, bundle } = process[Symbol.for("crumbs")];\n'


def names(recording, kind="state"):
    return [event["name"] for event in recording.events(kind)]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ('process.on("exit", () => { log("state", "last"); process.exit(4); }); process.exit(3);', 4),
        ('log("state", "last"); process.kill(process.pid, "SIGTERM"); for (;;);', -signal.SIGTERM),
        (
            """process.on("SIGTERM", () => { log("state", "last"); clearInterval(timer); });
            const timer = setInterval(() => {}, 1000); process.kill(process.pid, "SIGTERM");""",
            0,
        ),
    ],
    ids=["exit", "signal", "handler"],
)
def test_the_last_event_is_stored_however_the_process_ends(ending, status):
    recording = run_script(LOG + ending, status=status)
    assert recording.stderr.count("\n") == (status != 0)
    assert wait_for(lambda: names(recording)) == ["last"]


def test_a_crash_ends_its_request():
    source = """
        import { createServer, get } from "node:http";
        const server = createServer(async (req) => {
          const order = { id: 7 };
          await null;
          throw new AggregateError([new RangeError("a"), new TypeError("b")], `order ${order.id} failed`);
        }).listen(0, "127.0.0.1", () => get(`http://127.0.0.1:${server.address().port}/pay`));
    """
    recording = run_script(source, "app.mjs", status=1)
    request, error = recording.bundle("GET /pay")
    assert request["status"] == "error" and error["data"]["handled"] is False
    assert error["data"]["frames"][-1]["locals"]["order"] == {"id": 7}
    assert [(link["type"], link["relation"]) for link in error["data"]["chain"]] == [
        ("RangeError", "member"),
        ("TypeError", "member"),
    ]
    assert "AggregateError: order 7 failed" in recording.stderr


def test_the_application_sees_no_listener_and_its_own_handlers_keep_it_alive():
    recording = run_script("""
        const events = ["exit", "uncaughtException", "unhandledRejection", "SIGINT", "SIGTERM"];
        console.log(events.map((name) => process.listenerCount(name)).join(""));
        process.on("uncaughtException", () => {}).on("unhandledRejection", () => {});
        Promise.reject(new RangeError("rejected"));
        setTimeout(() => { debugger; throw "text"; });
    """)
    assert recording.stdout == "00000\n" and not recording.stderr
    errors = [event["data"] for event in recording.events("exception")]
    assert [(error["message"], error["frames"][-1]["line"]) for error in errors] == [("rejected", 4), ("text", 5)]


def test_locals_are_copied_at_a_limited_rate():
    recording = run_script(f"""
        {LOG}
        function fail(turn) {{ throw new Error("no"); }}
        for (let turn = 0; turn < 20000; turn++) {{
          try {{ fail(turn); }} catch (error) {{ if (turn % 19999 === 0) console.error(error); }}
        }}
    """)
    first, last = (event["data"]["frames"][-1] for event in recording.events("exception"))
    assert first["locals"] == {"turn": 0} and "locals" not in last


def test_a_huge_object_is_not_listed_at_each_throw():
    recording = run_script("""
        const index = Object.fromEntries(Array.from({ length: 20000 }, (_, n) => [`k${n}`, n]));
        const { keys } = Object;
        let listings = 0;
        Object.keys = (value) => ((listings += value === index), keys(value));
        function find(index) { throw new Error("no"); }
        for (let turn = 0; turn < 5; turn++) try { find(index); } catch (error) { if (!turn) console.error(error); }
        console.log(listings);
    """)
    assert recording.stdout == "1\n"
    assert recording.events("exception")[0]["data"]["frames"][-1]["locals"] == {"index": "<cut: more than 10000 keys>"}


def test_typescript_has_its_own_lines_and_locals(copy_app):
    [error] = run_node(copy_app("web"), "node_modules/.bin/tsx", "typed.ts", status=1).events("exception")
    frame = error["data"]["frames"][-1]
    assert (frame["file"], frame["line"], frame["locals"]) == ("typed.ts", 10, {"order": {"id": 7}, "factor": 2})


def test_long_work_says_whether_it_loaded_modules():
    Path("late.cjs").write_text("const { user } = process.cpuUsage(); while (process.cpuUsage().user < user + 120e3);")
    recording = run_script(f"""
        {LOG}
        bundle("cold", () => require("./late.cjs"));
        bundle("warm", () => new Promise((resolve) => setTimeout(resolve, 120)));
    """)
    cold, warm = (span["data"] for span in recording.events("span"))
    assert cold["warm_up_ms"] >= 120 and "warm_up_ms" not in warm


def test_a_process_without_events_starts_no_helper(project):
    Path("python").write_text("#!/bin/sh\ntouch started\n")
    Path("python").chmod(0o700)
    Path("package.json").write_text('{"scripts": {"greet": "node -p 1+1"}}')
    variables = {"CRUMBS_PYTHON": str(project / "python"), "NODE_OPTIONS": lending.node_options("")}
    subprocess.run(["npm", "run", "greet"], env=node_environment(project, variables), check=True, capture_output=True)
    assert not Path("started").exists()


def test_batches_are_sent_again_to_a_new_helper_and_losses_are_reported(project):
    Path("python").write_text(f'#!/bin/sh\n[ -e works ] && exec "{sys.executable}" "$@"\ntouch "$THEN"\n')
    Path("python").chmod(0o700)
    Path("app.cjs").write_text(LOG + 'log("state", "kept"); flush(60000).then(console.log);')

    def run(then):
        variables = {"CRUMBS_PYTHON": str(project / "python"), "NODE_OPTIONS": lending.node_options(""), "THEN": then}
        return subprocess.run(["node", "app.cjs"], env=node_environment(project, variables), capture_output=True)

    broken = run("died")
    assert (broken.returncode, broken.stdout) == (0, b"false\n") and b"crumbs doctor" in broken.stderr
    assert run("works").stdout == b"true\n" and names(Recording(project)) == ["kept"]


def test_a_full_queue_drops_events_and_counts_them(project):
    """This helper only keeps what it gets, and acknowledges nothing."""
    Path("python").write_text('#!/bin/sh\ngrep -a -o \'the queue was full","lost":[0-9]*\' > part; mv part losses\n')
    Path("python").chmod(0o700)
    source = """
        const text = "word ".repeat(700_000);
        for (let n = 0; n < 25; n++) log("state", "large", { text });
        flush(0).then(() => process.kill(process.pid, "SIGKILL"));
    """
    variables = {"CRUMBS_PYTHON": str(project / "python"), "NODE_OPTIONS": lending.node_options("")}
    subprocess.run(["node", "-e", LOG + source], env=node_environment(project, variables), check=False)
    wait_for(Path("losses").exists)
    assert (
        sum(int(line.rpartition(":")[2]) for line in Path("losses").read_text().splitlines()) == 25 - 2**26 // 3_500_000
    )


def test_the_recorder_joins_other_options_from_a_folder_with_spaces(project, monkeypatch):
    copy = shutil.copytree(lending.PRELOAD.parent, project / "my files" / "node")
    monkeypatch.setattr(lending, "PRELOAD", copy / "preload.cjs")
    Path("own.cjs").write_text('console.log(typeof process[Symbol.for("crumbs")]);')
    options = lending.node_options("--require ./own.cjs")
    assert lending.node_options(options) == options
    environment = node_environment(project, {"NODE_OPTIONS": options, "CRUMBS_PYTHON": sys.executable})
    assert subprocess.check_output(["node", "-e", ""], env=environment) == b"object\n"


def test_a_program_under_the_permission_model_runs_on():
    flags = subprocess.check_output(["node", "--help"], text=True).split()
    flag = "--permission" if "--permission" in flags else "--experimental-permission"
    assert run_node(".", "node", flag, "--no-warnings", "-p", "1 + 1").stdout == "2\n"


def test_a_script_that_crashes_has_one_finding():
    recording = run_script("await null;\nfor (const row of [{}]) row.price.amount;", "app.mjs", status=1)
    [error] = recording.events("exception")
    assert len(recording.library.summary(error["cid"]).findings) == 1
