"""Runs a program with a MySQL driver. In it `connect()` gives a connection to an empty database."""

import importlib.util
import textwrap

from tests.support import processes
from tests.support.databases import recorded

WITH_IMAGES = ["pymysql", "MySQLdb"]
_START = """
import importlib, sys, urllib.parse
from contextlib import suppress
driver, url = importlib.import_module(sys.argv[1]), urllib.parse.urlsplit(sys.argv[2])
def connect(**options):
    name = {"db" if sys.argv[1] == "aiomysql" else "database": url.path[1:]}
    return driver.connect(**{"host": url.hostname, "port": url.port, "user": "root", **name, **options})
"""


def run(driver, url, source, *, record=True):
    """Returns what the program printed."""
    if driver == "MySQLdb" and not importlib.util.find_spec(driver):
        processes.missing("mysqlclient", "run .ci/run, or install it with pip")
    return (recorded if record else processes.python)(_START + textwrap.dedent(source), driver, url).stdout
