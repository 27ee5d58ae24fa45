"""In each case, values wrapped in `Hide` must be masked and everything else must stay as it is."""

import pytest

from tests.redaction.marks import Hide, assert_masks_the_marks, query

SENSITIVE_KEYS = """
    Authorization x-api-key x_api_key apiKey APIKEY Set-Cookie full_name ssn password_hash hashed_password passwd
    newPassword password2 client_secret AWS_SECRET_ACCESS_KEY SECRET_KEY_BASE refresh_token csrfmiddlewaretoken cvv
    users_email users.email email_2 phoneNumber date_of_birth billing_address address_line_1 postal_code customer_name
    users_name http.request.header.authorization user[password] HTTP_COOKIE sessionid DB_PASS pin STRIPE_KEY iban
"""
ORDINARY_KEYS = """
    name key session service session_id sessionId author max_tokens input_tokens token_count tokenizationId token_type
    idempotency_key Idempotency-Key cache_key primary_key public_key traceparent password_changed_at email_verified
    secret_name api_key_id tool_name file_name hostname username ip_address server.address next_page_token
    gen_ai.usage.input_tokens time_to_first_token auth_method card_brand country status_code passed bypass
"""
CASES = [
    {"password": None, "email": "", "token": False, "pin": Hide(1234), "pass": 12, "tokens": 1500},
    {"address": "10.0.0.7:5432", "zip": "build.zip", "card": "visa", "mobile": "yes"},
    {"city": "Paris", "name": "get_weather"},
    {"address": {"id": 3, "line1": Hide("1 Main St"), "city": Hide("Paris"), "zip": None, "country": "FR"}},
    {"credentials": {"type": "oauth", "value": Hide("abc"), "more": [Hide(1), None]}},
    {"card": {"number": Hide("4242424242424241"), "cvc": Hide(123), "brand": "visa", "last4": "4241"}},
    {"email": {"subject": "Your order", "to": Hide("ann@example.com")}},
    {"errors": {"password": ["This field is required."], "email": "Enter a valid email address."}},
    {"table": "users", "key": {"id": 7}, "before": {"name": Hide("Ann Lee"), "password_hash": Hide("x")}},
    {"table": "products", "key": {"id": 7}, "before": {"name": "Blue Mug"}},
    {"name": Hide("Ann Lee"), "phone": Hide("555 0132"), "team": {"name": "Support"}},
    {"customers": [{"name": Hide("Ann Lee"), "plan": {"name": "Pro"}}]},
    {"name": "send_welcome_email", "email": Hide("ann@example.com")},
    {"kind": "message", "name": "user", "data": {"role": "user", "name": "lookup"}},
    {"customer": Hide("Ann Lee"), "user": "ann", "owner": "ACME"},
    {"headers": [{"name": "Authorization", "value": Hide("abc")}, {"name": "Accept", "value": "text/html"}]},
    {"cookies": [{"name": "sid", "value": Hide("abc"), "path": "/", "secure": True}]},
    {"key": "user.password", "value": {"stringValue": Hide("abc")}},
    {"loc": ["body", "password"], "msg": "too short", "input": Hide("abc")},
    [["cookie", Hide("a=b")], ["accept", "*/*"], ["password", "email"], ["email", "plan"]],
    ["mysqldump", "--password", Hide("hunter2"), "--host", "db"],
    {"order_id": "4111111111111111", "started_ns": 4111111111111111},
    query("UPDATE users SET password=?, plan=? WHERE id=?", [Hide("s3cret"), "pro", 88]),
    query("UPDATE users SET plan=?2, password=?1", [Hide("s3cret"), "pro"]),
    query("SELECT 1 FROM t WHERE a = $2 AND t.api_key = $1::text", [Hide("k"), "b"]),
    query("UPDATE users SET password=%(a)s WHERE id=%(b)s", {"a": Hide("x"), "b": 7}),
    query("UPDATE users SET name=:p1 WHERE ssn=@p2 AND id=:p3", {"p1": Hide("Ann"), "@p2": Hide(111223333), "p3": 7}),
    query("SELECT 1 WHERE x = :password_1", {"password_1": Hide("x")}),
    query('INSERT INTO "users" ("id", "name") VALUES (%s, %s), (%s, %s)', [1, Hide("Ann"), 2, Hide("Bo")]),
    query("INSERT INTO t (a, password) VALUES (?, ?)", [[1, Hide("x")], [2, Hide("y")]]),
    query("INSERT INTO t (at, password, n) VALUES (now(), crypt(?, gen_salt()), ?)", [Hide("x"), 3]),
    query(
        "INSERT INTO t (a, pwd) VALUES (?, ?) ON CONFLICT (a) DO UPDATE SET n=?, pwd=?", [1, Hide("x"), 2, Hide("y")]
    ),
    query("SELECT * FROM t WHERE lower(last_name) LIKE lower(?) AND id IN (?, ?) LIMIT ?", [Hide("le%"), 1, 2, 9]),
    query("SELECT * FROM t WHERE token IN (?, ?) OR dob BETWEEN ? AND ?", [Hide("a"), Hide("b"), Hide("1"), Hide("2")]),
    query("SELECT * FROM t WHERE ? = t.password AND note = 'why?' AND n = ?", [Hide("x"), 4]),
    query("UPDATE t SET (plan, password) = (?, ?) WHERE id = ?", ["pro", Hide("x"), 4]),
    query("UPDATE products SET name = ? WHERE id = ?", ["Blue Mug", 4]),
    query("SELECT * FROM users", [], rows=[{"id": 1, "name": Hide("Ann Lee")}]),
    query("SELECT id, password AS p, count(token) AS n FROM t", [], rows=[{"id": 1, "p": Hide("x"), "n": 2}]),
    query("SELECT p.name, u.name FROM users u JOIN products p", [], rows=[["Blue Mug", Hide("Ann Lee")]]),
    query("SELECT p.name FROM users u JOIN products p", [], rows=[{"name": "Blue Mug"}]),
    {"columns": ["id", "password"], "rows": [[1, Hide("x")]]},
]


@pytest.mark.parametrize("key", SENSITIVE_KEYS.split())
def test_a_sensitive_key_masks_its_value_at_any_depth(redact, key):
    assert redact({"a": [{"b": {key: "12 34 56 78"}}]}) == {"a": [{"b": {key: Hide(...)}}]}


@pytest.mark.parametrize("key", ORDINARY_KEYS.split())
def test_an_ordinary_key_keeps_its_value(redact, key):
    for value in ("9f8e7d6c5b4a3210", 1200):
        assert redact({key: value}) == {key: value}


@pytest.mark.parametrize("case", CASES)
def test_exactly_the_sensitive_leaves_are_masked(redact, case):
    assert_masks_the_marks(redact, case)


def test_blanks_around_a_personal_value_stay_visible(redact):
    assert redact({"email": "ann@example.com "})["email"] == redact("ann@example.com") + " "
