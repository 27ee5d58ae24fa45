"""An abbreviation that ends with a symbol is not found."""

import markdown


def render(text):
    return markdown.markdown(text, extensions=["abbr"])


def test_word():
    assert render("Use SQL here\n\n*[SQL]: queries") == '<p>Use <abbr title="queries">SQL</abbr> here</p>'


def test_part_of_a_word():
    assert render("Use SQLite here\n\n*[SQL]: queries") == "<p>Use SQLite here</p>"


def test_in_emphasis():
    assert render("*SQL*\n\n*[SQL]: queries") == '<p><em><abbr title="queries">SQL</abbr></em></p>'


def test_with_a_digit():
    assert render("Ask W3C\n\n*[W3C]: standards") == '<p>Ask <abbr title="standards">W3C</abbr></p>'


def test_symbol_inside():
    assert render("Our R&D\n\n*[R&D]: research") == '<p>Our <abbr title="research">R&amp;D</abbr></p>'


def test_symbol_at_the_end():
    assert render("Use C++ here\n\n*[C++]: a language") == '<p>Use <abbr title="a language">C++</abbr> here</p>'
