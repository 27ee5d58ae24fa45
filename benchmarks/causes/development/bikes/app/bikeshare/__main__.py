"""Creates the database."""

import sqlite3
from pathlib import Path

from .db import PATH

connection = sqlite3.connect(PATH)
connection.executescript(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
connection.close()
