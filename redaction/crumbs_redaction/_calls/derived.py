"""Finds what a program has made of masked values: other spellings, parts, and beginnings that a limit has left."""

import re
from collections.abc import Callable

from crumbs_redaction._calls.copies import LONGEST_FRAGMENT, content_of, is_cut
from crumbs_redaction._forms import Candidates, any_clue
from crumbs_redaction._kinds import SENSITIVE, Kind
from crumbs_redaction._known import Echoes, is_distinctive, is_ordinary
from crumbs_redaction._lexicon import Sense, senses
from crumbs_redaction._masks import MASK, SECRET, make_mask
from crumbs_redaction._patterns import regex
from crumbs_redaction._text.code import is_common
from crumbs_redaction._verdicts import Verdicts

_SHORTEST_BEGINNING = 4
_SHORTEST_INSIDE_A_WORD = 7
_SHORTEST_PERSONAL_PART = 3
_SHORTEST_RANDOM_PART = 6
_PARTS = 5  # a word that is at least a fifth of a secret is masked
_NATIONAL_NUMBER = 10  # the digits of a phone number without its country
_SPELLED_OUT = 5  # characters in a row, by which a loop over a secret is recognised
_WORDS = regex(r"(?:[A-Z]?[a-z]{2,}+[ ._-]?)++")
_WORD = regex(r"[^\W\d_]+")


class Derived:
    """The masked values of one run, each with its mask."""

    def __init__(self, masks: dict[str, str], verdicts: Verdicts) -> None:
        self._masks = masks
        self._verdicts = verdicts
        self._secrets = [value.lower() for value, mask in masks.items() if mask == SECRET]
        self._secrets += [secret[::-1] for secret in self._secrets if is_distinctive(secret, SECRET)]
        self._all_secrets = "\0".join(self._secrets)
        self._personal = {
            part: kind for value, mask in masks.items() if mask != SECRET for part, kind in _personal_parts(value, mask)
        }

    def changes(self, texts: set[str]) -> dict[str, str]:
        """Return those of `texts` that hold a masked value or a part of one, each with its masked form."""
        joined = "\0".join(texts)
        steps = [*self._inside_words(joined), *self._echoes(joined), *self._names_inside(joined)]
        changed = {}
        for text in texts:
            masked = self._as_a_whole(content_of(text)) or (self._without_beginning(text) if is_cut(text) else text)
            for step in steps:
                masked = step(masked)
            if masked != text:
                changed[text] = self._rescan(masked)
        return changed

    def has_fragment(self, fragment: str) -> bool:
        """Tell whether a secret holds these few characters."""
        return fragment.lower() in self._all_secrets

    def is_spelled_in(self, text: str) -> bool:
        """Tell whether `text` has the first or the last characters of a secret in a row."""
        text = text.lower()
        return any(len(secret) > LONGEST_FRAGMENT and secret[:_SPELLED_OUT] in text for secret in self._secrets)

    def _as_a_whole(self, text: str) -> str | None:
        if text in self._masks:
            return self._masks[text]
        part = text.strip().lower()
        if len(part) > LONGEST_FRAGMENT and part in self._all_secrets:
            return SECRET if part in self._secrets or self._gives_much_away(text.strip()) else None
        if (kind := self._personal.get(part)) and not self._is_everyday(part):
            return make_mask(self._verdicts.key, kind, part)
        return None

    def _gives_much_away(self, part: str) -> bool:
        """Tell a piece of a secret from a word that a long one happens to have, as `django-insecure-...` does."""
        if self._is_everyday(lowered := part.lower()):
            return False
        if len(part) >= _SHORTEST_RANDOM_PART and not _WORDS.fullmatch(part):
            return True
        return any(lowered in secret and len(secret) <= len(part) * _PARTS for secret in self._secrets)

    def _is_everyday(self, word: str) -> bool:
        """Tell whether a part of a masked value is a word that programs are full of, such as `admin` or `bearer`."""
        is_field = word.isalpha() and self._verdicts.fields.kind(word) in SENSITIVE
        return is_field or is_ordinary(word) or is_common(word) or word in ("test", "basic", "name")

    def _without_beginning(self, text: str) -> str:
        """Mask the secret that the cut at the end of `text` went through."""
        content = content_of(text).rstrip()
        lowered = content.lower()
        for secret in self._secrets:
            start = lowered.find(secret[:_SHORTEST_BEGINNING])
            while start >= 0 and not secret.startswith(lowered[start:]):
                start = lowered.find(secret[:_SHORTEST_BEGINNING], start + 1)
            if start >= 0:
                return text.replace(content, content[:start] + SECRET, 1)
        return text

    def _inside_words(self, joined: str) -> list[Callable[[str], str]]:
        """Return a step that masks secrets in any case and between any neighbours, as in `salt + password`."""
        lowered = joined.lower()
        found = [
            secret
            for secret in self._secrets
            if len(secret) >= _SHORTEST_INSIDE_A_WORD and secret in lowered and is_distinctive(secret, SECRET)
        ]
        if not found:
            return []
        secrets = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
        pattern = re.compile(f"({MASK.pattern})|(?i:{secrets})")
        return [lambda text: pattern.sub(lambda match: match[1] or SECRET, text)]

    def _echoes(self, joined: str) -> list[Callable[[str], str]]:
        """Return a step that masks values as they are masked in events: escaped and encoded too."""
        found = {value: self._masks[value] for value in Candidates(self._masks, len(joined)).within(joined)}
        if not found:
            return []
        mask = Echoes(found, len(joined), self._verdicts.fields, self._rescan).mask
        has_clue = any_clue(found).search
        return [lambda text: mask(text) if has_clue(text) else text]

    def _names_inside(self, joined: str) -> list[Callable[[str], str]]:
        """Return a step that masks the parts of personal values between other words, as in a greeting or a slug."""
        lowered = joined.lower()
        found = [part for part in self._personal if part in lowered and self._is_telling(part)]
        if not found:
            return []
        parts = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
        pattern = re.compile(rf"({MASK.pattern})|(?<![^\W_])(?i:{parts})(?![^\W_])")

        def masked(match: re.Match[str]) -> str:
            kind = self._personal.get(match[0].lower())
            return make_mask(self._verdicts.key, kind, match[0]) if kind else match[0]

        return [lambda text: pattern.sub(masked, text)]

    def _is_telling(self, part: str) -> bool:
        """Tell whether a part of a personal value is unlikely to stand in a text for another reason."""
        if len(part) <= LONGEST_FRAGMENT or self._is_everyday(part):
            return False
        if not part.isalpha():
            return is_distinctive(part, "")
        return Sense.WORD not in senses(part) or (self._personal[part] is Kind.NAME and Sense.POPULAR in senses(part))

    def _rescan(self, text: str) -> str:
        return self._verdicts.scan(text)[0]


def _personal_parts(value: str, mask: str) -> list[tuple[str, Kind]]:
    """Return, in small letters, a personal value and the parts of it that still point to the person."""
    kind = Kind(mask[1:].partition(":")[0])
    value = value.lower()
    if kind is Kind.EMAIL:
        mailbox = value.partition("@")[0].rpartition(":")[2]  # after mailto:
        parts = [mailbox, mailbox.partition("+")[0], *_WORD.findall(mailbox)]
    elif kind is Kind.NAME:
        parts = [*value.split(), *_WORD.findall(value)]
    elif kind is Kind.ADDRESS:
        parts = [line.strip() for line in value.replace("\n", ",").split(",") if " " in line.strip()]
    else:
        plain = "".join(filter(str.isalnum, value))
        parts = [plain, plain[-_NATIONAL_NUMBER:]] if kind is Kind.PHONE else [plain]
    return [(part, kind) for part in (value, *parts) if len(part) >= _SHORTEST_PERSONAL_PART]
