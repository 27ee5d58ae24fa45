"""Reads what a person pastes into a search: a ticket's sentence, an id, a URL or a traceback."""

import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote, unquote_plus

from crumbs_core.storage.interface import Filter, Hit
from crumbs_core.storage.words import Word, bare, terms
from crumbs_mcp._source import Source
from crumbs_recorder._shared.ids import bundle_id, parse_traceparent

_MAX_WORDS = 80
_MAX_IDS = 20
_ID = re.compile(r"\b(?P<id>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,32})\b(?::e(?P<seq>[0-9]{1,9}))?")
_URL = re.compile(r"(?:https?://[^/?#\s]*|localhost:[0-9]+)(?P<path>[^?#\s\"]*)(?:\?(?P<query>[^#\s\"]*))?")
_SOURCE_FILE = re.compile(r"(?P<folder>.*[/\\])(?P<name>[^/\\]+\.(?:py|[cm]?[jt]sx?))(?::[0-9:]+)?")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages", "node_modules", "/lib/python", "node:")
# They are rare in recordings, so they would count for much.
_STOP_WORDS = """
    a about after again ago all almost already also although always am an and any anything anywhere are as at be
    because been before being both but by can cannot could did do does doing done each even ever every few for from get
    gets getting got had has have having he her here him his how i if in into is it its just lot me more most much must
    my never no none nor not nothing now of off on once one only or other our out over own please quite really said
    same say says see seem seems she should since so some something still such suddenly tell than thank thanks that the
    their them then there these they think this those though to told too tried try trying until up us used very was we
    went were what when whenever where which while who why will with would yet you your
""".split()  # noqa: SIM905


def words_of(text: str, source: Source) -> list[Word]:
    """Return the words of a text that are worth looking for, each once. Of a long text they are the last ones."""
    parts = [part for term in terms(_without_library_frames(text.replace("\0", " "))) for part in _parts(term)]
    parts = [part for part in parts if any(map(str.isalnum, part))]
    masks: dict[str, dict[str, None]] = {}
    for part, possible in zip(parts, source.masks(parts), strict=True):
        word = bare(part).removesuffix("'s")
        if word.lower() not in _STOP_WORDS and not _is_contraction(word):
            masks.setdefault(word.lower() if word.istitle() else word, {}).update(dict.fromkeys(possible))
    return [Word(word, tuple(possible)) for word, possible in masks.items()][-_MAX_WORDS:]


def named_events(source: Source, text: str) -> list[Hit]:
    """Return the events that a text cites, and the heads of the bundles whose ids are in it."""
    whole = text.strip()
    wanted = {(found["id"], int(found["seq"] or 0)): None for found in _ID.finditer(text.lower())}
    wanted |= {(prefix.replace("-", ""), seq): None for prefix, seq in wanted}
    # An id that the application chose may be any word, so it counts only where it is the whole text.
    own = (parse_traceparent(whole) or (bundle_id(whole),))[0]
    named = list(wanted)[:_MAX_IDS]
    completed = source.reader.complete_ids({own, *(prefix for prefix, _ in named)})
    places = {own: 0} if completed[own] == [own] else {}
    places |= {completed[prefix][0]: seq for prefix, seq in named if len(completed[prefix]) == 1}
    events = {one: bundle.by_seq.get(places[one]) or bundle.head for one, bundle in source.others(places).items()}
    return [Hit(one, event) for one, event in events.items() if event]


def without_own_origins(source: Source, text: str) -> str:
    """Return a text with only the path and query of each URL that a recorded route serves. Its host may be another."""

    def shorten(url: re.Match[str]) -> str:
        served = url["path"].strip("/") and source.reader.entries(Filter(route=url["path"]), limit=1)
        return url.string[url.start("path") : url.end()] if served else url[0]

    return _URL.sub(shorten, text, _MAX_IDS)


def _without_library_frames(text: str) -> str:
    """A traceback's frames in libraries are alike for all failures. A frame's source is indented below it."""
    kept, depth = [], None
    for line in text.splitlines():
        indent = len(line) - len(line.lstrip())
        if line.lstrip().startswith(("File ", "at ")) and any(folder in line for folder in _LIBRARY_FOLDERS):
            depth = indent
        elif depth is None or indent <= depth:
            kept.append(line)
            depth = None
    return "\n".join(kept) or text


def _parts(term: str) -> Iterator[str]:
    """A URL's host and a file's folder differ from machine to machine."""
    if file := _SOURCE_FILE.fullmatch(bare(term)):
        yield file["name"]
    elif url := _URL.match(bare(term)):
        yield unquote(url["path"])
        yield from unquote(url["path"]).split("/")
        for pair in unquote_plus(url["query"] or "").split("&"):
            yield from (pair, pair.partition("=")[2])
    else:
        yield term
        if any(unicodedata.east_asian_width(one) == "W" for one in term):  # such scripts have no spaces
            yield from "".join(one if one.isascii() else " " for one in term).split()


def _is_contraction(word: str) -> bool:
    return word.lower().endswith(("n't", "'m", "'re", "'ve", "'ll", "'d"))
