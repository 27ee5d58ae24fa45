"""Values in the forms in which Node's console prints them."""

import pytest

from crumbs_redaction import Redactor
from tests.redaction.marks import assert_masks_the_marks

TABLE = """\
┌─────────┬───────┬────────────┬───────┐
│ (index) │ plan  │ password   │ total │
├─────────┼───────┼────────────┼───────┤
│ 0       │ 'pro' │ '«hunter»'   │ 12    │
│ 1       │ 'pro' │ undefined  │ 12    │
│ 2       │ 'max' │ '«walnut33»' │ 7     │
└─────────┴───────┴────────────┴───────┘
done
"""


@pytest.mark.parametrize(
    "case",
    [
        TABLE,
        "┏━━━━┳━━━━━━━━━┓\n┃ id ┃ api_key ┃\n┡━━━━╇━━━━━━━━━┩\n│ 1  │ «abc123»  │\n└────┴─────────┘\n",
        "┌────────┬──────┐\n│ name   │ size │\n├────────┼──────┤\n│ app.js │ 2 kB │\n└────────┴──────┘\n",
        "rawHeaders: [\n  'Cookie',\n  '«sid=abc»',\n  'X-Api-Key',\n  '«k3y9walnut»',\n  'Accept'\n]",
        "[ 'Host', 'shop', 'Authorization', 'Bearer «abc»' ]",
        "[ [ 'password', '«walnut33»' ], [ 'plan', 'pro' ] ]",
        "{ privateKey: '«first\\n»' +\n    '«second\\n»' +\n    '«third»', plan: 'pro' }",
        '{ password: `«it\'s "a" walnut»` }',
        "{ allowedHeaders: [ 'Authorization', 'Content-Type', 'X-Api-Key', 'X-Request-Id' ] }",
        "{ fields: [ 'email', 'password' ], hidden: [ 'password', 'createdAt' ], enum: [ 'token', 'oauth2' ] }",
    ],
)
def test_printed_values_are_masked_and_names_are_kept(case):
    assert_masks_the_marks(Redactor().redact, case)
