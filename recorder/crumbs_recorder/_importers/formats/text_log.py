"""Any other text: a bundle per file, and an event per line."""

from collections.abc import Iterator

from crumbs_recorder._format.draft import Draft
from crumbs_recorder._importers.file import File

ORDER = 99
NAME = "log"


def recognise(file: File) -> bool:
    return b"\0" not in file.head


def read(file: File) -> Iterator[Draft]:
    for number, line in file.lines():
        data = {"line": number, "message": line.decode("utf-8", "replace").rstrip()}
        yield {"cid": file.digest, "id": f"l{number}", "kind": "log", "name": "log", "data": data}
    yield {"cid": file.digest, "id": "log0", "kind": "span", "name": file.name, "status": "unknown"}
