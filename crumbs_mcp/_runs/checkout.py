"""Finds the code of a run in the developer's checkout, wherever the run had it."""

from collections import Counter
from collections.abc import Mapping

from crumbs_core.model.kinds import ExceptionEvent, Work
from crumbs_core.storage.interface import Store
from crumbs_mcp._runs.repository import Repository
from crumbs_mcp._runs.run import Run

_FILES_COMPARED, _COPIES_COMPARED = 8, 20


def repository_of(run: Run, store: Store) -> Repository | None:
    """Return the repository that has a run's commit, as seen from the folder to which the run's paths are relative.

    That is its root, unless the run had only a copy of one folder, as a monorepo's service has in its container.
    """
    commit = Work.commit.of(run.operation)
    repository = Repository.holding(commit, store)
    files = dict(list(_functions_by_file(run).items())[:_FILES_COMPARED])
    if not repository or not files or Work.dirty.of(run.operation):  # only a run in a checkout knows of changes
        return repository
    if any(_defines(repository.file(commit, file), functions) for file, functions in files.items()):
        return repository
    return Repository(repository.root, _folder_with(repository, commit, files, run.operation.service or ""))


def _functions_by_file(run: Run) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for exception in run.of(ExceptionEvent):
        for frame in exception.own_frames:
            found.setdefault(frame.file, set()).add(frame.function)
    for file, functions in Work.code.of(run.operation).items():
        found.setdefault(file, set()).update(map(str, functions) if isinstance(functions, list) else ())
    for event in (run.operation, *run.events):
        found.setdefault(event.caller.rpartition(":")[0], set())
    return {file: functions for file, functions in found.items() if file and not file.startswith("/")}


def _defines(text: str, functions: set[str]) -> bool:
    """A name that the runtime made up, such as `<anonymous>`, is in no source."""
    names = (function.rpartition(".")[2] for function in functions)
    return bool(text) and all(name in text for name in names if name.isidentifier())


def _folder_with(repository: Repository, commit: str, files: Mapping[str, set[str]], service: str) -> str:
    """Return the one folder that has the most of some files. The service's name decides between equals."""
    paths, counts = repository.paths(commit), Counter[str]()
    for file, functions in files.items():
        copies = sorted((path for path in paths if path.endswith(f"/{file}")), key=lambda path: service not in path)
        defining = (path for path in copies[:_COPIES_COMPARED] if _defines(repository.file(commit, path), functions))
        counts.update(path.removesuffix(file) for path in defining)
    best = [folder for folder, count in counts.items() if count == max(counts.values()) and 2 * count >= len(files)]
    if len(best) > 1:
        best = [folder for folder in best if service in folder.split("/")]
    return best[0] if len(best) == 1 else ""
