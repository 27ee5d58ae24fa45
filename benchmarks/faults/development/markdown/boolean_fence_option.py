"""A boolean option on a fenced block raises TypeError when highlighting is off."""

import markdown


def render(options):
    return markdown.markdown(f"```{options}\nx = 1\n```", extensions=["fenced_code", "attr_list"])


def test_plain():
    assert render("") == "<pre><code>x = 1\n</code></pre>"


def test_language():
    assert 'class="language-python"' in render("python")


def test_id():
    assert 'id="first"' in render("{ .python #first }")


def test_class():
    assert 'class="wide"' in render("{ .python .wide }")


def test_text_option():
    assert 'title="Example"' in render('{ .python title="Example" }')


def test_boolean_option():
    assert "linenums=" in render("{ .python linenums=true }")
