import pytest


def test_a_value_is_masked_where_it_recurs_whatever_the_order(redact):
    masked = redact([{"locals": {"p": "hunter2"}}, "bad login hunter2!", {"hunter2": 1}, {"password": "hunter2"}])

    assert masked == [{"locals": {"p": "<secret>"}}, "bad login <secret>!", {"<secret>": 1}, {"password": "<secret>"}]


def test_the_memory_carries_over_to_later_calls(redact):
    known = {}
    first = redact(
        {"body": "password=letmein&x=1", "full_name": "Annika", "Authorization": "Bearer abc123x"}, known=known
    )

    assert redact(["letmein", "no account for Annika", "abc123x"], known=known) == [
        "<secret>",
        f"no account for {first['full_name']}",
        "<secret>",
    ]
    assert redact("no account for Annika") == "no account for Annika"


def test_a_weak_password_does_not_eat_words_numbers_or_labels(redact):
    known = {}
    redact([{"password": "test"}, {"password": "password"}, {"pin": 1042}], known=known)
    ordinary = {"kind": "test", "log": "test 1042 is the latest", "id": 1042, "source": 'form.get("password")'}

    assert redact(ordinary, known=known) == ordinary
    assert redact({"p": "test", "error": "bad value 'test'"}, known=known) == {
        "p": "<secret>",
        "error": "bad value '<secret>'",
    }


def test_the_memory_is_bounded_and_keeps_secrets_longest(redact):
    known = {}
    redact([{"password": "hunter2"}, *({"full_name": f"Person {n}"} for n in range(2000))], known=known)

    assert len(known) == 512
    assert redact("x" * 200_000 + " hunter2", known=known).endswith(" <secret>")


def test_a_flood_of_tokens_pushes_out_neither_a_password_nor_an_early_key(redact):
    known = {}
    redact({"api_key": "k7Zt0kVb3LmXw9Rc2Hs5Ja"}, known=known)
    for batch in range(6):
        redact([{"csrf_token": f"q7Zt0kVb3LmXw9Rc2Hs{batch}x{n}"} for n in range(1000)], known=known)
        redact({"password": f"Vb7tqLm{batch}"}, known=known)

    assert len(known) <= 2048
    assert redact(["k7Zt0kVb3LmXw9Rc2Hs5Ja", *(f"Vb7tqLm{n}" for n in range(6))], known=known) == ["<secret>"] * 7


def test_one_call_masks_more_values_than_the_memory_keeps(redact):
    passwords = [f"Vb7${n}tqLm" for n in range(3000)]
    masked = redact([*(f"tried {one} again" for one in passwords), *({"password": one} for one in passwords)])

    assert set(masked[:3000]) == {"tried <secret> again"}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("app --token=abcDEF12345", "abcDEF12345"),
        ("password=marzipan", "marzipan"),
        ("postgres://app:toffee@db/shop", "toffee"),
        ("GET /reset-password/9f8e7d6c5b4a3210ff", "9f8e7d6c5b4a3210ff"),
        (["mysql", "-pVb7$tq"], "Vb7$tq"),
        ({"otp": "482913"}, "482913"),
    ],
)
def test_whatever_gave_a_secret_away_its_earlier_echo_is_masked(redact, source, value):
    assert redact([f"sent {value} twice", source])[0] == "sent <secret> twice"


def test_a_short_secret_is_left_in_times_and_paths(redact):
    line = "10:15:04.482913 /srv/toffee/app.py"

    assert redact([{"otp": "482913", "password": "toffee"}, line])[1] == line


def test_a_code_is_masked_as_a_segment_of_a_path_but_not_in_a_time(redact):
    masked = redact([{"otp": "482913"}, "GET /verify/482913/done at 10:15:07.482913"])

    assert masked[1] == "GET /verify/<secret>/done at 10:15:07.482913"
