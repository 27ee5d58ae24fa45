"""In each case, «marked» parts must be masked and everything else must stay as it is."""

import re
from pathlib import Path

import pytest

MASK = re.compile(r"<(?:secret|[a-z_]+:[0-9a-f]{12})>")
# Joined here, so that no scanner takes this file for a leak.
STRIPE = "sk_" + "live_4eC39HqLyjWDarjtT1zdp7dc"
GITHUB = "ghp" + "_16C7e42F292c6912E7710c838347Ae178B4a"
AWS = "AKIA" + "IOSFODNN7EXAMPLE"
JWT = "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiI0MiJ9.dBjftJeZ4CVPmB92K27uhbUJU1p1r_wW1gFWFOEjXk"
BEGIN, END = "-----BEGIN RSA " + "PRIVATE KEY-----", "-----END RSA " + "PRIVATE KEY-----"
BASE64 = "MIIEowIBAAKCAQEAx4fm7dngEmOULNmAs1IGZ9Apfzh+BkbQ1Bv3XmrT0hqXz2Lk"

URLS = [
    "/reset?token=«q7Zt0k»&to=«ann%40example.com»",
    "GET /users/«ann@example.com»/orders",
    "https://svc:«pw77x»@host/",
    "cannot connect to postgres://app:«pw99z»@db/shop",
    "redis://:«p@ssw0rd»@cache:6379/0",
    "amqp://guest:«a/b+c»@mq.example.com:5672/",
    "https://«0123456789abcdef0123456789abcdef»@o1.ingest.example.io/42",
    "user=ann&password=«hunter2»",
    "password=«correct+horse»&remember=1",
    "user%5Bpassword%5D=«hunter2»&user%5Bplan%5D=pro",
    "/login?next=https%3A%2F%2Fapp%2Fcb%3Ftoken%3D«abc123»%26page%3D2&x=1",
    "/cb?code=«4a0AX4XfWh8s7d6f5g4h3j2k1»&state=ok",
    "https://b.s3.example.com/a.png?X-Amz-Expires=60&X-Amz-Signature=«9f86d081884c7d659a2feaa0c55ad015»",
    "name=«Ann+Lee»&email=«ann%40example.com»&plan=pro",
    "Server=db;User Id=sa;Password=«Xy7!pq»;Database=shop",
    "host=db user=app password=«swordfish» dbname=shop",
    "https://hooks.slack.com/services/«T0000000/B0000000/XXXXaaaa1111bbbb»",
]
HEADERS = [
    "Authorization: Bearer «abc.def-123»\nAccept: */*",
    "authorization: Basic «YW5uOnB3»",
    "Cookie: «sid=abc123; theme=dark»\r\nHost: shop",
    "Set-Cookie: «session=abc123; Path=/; HttpOnly»",
    "X-Api-Key: «k-12345»",
    "[(b'cookie', b'«sid=abc123»'), (b'accept', b'*/*')]",
    "sent Bearer «9f8e7d6c5b4a» upstream",
]
DOCUMENTS = [
    '{"password": "«hunter2»", "id": 7}',
    r'"{\"password\": \"«hun\\\"ter2»\", \"id\": 7}"',
    '{"id": 7, "api_key": "«cut off he»',
    '{"name": "«Ann Lee»", "email": "«ann@example.com»", "plan": "pro"}',
    '{"customer": {"id": 7, "name": "«Ann Lee»"}, "item": {"name": "Blue Mug"}}',
    '{"address": {"street": "«1 Main St»", "zip": null, "country": "US"}, "total": 5}',
    '{"api_keys": ["«first»", "«second»"], "n": 2}',
    '[{"name": "Authorization", "value": "«abc»"}, {"name": "Accept", "value": "json"}]',
    r'{"to": "«ann\u0040example.com»"}',
    r'"line one\n«ann@example.com»\npassword=«hunter2»\nPORT=80"',
    "{'first_name': '«Ann»', 'dob': '«1990-01-02»', 'id': 7}",
    "User(id=7, name='«Ann Lee»', password='«x y z»')",
    "Login[user=ann, password=«hunter2»]",
    "<login><user>ann</user><password>«hunter2»</password></login>",
    '<wsse:Password Type="text">«hunter2»</wsse:Password>',
    "<secret>«hunter2»</secret>",
    '<input type="hidden" name="csrf_token" value="«abc123»">',
    '<input value="«hunter2»" type="password">',
    '<meta name="csrf-token" content="«abc123»">',
    '<div data-x="{&quot;password&quot;:&quot;«hunter2»&quot;}">',
    '--b\r\nContent-Disposition: form-data; name="password"\r\n\r\n«hunter2»\r\n--b--',
    "db:\n  password: «swordfish»\n  port: 5432",
    "password: «correct horse battery»\nport: 1",
    "- name: DB_PASSWORD\n  value: «hunter2»\n- name: PORT\n  value: 80",
    "private_key: |\n  «abc\n  def»\nport: 1",
    "[db]\npassword = «hunter2»\nport = 5432",
    "id,name,email,password\n1,«Ann Lee»,«ann@example.com»,«hunter2»\n2,«Bo»,,«x»\n",
    " id | password | plan\n----+----------+-----\n  1 | «hunter2»  | pro\n(1 row)",
    "\x1b[36mpassword\x1b[0m=\x1b[35m«hunter2»\x1b[0m \x1b[32m«ann@example.com»\x1b[0m",
]
SQL = [
    "UPDATE users SET password='«s3cret%»' WHERE id=88",
    "INSERT INTO users (id, name, password) VALUES (1, '«Ann O''Lee»', '«a»'), (2, '«Bo»', md5('«b»'))",
    "SELECT * FROM users WHERE last_name LIKE '«Le%»' AND plan IN ('pro') AND ssn IN ('«111223333»')",
    "CREATE USER app WITH PASSWORD '«hunter»';",
    "ALTER USER app IDENTIFIED BY '«hunter»'",
    "[SQL: INSERT INTO users (plan, password, age) VALUES (?, ?, ?)]\n[parameters: ('pro', '«hunter»', 41)]",
    "[SQL: UPDATE t SET a=?, pwd=? WHERE id=?]\n[parameters: [(Decimal('1'), '«x1»', 1), (None, '«x2»', 2)]]",
    "[SQL: UPDATE users SET name=%(n)s WHERE id=%(id)s]\n[parameters: {'n': '«Ann»', 'id': 7}]",
    "DETAIL:  Key (org_id, phone)=(7, «5550132») already exists.",
    "Duplicate entry '«abc123»' for key 'users.api_key'",
    "password\n  String should have at least 8 characters [type=string_too_short, input_value='«abc»', input_type=str]",
]
COMMANDS = [
    "curl -u ann:«pw» https://example.com",
    "curl -H 'Authorization: Bearer «abc»' -H 'Accept: x' https://example.com",
    "tool --password «pw» --verbose",
    "tool --api-key=«abc» --token '«a b»' run",
    "mysql -u root -p«hunter2» shop",
    "docker login -u ann -p «hunter2» registry",
    "echo «hunter2» | docker login --password-stdin",
    "export STRIPE_KEY=«abc123»",
    "PGPASSWORD=«postgres» psql -h db",
    "DEBUG=1\nSECRET_KEY=«x&y(z)#1»\nPORT=80",
    "+API_TOKEN=«abcdef»\n-API_TOKEN=«ghijkl»",
    "aws configure set aws_secret_access_key «wJalrXUtnFEMI/K7MDENG»",
    "ENV API_KEY «abc123»",
    "//registry.example/:_authToken=«abc123def»",
]
CODE = [
    'password = "«hunter2»"',
    'API_KEY: str = "«abc»"',
    'connect(user="app", password="«hunter2»", port=5432)',
    'if password == "«hunter2»":',
    'secret = os.environ.get("APP_SECRET", "«dev-only»")',
    'password = SecretStr("«hunter»")',
    'config["SECRET_KEY"] = "«abc»"',
    'user.set_password("«hunter2»")',
    'requests.get(url, auth=("ann", "«hunter2»"))',
    "const apiKey = `«abc123»`;",
]
FREE_TEXT = [
    "retry with password=«abc11a»",
    "my password is «hunter2», thanks",
    f"using «{STRIPE}» and «{GITHUB}» and «{AWS}».",
    f"got «{JWT}» back",
    f"cut «{JWT[:30]}»",
    f"key:\n«{BEGIN}\n{BASE64}\nabc=\n{END}»\ndone",
    f"«{BEGIN}\n{BASE64}\n{BASE64[:9]}»",
    f'"«{BEGIN}\\n{BASE64}\\n{END}»\\n"',
    "paid with «4111 1111 1111 1111» today",
    "«5555555555554444» declined; so was «2223003122003222» and «3782 822463 10005»",
    "to «DE89 3704 0044 0532 0130 00» from «GB82WEST12345698765432»",
    "ring «415-555-0132» or «(415) 555-0132» or «+44 20 7946 0958» or «020 7946 0958».",
    "Phone: «467 3395»",
    "SSN «536-90-4399», NI «AB 12 34 56 C», passport number is «X1234567»",
    "Ann <«o'lee+x@mail.example.co.uk»>, «josé@example.es».",
    "请联系«ann@example.com»谢谢",
]
SURVIVORS = [
    "550e8400-e29b-41d4-a716-446655440000 01ARZ3NDEKTSV4RRFFQ69G5FAV ord_1042 pi_3MtwBwLkdIwHu7ix28a3tqPa",
    "traceparent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
    "commit 3f9c2e1d4b5a69788796a5b4c3d2e1f0a9b8c7d6 id 490154203237518 order 4111111111111111",
    "1700000000 1700000000123 1700000000123456 1700000000123456789 2026-03-02 10:15:04.123 +0100",
    "max_tokens=4096 input_tokens: 1200 tokenizationId=abc123 tokens: 15 token_count=9",
    "author=ann task_send_welcome_email disk_usage_exceeded Token validation failed",
    "calculate_shipping_rates_for_international_orders",
    "?sort=price_desc&page=2&code=SPRING25&key=color db-primary.internal 10.0.0.7",
    "address: 10.0.0.7:5432 and address=0x7ffee4",
    "cache_key=user:42 idempotency_key=9f8e7d6c5b4a3210 primary_key=True next_page_token=abc123def456",
    "pkg@1.2.3 @scope/pkg@2.0.0-beta.1 git@github.com:o/r.git logo@2x.png ssh deploy@prod.example.com",
    "http://localhost:8000/users/@me https://example.com:8443/a@b",
    'password = request.form["password"]',
    'password = form.get("password", "")',
    "def login(email: str, password: str, token: Token | None = None) -> User:",
    "connect(user=user, password=password, token=self.token)",
    "self.api_key = api_key\ntoken = await get_token()\nsecret = settings.SECRET",
    'print("password: " + password)',
    'password = getpass("Password: ")',
    'headers = {"Authorization": f"Bearer {token}"}',
    "interface Login { email: string; password: string; }",
    'fields = ["password", "email"]',
    'if token == "(":',
    'password: null, email: "", token=None, "secret": false',
    "PASSWORD=$DB_PASSWORD TOKEN=${{ secrets.TOKEN }} KEY=[secure] PWD=/home/ci",
    "postgres://app:${DB_PASSWORD}@db/shop",
    "Invalid token: signature has expired",
    "Error reading password: permission denied",
    'password authentication failed for user "app"',
    '{"password": ["This field is required."], "email": "is already taken"}',
    "SyntaxError: Unexpected token: punc",
    "KeyError: 'password'",
    'class Token:\n    """One word of the source."""\n',
    "--- PASS: TestLogin (0.01s)",
    "usage: tool [--password PASSWORD] [--token TOKEN]",
    "docker run -u 1000:1000 -p 8080:80 app",
    "UPDATE users SET password=?, token=:token, secret=$1, pwd=%s, api_key=%(k)s, pin=@pin WHERE id=88",
    'SELECT * FROM "a" JOIN "b" ON "a"."token" = "b"."token" WHERE password IS NULL LIMIT 100',
    "INSERT INTO products (name, price) VALUES ('Blue Mug', 1200)",
    '{"name": "Blue Mug", "price": 1200}',
    "Key (id)=(1042) already exists.",
    "src/auth/token.py:41: error in tests/test_auth.py::test_token",
    "total 1,234,567.89 took 123.456.7890123 s, +1234567 bytes, v10.15.7",
    f'if line.startswith("{BEGIN}"):',
]
LINES = Path(__file__).with_name("lines.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("case", [*URLS, *HEADERS, *DOCUMENTS, *SQL, *COMMANDS, *CODE, *FREE_TEXT, *SURVIVORS, *LINES])
def test_exactly_the_sensitive_parts_are_masked(redact, case):
    masked = redact(re.sub("[«»]", "", case))

    assert MASK.sub("█", masked) == MASK.sub("█", re.sub("«[^»]*»", "█", case))
    assert redact(masked) == masked


def test_a_statement_in_a_log_ends_with_its_entry(redact):
    entries = [
        "10:15:04 DEBUG SELECT id FROM users WHERE id = 7",
        "10:15:05 INFO job name = 'Nightly Backup'",
        "10:15:06 DEBUG INSERT INTO users (id, password)\nVALUES (8, 'first\n10:15:07 INFO half')",
    ]
    assert redact("\n".join(entries)).split("\n", 2) == [*entries[:2], entries[2].partition("first")[0] + "<secret>')"]


def test_json_stays_valid_when_a_number_is_masked(redact):
    assert redact('{"pin":1234,"n":1}') == '{"pin":"<secret>","n":1}'
