"""A flag with `flag_value=False` and `default=True` is false even when it is not given."""

import click
from click.testing import CliRunner


def run(arguments, *names, **settings):
    @click.command()
    @click.option(*names, "colour", **settings)
    def show(colour):
        click.echo(repr(colour))

    return CliRunner().invoke(show, arguments).output.strip()


def test_flag_given():
    assert run(["--colour"], "--colour", is_flag=True) == "True"


def test_flag_absent():
    assert run([], "--colour", is_flag=True) == "False"


def test_pair_defaults_to_on():
    assert run([], "--colour/--plain", default=True) == "True"


def test_named_value_is_the_default():
    assert run([], "--red", flag_value="red", default=True) == "'red'"


def test_negative_flag_given():
    assert run(["--plain"], "--plain", flag_value=False, default=True) == "False"


def test_negative_flag_absent():
    assert run([], "--plain", flag_value=False, default=True) == "True"
