"""`crumbs run` lends the recorder to every Python process of the command."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.processes import CRUMBS, crumbs
from tests.support.pythons import NEWEST, OLDEST, installed_pythons, need_python
from tests.support.stores import stored

SENDS_A_SPAN = """
import os, sys
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
print(os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"], flush=True)
provider.get_tracer("shop").start_span(input()).end()
"""
SERVES_AND_FAILS = """
import sqlite3, threading, urllib.request
from wsgiref.simple_server import make_server
def app(environ, start_response):
    start_response("200 OK", [])
    return [sqlite3.connect(":memory:").execute("SELECT 'kettle'").fetchone()[0].encode()]
server = make_server("127.0.0.1", 0, app)
thread = threading.Thread(target=server.handle_request)
thread.start()
item = urllib.request.urlopen("http://127.0.0.1:%d/" % server.server_port).read().decode()
thread.join()
{}[item]
"""


def run(source, *arguments, python=sys.executable, **options):
    Path("app.py").write_text(textwrap.dedent(source), encoding="utf-8")
    result = crumbs("run", "--", python, "app.py", *arguments, **options)
    assert "crumbs: internal error" not in result.stderr, result.stderr
    return result


def test_an_environment_without_crumbs_is_recorded_and_gains_none_of_its_libraries(store, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    source = """
        import importlib.util, sys
        print([name for name in ("orjson", "pydantic", "crumbs_mcp") if importlib.util.find_spec(name)], sys.path)
        def total(cents):
            return cents / 0
        total(5)
    """
    python = tmp_path / "venv/bin/python"
    result = run(source, python=python, status=1)
    plain = subprocess.run([python, "app.py"], capture_output=True, text=True)
    assert (result.stdout, result.stderr.splitlines()[:-1]) == (plain.stdout, plain.stderr.splitlines())
    (exception,), (process,) = stored(store, "exception"), stored(store, "process")
    assert exception["cid"] == process["cid"]
    assert exception["data"]["frames"][-1]["locals"] == {"cents": 5}


@pytest.mark.parametrize("version", sorted({OLDEST, NEWEST, *installed_pythons()}), ids=str)
def test_each_python_from_3_9_is_recorded_and_an_older_one_just_runs(store, version):
    python = need_python(version)
    if version < OLDEST:
        result = run("print('fine')", python=python)
        assert (result.stdout, result.stderr) == ("fine\n", "")
        return
    run(SERVES_AND_FAILS, python=python, status=1)
    assert {"http.client", "http.server", "db.query", "exception"} <= {event["kind"] for event in stored(store)}
    code = stored(store, "http.server")[0]["data"].get("code")
    assert code == ({"app.py": ["app"]} if version >= (3, 11) else None)


def test_no_two_processes_make_the_same_ids(store):
    source = """
        import os, crumbs_recorder as crumbs
        child = os.fork()
        with crumbs.bundle("work"):
            crumbs.log("state", "seen")
        crumbs.flush()
        if child:
            os.waitpid(child, 0)
    """
    run(source, python=need_python(OLDEST))
    first, second = stored(store, "state")
    assert first["cid"] != second["cid"] and first["id"] != second["id"]


def test_an_existing_sitecustomize_still_runs(store, project, monkeypatch):
    (project / "site").mkdir()
    (project / "site/sitecustomize.py").write_text("import os; pid = os.getpid()", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(project / "site"))
    run("""
        import logging, os, sys
        assert sys.modules["sitecustomize"].pid == os.getpid()
        logging.getLogger("shop").error("seen")
    """)
    assert [event["data"]["message"] for event in stored(store, "log") if event["name"] == "shop"] == ["seen"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_children_of_multiprocessing_are_recorded(store, method):
    source = """
        import logging, multiprocessing, sys
        def work(number):
            logging.getLogger("shop").warning("job %d", number)
            return 6 // number
        if __name__ == "__main__":
            context = multiprocessing.get_context(sys.argv[1])
            with context.Pool(2) as pool:
                print(pool.map(work, [1, 2, 3]))
            child = context.Process(target=work, args=[0])
            child.start()
            child.join()
    """
    assert run(source, method).stdout == "[6, 3, 2]\n"
    said = sorted(event["data"]["message"] for event in stored(store, "log") if event["name"] == "shop")
    assert said == ["job 0", "job 1", "job 2", "job 3"]
    assert [event["name"] for event in stored(store, "exception")] == ["ZeroDivisionError"]


def test_runs_at_the_same_time_each_receive_opentelemetry_on_a_port_of_their_own(store):
    command, pipe = [CRUMBS, "run", "--otlp", "--", sys.executable, "-c", SENDS_A_SPAN], subprocess.PIPE
    runs = [subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) for _ in range(2)]
    assert len({run.stdout.readline() for run in runs}) == 2
    for run, name in zip(runs, ("first", "second"), strict=True):
        run.communicate(name)
    assert [event["name"] for event in stored(store, "span")] == ["first", "second"]
    assert [event["status"] for event in stored(store, "process")] == ["ok", "ok"]
    assert not stored(store, "http.client")
    crumbs("verify")


def test_no_variable_of_opentelemetry_is_set_unless_asked_for(monkeypatch):
    def variables(*options):
        lines = crumbs("run", *options, "--", "env").stdout.splitlines()
        return dict(line.removeprefix("OTEL_EXPORTER_OTLP_").split("=") for line in lines if line.startswith("OTEL_"))

    assert variables() == {}
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://collector.invalid/v1/traces")
    asked = variables("--otlp")
    assert asked["ENDPOINT"].startswith("http://127.0.0.1:") and asked["PROTOCOL"] == "http/protobuf"
    assert asked["TRACES_ENDPOINT"] == f"{asked['ENDPOINT']}/v1/traces"
