"""Programs that are recorded with their calls."""

import textwrap
from pathlib import Path

from tests.support.processes import recorded

SHOP = """
HOME, RATES = "DE", {"FR": 0.2}


class Cart:
    def rate(self, country):
        if country == HOME:
            return 0.19
        try:
            return RATES[country]
        except KeyError:
            return None


def tax(amount, rate):
    return amount * rate


def checkout(countries):
    total = 0
    for country in countries:
        total += tax(100, Cart().rate(country))
    return total
"""


def record(source, statement, cid=None, **options):
    """Write `shop.py`, and run a statement with its names in a bundle."""
    Path("shop.py").write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    recorded(f"from shop import *\nwith crumbs.bundle('checkout', id={cid!r}):\n    {statement}", **options)


def wide_and_deep():
    """300 functions that do nothing of interest, and then an exception 40 calls down."""
    dull = "".join(f"def dull{n}():\n    return leaf{n}()\ndef leaf{n}():\n    return {n}\n" for n in range(150))
    deep = "".join(f"def deep{n}():\n    return deep{n + 1}()\n" for n in range(40))
    calls = "".join(f"    dull{n}()\n" for n in range(150))
    return f"{dull}{deep}def deep40():\n    raise ValueError('at the bottom')\ndef main():\n{calls}    deep0()\n"
