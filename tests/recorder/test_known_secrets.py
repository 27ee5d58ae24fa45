"""A value that is known to be secret is masked throughout its run, also where it came a moment earlier."""

import os
import sys
from pathlib import Path

from crumbs_ingest.helper.holding import HOLD_SECONDS, HoldBuffer, PendingAck
from crumbs_ingest.pipeline.masking import Masker
from crumbs_ingest.pipeline.passages import Passage
from crumbs_redaction import Redactor
from tests.support.processes import crumbs, recorded
from tests.support.stores import event, everything_on_disk, stored, write

SECRET = "tk4marmalade9"


def messages(store):
    return [found["data"]["message"] for found in stored(store, "log")]


def test_a_secret_is_masked_in_an_earlier_batch_of_its_run(store):
    recorded(f"""
        import time
        for block in (crumbs.bundle("login"), crumbs.span("outside any bundle")):
            with block:
                crumbs.log("log", "app", {{"message": "trying {SECRET}"}})
                time.sleep(0.3)
                crumbs.log("log", "app", {{"message": "sent", "password": "{SECRET}"}})
    """)
    assert messages(store) == ["trying <secret>", "sent"] * 2


def test_held_events_are_written_without_a_flush_while_their_run_goes_on(store):
    recorded("""
        import glob, time
        with crumbs.bundle("long", id="aa01"):
            crumbs.log("log", "app", {"message": "early"})
            while not any("early" in open(path).read() for path in glob.glob(".crumbs/bundles/aa/*")):
                time.sleep(0.05)
    """)
    assert messages(store) == ["early"]


def drafts_of(released):
    return [draft for group in released.groups for draft in group.drafts]


def test_events_that_are_due_are_released_with_a_preview_of_the_later_ones():
    buffer, ack = HoldBuffer(), PendingAck()
    first, second, third = ({"cid": "a", "id": str(n), **event("log", "x")} for n in range(3))
    for draft, now in ((first, 0), (second, 1), (third, 1.5)):
        buffer.add([draft], ack, now)
    assert buffer.due() == HOLD_SECONDS
    released = [buffer.release(HOLD_SECONDS + late, everything=False) for late in (-0.1, 0, 1, 1.5)]
    assert [drafts_of(release) for release in released] == [[], [first], [second], [third]]
    assert [release.preview for release in released] == [[], [second, third], [], []]
    assert buffer.due() is None


def test_a_run_is_released_when_its_outermost_operation_ends():
    buffer = HoldBuffer()
    outer, inner = ({"cid": "a", "id": name, **event("http.server", name)} for name in ("outer", "inner"))
    buffer.add([{**outer, "phase": "start"}, inner], PendingAck(), 10)
    assert buffer.due() == 10 + HOLD_SECONDS
    buffer.add([outer], PendingAck(), 10.5)
    assert len(drafts_of(buffer.release(10.5, everything=False))) == 3


def test_what_the_application_marks_is_masked_with_its_echoes(store):
    marked = event("http.server", "POST /", {"request_body": {"diagnosis": ["rare lichen"], "ward": "7"}})
    write(
        store,
        "aa01",
        event("log", "app", {"message": f"saw rare lichen and {SECRET}"}),
        marked | {"secrets": ["rare lichen", SECRET]},
    )
    assert messages(store) == ["saw <secret> and <secret>"]
    assert stored(store, "http.server")[0]["data"]["request_body"] == {"diagnosis": ["<secret>"], "ward": "7"}
    assert b"lichen" not in everything_on_disk(store)


def test_secrets_are_shared_between_the_command_line_the_environment_the_events_and_the_output(store):
    Path("app.py").write_text(
        "import os, sys, crumbs_recorder as crumbs\n"
        "sent = 'qw3' + 'dandelion5'\n"
        "for value in (sys.argv[2], os.environ['SMTP_PASSWORD'], sent):\n"
        "    print('printed', value)\n"
        "    with crumbs.bundle('job'):\n"
        "        crumbs.log('log', 'app', {'message': 'logged ' + value, 'token': value if value is sent else None})\n"
    )
    environment = os.environ | {"SMTP_PASSWORD": "ev5thistledown"}
    result = crumbs("run", "--", sys.executable, "app.py", "--password", SECRET, env=environment)
    assert SECRET in result.stdout
    assert sorted(messages(store)) == ["logged <secret>"] * 3 + ["printed <secret>"] * 3


def test_a_secret_is_masked_in_earlier_output_and_in_earlier_lines_of_an_import(store):
    crumbs("run", "--", "sh", "-c", 'echo "trying $X"; sleep 0.5; echo "password=$X"', env=os.environ | {"X": SECRET})
    Path("app.log").write_text(f"trying {SECRET}\n" + "all is well\n" * 2500 + f"password={SECRET}\n")
    crumbs("import", "app.log")
    assert messages(store).count("trying <secret>") == 2
    assert SECRET.encode() not in everything_on_disk(store)


def test_an_events_name_says_nothing_about_its_session(store):
    write(store, "aa11", event("span", "password", session="Tab-7f3k9"), event("span", "--token", session="Tab-7f3k9"))
    assert [(found["session"], found["service"]) for found in stored(store)] == [("Tab-7f3k9", "shop")] * 2


def test_a_quiet_run_remembers_its_secrets_while_many_requests_pass():
    masker = Masker(Redactor("key"))
    masker.mask("process", [event("log", "app", {"password": SECRET})])
    for number in range(1100):
        masker.mask(f"request-{number}", [event("http.server", "GET /")])
    (late,) = masker.mask("process", [event("log", "app", {"message": f"trying {SECRET}"})])
    assert late["data"] == {"message": "trying <secret>"}


def test_a_secret_of_the_events_is_masked_where_it_is_printed_escaped_or_encoded(store):
    Path("app.py").write_text(
        "import base64, json, urllib.parse, crumbs_recorder as crumbs\n"
        "sent = 'dandé ' + 'lion&five'\n"
        "crumbs.log('state', 'form', {'password': sent})\n"
        "for text in (urllib.parse.quote(sent), json.dumps(sent)[1:-1], base64.b64encode(sent.encode()).decode()):\n"
        "    print('printed', text)\n"
    )
    crumbs("run", "--", sys.executable, "app.py")
    assert messages(store) == ["printed <secret>"] * 3


def test_the_fields_of_a_named_tuple_are_judged_by_their_names(store):
    recorded("""
        import collections, sqlite3
        Login = collections.namedtuple("Login", "user password")
        crumbs.log("state", "settings", {"database": Login("shop", "marma" + "lade")})
        sqlite3.connect(":memory:").execute("SELECT ?, ?", collections.namedtuple("Pair", "a b")(1, 2)).fetchall()
    """)
    assert stored(store, "state")[0]["data"] == {"database": {"user": "shop", "password": "<secret>"}}
    assert stored(store, "db.query")[0]["data"]["params"] == [1, 2]


def test_an_imported_line_is_judged_with_the_lines_before_it(store):
    Path("db.log").write_text(
        "2026-03-02 10:15:00 UTC [7] STATEMENT:  INSERT INTO staff (plan,\n\tpassword) VALUES\n\t('gold', 'marzipan')\n"
        "2026-03-02 10:15:01 ERROR rejected rows:\nid,plan,password\n1,gold,toffee\n\n2026-03-02 10:15:02 INFO done\n"
    )
    crumbs("import", "db.log")
    assert {"\t('gold', '<secret>')", "1,gold,<secret>", "2026-03-02 10:15:02 INFO done"} <= set(messages(store))


def test_a_tables_heading_is_remembered_for_as_long_as_its_rows_go_on():
    passage = Passage(Redactor("key"))
    rows = [f"{number},gold,toffee" for number in range(300)]
    portions = [
        ["starting"] * 100 + ["id,plan,password", *rows[:100]],
        rows[100:110],
        rows[110:],
        ["finished", "kept 7, dropped 2"],
    ]
    *table, after = [passage.redact(portion) for portion in portions]
    assert "toffee" not in str(table) and table[-1][-1] == "299,gold,<secret>" and after == portions[-1]
