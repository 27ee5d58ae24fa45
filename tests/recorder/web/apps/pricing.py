"""What the applications in this folder share. They all have the same routes, and none knows of Crumbs."""

import logging

log = logging.getLogger("shop")


class SoldOut(Exception):
    pass


def price(number):
    log.warning("pricing %s", number)
    return 600 // number


def rows(fail):
    yield b"one\n"
    log.warning("streaming")
    if fail:
        raise LookupError("no second row")
    yield b"two\n"
