"""Finds the alternatives of a regular expression that no example needs."""

import re
from types import BuiltinMethodType

from crumbs_redaction._patterns import LazyPattern

_TOKEN = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?(?:P<\w+>|<?[=!]|>|[a-zA-Z-]*:|\(\w+\)))?|[|)]"


def patterns_in(value):
    """The compiled patterns in a value: itself, the one whose method it is, or those in a tuple, list or dict."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, (tuple, list)):
        return [pattern for item in value for pattern in patterns_in(item)]
    pattern = value.__self__ if isinstance(value, BuiltinMethodType) else value
    if isinstance(pattern, LazyPattern):
        pattern = pattern.search.__self__
    if not isinstance(pattern, re.Pattern):
        return []
    if isinstance(pattern.pattern, bytes):  # in its examples, a character stands for a byte
        return [re.compile(pattern.pattern.decode("latin-1"), pattern.flags | re.ASCII)]
    return [pattern]


def alternatives(pattern):
    """Yield the source of each choice in a pattern, with the start and end of each of its alternatives."""
    tokens = _TOKEN + (r"|#[^\n]*" if pattern.flags & re.VERBOSE else "")
    flags = re.match(r"\(\?[a-zA-Z]+\)|", pattern.pattern)
    groups = [[flags.end()]]
    for token in re.compile(tokens, re.DOTALL).finditer(pattern.pattern + ")", flags.end()):
        if token[0].startswith("("):
            groups.append([token.end()])
        elif token[0] == "|":
            groups[-1].append(token.end())
        elif token[0] == ")" and len(starts := groups.pop()) > 1:
            ends = [start - 1 for start in starts[1:]] + [token.start()]
            yield pattern.pattern[starts[0] : token.start()], list(zip(starts, ends, strict=True))


def untried(patterns, examples, shared=False):
    """The alternatives that can be taken out of compiled patterns with no change to what they find in any example.

    With `shared`, a choice that is written out in several places counts as one, and its alternative has to be needed
    in only one of them.
    """
    needed = {}
    for pattern in patterns:
        source, whole = pattern.pattern, [_found(pattern, example) for example in examples]
        for choice, spans in alternatives(pattern):
            for place, (start, end) in enumerate(spans):
                key = (choice if shared else (source, start)), place, source[start:end].strip()
                if not needed.get(key):
                    variant = re.compile(f"{source[:start]}(?!){source[start:]}", pattern.flags)
                    needed[key] = any(_found(variant, text) != was for text, was in zip(examples, whole, strict=True))
    return [text for (_, _, text), is_needed in needed.items() if not is_needed]


def _found(pattern, example):
    return [match.regs for match in pattern.finditer(example)], bool(pattern.fullmatch(example))
