"""An escape in a path is escaped again if the path also has a character that needs escaping."""

import httpx


def target(path):
    return httpx.Client(base_url="http://files.example").build_request("GET", path).url.raw_path


def test_plain():
    assert target("/reports/may") == b"/reports/may"


def test_space():
    assert target("/reports/may 2023") == b"/reports/may%202023"


def test_escaped():
    assert target("/reports/may%202023") == b"/reports/may%202023"


def test_accent():
    assert target("/reports/août") == b"/reports/ao%C3%BBt"


def test_query():
    assert target("/reports?name=may 2023") == b"/reports?name=may%202023"


def test_partly_escaped():
    assert target("/old%20reports/may 2023") == b"/old%20reports/may%202023"
