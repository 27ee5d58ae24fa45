"""How long after a click in Chromium `get_summary` tells of both the click and the backend's exception.

    python -m benchmarks.click_to_summary

It runs examples/browser under `crumbs run` beside `crumbs serve`, and needs the packages of the tests. The first click
comes ten seconds after the start, as a person's might.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.support.processes import CRUMBS, free_port, wait_for
from tests.support.serving import Served, serving

CLICKS = 20


def measure(page: Page, server: Served) -> float:
    with page.expect_request("**/quantity") as request:
        began = time.monotonic()
        page.evaluate("document.querySelector('#remove').click()")
    cid = request.value.headers["traceparent"]
    wait_for(lambda: "Remove one" in (text := server.ask("get_summary", id=cid)) and "ZeroDivisionError" in text)
    return time.monotonic() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch)) as server, sync_playwright() as playwright:
        shutil.copytree(Path(__file__).parents[1] / "examples" / "browser", scratch, dirs_exist_ok=True)
        html = Path(scratch, "static", "index.html")
        html.write_text(html.read_text("utf-8").replace("http://127.0.0.1:4318", server.url), "utf-8")
        port = str(free_port())
        command = [CRUMBS, "run", "--dir", server.store.path, "--", sys.executable, "-m", "flask", "run", "-p", port]
        with subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as app:
            try:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                time.sleep(10)
                page.goto(f"http://127.0.0.1:{port}")
                page.click("#remove")  # one item is left, so every further click fails
                seconds = []
                for _ in range(CLICKS):
                    time.sleep(1)
                    seconds.append(measure(page, server))
            finally:
                app.terminate()
    print(f"first {seconds[0]:.2f} s, median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
    print(f"{CLICKS} clicks, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
