"""Commits since an operation last passed are named if it runs their code, in a real repository."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import crumbs

APP = """
import sys
from flask import Flask
import rates
app = Flask("shop")

@app.get("/price/<int:cents>")
def price(cents):
    return {"total": cents + rates.tax(cents)}

for cents in sys.argv[1:]:
    app.test_client().get(f"/price/{cents}").close()
"""
RATES = "def tax(cents):\n    return cents // 5\n\n\n\n\ndef unused():\n    return 1\n"


def commit(subject, **files):
    for name, text in files.items():
        Path(f"{name}.py").write_text(text)
    for words in (["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", subject]):
        subprocess.run(["git", *words], check=True)


def serve(*prices):
    crumbs("run", "--", sys.executable, "-B", "app.py", *prices)


@pytest.fixture(autouse=True)
def shop(project):
    subprocess.run(["git", "init", "-q"], check=True)
    commit("Start", app=APP, rates=RATES)
    serve(100, 200, 300, 400, 500, 600)


def test_a_commit_in_no_stack_frame_is_named_and_others_are_not(library):
    commit("Show the tax as text", rates=RATES.replace("cents // 5", "str(cents // 5)"))
    commit("Touch what never runs", rates=Path("rates.py").read_text().replace("return 1", "return 2"))
    commit("Add a script", script="print(1)\n")
    serve(100)
    text = library.summary().text
    assert "«Show the tax as text» changed rates.py:2 in tax" in text and "+| return str(cents // 5)" in text
    assert "never runs" not in text and "Add a script" not in text


def test_a_failure_says_that_its_input_has_passed_since_a_fix(library):
    commit("Break the tax", rates=RATES.replace("// 5", "// (cents - 100)"))
    serve(100)
    failure = library.summary().id
    Path("rates.py").write_text(RATES)
    serve(200)
    assert "The same input passed" not in library.summary(failure).text
    serve(100)
    assert "later, on changed code, so it seems fixed [" in library.summary().text
    commit("Break it again", rates=RATES.replace("// 5", "// 0"))
    serve(100)
    assert "and has failed again since [" in library.summary(failure).text


def test_another_reply_to_the_same_input_blames_an_uncommitted_edit(library):
    Path("rates.py").write_text(RATES.replace("// 5", "// 50"))
    serve(100)
    summary = library.summary(next(row.id for row in library.list() if "/price" in row.title))
    assert summary.findings[0].title.startswith("An uncommitted edit changed rates.py:2")
    assert "total: 120 -> 102" in summary.text


def test_a_settings_file_counts_where_the_code_uses_the_key_that_changed(library):
    Path("shop.toml").write_text("divisor = 5\n\n\ncolour = 'red'\n")
    loader = "import tomllib, pathlib\nconfig = tomllib.loads(pathlib.Path('shop.toml').read_text())\n"
    commit(
        "Read settings", loader=loader, rates="from loader import config\n" + RATES.replace("5", "config['divisor']")
    )
    serve(100, 200, 300, 400)
    for old, new in (("red", "blue"), ("5", "0")):
        Path("shop.toml").write_text(Path("shop.toml").read_text().replace(old, new))
        commit(f"Make it {new}")
    serve(100)
    text = library.summary().text
    assert "«Make it 0» changed shop.toml:1" in text and "blue" not in text
    assert "Setting config.divisor is 0, but 5 in all 4 passing runs" in text


def test_a_shallow_history_is_said_to_be_cut_and_its_first_commit_is_not_blamed(library):
    commit("Break the tax", rates=RATES.replace("// 5", "// 0"))
    commit("Add a script", script="print(1)\n")
    Path(".git/shallow").write_bytes(subprocess.check_output(["git", "rev-parse", "HEAD"]))
    serve(100)
    text = library.summary(next(row.id for row in library.list() if "/price" in row.title)).text
    assert "history is cut" in text and "«Add a script» changed" not in text
