"""Which line of a log is an error, and which line of a stack trace is quoted."""

import subprocess
import sys
from pathlib import Path

import pytest

from crumbs_core.parsing.log_signs import Sign, sign_of
from tests.support.sample_files import imported, summary_of
from tests.support.stores import stored


@pytest.mark.parametrize(
    "line",
    [
        *("CUDA out of memory", "Out of memory", "Quit (core dumped)", "Größe: out of memory"),
        *("job.sh: line 8:   912 Killed     ./pump", "Bus error", "tee: out.txt: No space left on device"),
    ],
)
def test_a_crash_is_an_error_without_the_word(line):
    assert sign_of(line) == Sign.ERROR


PYTHON = 'Traceback (most recent call last):\n  File "/srv/pump.py", line 3, in run\n    start(pump)\n    ^^^^^^^^^^^\n'
TRACES = {
    "python": (PYTHON, "pumps.models.Pump.DoesNotExist: no such row", ""),
    "python, no message": (PYTHON, "KeyboardInterrupt", "ERROR the worker stopped working\n"),
    "python, lower case": (PYTHON, "socket.gaierror: [Errno -2] unknown", ""),
    "python, chained": (f"{PYTHON}KeyError: 7\n\nDuring handling of the above:\n\n{PYTHON}", "Stalled: dry", ""),
    "python, indentation lost": (PYTHON.replace("    ", "").replace("  ", ""), "Stalled: dry", ""),
    "python, heading lost": (PYTHON.partition("\n")[2], "pumps.Stalled: dry", ""),
    "java": ("", "org.pumps.Stalled: dry", "\tat org.pumps.Main.run(Main.java:3)\n"),
    "java, cause": (
        'Exception in thread "main" org.pumps.Wrapped: x\n\tat org.pumps.Main.main(Main.java:9)\n',
        "Caused by: org.pumps.Stalled: dry",
        "\tat org.pumps.Main.run(Main.java:3)\n",
    ),
    "node": ("/srv/pump.js:3\n  throw stalled;\n  ^\n\n", "PumpStalled: dry", "    at run (/srv/pump.js:3:9)\n"),
    ".net": ("", "Unhandled exception. Pumps.Stalled: dry", "   at Pumps.Program.Main() in /srv/Program.cs:line 3\n"),
    "ruby": ("", "pump.rb:3:in 'Pump#run': dry (Pump::Stalled)", "\tfrom pump.rb:9:in '<main>'\n"),
    "go": ("", "panic: dry", "\ngoroutine 1 [running]:\nmain.main()\n\t/srv/main.go:3 +0x25\nexit status 2\n"),
    "rust": ("thread 'main' panicked at src/main.rs:3:5:\n", "the pump is dry", "note: run with `RUST_BACKTRACE=1`\n"),
    "elixir": ("", "** (Pump.Stalled) dry", "    (pumps 0.1.0) lib/pump.ex:3: Pump.run/0\n"),
    "powershell": (
        "",
        "Get-Item : Cannot find path 'C:\\pump' because it does",
        "not exist.\nAt C:\\run.ps1:3 char:1\n+ Get-Item pump\n    + CategoryInfo          : ObjectNotFound: (pump)\n",
    ),
}


@pytest.mark.parametrize("language", TRACES)
def test_the_finding_quotes_the_exception_whatever_its_name(language, store, library):
    before, exception, after = TRACES[language]
    summary = summary_of(library, imported(store, f"It goes like this:\n\n{before}{exception}\n{after}"))
    assert summary.status == "failed" and summary.findings[0].title.endswith(f": «{exception}»")


def test_a_stack_that_was_only_printed_names_no_exception(store, library):
    python = 'Stack (most recent call last):\n  File "a.py", line 1, in f\n    g()\nDone: 3 rows\n'
    summary = summary_of(library, imported(store, f"{python}Trace: here\n    at run (/srv/pump.js:3:9)\n"))
    assert (summary.status, summary.findings) == ("ok", [])


@pytest.mark.parametrize("suite", ["pytest", "pumps"])
def test_pytest_s_line_numbers_which_start_at_zero_are_corrected(suite, store):
    Path("test_pump.py").write_text("\n\ndef test_runs():\n    assert False\n", encoding="utf-8")
    options = ["--junitxml=report.xml", "-o", "junit_family=xunit1", "-o", f"junit_suite_name={suite}"]
    subprocess.run([sys.executable, "-m", "pytest", "--disable-plugin-autoload", *options], capture_output=True)
    imported(store, Path("report.xml").read_bytes())
    assert stored(store, "test")[0]["data"]["caller"] == "test_pump.py:3"
