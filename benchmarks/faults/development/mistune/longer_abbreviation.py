"""An abbreviation loses to a shorter one that it begins with."""

import mistune

render = mistune.create_markdown(plugins=["abbr"])


def test_none():
    assert render("Use HTTP") == "<p>Use HTTP</p>\n"


def test_one():
    assert '<abbr title="plain">HTTP</abbr>' in render("Use HTTP\n\n*[HTTP]: plain\n")


def test_unused():
    assert render("Use mail\n\n*[HTTP]: plain\n") == "<p>Use mail</p>\n"


def test_two():
    assert render("Use HTTP or FTP now\n\n*[HTTP]: plain\n*[FTP]: files\n").count("<abbr") == 2


def test_shorter_of_two():
    assert '<abbr title="plain">HTTP</abbr>' in render("Use HTTP\n\n*[HTTP]: plain\n*[HTTPS]: secure\n")


def test_longer_of_two():
    assert '<abbr title="secure">HTTPS</abbr>' in render("Use HTTPS\n\n*[HTTP]: plain\n*[HTTPS]: secure\n")
