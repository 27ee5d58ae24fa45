"""Which hosts can have mailboxes, by the list of public suffixes that ships with tldextract.

This is the whole of Presidio's check of an email address, less its download of that list and its import of spaCy.
"""

from functools import cache, lru_cache
from typing import Any

_PRIVATE_DOMAINS = ("example", "test", "invalid", "internal", "corp", "lan", "local")


@lru_cache(maxsize=4096)
def is_domain(host: str) -> bool:
    """Tell whether `host` is a name under a known suffix."""
    return bool(_suffixes()(host).fqdn)


@cache
def _suffixes() -> Any:
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None, extra_suffixes=_PRIVATE_DOMAINS)
