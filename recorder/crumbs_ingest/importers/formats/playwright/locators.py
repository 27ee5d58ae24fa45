"""A trace has Playwright's inner selectors. These are put as the test's author wrote them."""

import re

_METHODS = {"label": "getByLabel", "text": "getByText", "has-text": "hasText"}
_BY_ATTRIBUTE = {"placeholder": "getByPlaceholder", "alt": "getByAltText", "title": "getByTitle"}
_INNER = re.compile(r'internal:([\w-]++)=([\w-]*+)(?:\[([\w-]++)=)?("(?:[^"\\]|\\.)*+")?[is]?\]?')
_FIELD_NAME = re.compile(r'"([^"]{1,60})"|(?:#|name=)([\w-]{1,60})')


def locator(selector: str) -> str:
    """`internal:label="Name"i` gives `getByLabel("Name")`. What is not known stays as it is."""
    return " >> ".join(_part(part) for part in selector.split(" >> ") if part != "internal:control=enter-frame")


def field_names(selector: str) -> list[str]:
    """What a selector calls its field: a label, a placeholder, a name or an id."""
    return [quoted or bare for quoted, bare in _FIELD_NAME.findall(selector)]


def _part(part: str) -> str:
    match found.groups() if (found := _INNER.fullmatch(part)) else None:
        case "role", role, None, None:
            return f'getByRole("{role}")'
        case "role", role, "name", str(quoted):
            return f'getByRole("{role}", {quoted})'
        case "testid", _, _, str(quoted):
            return f"getByTestId({quoted})"
        case "attr", _, attribute, str(quoted) if attribute in _BY_ATTRIBUTE:
            return f"{_BY_ATTRIBUTE[attribute]}({quoted})"
        case engine, _, None, str(quoted) if engine in _METHODS:
            return f"{_METHODS[engine]}({quoted})"
    return part
