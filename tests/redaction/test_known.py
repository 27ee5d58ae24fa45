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
