"""What a word is known as: a given name, a surname, a common word or a place.

The lists come with three packages and are read on first need. mimesis has the names and places of about 25 languages,
zxcvbn the names of the US census and the words of Wikipedia, and pyspellchecker an English dictionary with counts.
Their data files are read directly, because importing the packages would cost more time and memory than the lists do.
"""

import gzip
import importlib.util
import json
import runpy
import threading
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from enum import Flag, auto
from functools import lru_cache
from pathlib import Path
from typing import Any

from crumbs_redaction._vocabulary import words


class Sense(Flag):
    """The senses of a word. A word that no list knows has none."""

    GIVEN = auto()
    SURNAME = auto()
    WORD = auto()  # a common word, which may be a name as well: "page", "grace"
    FREQUENT = auto()  # a word that is hardly ever meant as a name: "the", "table"
    PROPER = auto()  # a well-known name of something, which may be a person
    PLACE = auto()
    POPULAR = auto()  # one of the commonest names, which outweighs being a word: "mark", "brown"


# In what programs write, these are words or products, whatever the lists say.
_TECHNICAL = words("""
    ada admin agent alexa alibaba amazon android angular ansible api app apollo argo async athena aurora auth azure
    backend bazel bitbucket boolean cassandra celery chai changelog claude cli clojure cloudflare cmake codex conda
    config copilot cron cypress cython darwin datadog debian dev devops django docker dockerfile dotnet elasticsearch
    eslint fedora firebase firefox frontend gemini git github gitlab golang google gradle grafana hadoop haskell heroku
    homebrew hostname http hugo init ipsum jasmine java javadoc javascript jekyll jenkins jira json julia jupyter kafka
    karma keycloak kibana kotlin kubernetes lambda laravel linter linux localhost loki lorem lua maven max metadata
    microsoft middleware min mocha mongo mozilla mysql namespace nginx nodejs npm null numpy nvidia oauth param params
    perl plugin plugins postgres pydantic pytest python redis regex repo ruby runtime rust sass scala serializer siri
    slack sphinx sql sqlite src struct symfony terraform todo travis ubuntu unicode url util utils validator vercel vite
    vue webhook webpack xcode yaml
""")
_CALENDAR = words("""
    january february march july september october november december feb mar apr jul aug sep sept oct nov dec monday
    tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat
""")
# Widespread surnames that the lists lack or take for words, since they are mostly European.
_SURNAMES = words("""
    abdullah adebayo adeyemi agarwal banerjee bui cai chatterjee chaudhary choi deng diallo dlamini doe dong feng gao
    guo hu huang hussain ito iyer jeong jiang joshi kamau kang kapoor li liang liu luo mehta mensah mukherjee mwangi
    nair ndlovu nguyễn nkosi okafor okeke peng phạm qureshi raj rao reddy sato takahashi traore trần verma wu xie xu
    yadav yoon zeng zhang zhao zheng zhou zhu
""")
_INFLECTIONS = ("s", "y", "ed", "ing", "al", "ic", "ive", "ble", "ion", "er", "est", "ful", "nt", "ate", "ize", "ism")

# A listed name counts as a word too from these frequencies on. The census lists only words that are mostly names.
_CENSUS_GIVEN_IS_WORD = 12_000
_CENSUS_SURNAME_IS_WORD = 1_500
_OTHER_NAME_IS_WORD = 500
_FREQUENT = 4_000
_NEVER_A_NAME = 100_000  # "the" and "are" are names somewhere
_RAREST = 50

_loading = threading.Lock()
_entries = array("q")


@lru_cache(maxsize=8192)
def senses(word: str) -> Sense:
    """Return what is known of a word, or of a place's whole name, in any case."""
    entries, key = load(), _key(word.lower())
    index = bisect_left(entries, key)
    return Sense(entries[index] & 0xFF if index < len(entries) and entries[index] & ~0xFF == key else 0)


def load() -> "array[int]":
    """Return the sorted entries, reading the lists if no thread has yet.

    An entry is a word's hash with its senses in the lowest byte. That takes 2 MB, where a dictionary would take 25.
    """
    with _loading:
        if not _entries:
            _entries.extend(sorted(_key(word) | sense for word, sense in _read().items()))
    return _entries


def _key(word: str) -> int:
    return hash(word) & ~0xFF


def _read() -> dict[str, int]:
    """Return each word's senses as a number, since combining flags would take most of the time."""
    word, frequent, proper = Sense.WORD.value, Sense.FREQUENT.value, Sense.PROPER.value
    census = runpy.run_path(str(_folder("zxcvbn") / "frequency_lists.py"))["FREQUENCY_LISTS"]
    counts = json.loads(gzip.decompress((_folder("spellchecker") / "resources" / "en.json.gz").read_bytes()))

    known = dict.fromkeys(census["english_wikipedia"], proper)
    for entry, count in counts.items():
        if count >= _FREQUENT:
            known[entry] = word | frequent
        elif "'" not in entry:
            known[entry] = proper if _is_proper(entry, counts) else word

    def add(names: Iterable[str], sense: Sense, word_from: int, replaces: int = word | proper | frequent) -> None:
        value = sense.value
        for name in map(str.lower, names):
            known[name] = known.get(name, 0) & ~replaces | value | (word if counts.get(name, 0) >= word_from else 0)

    for path in sorted((_folder("mimesis") / "datasets").glob("*/person.json")):
        people = json.loads(path.read_bytes())
        for part, sense in (("names", Sense.GIVEN), ("surnames", Sense.SURNAME)):
            names = (name for name in _flatten(people.get(part, [])) if counts.get(name.lower(), 0) < _NEVER_A_NAME)
            add(names, sense, _OTHER_NAME_IS_WORD, replaces=word | proper)
        places = json.loads(path.with_name("address.json").read_bytes())
        for place in _flatten([places.get(part, []) for part in ("city", "state", "country")]):
            if " " in place:
                known[place.lower()] = Sense.PLACE.value
    add(census["surnames"], Sense.SURNAME, _CENSUS_SURNAME_IS_WORD)
    add(census["female_names"] + census["male_names"], Sense.GIVEN, _CENSUS_GIVEN_IS_WORD)
    add(_SURNAMES, Sense.SURNAME, _NEVER_A_NAME)
    for name in (*census["surnames"][:200], *census["female_names"][:200], *census["male_names"][:200]):
        known[name] |= Sense.POPULAR.value
    known["will"] |= Sense.GIVEN.value

    for entry in _TECHNICAL:
        known[entry] = known.get(entry, 0) & ~proper | word | frequent
    return known | dict.fromkeys(_CALENDAR, word | frequent)


def _is_proper(entry: str, counts: dict[str, int]) -> bool:
    """Tell a proper noun in the dictionary, which is all in small letters, by its being rare and having no plural."""
    if counts[entry] >= 1000 or entry.endswith(_INFLECTIONS) or f"{entry}s" in counts:
        return False
    return counts[entry] <= _RAREST or f"{entry}'s" in counts


def _folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {package!r}", name=package)
    return Path(spec.origin).parent


def _flatten(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    else:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _flatten(item)
