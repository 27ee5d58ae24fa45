"""A built Next.js application."""

import shutil
import subprocess

import httpx

from tests.support.node import node_environment, serving_node, wait_for_port
from tests.support.processes import free_port

NEXT = "node_modules/.bin/next"


def test_routes_calls_logs_and_errors(copy_app):
    folder, port = copy_app("next"), free_port()
    packages = (folder / "node_modules").resolve()
    (folder / "node_modules").unlink()  # Turbopack follows no link out of the project
    if subprocess.call(["cp", "-al", packages, folder], stderr=subprocess.DEVNULL):
        shutil.copytree(packages, folder / "node_modules", symlinks=True, dirs_exist_ok=True)
    subprocess.run([NEXT, "build"], cwd=folder, env=node_environment(folder), check=True, capture_output=True)
    with serving_node(folder, NEXT, "start", "-H", "127.0.0.1", env={"PORT": str(port)}) as recording:
        wait_for_port(port)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
            for order in ({"address": {"city": "Oslo"}}, {}):
                client.post("/api/orders/7", json=order)
            for page in ("/products/lamp", "/products/broken", "/api/legacy/0", "/_next/static/a.js", "/nowhere"):
                client.get(page)
    bundles = [
        [(event["name"], event.get("status")) for event in events if event["kind"] in ("http.server", "exception")]
        for events in recording.bundles().values()
        if events[0]["kind"] == "http.server"
    ]
    assert bundles == [
        [("POST /api/orders/[id]", "ok"), ("GET /api/legacy/[id]", "ok")],
        [("POST /api/orders/[id]", "error"), ("GET /api/legacy/[id]", "ok"), ("TypeError", "error")],
        [("GET /products/[slug]", "ok")],
        [("GET /products/[slug]", "error"), ("RangeError", "error")],
        [("GET /api/legacy/[id]", "error"), ("TypeError", "error")],
        [("GET /nowhere", "ok")],
    ]
    first = recording.events("http.server")[0]
    assert first["data"]["response_body"]["stock"] == {"left": 3}
    assert [log["data"]["message"] for log in recording.events("log", first["cid"])] == ["stock checked"]
