"""Of a header that a request repeats, only the last value is kept."""

import httpx


def sent(name, headers):
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=request.headers.get_list(name)))
    with httpx.Client(transport=transport, headers={"X-Team": "shop"}) as client:
        return client.get("http://shop.example/", headers=headers).json()


def test_header_of_the_client():
    assert sent("X-Team", None) == ["shop"]


def test_header_of_the_request():
    assert sent("X-Tag", {"X-Tag": "red"}) == ["red"]


def test_request_overrides_client():
    assert sent("X-Team", {"x-team": "billing"}) == ["billing"]


def test_pairs():
    assert sent("X-Tag", [("X-Tag", "red"), ("X-Size", "large")]) == ["red"]


def test_values_with_a_comma():
    assert sent("X-Tag", {"X-Tag": "red, blue"}) == ["red, blue"]


def test_repeated():
    assert sent("X-Tag", [("X-Tag", "red"), ("X-Tag", "blue")]) == ["red", "blue"]
