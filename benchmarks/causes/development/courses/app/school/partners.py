import json
from urllib.error import URLError
from urllib.request import Request, urlopen

from django.conf import settings


def call(path, body=None):
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(settings.PARTNER_URL + path, data, {"Content-Type": "application/json"}), timeout=10) as reply:
        return json.load(reply)


def video(slug):
    try:
        return call(f"/video/v2/assets/{slug}")
    except URLError:
        return {}


def similarity(text):
    return call("/integrity/v1/checks", {"text": text})["similarity"]


def enabled(feature):
    return call("/flags/v1/school").get(feature, False)
