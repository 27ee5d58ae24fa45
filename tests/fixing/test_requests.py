"""Reruns of requests, at servers that are not recorded."""

import email
import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import parse_event
from crumbs_mcp._admin.rerun import requests
from crumbs_mcp._admin.rerun.address import NoAddress, address_for
from crumbs_mcp._admin.rerun.sending import send
from crumbs_mcp._cli.rerunning import curl_line
from crumbs_mcp._runs.run import Run
from tests.support.processes import CRUMBS, crumbs, free_port, need
from tests.support.stores import event, everything_on_disk, write

JSON = {"content-type": "application/json"}
PASSWORD = "Vb7!tqLm-horse"


def record(store, server, status=500, url="/orders/7", headers=None, cid="one", **data):
    headers = {"host": server.host, **(headers or {})}
    data = {"method": "GET", "url": url, "status_code": status, "request_headers": headers, **data}
    write(store, cid, event("http.server", "/orders/<id>", data, status="error" if status >= 500 else "ok"))


@pytest.mark.parametrize(
    ("method", "reply", "verdict", "status"),
    [
        ("GET", (200, {}, b"ok"), "FIXED", 0),
        ("GET", (500, {}, b"sorry"), "SAME", 1),
        ("GET", (503, {}, b""), "DIFFERENT", 1),
        ("GET", (404, {}, b""), "DIFFERENT", 1),
        ("GET", (401, {}, b""), "DIFFERENT", 1),
        ("GET", (302, {"location": "/"}, b""), "DIFFERENT", 1),
        ("POST", (302, {"location": "/accounts/login/"}, b""), "DIFFERENT", 1),
        ("POST", (308, {"location": "/orders/7/"}, b""), "DIFFERENT", 1),
        ("POST", (303, {"location": "/orders/7/thanks"}, b""), "FIXED", 0),
        ("GET", (200, {"content-length": 99}, b"a part"), "DIFFERENT", 1),
        ("GET", (None, {}, b""), "DIFFERENT", 1),
    ],
)
def test_only_a_pass_is_a_fix_and_a_rerun_is_no_repeat(store, library, server, rerun, method, reply, verdict, status):
    record(store, server, method=method)
    server.reply = reply
    assert rerun("one", "--yes", status=status).startswith(verdict)
    summary = library.summary("one")
    assert (len(summary.passed_since), summary.standing.count, len(server.seen)) == (verdict == "FIXED", 1, 1)


def test_a_failing_rerun_after_a_pass_brings_the_failure_back(store, library, server, rerun):
    record(store, server)
    rerun("one", status=0)
    server.reply = (500, {}, b"")
    rerun("one", status=1)
    assert library.summary("one").standing.state == "back"


def test_a_route_whose_job_is_to_redirect_is_fixed_by_a_redirect(store, server, rerun):
    record(store, server, 302, "/orders/6", cid="other", response_headers={"location": "/archive/6"})
    data = {"method": "GET", "url": "/orders/7", "status_code": 500, "request_headers": {"host": server.host}}
    write(store, "one", event("http.server", "/orders/<id>", data, status="error"), at=1_772_446_600.0)
    server.reply = (302, {"location": "/archive/7"}, b"")
    assert rerun("one", status=0).startswith("FIXED")


def test_a_failure_after_the_reply_is_not_judged_by_the_reply(store, library, server, rerun):
    data = {"method": "GET", "url": "/", "status_code": 200, "request_headers": {"host": server.host}}
    write(store, "one", event("http.server", "GET /", data | {"failed_after_reply": True}, status="error"))
    assert "only a recorded server can show a fix" in rerun("one", status=1)
    assert library.summary("one").passed_since == []


def test_a_wrong_200_is_the_same_or_different_and_never_fixed(store, server, rerun):
    body = {"total": 120, "email": "ann@example.org", "request_id": "a1"}
    record(store, server, 200, response_body=body, response_headers=JSON)
    server.reply = (200, JSON, json.dumps(body | {"request_id": "b2"}).encode())
    same = rerun("one", status=1)
    assert same.startswith("SAME") and "masked values: body.request_id" in same
    server.reply = (200, JSON, json.dumps(body | {"total": 102}).encode())
    different = rerun("one", status=0)
    assert different.startswith("DIFFERENT") and "«body.total: 120 -> 102»" in different
    assert "fixed" not in (same + different).lower()
    server.reply = (500, {}, b"sorry")
    assert "it FAILS now" in rerun("one", status=1)


def test_masks_are_asked_for_and_the_answers_are_not_stored(store, server, rerun):
    body = {"user": {"password": PASSWORD, "phone": "+1 415 555 2671"}, "count": 2}
    headers = JSON | {"cookie": "sessionid=k3j4h5g6f7d8s9a0", "x-forwarded-for": "203.0.113.9"}
    url = "/users/ann@example.org/é?token=Zk3mQ9xTb27LwPa4&page=2"
    record(store, server, url=url, headers=headers, method="POST", request_body=body)
    values = {
        "path.2": "ann@example.org",
        "query.token": "a&b",
        "header.cookie": "sessionid=new",
        "body.user.password": PASSWORD,
    }
    needs = rerun("one", status=2)
    assert [line.split()[1] for line in needs.split("\n") if line.startswith("  --set")] == [
        f"{name}=VALUE" for name in (*values, "body.user.phone")
    ]
    chosen = [f"--set={name}={value}" for name, value in values.items()] + ["--omit=body.user.phone"]
    assert "--yes" in rerun("one", *chosen, status=2)
    assert "not a value that the recorded request lacks" in rerun("one", *chosen, "--set=body.count=3", status=2)
    assert "itself a mask" in rerun("one", *chosen, "--set=query.token=<secret>", "--yes", status=2)
    assert server.seen == []

    server.reply = (200, {}, f"Welcome, {PASSWORD}".encode())
    rerun("one", *chosen, "--yes", status=0)
    [(_, path, headers, sent)] = server.seen
    assert (path, headers["cookie"]) == ("/users/ann@example.org/%C3%A9?token=a%26b&page=2", "sessionid=new")
    assert json.loads(sent) == {"user": {"password": PASSWORD}, "count": 2} and "x-forwarded-for" not in headers
    assert PASSWORD.encode() not in everything_on_disk(store) and b"ann@" not in everything_on_disk(store)


@pytest.mark.parametrize(
    "data",
    [
        {"request_body": "a,b\n1,2<cut: 90000 bytes in all>"},
        {"request_body": {"rows": [1, "<cut: 9000 items in all>"]}},
        {"request_body": "<70 bytes of binary data>"},
        {"request_body": "a,b", "request_size": 3, "headers": {"content-length": "900"}},
        {"headers": {"content-length": "900"}},
    ],
)
def test_a_body_that_is_not_whole_comes_from_a_file(store, server, rerun, data):
    record(store, server, method="POST", **data)
    assert "--body FILE" in rerun("one", "--yes", status=2) and server.seen == []
    assert "Cannot read" in rerun("one", "--yes", "--body", "whole", status=2)
    Path("whole").write_bytes(b"\0whole")
    rerun("one", "--yes", "--body", "whole", status=0)
    assert server.seen[0][3] == b"\0whole"


def test_an_uploaded_file_is_asked_for(store, server, rerun):
    headers = {"content-type": "multipart/form-data; boundary=old"}
    record(store, server, method="POST", headers=headers, request_body={"title": "@/x", "sheet": "<file a.csv>"})
    assert "--set body.sheet=@FILE" in rerun("one", "--yes", status=2)
    Path("b.csv").write_text("a,b")
    rerun("one", "--yes", "--set=body.sheet=@b.csv", status=0)
    _, _, headers, sent = server.seen[0]
    parts = email.message_from_bytes(f"content-type: {headers['content-type']}\r\n\r\n".encode() + sent).get_payload()
    assert [(part.get_filename(), part.get_payload()) for part in parts] == [(None, "@/x"), ("b.csv", "a,b")]


@pytest.mark.parametrize(
    ("content_type", "body", "sent"),
    [
        ("application/x-www-form-urlencoded", {"tag": ["a b", "c"]}, b"tag=a+b&tag=c"),
        ("application/x-www-form-urlencoded", {"tag": "a"}, b'{"tag": "a"}'),
        ("application/json", {"tag": "é"}, b'{"tag":"\\u00e9"}'),
    ],
)
def test_a_parsed_body_is_sent_as_it_came(store, server, rerun, content_type, body, sent):
    headers = {"content-type": content_type}
    record(store, server, method="POST", headers=headers, request_body=body, request_size=len(sent))
    rerun("one", "--yes", status=0)
    assert server.seen[0][3] == sent


def test_a_get_that_wrote_needs_a_confirmation(store, server, rerun):
    record(store, server)
    write(store, "one", event("db.query", "DELETE orders", {"operation": "DELETE"}, id="q", parent="s1"))
    assert "wrote to the database" in rerun("one", status=2) and server.seen == []


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("n", 2)])
def test_a_terminal_is_asked(store, server, answer, status):
    record(store, server, method="POST", headers={"authorization": "Bearer Zk3mQ9xTb27LwPa4"})
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([CRUMBS, "rerun", "one"], start_new_session=True, **streams) as process:
        os.close(theirs)
        shown = b""
        for prompt, typed in ((b"leave it out: ", "Bearer new"), (b"[y/N]", answer)):
            while prompt not in shown:
                shown += os.read(ours, 1000)
            os.write(ours, f"{typed}\n".encode())
        assert process.wait(60) == status
    os.close(ours)
    assert b"Bearer new" not in shown
    assert [headers["authorization"] for _, _, headers, _ in server.seen] == ["Bearer new"] * (answer == "y")


@pytest.mark.parametrize(
    "host",
    ["shop.example", "10.0.0.5:80", "localhost.example", "127.0.0.1@shop.example", "127.0.0.1.example", "[::1", ""],
)
def test_no_recorded_address_but_loopback_is_used(host):
    for data in ({"url": "/", "request_headers": {"host": host}}, {"url": f"http://{host}/"}):
        request = parse_event({"seq": 1, "ts": "2026-03-02T10:15:04Z", "kind": "http.server", "data": data})
        with pytest.raises(NoAddress, match="--url"):
            address_for(request, None)


def test_nothing_takes_a_request_to_another_server(store, server, start_server, rerun, monkeypatch):
    other = start_server()
    for variable in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(variable, f"http://{other.host}")
    server.reply = (302, {"location": f"http://{other.host}/"}, b"")
    for number, url in enumerate((f"http://{other.host}/a", f"//{other.host}/a", f"@{other.host}/a b\r\nX: 1")):
        record(store, other, url=url, cid=f"run-{number}")
        rerun(f"run-{number}", "--url", f"http://{server.host}", status=1)
    assert other.seen == [] and [headers["host"] for _, _, headers, _ in server.seen] == [server.host] * 3


def test_the_printed_command_sends_the_same_and_runs_nothing_else(store, server, rerun):
    need("curl", "install curl")
    text = "@/dev/null'; touch x #$(touch x)`touch x`\\\n\x1b[2J!"
    headers = {"x-note": "'$(touch x)", "@x": "1", "authorization": "Bearer Zk3mQ9xTb27LwPa4", "content-type": "a/b"}
    record(store, server, url="/{a,b}/../$(touch x)?q=[1-2]'", headers=headers, method="POST", request_body=text)
    line = rerun("one", "--print", status=0, stream="stdout").removesuffix("\n")
    assert line.isprintable() and "<secret>" not in line and server.seen == []
    assert subprocess.run(["bash", "-c", line], capture_output=True).returncode and server.seen == []
    subprocess.run(["bash", "-c", f"HEADER_AUTHORIZATION='a b'; {line}"], capture_output=True, check=True)
    rerun("one", "--yes", "--set=header.authorization=a b", status=0)
    by_curl, by_rerun = (
        (path, body, *map(headers.get, ("x-note", "authorization", "crumbs-rerun")))
        for _, path, headers, body in server.seen
    )
    assert by_curl == by_rerun and by_curl[1] == text.encode() and not Path("x").exists()


def test_an_export_can_be_rerun_as_it_is(store, library, server, rerun):
    record(store, server)
    crumbs("export", "one", "-o", "bug.zip")
    shutil.rmtree(store.path)
    assert rerun("one", "--dir", "bug.zip", status=0).startswith("FIXED")
    crumbs("import", "bug.zip")
    assert len(library.summary("one").passed_since) == 1


def test_what_cannot_be_rerun_gets_a_cause_and_a_next_step(store, server, rerun):
    assert "nothing is recorded yet" in rerun(status=2)
    write(store, "job", event("span", "send mail", {"task": True}, status="error"))
    assert "neither a request nor a test" in rerun("job", status=2)
    record(store, server, cid="socket", method="WEBSOCKET")
    assert "WebSocket" in rerun("socket", status=2)
    record(store, server)
    assert "No server answers at" in rerun("one", "--url", f"127.0.0.1:{free_port()}", status=2)
    for url in ("file:///x", f"http://a:b@{server.host}", "http://127.0.0.1:port", ""):
        assert "--url needs" in rerun("one", "--url", url, status=2)
    assert "NAME=VALUE" in rerun("one", "--set", "cookie", status=2)
    assert "cannot be sent" in rerun("one", "--set", "header.x=a\nb", status=2)
    assert server.seen == []


PIECES = st.sampled_from(["<secret>", "<email:0123456789ab>", "<cut: 9 bytes in all>", *"/?&=%'\" \n\x1b@é", "a"])
TEXTS = st.lists(PIECES, max_size=6).map("".join)
BODIES = st.recursive(
    TEXTS | st.integers(0, 9), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=6
)
TYPES = st.sampled_from(["application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"])


@given(TEXTS, TEXTS, TYPES, BODIES)
def test_no_request_holds_a_mask_or_prints_a_control_character(url, header, content_type, body):
    headers = {"x-a": header, "content-type": content_type}
    data = {"method": "POST", "url": f"/{url}", "request_headers": headers, "request_body": body}
    request = parse_event({"seq": 1, "ts": "2026-03-02T10:15:04Z", "kind": "http.server", "data": data})
    line = curl_line(Run(Bundle("one", [request]), request), "127.0.0.1:1", {})
    assert line.isprintable() and not re.search("secret|email|cut", line)


@pytest.mark.parametrize("body", ['{{"email": "{}"}}', '["Signed in as {}, welcome"]'])
def test_another_persons_masked_value_is_a_difference_unless_another_key_masked_it(store, server, rerun, body):
    record(store, server, 200, response_body=json.loads(body.format("ann@example.org")), response_headers=JSON)
    server.reply = (200, JSON, body.format("ann@example.org").encode())
    assert rerun("one", status=1).startswith("SAME")
    crumbs("export", "one", "-o", "one.zip")
    crumbs("--dir", "elsewhere", "import", "one.zip")
    assert rerun("one", "--dir", "elsewhere", status=1).startswith("SAME")
    server.reply = (200, JSON, body.format("bob@example.org").encode())
    assert rerun("one", status=0).startswith("DIFFERENT")


@pytest.fixture
def served_as(store, monkeypatch):
    """Has the server record the rerun with this data and these events."""

    def set_record(data, *inside):
        def send_and_record(*arguments):
            reply = send(*arguments)
            asked = {"url": "/orders/7", "request_headers": arguments[0].headers}
            served = event("http.server", "/orders/<id>", reply["data"] | asked | data, status="ok")
            write(store, reply["cid"], served, *inside, at=reply["ts"])
            return reply

        monkeypatch.setattr(requests, "send", send_and_record)
        monkeypatch.setattr(requests, "_RECORD_SECONDS", 5)

    return set_record


def test_a_pass_after_an_edit_without_a_restart_is_not_called_flaky(store, library, server, rerun, served_as):
    Path("page.html").write_text("{{ broken")
    for words in ("init -q", "add page.html", "-c user.name=T -c user.email=t@example.com commit -qm Start"):
        subprocess.run(["git", *words.split()], check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    record(store, server, commit=commit)
    served_as({"commit": commit})
    Path("page.html").write_text("{{ mended }}")
    printed = rerun("one", status=0)
    assert printed.startswith("FIXED") and "has not been restarted" in printed
    assert library.summary("one").standing.state == "passed"


@pytest.mark.parametrize(("cookie", "status"), [({}, 0), ({"cookie": "sessionid=k3j4h5g6f7d8s9a0"}, 1)])
def test_a_redirect_by_the_function_that_raised_is_a_fix(store, server, rerun, served_as, cookie, status):
    data = {"method": "GET", "url": "/orders/7", "status_code": 500, "request_headers": {"host": server.host} | cookie}
    raised = {"type": "KeyError", "frames": [{"file": "links.py", "function": "follow", "line": 3, "in_app": True}]}
    failure = event("exception", "KeyError", raised, status="error", parent="s1")
    write(store, "one", event("http.server", "/orders/<id>", data, status="error"), failure)
    served_as({"code": {"links.py": ["Links.follow"]}})
    server.reply = (302, {"location": "/archive/7"}, b"")
    rerun("one", "--omit=header.cookie", status=status)


def test_a_pass_for_another_person_or_on_unknown_code_says_so(store, server, rerun, served_as):
    def user(name):
        return event("db.query", "SELECT users", {"rows": [{"username": name}], "row_count": 1}, parent="s1")

    headers = {"host": server.host, "cookie": "sessionid=k3j4h5g6f7d8s9a0"}
    data = {"method": "GET", "url": "/orders/7", "status_code": 500, "request_headers": headers}
    write(store, "one", event("http.server", "/orders/<id>", data, status="error"), user("u17"))
    served_as({"method": "GET"}, user("u18"))
    printed = rerun("one", "--set=header.cookie=sessionid=new", status=0)
    assert "for another person" in printed and "without a commit or release" in printed


@pytest.mark.parametrize(("operation", "status"), [("set", 0), ("change", 2), ("delete", 2)])
def test_a_get_that_changed_redis_is_a_write(store, server, rerun, operation, status):
    data = {"method": "GET", "url": "/", "status_code": 500, "request_headers": {"host": server.host}}
    command = event("cache", "jobs", {"operation": operation, "key": "jobs"}, parent="s1")
    write(store, "one", event("http.server", "GET /", data, status="error"), command)
    assert ("--yes" in rerun("one", status=status)) == (not server.seen)
