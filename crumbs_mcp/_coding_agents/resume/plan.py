"""The command that resumes a run. Of a bundle, which anyone may have written, only an id and a folder go into it."""

import os
import re
import shlex
from dataclasses import dataclass
from types import ModuleType

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_ingest.importers.formats.transcripts.run import ROOT
from crumbs_ingest.importers.formats.transcripts.vendors import VENDORS, keeps
from crumbs_mcp._coding_agents.resume.checkout import changes_since
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._source import Source, with_source
from crumbs_recorder._shared.ids import bundle_id

_RUN_ID = re.compile(r"\w[\w.-]{0,199}", re.ASCII)
_MAX_NESTING = 20


@dataclass
class Resumption:
    """How to take a run up again. `folder` is None if the transcript does not name it."""

    id: str
    agent: str
    command: list[str]
    folder: str | None
    warnings: list[str]

    @property
    def line(self) -> str:
        """For a shell."""
        return (
            f"cd {shlex.quote(self.folder)} && {shlex.join(self.command)}" if self.folder else shlex.join(self.command)
        )


@with_source
def plan_resume(source: Source, given: str) -> Resumption:
    bundle = source.bundle(given)
    root = bundle.by_id.get(ROOT)
    if not (root and (vendor := VENDORS.get(root.text("agent")))):
        raise CrumbsError(
            f"Bundle {source.short(bundle.id)} is no imported run of a coding agent. `crumbs import --agents` imports "
            f"those of {', '.join(VENDORS)}; `crumbs list --agent NAME` shows them."
        )
    bundle, root = _outermost(source, bundle, root)
    run_id, folder = root.text("subagent_of") or root.text("run_id"), root.text("project")
    if not _RUN_ID.fullmatch(run_id):
        raise CrumbsError(f"The run's id {quote(run_id, 60)} is none that {vendor.NAME} gives. Import it again.")
    warnings = _lost(vendor, run_id, root.text("transcript"))
    if not (folder and folder.isprintable()) or folder.startswith("-"):
        folder = ""
        warnings.append("The transcript does not name the run's folder. Resume it from the project's own.")
    elif not os.path.isdir(folder):
        warnings.append(f"The run's folder {quote(folder, 500)} is not on this machine, or no longer.")
    else:
        warnings += changes_since(bundle, root)
    command = [word.format(run_id) for word in vendor.RESUME]
    return Resumption(bundle.id, vendor.NAME, command, folder or None, warnings)


def _outermost(source: Source, bundle: Bundle, root: Event) -> tuple[Bundle, Event]:
    """The run that a person started, or the last on the way to it that is in the store."""
    for _ in range(_MAX_NESTING):
        parent = source.other(bundle_id(root.text("subagent_of"))) if root.text("subagent_of") else None
        if not (parent and ROOT in parent.by_id):
            break
        bundle, root = parent, parent.by_id[ROOT]
    return bundle, root


def _lost(vendor: ModuleType, run_id: str, transcript: str) -> list[str]:
    if keeps(vendor, run_id):
        return []
    home = quote(str(vendor.home()), 500)
    if os.path.isfile(transcript) and not transcript.startswith(f"{vendor.home()}{os.sep}"):
        return [f"The transcript was imported from outside {home}, so {vendor.NAME} may not find the run."]
    return [f"The run is no longer in {home}: {vendor.NAME} has deleted it, or it ran on another machine."]
