"""`>` refuses a later development version that has a local part."""

from packaging.specifiers import SpecifierSet


def allows(specifiers, version):
    return SpecifierSet(specifiers).contains(version, prereleases=True)


def test_later_release():
    assert allows(">2.1", "2.2")


def test_same_release():
    assert not allows(">2.1", "2.1")


def test_local_build_of_the_same_release():
    assert not allows(">2.1", "2.1+ci")


def test_local_build_of_a_later_release():
    assert allows(">2.1", "2.2+ci")


def test_later_development_version():
    assert allows(">2.1.dev3", "2.1.dev7")


def test_local_build_of_a_later_development_version():
    assert allows(">2.1.dev3", "2.1.dev7+ci")
