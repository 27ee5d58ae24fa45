"""A project of the session's team, and the command line in this process."""

import pytest
from click.testing import CliRunner

from crumbs_mcp._cli.main import main
from tests.support.team import shared_team


@pytest.fixture
def team():
    return shared_team().project()


@pytest.fixture
def tokens(team, monkeypatch):
    """A developer's variables, with both tokens."""
    url = shared_team().server.url
    for name, value in (team.sending(url) | team.reading(url)).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def cli(monkeypatch):
    """Returns all that a command printed."""
    monkeypatch.setattr("gc.set_threshold", lambda threshold: None)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def operate(cli, team):
    return lambda *arguments, **options: cli(
        *arguments, "--database", shared_team().url, "--project", team.name, **options
    )
