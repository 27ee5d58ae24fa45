"""What a sound server does in its ordinary work is no finding, and what a faulty one hides is."""

import pytest

from tests.support.node import run_script

SOURCE = """
const http = require("node:http"), app = require("express")();
let base, arrived = () => {};
const held = (then) => ((arrived = then), `${base}/held`);
app.get("/held", () => arrived());
app.get("/aborts", (req, res) => {
  const control = new AbortController();
  fetch(held(() => control.abort()), { signal: control.signal }).catch(() => res.end());
});
app.get("/destroys", (req, res) => {
  const call = http.get(held(() => call.destroy())).on("error", () => res.end());
});
app.get("/times-out", (req, res) => {
  const call = http.get(held(() => call.setTimeout(1, () => call.destroy()))).on("error", () => res.end());
});
app.get("/breaks-off", (req, res) => res.write("a", () => res.destroy(new RangeError("the disk is gone"))));
app.get("/text", () => { throw "just text"; });
app.get("/prints", (req, res) => res.end(require("node:util").inspect(Promise.resolve(1))));
app.post("/json", require("express").json());
app.use((error, req, res, next) => next(error)).use((error, req, res, next) => next(error));
const server = http.createServer(app);
server.listen(0, "127.0.0.1", async () => {
  base = `http://127.0.0.1:${server.address().port}`;
  const send = (path, options) => fetch(base + path, options).then((reply) => reply.text()).catch(() => {});
  for (const path of ["/aborts", "/destroys", "/times-out", "/breaks-off", "/text"]) await send(path);
  const broken = { method: "POST", headers: { "content-type": "application/json" }, body: "{" };
  await send("/json", broken);
  console.log(await send("/prints"));
  server.close();
  server.closeAllConnections();
});
"""


@pytest.fixture(scope="module", params=["web", "express4"])
def recording(request, copy_app):
    return run_script(SOURCE, "healthy.cjs", copy_app(request.param))


def findings(recording, name):
    return recording.library.summary(recording.bundle(name)[0]["cid"]).findings


@pytest.mark.parametrize("name", ["GET /aborts", "GET /destroys", "POST /json"])
def test_a_cancelled_call_and_a_refused_body_are_no_findings(recording, name):
    assert not findings(recording, name)


def test_a_call_that_is_given_up_after_a_timeout_has_failed(recording):
    assert [event["status"] for event in recording.bundle("GET /times-out") if event["kind"] == "http.client"] == [
        "error"
    ]


@pytest.mark.parametrize(("name", "message"), [("GET /breaks-off", "the disk is gone"), ("GET /text", "just text")])
def test_the_cause_is_recorded_once(recording, name, message):
    assert [event["data"]["message"] for event in recording.bundle(name) if event["kind"] == "exception"] == [message]


def test_a_printed_promise_shows_nothing_of_its_request(recording):
    assert recording.stdout.startswith("Promise {") and "/prints" not in recording.stdout


def test_an_express_that_is_not_loaded_as_a_package_keeps_the_mount_of_a_failed_route():
    """It leaves these on the request after an error has left the router."""
    recording = run_script("""
        const server = require("node:http").createServer((req, res) => {
          Object.assign(req, { route: { path: "/:id/quota" }, baseUrl: "", originalUrl: req.url });
          res.writeHead(500, { connection: "close" }).end();
          server.close();
        }).listen(0, "127.0.0.1", () => fetch(`http://127.0.0.1:${server.address().port}/api/users/7/quota?a=/b`));
    """)
    assert [event["name"] for event in recording.events("http.server")] == ["GET /api/users/:id/quota"]
