"""From two services on staging to a developer's coding agent, through two servers and one PostgreSQL.

The services are folders of one repository. Each runs from a copy of its folder, without git, as in a container.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from mcp import StdioServerParameters

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import attachment_key
from crumbs_core.model.lines import parse_lines
from crumbs_core.storage.interface import Filter
from crumbs_core.storage.opening import open_local
from crumbs_mcp import Library
from tests.faces.test_mcp import talk
from tests.support.node import wait_for_port
from tests.support.processes import CRUMBS, crumbs, free_port, need, wait_for
from tests.support.team import shared_team
from tests.support.transcripts import Claude, imported

API = """\
import os

from flask import Flask, request

app = Flask("api")
RATES = {"de": 19, "fr": 20}


def tax_rate(country):
    return RATES.get(country, 0)


@app.get("/price")
def price():
    return {"total": 100 + tax_rate(request.args["country"])}


app.run(port=int(os.environ["PORT"]))
"""
WEB = """\
const http = require("node:http");

async function checkout(request, response) {
  const reply = await fetch(`${process.env.API}/price${new URL(request.url, "http://web").search}`);
  response.writeHead(reply.ok ? 200 : 502).end(reply.ok ? await reply.text() : "no price");
}

http.createServer(checkout).listen(process.env.PORT, "127.0.0.1");
"""
BEFORE, AFTER = "    return RATES.get(country, 0)", "    return RATES[country.lower()]"
PROMPT = "Accept country codes in capitals"
CUSTOMER = "ann@example.com"
KEY = "the key of the masks, which no developer has"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, env={"PATH": os.environ["PATH"]}, encoding="utf-8").strip()


def commit(checkout, subject, files):
    for path, text in files.items():
        (checkout / path).parent.mkdir(parents=True, exist_ok=True)
        (checkout / path).write_text(text, encoding="utf-8")
    git(checkout, "add", "-A")
    git(checkout, "commit", "-qm", subject)
    return git(checkout, "rev-parse", "HEAD")


@contextmanager
def deployed(checkout, service, command, host, **variables):
    """Run a service of the checked-out commit during the block."""
    shutil.copytree(checkout / "services" / service, host / "app")
    own = {"CRUMBS_SERVICE": service, "CRUMBS_ENVIRONMENT": "staging", "GIT_COMMIT": git(checkout, "rev-parse", "HEAD")}
    environment = {"PATH": os.environ["PATH"], "HOME": str(host), "CRUMBS_KEY": KEY, **own, **variables}
    with (
        open(host / "output", "wb") as log,
        subprocess.Popen(
            [CRUMBS, "run", "--", *command], cwd=host / "app", env=environment, stdout=log, stderr=log
        ) as app,
    ):
        try:
            wait_for_port(int(variables["PORT"]))
            yield
        finally:
            app.terminate()


@pytest.fixture(scope="module")
def staging(tmp_path_factory):
    """An order passes three times. Then a coding agent's commit is deployed to the API, and the same order fails."""
    node, top, team = need("node", "install Node.js"), tmp_path_factory.mktemp("staging"), shared_team()
    project, checkout, api_port, web_port = team.project(), top / "shop", str(free_port()), str(free_port())
    git(top, "init", "-q", checkout)
    other = 'def price():\n    """Another service has a file of the same name."""\n'
    first = {"services/api/app.py": API, "services/web/server.js": WEB, "services/mail/app.py": other}
    commit(checkout, "Add the shop", first)
    git(top, "clone", "-q", checkout, top / "behind")

    def order():
        url = f"http://127.0.0.1:{web_port}/checkout?country=ch&customer={CUSTOMER}"
        return httpx2.get(url, timeout=60, trust_env=False).status_code

    def wait_for_runs(number):
        def have_arrived():
            with closing(project.store.reader()) as reader:
                runs = [entry.overview for entry in reader.entries(Filter(route="/checkout"))]
            return sum(len(run.services) == 2 and not run.unfinished for run in runs) == number

        wait_for(have_arrived)

    with team.serving(CRUMBS_KEY=KEY) as second:
        to_api = {"PORT": api_port, **project.sending(team.server.url)}
        to_web = {"PORT": web_port, "API": f"http://127.0.0.1:{api_port}", **project.sending(second.url)}
        with deployed(checkout, "web", [node, "server.js"], top / "web-host", **to_web):
            with deployed(checkout, "api", [sys.executable, "app.py"], top / "api-host", **to_api):
                assert [order() for _ in range(3)] == [200] * 3
                wait_for_runs(3)
            agent = Claude(7, checkout, at=time.time() - 10)
            agent.prompt(PROMPT).edit("services/api/app.py", BEFORE, AFTER).say("Done.")
            imported(open_local(checkout / ".crumbs"), agent.save(top / "transcript.jsonl"))
            culprit = commit(
                checkout, "Ignore the case of countries", {"services/api/app.py": API.replace(BEFORE, AFTER)}
            )
            with deployed(checkout, "api", [sys.executable, "app.py"], top / "new-api-host", **to_api):
                assert order() == 502
                wait_for_runs(4)
        variables = project.reading(second.url)
        yield SimpleNamespace(top=top, checkout=checkout, project=project, culprit=culprit[:7], variables=variables)


@pytest.fixture
def developer(staging, monkeypatch):
    """A shell with the URL and a read token."""
    for name, value in staging.variables.items():
        monkeypatch.setenv(name, value)
    return staging


def copy_bundles(origin, target):
    with closing(origin.reader()) as reader:
        chains = {entry.id: list(reader.sealed_lines(entry.id)) for entry in reader.entries(Filter())}
        keys = {attachment_key(one, line.record) for one, lines in chains.items() for line in parse_lines(lines)}
        target.writer().adopt(chains, reader.attachments(keys - {None}))


def tool_replies(server, *calls):
    async def conversation(client):
        return [(await client.call_tool(name, arguments)).content[0].text for name, arguments in calls]

    return talk(server, conversation)


def test_a_coding_agent_gets_the_summary_of_a_local_store_with_the_commit_and_its_author(
    staging, monkeypatch, tmp_path
):
    server = StdioServerParameters(command=f"{CRUMBS}-mcp", env=staging.variables, cwd=staging.checkout)
    summary, calls, blame, edit, found = tool_replies(
        server,
        ("get_summary", {}),
        ("get_calls", {"function": "tax_rate"}),
        ("blame_line", {"path": "services/api/app.py", "line": 10}),
        ("get_events", {"id": "00000007", "kind": "file.edit"}),
        ("search_events", {"query": CUSTOMER}),
    )
    assert "KeyError" in summary and f"Commit {staging.culprit} «Ignore the case of countries»" in summary
    assert "services/api/app.py:10 in tax_rate" in summary and "run 00000007" in summary and PROMPT in summary
    assert "KeyError" in calls and "run 00000007" in blame and AFTER.strip() in edit
    assert "/checkout" in found and "<email:" in found

    local = open_local(tmp_path / "local")
    copy_bundles(staging.project.store, local)
    imported(local, staging.top / "transcript.jsonl")
    monkeypatch.chdir(staging.checkout)
    assert Library(local.path).summary().text == summary


def test_paths_from_a_container_lead_to_the_checkout(developer, monkeypatch):
    monkeypatch.chdir(developer.checkout)
    library = Library()
    assert library.summary().suspects[0].file == "services/api/app.py"
    assert "services/web/server.js:4" in library.blame("/app/server.js:4").text
    text = library.summary().text
    assert "The files of api are under services/api/" in text
    # The two services' clocks decide whose request gives the title.
    own = "Running" if " | api | " in text.partition("\n")[0] else "api ran"
    assert f"{own} commit {developer.culprit}" in text


def test_a_checkout_without_the_commit_is_told_to_fetch_and_gets_no_store(developer, monkeypatch):
    behind = developer.top / "behind"
    monkeypatch.chdir(behind)
    library = Library()
    text = library.summary().text
    assert f"lacks commit {developer.culprit}" in text and "`git fetch`" in text and "Ignore the case" not in text
    git(behind, "fetch", "-q")
    text = library.summary().text
    assert "lacks commit" not in text and "Ignore the case" in text
    for ask in (library.list, library.events, library.calls, library.replay, library.drift):
        assert ask().text
    assert developer.variables["CRUMBS_URL"] in library.search("nowhere").text
    assert developer.variables["CRUMBS_URL"] in library.blame("services/api/app.py:10").text
    with pytest.raises(CrumbsError, match=f"No bundle has the id «absent» in {developer.variables['CRUMBS_URL']}"):
        library.summary("absent")
    assert not (behind / ".crumbs").exists()


def test_setup_gives_a_client_the_url_and_keeps_the_token_out_of_the_project(developer, project):
    url, token = developer.variables.values()
    assert url in crumbs("setup", "claude").stdout
    assert os.listdir(project) == [".mcp.json"] and token not in (project / ".mcp.json").read_text()
    [kept] = Path.home().rglob("tokens/*")
    assert kept.stat().st_mode & 0o077 == 0
    entry = json.loads((project / ".mcp.json").read_text())["mcpServers"]["crumbs"]
    bare = ["-i", f"HOME={Path.home()}", "PATH=/usr/bin:/bin", entry["command"], *entry["args"]]

    async def conversation(client):
        with_token = await client.call_tool("list_bundles", {})
        kept.unlink()
        return with_token.content[0].text, (await client.call_tool("list_bundles", {})).content[0].text

    listed, refused = talk(StdioServerParameters(command="env", args=bare, cwd=project), conversation)
    assert "/checkout" in listed and "needs CRUMBS_READ_TOKEN" in refused and "`crumbs setup`" in refused


def test_the_mcp_server_starts_while_the_teams_is_away(project):
    url = f"http://127.0.0.1:{free_port()}"
    server = StdioServerParameters(command=f"{CRUMBS}-mcp", env={"CRUMBS_URL": url}, cwd=project)
    [reply] = tool_replies(server, ("get_summary", {}))
    assert reply.startswith(f"Cannot reach the Crumbs server at {url}: connection refused.")


def test_an_import_stays_local_and_can_be_read_by_its_id(developer, project):
    Path("app.log").write_text("2026-03-02 10:15:04 ERROR the disk is full\n", encoding="utf-8")
    printed = crumbs("import", "app.log").stdout
    assert f"--dir {project / '.crumbs'}" in printed and "`crumbs push`" in printed
    [run] = Library(project / ".crumbs").list()
    assert run.id not in [one.id for one in Library().list()] and "disk is full" in Library().summary(run.id).text


def test_the_viewer_shows_the_teams_bundles_with_the_checkout(developer):
    command = [CRUMBS, "open", "latest", "--no-browser"]
    with subprocess.Popen(command, cwd=developer.checkout, stdout=subprocess.PIPE, encoding="utf-8") as viewer:
        try:
            url, _, run = viewer.stdout.readline().strip().partition("/#bundle?id=")
            with httpx2.Client(base_url=f"{url}/viewer/", params={"id": run}, timeout=60, trust_env=False) as page:
                bundle, calls = page.get("bundle").text, page.get("calls").text
                function = re.search(r'"id":"(\w+)","file":"app.py","function":"tax_rate"', calls)[1]
                source = page.get("function", params={"function": function}).text
        finally:
            viewer.terminate()
    assert "Ignore the case of countries" in bundle and AFTER.strip() in source
