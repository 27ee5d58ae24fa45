"""A pre-release named after `>` does not admit other pre-releases, as it does after `>=`."""

from packaging.specifiers import SpecifierSet

VERSIONS = ["1.9", "2.0b1", "2.0b2", "2.0"]


def matching(specifiers):
    return list(SpecifierSet(specifiers).filter(VERSIONS))


def test_at_least_a_release():
    assert matching(">=1.9") == ["1.9", "2.0"]


def test_above_a_release():
    assert matching(">1.9") == ["2.0"]


def test_below_a_release():
    assert matching("<2.0") == ["1.9"]


def test_exact_prerelease():
    assert matching("==2.0b1") == ["2.0b1"]


def test_at_least_a_prerelease():
    assert matching(">=2.0b1") == ["2.0b1", "2.0b2", "2.0"]


def test_above_a_prerelease():
    assert matching(">2.0b1") == ["2.0b2", "2.0"]
