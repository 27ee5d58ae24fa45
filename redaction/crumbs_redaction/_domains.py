"""Which hosts can have mailboxes, by the list of public suffixes that ships with tldextract.

This is the whole of Presidio's check of an email address, less its download of that list and its import of spaCy.
The list is read directly, because importing tldextract imports an HTTP client too, which takes ten times as long.
"""

from contextlib import suppress
from functools import cache, lru_cache

from crumbs_redaction._packages import package_folder

_PRIVATE_DOMAINS = ("example", "test", "invalid", "internal", "corp", "lan", "local")


@lru_cache(maxsize=4096)
def is_domain(host: str) -> bool:
    """Tell whether `host`, in small letters, is a name under a known suffix."""
    labels = list(map(_in_unicode, host.split(".")))
    whole, *parents = (".".join(labels[start:]) for start in range(len(labels)))
    return not _is_suffix(whole) and any(_is_suffix(name) or f"*.{name}" in _rules() for name in parents)


def _is_suffix(name: str) -> bool:
    rules = _rules()
    return name in rules or (f"*.{name.partition('.')[2]}" in rules and f"!{name}" not in rules)


def _in_unicode(label: str) -> str:
    if label.startswith("xn--"):
        with suppress(UnicodeError):
            return label[4:].encode().decode("punycode")
    return label


@cache
def _rules() -> frozenset[str]:
    listed = (package_folder("tldextract") / ".tld_set_snapshot").read_text(encoding="utf-8")
    lines = listed.partition("// ===BEGIN PRIVATE DOMAINS===")[0].splitlines()
    return frozenset([*(line.strip() for line in lines if line and not line.startswith("//")), *_PRIVATE_DOMAINS])
