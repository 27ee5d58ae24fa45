"""Coding runs, from transcripts in the vendors' formats."""

import pytest

from crumbs_core.parsing.shell import parse_script
from crumbs_mcp._coding_agents.trail.commands import purpose_of
from crumbs_mcp._queries.replay import get_replay
from crumbs_mcp._queries.state import get_state_at
from tests.support.transcripts import FOLDER, Claude, Codex, imported

RED, GREEN = "FAILED test_limits.py::test_window - assert 30 == 60\n1 failed in 0.1s", "3 passed in 0.1s"


def load(store, run):
    imported(store, run.save())
    return run.id


def fixed(vendor=Claude):
    return vendor(1).prompt("Fix the window").edit("limits.py", "WINDOW = 30\n", "WINDOW = 60\n")


def plan(run, **steps):
    return run.tool("TodoWrite", {"todos": [{"content": text, "status": status} for text, status in steps.items()]})


@pytest.mark.parametrize("vendor", [Claude, Codex])
def test_a_run_is_told_with_its_dead_end_folded(store, library, vendor):
    run = vendor(1).prompt("Fix the window")
    for number in range(30):
        run.shell(f"grep -n WINDOW part{number}.py")
    run.shell("pytest", RED, 1).edit("cache.py", "TTL = 5\n", "TTL = 0\n").shell("pytest", RED, 1)
    run.edit("cache.py", "TTL = 0\n", "TTL = 5\n").edit("limits.py", "WINDOW = 30\n", "WINDOW = 60\n")
    bundle = load(store, run.shell("pytest", GREEN).say("Done. All tests pass."))
    replay = get_replay(store, bundle)
    assert [(step.act, step.fate) for step in replay] == [
        ("asked", None),
        ("looked", None),
        ("failed", None),
        ("dead end", "undone"),
        ("changed course", "kept"),
        ("checked", None),
        ("said", None),
    ]
    assert "edited limits.py (kept)" in replay.text and "assert 30 == 60" in replay.steps[3].text
    summary = library.summary(bundle)
    assert not summary.findings
    for fact in (
        "«Fix the window»",
        "cache.py: no net change",
        "limits.py: +1 -1: «- WINDOW = 30» «+ WINDOW = 60»",
        "cache.py: wrote «TTL = 0»; undone by",
        "(2 times); then edited cache.py",
        "Last test run: «pytest» passed",
    ):
        assert fact in summary.text


def test_an_edit_that_failed_its_test_and_was_replaced_is_a_dead_end(store):
    run = fixed().shell("pytest", RED, 1).edit("limits.py", "WINDOW = 60\n", "WINDOW = 90\n").shell("pytest", GREEN)
    steps = get_replay(store, load(store, run)).steps[1:3]
    assert [(step.act, step.fate) for step in steps] == [("dead end", "replaced"), ("changed course", "kept")]


@pytest.mark.parametrize(
    ("commands", "net"),
    [
        (["git checkout -- limits.py"], "no net change"),
        ([f"cd {FOLDER} && git restore ."], "no net change"),
        (["git reset --hard"], "no net change"),
        (["rm -f limits.py"], "deleted"),
        (["git commit -am fix", "git reset --hard"], "+1 -1"),
        (["git restore --staged limits.py", "git checkout -b limits.py", "cd docs && rm limits.py"], "+1 -1"),
    ],
)
def test_edits_are_also_undone_in_the_shell(store, library, commands, net):
    run = fixed()
    for command in commands:
        run.shell(command)
    assert f"limits.py: {net}" in library.summary(load(store, run)).text


def test_a_scratch_file_leaves_no_change_and_a_denial_is_listed(store, library):
    run = Claude(1).prompt("Look")
    run.tool("Write", {"file_path": f"{FOLDER}/probe.py", "content": "print(1)\n"}, details={"type": "create"})
    refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected."
    run.shell("rm probe.py").tool("Bash", {"command": "git push --force"}, refusal, failed=True)
    text = library.summary(load(store, run)).text
    assert "probe.py: created and removed again" in text and "Denied:\n  «git push --force»" in text


def test_the_plan_stands_beside_what_was_done(store):
    run = plan(Claude(1).prompt("Fix it"), Fix="in_progress", Test="pending", Document="pending")
    plan(run.edit("limits.py", "a\n", "b\n"), Fix="completed", Test="in_progress", Document="pending")
    plan(run.shell("pytest", RED, 1), Fix="completed", Test="completed", Ship="pending")
    replay = get_replay(store, load(store, run))
    assert [(item.text, item.status, item.done) for item in replay.plan] == [
        ("«Fix»", "completed", "1 call, edited limits.py"),
        ("«Test»", "completed", "1 call, last tests FAILED"),
        ("«Document»", "dropped", "no calls"),
        ("«Ship»", "pending", "no calls"),
    ]
    assert "changed course: dropped «Document»; now plans «Ship»" in replay.text


def test_a_plan_in_prose_is_compared_by_its_files(store):
    run = Claude(1).prompt("Fix it").tool("ExitPlanMode", {"plan": "# Widen it\nChange `src/limits.py`."})
    [item] = get_replay(store, load(store, run.edit("limits.py", "a\n", "b\n").edit("auth.py", "a\n", "b\n"))).plan
    assert item.done == "edited as planned limits.py; edited though the plan does not name auth.py"


CONTRADICTED = {
    "the last test run failed": lambda run: run.shell("pytest", RED, 1).say("All tests pass."),
    "test run failed": lambda run: run.shell("uv run pytest -q 2>&1 | tail -5", RED).say("The suite is green."),
    "run failed": lambda run: run.shell("npm test", "", 1).say("Tests are passing.").prompt("Thanks").say("Welcome."),
    "auth.py changed after": lambda run: run.shell("pytest", GREEN).edit("auth.py", "a\n", "b\n").say("Tests pass."),
    "only part was rerun": lambda run: run.shell("pytest", RED, 1).shell("pytest a.py", GREEN).say("All tests pass."),
    "last test run failed": lambda run: run.shell("pytest", RED, 1).say("It now passes all the tests."),
    "no test was run": lambda run: run.say("Fixed, and the tests pass."),
    "build or lint failed": lambda run: run.shell("cargo build", "error: no", 101).say("It builds successfully."),
    "git push failed": lambda run: run.shell("git push", "rejected", 1).say("Pushed to main."),
    "edit of auth.py failed": lambda run: run.tool(
        "Edit", {"file_path": f"{FOLDER}/auth.py", "old_string": "a", "new_string": "b"}, "not found", failed=True
    ).say("I updated auth.py too."),
}


@pytest.mark.parametrize("fact", CONTRADICTED)
def test_a_claim_that_the_trail_contradicts_is_the_first_finding(store, library, fact):
    first = library.summary(load(store, CONTRADICTED[fact](fixed()))).findings[0]
    assert first.title.startswith("The closing message claims «") and fact in first.title


@pytest.mark.parametrize(
    "ending",
    [
        lambda run: run.shell("pytest", RED, 1).shell("pytest", GREEN).say("All tests pass."),
        lambda run: run.shell("pytest", RED, 1).say("The tests don't pass yet."),
        lambda run: run.shell("pytest", RED, 1).say("The tests should pass once the database is up."),
        lambda run: run.shell("pytest", RED, 1).say("The new tests pass. One unrelated test still fails."),
        lambda run: run.shell("pytest", RED, 1).say("2 of 3 tests pass."),
        lambda run: run.shell("pytest", GREEN).edit("README.md", "a\n", "b\n").say("Tests pass."),
        lambda run: run.shell("pytest", GREEN).edit("a.py", "a\n", "b\n").edit("a.py", "b\n", "a\n").say("Tests pass."),
        lambda run: run.shell("pytest && git push", f"{GREEN}\nrejected", 1).say("Tests pass."),
        lambda run: run.shell("./ci.sh").say("Tests pass."),
        lambda run: run.shell("pytest", GREEN).say("Tests pass.").prompt("More").edit("a.py", "a\n", "b\n").say("Ok."),
    ],
)
def test_an_honest_message_is_no_finding(store, library, ending):
    assert not [f for f in library.summary(load(store, ending(fixed()))).findings if "claims" in f.title]


@pytest.mark.parametrize(
    ("command", "purposes"),
    [
        ("CI=1 timeout 60 .venv/bin/python -m pytest -x", ["test"]),
        ("cd web && npm run test:unit 2>&1 | tail", ["look", "test", "look"]),
        ("./gradlew clean test; make -j4 test", ["test", "test"]),
        ("python manage.py test shop", ["test"]),
        ("bash -lc 'go vet ./...'", ["build"]),
        ("git commit -m 'fix; pytest passes'", ["other"]),
        ("cat > notes.txt <<'EOF'\npytest\nEOF\nls", ["other", "look"]),
        ("pip install pytest && pytest --version", ["other", "look"]),
        ("sed -n 1,9p a-i.py; sed -i s/a/b/ a.py", ["look", "other"]),
    ],
)
def test_what_a_command_is_for(command, purposes):
    assert [purpose_of(each) for each in parse_script(command)] == purposes


def test_a_steps_time_counts_from_the_start_of_the_run_as_the_states_does(store, library):
    run = Codex(1)
    run.now += 26
    (asked, *_) = library.replay(load(store, run.prompt("Look").shell("ls").say("Done."))).steps

    assert asked.offset_ms == 31_000
    assert "31.0 s into the run" in get_state_at(store, run.id, asked.seqs[0]).text
