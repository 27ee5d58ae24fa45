"""A quoted value in an environment file loses the quotes that belong to it as well."""

from starlette.config import Config


def setting(folder, text, **options):
    file = folder / "settings.env"
    file.write_text(text)
    return Config(file, environ={})("GREETING", **options)


def test_bare_value(tmp_path):
    assert setting(tmp_path, "GREETING=hello") == "hello"


def test_double_quotes(tmp_path):
    assert setting(tmp_path, 'GREETING="hello there"') == "hello there"


def test_single_quotes_after_a_comment(tmp_path):
    assert setting(tmp_path, "# shown first\nGREETING = 'hello'") == "hello"


def test_default(tmp_path):
    assert setting(tmp_path, "FAREWELL=bye", default="hi") == "hi"


def test_apostrophe_inside(tmp_path):
    assert setting(tmp_path, 'GREETING="it\'s me"') == "it's me"


def test_quotation_at_the_end(tmp_path):
    assert setting(tmp_path, "GREETING=\"say 'hello'\"") == "say 'hello'"
