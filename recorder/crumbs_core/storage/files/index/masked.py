"""Lets a search find a name or an address behind its mask."""

from crumbs_redaction._kinds import Kind
from crumbs_redaction._masks import encode, make_mask

_MOST_TERMS = 12
_LONGEST_NAME = 5


def masks_by_term(terms: list[str], key: str | None) -> list[list[str]]:
    """Return for each term of a query the masks that may stand in its place.

    A name may be any few terms in a row. An address is one term, that is a quoted phrase, or the whole query.
    """
    masks: list[list[str]] = [[] for _ in terms]
    if not key or len(terms) > _MOST_TERMS:
        return masks
    for start in range(len(terms)):
        for stop in range(start + 1, len(terms) + 1):
            kinds = [Kind.NAME] if stop - start <= _LONGEST_NAME else []
            if stop - start in (1, len(terms)):
                kinds.append(Kind.ADDRESS)
            found = [make_mask(encode(key), kind, " ".join(terms[start:stop])) for kind in kinds]
            for position in range(start, stop):
                masks[position] += found
    return masks
