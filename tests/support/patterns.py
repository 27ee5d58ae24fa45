"""Finds the alternatives of a regular expression that no example needs."""

import re

_TOKEN = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?(?:P<\w+>|<?[=!]|>|[a-zA-Z-]*:|\(\w+\)))?|[|)]"


def _alternatives(pattern):
    """The start and end of each alternative in the pattern's source."""
    tokens = _TOKEN + (r"|#[^\n]*" if pattern.flags & re.VERBOSE else "")
    flags = re.match(r"\(\?[a-zA-Z]+\)|", pattern.pattern)
    groups = [[flags.end()]]
    for token in re.compile(tokens, re.DOTALL).finditer(pattern.pattern + ")", flags.end()):
        if token[0].startswith("("):
            groups.append([token.end()])
        elif token[0] == "|":
            groups[-1].append(token.end())
        elif token[0] == ")" and len(starts := groups.pop()) > 1:
            yield from zip(starts, [start - 1 for start in starts[1:]] + [token.start()], strict=True)


def untried(pattern, examples):
    """The alternatives that can be taken out of a compiled pattern with no change to what it finds in any example."""

    def found(variant):
        return [
            ([match.regs for match in variant.finditer(example)], bool(variant.fullmatch(example)))
            for example in examples
        ]

    source, whole = pattern.pattern, found(pattern)
    return [
        source[start:end].strip()
        for start, end in sorted(_alternatives(pattern))
        if found(re.compile(f"{source[:start]}(?!){source[start:]}", pattern.flags)) == whole
    ]
