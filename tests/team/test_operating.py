"""`crumbs token`, and what an operator may get wrong."""

import json
import re

import psycopg
import pytest
from click.testing import CliRunner

from crumbs_mcp._cli.main import main
from tests.support.processes import crumbs, free_port
from tests.support.team import empty_database, shared_team


def run(*arguments, status=0, **variables):
    result = CliRunner().invoke(main, arguments, env=variables, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_a_token_is_shown_once_then_listed_and_revoked():
    url = empty_database()
    assert "There is no token" in run("token", "list", "--database", url).stdout
    made = run("token", "create", "--database", url, "--project", "shop", "--scope", "write", "--json")
    made = json.loads(made.stdout)
    plain = run("token", "create", "--project", "blog", "--scope", "read", "--name", "ann", CRUMBS_DATABASE_URL=url)
    tokens = made.pop("token"), plain.stdout.strip()
    assert all(re.fullmatch(r"\w+", token) for token in tokens) and "not shown again" in plain.stderr

    def listed(*options):
        return list(map(json.loads, run("token", "list", "--database", url, "--json", *options).stdout.splitlines()))

    assert listed("--project", "shop") == [made]
    assert [(row["project"], row["scope"], row["name"], row["revoked"]) for row in listed()] == [
        ("blog", "read", "ann", None),
        ("shop", "write", "", None),
    ]
    with psycopg.connect(url) as connection:
        rows = str(connection.execute("SELECT tokens::text FROM crumbs.tokens").fetchall())
    assert not any(token[-16:] in rows or token[-16:].encode().hex() in rows for token in tokens)

    for wrong in (["0" * 12], [made["id"], "--project", "blog"]):
        assert "nothing was revoked" in run("token", "revoke", "--database", url, *wrong, status=2).stderr
    for given in (made["id"], made["id"], tokens[1]):
        assert "is revoked" in run("token", "revoke", "--database", url, given).stdout
    assert run("token", "list", "--database", url).stdout.count("revoked 20") == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dir", "here"], "but not both"),
        (["--write-token", "w"], "crumbs token create"),
        (["--read-token", "r"], "crumbs token create"),
        (["--bytes-per-minute", "lots"], "--bytes-per-minute takes a size"),
    ],
)
def test_options_that_do_not_go_with_a_database_are_refused(options, message):
    assert message in run("serve", "--database", shared_team().url, *options, status=2).stderr


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://app:hunter2@127.0.0.1:{port}/crumbs",
        "postgresql://app@127.0.0.1:{port}/crumbs?password=hunter2",
        "postgresql://app:hunter2%zz@127.0.0.1:{port}/crumbs",
        "mysql://app:hunter2@127.0.0.1:{port}/crumbs",
        "hunter2",
        "",
    ],
)
def test_a_database_that_cannot_be_used_gets_one_line_without_the_password(url):
    [line] = run("token", "list", "--database", url.format(port=free_port()), status=2).stderr.splitlines()
    assert "hunter2" not in line and "database" in line


def test_a_server_does_not_start_on_a_newer_database(project):
    url = empty_database().replace("app@", "app:hunter2@")
    run("token", "list", "--database", url)
    with psycopg.connect(url) as connection:
        connection.execute("UPDATE crumbs.version SET number = number + 1")
    result = crumbs("serve", "--port", "0", "--database", url, status=2)
    [line] = result.stderr.splitlines()
    assert "pgrade" in line and "hunter2" not in line and not result.stdout and not any(project.iterdir())
