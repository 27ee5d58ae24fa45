"""The commands of the Dockerfile, the Compose file and docs/team.md, run without containers."""

import json
import os
import re
import subprocess
import sys
import tomllib
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import yaml

from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.postgres.tokens import find_token
from crumbs_mcp._queries import load_question
from tests.docs.pages import ROOT
from tests.support.processes import free_port
from tests.support.serving import started
from tests.support.team import empty_database

DOCKERFILE, PAGE = ((ROOT / name).read_text("utf-8") for name in ("Dockerfile", "docs/team.md"))
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text("utf-8"))["services"]
HEALTHCHECK, COMMAND = map(json.loads, re.findall(r"CMD (\[.*\])", DOCKERFILE))


def in_containers(word):
    """The page's commands with that word, without the part that enters a container."""
    return [line for line in re.findall(r"^docker compose exec (?:-T )?\w+ (.*)", PAGE, re.M) if word in line]


@contextmanager
def new_database():
    """The variables of both containers. The database is the one that the Compose file names, and its user is plain."""
    admin, given = empty_database(), SERVICES["database"]["environment"]
    user, name, port = given["POSTGRES_USER"], given["POSTGRES_DB"], urlsplit(admin).port
    url = SERVICES["crumbs"]["environment"]["CRUMBS_DATABASE_URL"].replace("@database/", f"@127.0.0.1:{port}/")
    programs = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with psycopg.connect(admin, autocommit=True) as connection:
        connection.execute(f"CREATE USER {user}")
        connection.execute(f"CREATE DATABASE {name} OWNER {user}")
        try:
            yield {"PATH": programs, "CRUMBS_DATABASE_URL": url, "PGHOST": "127.0.0.1", "PGPORT": str(port)}
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
            connection.execute(f"DROP USER {user}")


def run(command, variables):
    words = ["bash", "-ec", command] if isinstance(command, str) else command
    result = subprocess.run(words, env=variables, capture_output=True, encoding="utf-8", timeout=120)
    assert result.returncode == 0, (command, result.stdout, result.stderr)
    return result.stdout.strip()


@contextmanager
def container(variables, folder):
    """The image's command on free ports, once its health check has passed."""
    port = str(free_port())
    assert COMMAND[:2] == ["crumbs", "serve"]
    with started(folder, [{"4318": port, "4317": "0"}.get(word, word) for word in COMMAND[2:]], variables) as served:
        run([word.replace("4318", port) for word in HEALTHCHECK], variables)
        yield served


def test_from_nothing_to_a_summary_and_again_from_a_backup(tmp_path):
    (folder := tmp_path / "image").mkdir()
    Path("shop.py").write_text("raise LookupError('no such basket')\n", encoding="utf-8")
    with new_database() as variables:
        run(SERVICES["database"]["healthcheck"]["test"][1:], variables)
        write, read = (run(line, variables) for line in in_containers("token create"))
        with container(variables, folder) as served:
            [sending] = re.findall(r"```sh\n(export CRUMBS_URL=.*?)```", PAGE, re.S)
            sending = sending.replace("https://crumbs.example.com", served.url).replace("crumbs_write_...", write)
            run(f"({sending.replace('uvicorn shop:app', 'python shop.py')}) || true", {"PATH": variables["PATH"]})
            summary = served.ask("get_summary", token=read)
            assert "no such basket" in summary
            run(*in_containers("pg_dump"), variables)
    with new_database() as variables:
        run(*in_containers("pg_restore"), variables)
        with closing(Database(variables["CRUMBS_DATABASE_URL"])) as restored:
            store = restored.project(find_token(restored, read).project)
            assert load_question("summary")(store).text == summary
        assert "1 bundle" in run(*in_containers("verify"), variables)
    assert not any(folder.iterdir())


def test_the_image_gets_what_the_install_needs_and_the_proxy_finds_its_port():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", "constraints.txt", project["project"]["readme"], *(p.split("/")[0] for p in packages)}
    assert set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text("utf-8"), re.M)) == needed
    assert SERVICES["proxy"]["command"][-1] == f"crumbs:{COMMAND[COMMAND.index('--port') + 1]}"
    assert {port.split(":")[-1] for port in SERVICES["crumbs"]["ports"]} <= set(COMMAND)
