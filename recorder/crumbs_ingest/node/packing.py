"""Packs the typed API as an npm package."""

import gzip
import io
import tarfile
from importlib.metadata import version
from pathlib import Path

import orjson

from crumbs_core.errors import CrumbsError

_PACKAGE = Path(__file__).with_name("package")


def pack(folder: Path) -> Path:
    """Write the tarball into a folder. A release always gives the same bytes, so a lock file's digest stays true."""
    files = {path.name: path.read_bytes() for path in sorted(_PACKAGE.iterdir())}
    manifest = orjson.loads(files["package.json"]) | {"version": version("crumbs-mcp")}
    files["package.json"] = orjson.dumps(manifest, option=orjson.OPT_INDENT_2)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    path = folder.absolute() / f"{manifest['name']}-{manifest['version']}.tgz"
    try:
        path.write_bytes(gzip.compress(packed.getvalue(), mtime=0))
    except OSError as error:
        raise CrumbsError(f"Cannot write {path}: {error.strerror}.") from error
    return path
