import json
import os
import time
import tomllib
import urllib.request
from pathlib import Path

config = tomllib.loads(Path("boarding.toml").read_text(encoding="utf-8"))


class ExpiringCache:
    def __init__(self, seconds):
        self.seconds = seconds
        self.entries = {}

    def fetch(self, key, load):
        deadline, value = self.entries.get(key, (0, None))
        if deadline < time.monotonic():
            value = load()
            self.entries[key] = (time.monotonic() + self.seconds, value)
        return value

    def evict(self, key):
        self.entries.pop(key, None)


def ask_vet(path):
    with urllib.request.urlopen(os.environ["PARTNER_URL"] + path, timeout=20) as response:
        return json.load(response)
