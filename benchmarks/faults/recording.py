"""What is kept of one fault, so that it can be scored again: a folder with a repository, a store and a manifest."""

import contextlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from crumbs_core.model.bundle import Bundle
from crumbs_core.storage.opening import open_store

REPOSITORY = "repository"
STORE = "store"
_MANIFEST = "fault.json"


@dataclass(frozen=True)
class Recording:
    folder: Path
    kind: str
    """Such as "test, wrong result". The report has a row for each kind."""
    functions: list[str]
    """Naming any one of these is finding the fault."""
    failing: list[str]
    """The ids of the bundles that show the fault. The summary is asked about the first."""
    test_paths: list[str]
    """How the paths of the tests or the reproduction begin. The traceback and Ochiai leave their functions out."""

    @property
    def name(self) -> str:
        return self.folder.name

    def save(self) -> None:
        manifest = {name: value for name, value in asdict(self).items() if name != "folder"}
        (self.folder / _MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def recordings_in(root: Path) -> list[Recording]:
    manifests = sorted(root.glob(f"*/{_MANIFEST}"))
    return [Recording(path.parent, **json.loads(path.read_text(encoding="utf-8"))) for path in manifests]


def bundles_in(folder: Path) -> list[Bundle]:
    """Every bundle of a recording's store."""
    ids = [path.stem for path in (folder / STORE).glob("bundles/**/*.jsonl")]
    with contextlib.closing(open_store(folder / STORE).reader()) as reader:
        return [bundle for bundle in reader.load(ids, abridge="never").values() if isinstance(bundle, Bundle)]
