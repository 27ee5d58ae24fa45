from crumbs_redaction import Redactor


def test_a_password_is_masked_and_an_id_is_kept():
    assert Redactor().redact({"password": "hunter2", "id": 7}) == {"password": "<secret>", "id": 7}
