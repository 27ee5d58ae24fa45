"""The usage line has double brackets around an optional argument that is a choice."""

import click
from click.testing import CliRunner


def usage(**settings):
    @click.command()
    @click.argument("target", **settings)
    def build(target):
        pass

    return CliRunner().invoke(build, ["--help"]).output.splitlines()[0]


def test_required():
    assert usage() == "Usage: build [OPTIONS] TARGET"


def test_optional():
    assert usage(required=False) == "Usage: build [OPTIONS] [TARGET]"


def test_many():
    assert usage(nargs=-1) == "Usage: build [OPTIONS] [TARGET]..."


def test_number():
    assert usage(type=int) == "Usage: build [OPTIONS] TARGET"


def test_required_choice():
    assert usage(type=click.Choice(["docs", "wheel"])) == "Usage: build [OPTIONS] {docs|wheel}"


def test_many_choices():
    assert usage(type=click.Choice(["docs", "wheel"]), nargs=-1) == "Usage: build [OPTIONS] [docs|wheel]..."
