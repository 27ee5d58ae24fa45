"""Which texts hold a phone number, by the phonenumbers package.

This is the whole of Presidio's check of a phone number, less its import of spaCy.
"""

from functools import lru_cache

AMERICAN = ("US",)
NATIONAL = ("GB", "DE", "FR", "IN", "AU", "BR")


@lru_cache(maxsize=4096)
def has_phone(text: str, regions: tuple[str, ...], *, valid: bool = True) -> bool:
    """Tell whether `text` holds a number of one of these regions. Without `valid`, a possible length is enough."""
    from phonenumbers import Leniency, PhoneNumberMatcher

    leniency = Leniency.VALID if valid else Leniency.POSSIBLE
    return any(PhoneNumberMatcher(text, region, leniency=leniency).has_next() for region in regions)
