import pytest

from crumbs_redaction import Redactor


@pytest.fixture(scope="session")
def redact():
    return Redactor("a key for tests").redact
