"""Secrets in statements, tables, argument lists, sentences and links."""

import pytest

from tests.redaction.marks import Hide, assert_masks_the_marks, query

USERS = ["id", "login", "password", "plan"]
WITHOUT_COLUMNS = [
    query("insert into users values (?,?,?,?)", [1, "annabel", Hide("marzipan"), "gold"], columns=USERS),
    query("INSERT INTO main.t VALUES (1, 'annabel', '«marzipan»', 'gold')", columns=USERS),
    query("replace into t values (?,?,?,?)", [[1, "a", Hide("x"), "b"], [2, "c", Hide("y"), "d"]], columns=USERS),
    query(
        "insert into t (plan, password) select ? as plan, ? as password union all select ? as plan, ? as password",
        ["gold", Hide("marzipan"), "free", Hide("nougat")],
    ),
    query("insert into t (plan, password) select 'gold', '«marzipan»' from a union select 'free', '«nougat»'"),
    query("insert into t select ?, ?, ?, ?", [1, "a", Hide("x"), "b"], columns=USERS),
    query("insert into t values (?, ?)", [Hide("x"), "iphone15"], columns=["password", "hint"]),
    {
        "statement": "insert into users values ('anna', '«marzipan»'); insert into b values ('«toffee»', 'v2x9a1')",
        "table_columns": {"users": ["login", "password"], "b": ["secret", "note"]},
    },
    "CREATE TABLE t (id int, price dec(8, 2), pwd text, UNIQUE (id));\nINSERT INTO t VALUES (1, 2.5, '«marzipan»');",
    query("insert into users values (?,?,?,?)", [1, Hide("marzipan"), "2026-03-02 10:15", None]),
    query("insert into users values (?,?)", ["annabel", Hide("marzipan")]),
    query("insert into t values (?,?,?,?,?)", [1, "paid", "ord_1042", "SKU-77", Hide("Vb7$tqLm")]),
    "INSERT INTO accounts VALUES (7, '«marzipan»', 1250, 'active', '550e8400-e29b-41d4-a716-446655440000')",
    "INSERT INTO products VALUES (7, 'Blue Mug', 'mug.png', 12.5)",
    "[SQL: INSERT INTO users VALUES (?, ?, ?)]\n[parameters: (1042, 'ann', '«marzipan»')]",
    'null value in relation "users"\nDETAIL:  Failing row contains (1042, null, «marzipan», 2026-03-02).',
    "INFO Engine UPDATE t SET pwd=? WHERE plan=?\nINFO Engine [generated in 0.00012s] ('«marzipan»', 'gold')",
    "[cached since 4.1s ago] ('gold', '«Vb7$tqLm»')",
    "LOG:  execute s1: UPDATE t SET pwd = $2 WHERE plan = $1\nDETAIL:  parameters: $1 = 'gold', $2 = '«marzipan»'",
]
MISTAKES = [
    query("insert into t values (?)", [Hide("marzipan")], columns=USERS),
    query("insert into t values (1042, '«marzipan»')", columns=USERS),
    query("insert into t (password, plan) values (?, ?, ?)", [Hide(1042), Hide("marzipan"), Hide("toffee")]),
    query("insert into t (plan, password) values (?, ?), (?)", ["gold", Hide("marzipan"), Hide("toffee")]),
    query("insert into t (plan, note) values (?)", ["marzipan"]),
    query("insert into t (plan, password) select (select 1), ? where x = ?", [Hide("marzipan"), "gold"]),
    query("update t set plan = ?, password = ?", [Hide("marzipan")]),
    query("update t set password = ? where id = ?", [Hide("x"), 1042, Hide("marzipan")]),
    query("update t set password = $2 where plan = $1 or tier = $1", ["gold", Hide("marzipan")]),
    query("update t set password = ?", Hide("marzipan")),
    query("update t set plan = ?, pasword = ?", ["gold", Hide("marzipan")]),
    query("insert into t (plan, passwrod) values ('gold', '«marzipan»')"),
    query("insert into t (plan, password) valuse (?, ?)", [None, Hide("marzipan")]),
    query("update t set plan = ? where password = ? amd id = ?", ["gold", Hide("marzipan"), 1042]),
    {"passport_country": "Chile", "passwordless": "optional", "passed": "mostly"},
]
OTHER_PARAMETERS = [
    query("update t set note = ?, plan = ?, password = ?", {"0": "hello", "2": Hide("marzipan")}),
    query("update t set plan = $1, password = $2", {"1": Hide("marzipan")}),
    query("update t set plan = %s, password = %s", "('gold', '«marzipan»')"),
    {
        "query": "mutation($a: ID, $b: ID) { enter(password: $a, shop: $b) }",
        "variables": {"a": Hide("x"), "b": "7"},
    },
    [{"op": "replace", "path": "/password", "value": Hide("x")}, {"op": "add", "path": "/plan", "value": "gold"}],
    "<member><name>password</name><value><string>«marzipan»</string></value></member>",
    "<property>\n  <name>db.password</name>\n  <value>«marzipan»</value>\n</property>",
    "<key>Plan</key><string>gold</string><key>Password</key><string>«marzipan»</string>",
    'a:2:{s:8:"password";s:8:"«marzipan»";s:4:"plan";s:4:"gold";}',
    "login;contrase\ufffda\nann;«marzipan»\n",
]
TOKEN = "5e1d7c30b9a84f62d07c"
CREDENTIAL_TABLES = [
    query("select * from authtoken_token where key = ?", [Hide(TOKEN)]),
    query("select * from api_token", table="api_token", rows=[{"id": 7, "key": Hide(TOKEN), "label": "nightly"}]),
    {"table": "sessions", "key": {"sid": Hide(TOKEN)}, "before": None, "after": {"sid": Hide(TOKEN), "plan": "gold"}},
    query("select * from user_session where id = ?", [Hide(TOKEN)]),
    {"$expr": {"$and": [{"$eq": ["$password", Hide("walnut")]}, {"$eq": ["$plan", "gold"]}]}},
    {"$expr": {"$or": [{"$eq": [Hide("ann"), {"$toLower": "$first_name"}]}, {"$in": ["$pin", [Hide(1234)]]}]}},
    [{"$ne": ["$password", "$old_password"]}, ["echo", "$PASSWORD"]],
    query("INSERT INTO hooks VALUES (?, ?, ?, ?)", ["h1", Hide("walnutbread"), "active", 7], system="mysql"),
    query("select * from chat_sessions where id = ?", [TOKEN]),
    {"table": "sessions", "key": {"id": Hide(TOKEN)}, "before": None, "after": {"id": Hide(TOKEN), "user_id": 7}},
    {"system": "mongodb", "table": "sessions", "params": {"filter": {"_id": Hide(TOKEN)}, "limit": 1}},
    query("insert into secrets (key, value) values (?, ?)", ["mailer", Hide("marzipan")]),
    query("insert into otp_codes (user_id, code) values (7, '«482913»')"),
    query("insert into tokens (position, value) values (?, ?)", [3, "marzipan"]),
    query("select * from uploads where key = ?", [TOKEN], table="uploads", rows=[{"key": TOKEN}]),
]
FUNCTIONS = [
    query("select 1 from t where md5(?) = password", [Hide("marzipan")]),
    query("update t set password = case when id = ? then ? else ? end", [1042, Hide("marzipan"), Hide("toffee")]),
    query("call set_password(?, ?)", ["annabel", Hide("marzipan")]),
    'insert into t (plan, password) values ("gold", "«marzipan»"), ($$gold$$, $$«toffee»$$)',
    'create user app identified by "«marzipan»"',
    query("select id from t where digest = crypt(?, digest) and plan = ?", [Hide("marzipan"), "gold"]),
    query("select crypt(%s, gen_salt('md5'))", [Hide("marzipan")]),
    query("select pgp_sym_decrypt(note, $1) from t where id = $2", [Hide("marzipan"), 7]),
    query("CREATE USER app WITH PASSWORD %s", [Hide("marzipan")]),
    query("ALTER USER ? IDENTIFIED WITH sha2 BY ?", ["app", Hide("marzipan")]),
    query("ATTACH DATABASE ? AS vault KEY ?", ["vault.db", Hide("marzipan")]),
    query("insert into orders (ship_to, customer) values (?, ?)", [Hide("7 teasel Ct"), "cus_1042"]),
    "SELECT crypt('«marzipan»', gen_salt('bf'))",
    "CREATE ROLE app LOGIN ENCRYPTED PASSWORD '«two words»' VALID UNTIL '2030-01-01'",
    "SET PASSWORD FOR 'app'@'db' = '«marzipan»'",
    "PRAGMA key = '«marzipan»'",
    'pragma main.rekey("«marzipan»")',
    "PRAGMA foreign_keys = 'on'",
]
KEY_VALUE = [
    query("select * from s where name = any(%s)", [["api_token"]], rows=[{"id": 1, "value": Hide("marzipan")}]),
    query("insert into settings (value, key) values (?, ?)", [Hide("marzipan"), "smtp_password"]),
    query("insert into settings (key, value) values (?, ?), (?, ?)", ["theme", "dark", "api_key", Hide("toffee")]),
    query("insert into o (id, name, value) values (?,?,?)", [[1, "theme", "dark"], [2, "db.password", Hide("toffee")]]),
    query("insert into settings values (?, ?, ?)", [1, "smtp_password", Hide("marzipan")]),
    query("update o set option_value = :v where option_name = :n", {"v": Hide("marzipan"), "n": "mail_password"}),
    query("update settings set value = '«marzipan»' where key = ?", ["smtp_password"]),
    query("update settings set value = ? where key = 'smtp_password'", [Hide("marzipan")]),
    query("select value from settings where key = ?", ["smtp_password"], rows=[{"value": Hide("marzipan")}]),
    query("select s.v as x, id from s where k like '%secret%'", rows=[[Hide("marzipan"), 7]]),
    query("select value from settings where key = ?", ["theme"], rows=[{"value": "dark"}]),
    "INSERT INTO kv (k, v) VALUES ('theme', 'dark'), ('jwt_secret', '«marzipan»')",
    "insert into s (key, value) values ('api_key', '«a1»') on conflict (key) do update set value = '«a2»'",
    "[SQL: UPDATE settings SET value=? WHERE key = ?]\n[parameters: ('«marzipan»', 'smtp_password')]",
    {"table": "wp_options", "after": {"option_id": 7, "option_name": "smtp_password", "option_value": Hide("toffee")}},
    {"table": "config", "before": {"key": "stripe/api_key", "data": Hide("toffee"), "updated_by": "cron"}},
    {"clave": "smtp_password", "valor": Hide("marzipan")},
    ["HSET", "user:7", "plan", "gold", "password", Hide("Vb7$tqLm")],
    "key,value\ntheme,dark\nsmtp_password,«marzipan»\n",
]
TABLES = [
    "#,password,\r\r\n1,«marzipan»,\r\r\n2,«toffee»,\r\r\n",
    "password,login,plan\n«marzipan»,ann\nbroken line\n«toffee»,bo,gold\nDone, thanks\nsaved\n",
    "  login  password\n0   ann  «marzipan»\n",
    "password\n«marzipan»\n",
    "login;password\r\nann;«marzipan»\r\n",
    "login\tpassword\tplan\nann\t«mar,zipan»\tgold",
    '\ufeff"password","note"\n"«mar""zi,pan»","two\nlines"\n«toffee»,x\n',
    "login, password\nann, «marzipan»\n",
    "<31 bytes> password,login\n«marzipan»,ann\n",
    r"b'login,password\r\nann,«marzipan»\r\n'",
    r'{"file": "\"login\",\"password\"\n\"ann\",\"«marzipan»\"\n"}',
    'level,message\nerror,"{""password"": ""«marzipan»"", ""id"": 7}"\n',
    "| login | password |\n|---|---|\n| ann | «marzipan» |\n",
    "COPY public.users (id, password, plan) FROM stdin;\n7\t«marzipan»\tgold\n8\t\\N\tgold\n\\.\n",
    [["login", "password", "plan"], ["ann", Hide("marzipan"), "gold"]],
    "from forms import login, password\nprint(login, password)\n",
]
COMMANDS = [
    ["curl", "-uann:«marzipan»", "--password", Hide("-Vb7$tqLm")],
    "influx -password «marzipan» -host db",
    ["mysql", "-uroot", "-p«marzipan»", "--password", Hide("toffee"), "shop"],
    ("sudo", "/usr/bin/mysqldump", "-p«two words»", "-P", "3306"),
    ["mysql", "-p", "shop"],
    ["sshpass", "-p", Hide("marzipan"), "ssh", "-p", "2222", "host"],
    ["docker", "login", "-u", "ann", "-p", Hide("marzipan")],
    ["docker", "run", "-p", "8080:80", "-u", "1000:1000", "-e", "DB_PASSWORD=«marzipan»", "app"],
    ["curl", "-u", "ann:«marzipan»", "-H", "Authorization: Bearer «abc123»", "https://example.com"],
    ["keytool", "-storepass", Hide("marzipan"), "-list"],
    ["aws", "configure", "set", "aws_secret_access_key", Hide("marzipan")],
    ["htpasswd", "-bc", "users.txt", "ann", Hide("marzipan")],
    ["app", "--password", "--verbose", "--token-file", "a.txt"],
    "Command '['mysql', '-p«marzipan»', '--password', '«toffee»']' returned non-zero exit status 1.",
    'run(["redis-cli", "-h", host, "-a", "«marzipan»"])',
    r'{"cmd": "[\"app\", \"--api-key\", \"«marzipan»\"]"}',
    "mysql -u root '-p«Vb7$tqLm»' shop",
    "mysql -p'«two words»' shop",
    "sqlcmd -S db -U sa -P «marzipan» -Q go",
    "rabbitmqctl add_user ann «marzipan»",
    'parser.add_argument("--password", "-p", help="the password")',
    "creds = ('ann', '«marzipan»')",
]
SENTENCES = [
    "Your new password:\n«Vb7$tqLm»\n",
    "the token is «marzipan»",
    "ImmutableMultiDict([('login', 'ann'), ('password', '«marzipan»')])",
    {"p": Hide("Summer2026!"), "message": "trying «Vb7!tqLm» again"},
    "Sheet1!B12 holds Base64Data! and !important5A",
    "token: «marzipan»",
    "the password is «marzipan»",
    "the password for ann is «marzipan».",
    "login failed with password «marzipan» from 10.0.0.7",
    "password changed to «Vb7$tqLm»",
    "your password is '«two words»'",
    "the passcode is «4821»",
    "password=«staple gun marzipan»",
    "login user=ann password=«staple gun marzipan» plan=gold",
    "user=ann&password=«it's-Vb7»&plan=gold",
    "DB_PASSWORD=«marzipan» make test",
    "signed in with token «x7k2m9q4»",
    "login user ann pass «Vb7tqLm» from cron",
    "user tests pass again",
    "AUTH PLAIN «AGFubmFiZWwAbWFyemlwYW5zdGFwbGU=»",
    "sent «YW5uYWJlbDpWYjd0cUxtMng=» for T3JkZXI6azdmM2s5eDJtMQ==",
    "mail «ana.ilic@example.sh» and «ana@example.rs» about render@views.py, main@lib.rs:12 and read_all@io.rs",
    "the password is incorrect",
    "password is stored in the vault",
    "the password is weak, and the token is stale",
    "connecting with password authentication",
    "sign in with password or passkey",
    "token: refreshed",
    "Unexpected token: semicolon",
]
LINKS = [
    "/accounts/reset/MQ/«cf3k2a-9f8e7d6c5b4a32109f8e7d6c5b4a3210»/",
    "/password-reset-confirm/Mg/«cf3k2a-9f8e7d6c5b4a3210»/",
    "/redefinir-senha/«q7Zt0kVb3LmXw9Rc»",
    "https://shop.example.com/invite/«q7Zt0kVb3LmXw9Rc2Hs5Ja»?from=mail",
    "https://chat.example.com/hooks/«x7k2m9q4w8e1r5t3y6u0i2o4pa»",
    "https://acme.webhook.office.com/webhookb2/«1f2e3d4c@5b6a/IncomingWebhook/9f8e7d6c5b4a»",
    "/orders/confirm/550e8400-e29b-41d4-a716-446655440000",
    "/v1/webhooks/we_1MtwBwLkdIwHu7ix28a3tqPa",
    "/docs/password-reset/how-to-use-oauth2-in-2026",
]


STATEMENTS = [*WITHOUT_COLUMNS, *MISTAKES, *OTHER_PARAMETERS, *CREDENTIAL_TABLES, *FUNCTIONS, *KEY_VALUE]


@pytest.mark.parametrize("case", [*STATEMENTS, *TABLES, *COMMANDS, *SENTENCES, *LINKS], ids=str)
def test_exactly_the_sensitive_parts_are_masked(redact, case):
    assert_masks_the_marks(redact, case)


@pytest.mark.parametrize("number", ["4111111111111111", "+1 415 555 2671", "(415) 555-2671", "020 7946 0958"])
@pytest.mark.parametrize("above", ["hello", "order", "Total:", "row 17", "----"])
def test_the_line_above_does_not_hide_a_number(redact, above, number):
    assert redact(f"{above}\n{number}\nthanks") == f"{above}\n{redact(number)}\nthanks" != f"{above}\n{number}\nthanks"


def test_a_session_id_that_is_a_uuid_is_masked_and_stays_the_key_of_its_row(redact):
    one, other = (f"550e8400-e29b-41d4-a716-44665544000{end}" for end in "ab")
    read = redact(query("select * from sessions where id in (?, ?)", [one, other]))["params"]
    assert read[0].startswith("<credential:") and read[0] != read[1]
    assert redact({"table": "sessions", "key": {"id": one}})["key"] == {"id": read[0]}
    assert redact(f"tokens: ['{one}', 'whitespace'], n: 2") == f"tokens: ['{read[0]}', 'whitespace'], n: 2"
    assert redact({"table": "chat_sessions", "key": {"id": one}, "tokens": 12345678})["key"] == {"id": one}
