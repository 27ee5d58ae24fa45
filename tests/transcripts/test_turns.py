"""How a turn ended, in each vendor's format."""

import pytest

from tests.support.stores import stored
from tests.support.transcripts import Claude, Codex, Copilot, Cursor, Gemini, OpenCode, imported

LIMIT = {"message": "Out of credits.", "codex_error_info": "usage_limit_exceeded"}


def api_error(run, words="API Error: 529", **fields):
    return run.chain("assistant", message={"model": "<synthetic>", "content": words}, **fields)


def codex_event(run, kind, **fields):
    return run.line("event_msg", type=kind, **fields)


FAILURES = {
    "codex limit": (Codex, lambda run: codex_event(run, "task_complete", error=LIMIT)),
    "codex budget": (Codex, lambda run: codex_event(run, "turn_aborted", reason="budget_limited")),
    "codex error said twice": (
        Codex,
        lambda run: codex_event(codex_event(run, "error", message="No."), "task_complete", error=LIMIT),
    ),
    "codex limit without an error": (
        Codex,
        lambda run: codex_event(
            codex_event(run, "token_count", rate_limits={"rate_limit_reached_type": "rate_limit_reached"}),
            "task_complete",
        ),
    ),
    "claude flagged": (Claude, lambda run: api_error(run, "Try later", isApiErrorMessage=True)),
    "claude unflagged": (Claude, api_error),
    "claude output limit": (Claude, lambda run: run.say("It is", stop="max_tokens")),
    "claude refusal": (Claude, lambda run: run.say("No", stop="refusal")),
    "claude turns": (Claude, lambda run: run.chain("attachment", attachment={"type": "max_turns_reached"})),
    "gemini error": (Gemini, lambda run: run.message("error", "Quota exceeded")),
    "gemini limit": (Gemini, lambda run: run.message("info", "Response truncated due to token limits.")),
    "copilot crash": (Copilot, lambda run: run.event("session.shutdown", shutdownType="error")),
    "copilot error and then totals": (
        Copilot,
        lambda run: (
            run.shell("ls")
            .event("session.error", message="Quota exceeded")
            .event("session.shutdown", modelMetrics={"gpt-x": {"usage": {"inputTokens": 9}}})
        ),
    ),
    "opencode limit": (OpenCode, lambda run: run.message("assistant", {"type": "text", "text": "I"}, finish="length")),
    "cursor error": (Cursor, lambda run: run.add({"type": "turn_ended", "status": "error", "error": "No usage left"})),
}


def outcomes(store):
    return [event["data"]["outcome"] for event in stored(store, "state") if event["name"] == "turn ended"]


@pytest.mark.parametrize("case", FAILURES)
def test_a_failed_turn_ends_once_with_an_error(store, case):
    vendor, fail = FAILURES[case]
    imported(store, fail(vendor(1).prompt("Go")).save())

    assert (outcomes(store), stored(store, "span")[-1]["status"]) == (["error"], "error")


@pytest.mark.parametrize(
    ("vendor", "stop", "outcome"),
    [
        (Codex, lambda run: codex_event(run, "turn_aborted", reason="interrupted"), "interrupted"),
        (Codex, lambda run: codex_event(run, "task_complete", last_agent_message=None), "unanswered"),
        (Claude, lambda run: run.prompt("[Request interrupted by user]"), "interrupted"),
        (Copilot, lambda run: run.event("session.shutdown"), "interrupted"),
        (Cursor, lambda run: run.add({"type": "turn_ended", "status": "aborted"}), "interrupted"),
    ],
)
def test_a_turn_that_was_cut_short_is_not_completed(store, library, vendor, stop, outcome):
    run = stop(vendor(1).prompt("Go").shell("ls"))
    imported(store, run.save())

    assert outcomes(store) == [outcome]
    summary = library.summary(run.id)
    assert summary.status == "incomplete" and "The last turn did not finish" in summary.text


@pytest.mark.parametrize(
    ("vendor", "fail"),
    [
        (Codex, lambda run: codex_event(run, "error", message="Stream closed")),
        (Copilot, lambda run: run.event("session.error", message="Stream closed")),
        *(FAILURES[case] for case in ("claude flagged", "claude output limit", "gemini error", "opencode limit")),
    ],
)
def test_a_turn_whose_retry_succeeded_did_not_fail(store, vendor, fail):
    imported(store, fail(vendor(1).prompt("Go")).say("Done.").save())

    assert "error" not in outcomes(store)
    assert stored(store, "span")[-1]["status"] == "ok"
    assert [event["name"] for event in stored(store, "state")].count("retry") == 1


def test_a_new_prompt_does_not_make_the_turn_before_a_success(store):
    imported(store, api_error(Claude(1).prompt("Go")).prompt("Again").say("Done.").save())

    assert outcomes(store) == ["error", "completed"]


def test_a_failure_after_an_earlier_import_is_a_finding(store, library):
    run = Codex(1).prompt("Go").say("Done.")
    imported(store, run.save())
    imported(store, codex_event(run.prompt("More"), "task_complete", error=LIMIT).save())

    assert library.summary(run.id).findings[0].title == "The last turn failed: «Out of credits.»"


@pytest.mark.parametrize("first", [0, 2])
def test_a_run_has_the_status_of_its_last_turn_at_every_import(store, library, first):
    run = Codex(1)
    steps = [
        ("ok", lambda: run.prompt("Go").say("Done.")),
        ("incomplete", lambda: run.prompt("More")),
        ("failed", lambda: codex_event(run, "task_complete", error=LIMIT)),
        ("incomplete", lambda: codex_event(run.prompt("Again").shell("ls"), "turn_aborted", reason="interrupted")),
        ("ok", lambda: run.prompt("Once more").say("Done.")),
    ]
    for number, (status, step) in enumerate(steps):
        step()
        if number >= first:
            imported(store, run.save())
            summary = library.summary(run.id)
            assert summary.status == status, number
            assert summary.text.count("Out of credits") == (1 if status == "failed" else 0), summary.text
