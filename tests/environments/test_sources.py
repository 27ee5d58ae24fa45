"""Each source says where its runs took place."""

import json
import subprocess
from pathlib import Path

import pytest

from crumbs_core.model.origin import Origin
from crumbs_ingest.browser.events import Report
from crumbs_ingest.importers.agents import AgentsImporter
from crumbs_ingest.importers.driver import Importer
from crumbs_ingest.pipeline import host_names
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_ingest.surroundings import find_commit, find_origin, find_release
from tests.support import otlp
from tests.support.node import run_script
from tests.support.stores import T0, event, everything_on_disk, stored, write
from tests.support.transcripts import Claude, rename

ID, COMMIT = "3fa9c21b07de" + "5" * 52, "a1b2c3d" + "e" * 33
DOCKER = f"811 790 254:1 /var/lib/docker/containers/{ID}/hostname /etc/hostname rw - ext4 /dev/vda1 rw"
PODMAN = f"9 8 0:2 /containers/storage/overlay-containers/{ID}/userdata/hostname /etc/hostname rw - tmpfs tmpfs rw"
OF_HOST = f"90 30 0:51 / /var/lib/docker/containers/{ID}/mounts/shm rw - tmpfs shm rw"
POD = {"KUBERNETES_SERVICE_HOST": "kubernetes"}
DESCRIBED = {"OTEL_RESOURCE_ATTRIBUTES": "deployment.environment=eu%20west, host.name=big", "DD_ENV": "other"}


def origin(record):
    return Origin(*map(record.get, Origin._fields))


@pytest.mark.parametrize(
    ("variables", "hostname", "files", "expected"),
    [
        ({"CRUMBS_ENVIRONMENT": " staging\n"}, "web-3", {"mountinfo": OF_HOST}, ("staging", "web-3", None)),
        ({"CRUMBS_ENVIRONMENT": "none", "NODE_NAME": "x", "NODE_ENV": "test"}, "web-3", {}, (None, "web-3", None)),
        ({}, ID[:12], {"cgroup": "0::/\n", "mountinfo": DOCKER}, (None, "host-0badcafe", ID[:12])),
        ({}, "api", {"mountinfo": PODMAN}, (None, "api", ID[:12])),
        ({"CRUMBS_HOST": "web-3"}, ID[:12], {"cgroup": f"3:cpu:/docker/{ID}\n"}, (None, "web-3", ID[:12])),
        ({}, "web-3", {"cgroup": f"0::/system.slice/docker-{ID}.scope\n"}, (None, "web-3", ID[:12])),
        (POD | {"NODE_NAME": "node-1"}, "shop-x2x9k", {}, (None, "node-1", "shop-x2x9k")),
        ({"DYNO": "web.1", "SENTRY_ENVIRONMENT": "production"}, "d-17", {}, ("production", "d-17", "web.1")),
        (DESCRIBED, "web-3", {}, ("eu west", "big", None)),
    ],
)
def test_a_process_finds_where_it_runs(project, variables, hostname, files, expected):
    files = {f"self/{name}": text for name, text in files.items()} | {"sys/kernel/random/boot_id": "0badcafe-1\n"}
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    assert find_origin(variables, hostname, project) == expected


@pytest.mark.parametrize(
    ("variables", "release", "commit"),
    [
        ({"HEROKU_SLUG_COMMIT": COMMIT, "HEROKU_RELEASE_VERSION": "v42", "GIT_SHA": "f" * 40}, "v42", COMMIT),
        ({"SOURCE_COMMIT": "unknown", "GIT_COMMIT": "--all", "GITHUB_SHA": COMMIT.upper()}, None, COMMIT),
        ({"SENTRY_RELEASE": f"shop@{COMMIT}"}, f"shop@{COMMIT}", COMMIT),
        ({"SENTRY_RELEASE": "20260302"}, "20260302", None),
        ({"FLY_IMAGE_REF": "images.example:5000/shop:deployment-01H9"}, "deployment-01H9", None),
        ({"OTEL_RESOURCE_ATTRIBUTES": "service.version=1.4,vcs.ref.head.revision=a1b2c3d"}, "1.4", "a1b2c3d"),
    ],
)
def test_variables_give_the_release_and_the_commit(variables, release, commit):
    assert (find_release(variables), find_commit(variables, find_release(variables))) == (release, commit)


def test_node_and_the_command_carry_it_all_without_git(library, store):
    source = """
        const server = require("node:http").createServer((request, reply) => reply.end("hi"));
        server.listen(0, "127.0.0.1", async () => {
          await (await fetch(`http://127.0.0.1:${server.address().port}/hi`)).text();
          server.closeAllConnections();
          server.close();
        });
    """
    given = {"CRUMBS_ENVIRONMENT": "staging", "CRUMBS_HOST": "web-3", "CRUMBS_CONTAINER": "api-1"}
    run_script(source, env=given | {"RENDER_GIT_COMMIT": COMMIT, "K_REVISION": "api-007"})
    assert {one.get("environment") for one in stored(store)} == {"staging"}
    for kind in ("process", "http.server"):
        [run] = stored(store, kind)
        assert origin(run) == ("staging", "web-3", "api-1")
        assert (run["data"]["commit"], run["data"]["release"]) == (COMMIT, "api-007")
    text = library.summary(run["cid"]).text
    assert " | staging on web-3, container api-1 | " in text
    assert "Running release api-007, commit a1b2c3d." in text


def test_resources_and_tags_of_traces_give_it(store, library):
    resource = {"deployment.environment.name": "staging", "host.name": "Anns-MacBook.local", "container.id": ID}
    query = {"db.system": "postgresql", "db.statement": "SELECT 1", "db.name": "shop", "server.address": "db.example"}
    jaeger_tags = [{"key": "deployment.environment", "value": "qa"}, {"key": "hostname", "value": "web-4"}]
    jaeger = {"traceID": "b" * 32, "spanID": "b" * 16, "operationName": "job", "process": {"tags": jaeger_tags}}
    tags = {"deployment.environment": "demo", "k8s.node.name": "node-1", "k8s.pod.name": "shop-1"}
    files = {
        "spans": otlp.traces(otlp.span(1), otlp.span(2, "query", query, parent=1), resource=resource),
        "logs": otlp.logs(otlp.record("one"), resource={"deployment.environment": "a"}),
        "other_logs": otlp.logs(otlp.record("two"), resource={"deployment.environment": "b"}),
        "jaeger": {"data": [{"spans": [jaeger]}]},
        "zipkin": [{"traceId": "c" * 32, "id": "c" * 16, "name": "job", "tags": tags | {"service.version": "7"}}],
    }
    for name, content in files.items():
        Path(f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
    assert not any(result.problem for result in Importer(store).run(f"{name}.json" for name in files))
    rows = {row.environment: (row.host, row.container, row.release) for row in library.list()}
    host, container, _ = rows.pop("staging")
    assert (host[:6], host[-9:], container) == ("<name:", ">-macbook", ID[:12])
    unknown = (None, None, None)
    assert rows == {"a": unknown, "b": unknown, "qa": ("web-4", None, None), "demo": ("node-1", "shop-1", "7")}
    assert [origin(one) for one in stored(store, "db.query")] == [("staging", None, None)]
    assert b"anns" not in everything_on_disk(store).lower()


@pytest.mark.parametrize(("of_server", "of_bundle"), [("staging", "staging"), (None, "production")])
def test_a_click_joins_its_request_whatever_the_page_says(store, library, of_server, of_bundle):
    cid = "d" * 32
    click = {"cid": cid, "id": "1" * 16, "ts": T0, "kind": "ui.action", "name": "click", "data": {"action": "click"}}
    Pipeline(store).write(Report(environment="production", events=[click]).drafts(""))
    assert len(library.list(environment="production")) == 1
    write(store, cid, event("http.server", "GET /cart", parent="1" * 16, environment=of_server), at=T0 + 1)
    [row] = library.list(environment=of_bundle)
    assert (row.events, row.environment) == (2, of_bundle)
    assert bool(library.list(environment="production")) == (of_bundle == "production")


def test_a_coding_run_has_this_host_only_from_its_agents_own_folder(store, project):
    own = rename(Claude(1)).save()
    copied = rename(Claude(2)).save(project / "copy.jsonl")
    first, second = (next(iter(result.bundles)) for result in AgentsImporter(store).run([own, copied]))
    assert any("host" in one for one in stored(store, "span", first))
    assert not any("host" in one for one in stored(store, cid=second))


@pytest.mark.parametrize(
    ("login", "host", "masked"),
    [
        ("ann", "web-3", False),
        ("shop", "shop-1", False),
        ("ubuntu", "ubuntu-s-1vcpu", False),
        ("root", "ip-10-0-1-5.ec2.internal", False),
        ("jkowalski", "jkowalski-dev.corp.example", True),
        ("alice", "alices-box", True),
        ("root", "Alices-MBP.lan", True),
    ],
)
def test_only_a_persons_own_computer_is_masked(store, monkeypatch, login, host, masked):
    monkeypatch.setattr(host_names, "_login", lambda: login)
    redactor = Pipeline(store).masker.redactor
    shown = host_names.mask_host(host, redactor)
    assert shown.startswith("<name:") if masked else shown == host
    assert host_names.mask_host(shown, redactor) == shown


def test_each_package_of_a_repository_is_a_service_of_its_own():
    subprocess.run(["git", "init", "-q"], check=True)
    (folder := Path("apps/web/src")).mkdir(parents=True)
    (folder.parent / "package.json").write_text("{}", encoding="utf-8")
    events = run_script("throw new Error('no');", folder=folder, status=1).events()
    services = {one["kind"]: one["service"] for one in events}
    assert services["process"] == services["exception"] == f"{Path.cwd().name}/apps/web"
