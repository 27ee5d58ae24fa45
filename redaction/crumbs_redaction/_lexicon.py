"""What a word is known as: a given name, a surname, a common word or a place. The lists are read on first need."""

import threading
from enum import Flag, auto
from functools import cache, lru_cache

from crumbs_redaction._vocabulary import words
from crumbs_redaction._word_lists import Dictionary, WordLists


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
    slack sphinx sql sqlite src struct symfony terraform timestamp todo travis ubuntu unicode unix url util utils
    validator vercel vite vue webhook webpack xcode yaml
""")
# These are no part of a name. Most programs write no other pairs of capitalized words, and so never read the lists.
_EVERYDAY = words("""
    january february march july september october november december feb mar apr jul aug sep sept oct nov dec
    monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat
    allowed available content entity error exception failed found gateway internal many method modified not redirect
    request requests required server service timeout unavailable
    all alter and asc begin between column commit conflict count create default delete desc distinct drop exists foreign
    from get group immediate index insert integer into join left limit offset order post primary references returning
    rollback savepoint select set table text transaction unique update values varchar where
""")
# German capitalizes its nouns, so that "Kein Datum" has the form of a name. Indonesian does so with "you".
_FOREIGN_GRAMMAR = words("""
    alle beide bitte dein deine dem der die diese diesem diesen dieser dieses ein eine einen ihr ihre ihren kein keine
    keinen mein meine neue neuer neues sie ungültige ungültiger ungültiges unser unsere anda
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
_read = cache(WordLists)


def load() -> WordLists:
    """Return the lists, reading them if no thread has yet."""
    with _loading:
        return _read()


@lru_cache(maxsize=8192)
def senses(word: str) -> Sense:
    """Return what is known of a word, or of a place's whole name, in any case."""
    word = word.lower()
    if word in _EVERYDAY or word in _FOREIGN_GRAMMAR:
        return Sense.WORD | Sense.FREQUENT
    lists = load()
    if " " in word:
        return Sense.PLACE if word in lists.places else Sense(0)
    count = lists.dictionary.count(word)
    sense = _as_name(word, count, lists)
    if word in _TECHNICAL:
        return sense | Sense.WORD | Sense.FREQUENT
    if sense:
        return sense
    if count:
        return Sense.PROPER if _is_proper(word, count, lists.dictionary) else _as_word(count)
    return Sense.PROPER if word in lists.wikipedia else Sense(0)


def _as_name(word: str, count: int, lists: WordLists) -> Sense:
    """Return the senses of a word that is listed as a name, and none for any other."""
    given, surname = word in lists.census_given, word in lists.census_surnames
    may_be_name = count < _NEVER_A_NAME or word == "will"
    sense = Sense(0)
    if given or (may_be_name and word in lists.given):
        sense |= Sense.GIVEN
    if surname or word in _SURNAMES or (may_be_name and word in lists.surnames):
        sense |= Sense.SURNAME
    if word in lists.popular:
        sense |= Sense.POPULAR
    if not sense or word in _SURNAMES:
        return sense
    if given or surname:
        return sense | Sense.WORD if count >= (_CENSUS_GIVEN_IS_WORD if given else _CENSUS_SURNAME_IS_WORD) else sense
    return sense | _as_word(count) if count >= _OTHER_NAME_IS_WORD else sense


def _as_word(count: int) -> Sense:
    return Sense.WORD | Sense.FREQUENT if count >= _FREQUENT else Sense.WORD


def _is_proper(word: str, count: int, dictionary: Dictionary) -> bool:
    """Tell a proper noun in the dictionary, which is all in small letters, by its being rare and having no plural."""
    if count >= 1000 or word.endswith(_INFLECTIONS) or dictionary.count(f"{word}s"):
        return False
    return count <= _RAREST or bool(dictionary.count(f"{word}'s"))
