"""Builds the command that resumes a run. Anyone may have written a bundle, so only an id and a folder are used."""

import os
import re
import shlex
from dataclasses import dataclass

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import Span
from crumbs_ingest.importers.formats.transcripts.builder import ROOT
from crumbs_ingest.importers.formats.transcripts.vendors import VENDORS, Vendor, has_run
from crumbs_mcp._coding_agents.resume.checkout import changes_since
from crumbs_mcp._coding_agents.resume.wording import checkout_warning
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
        """The command as a line for a shell."""
        command = shlex.join(self.command)
        return f"cd {shlex.quote(self.folder)} && {command}" if self.folder else command


@with_source
def plan_resume(source: Source, given: str) -> Resumption:
    bundle = source.bundle(given)
    root = bundle.by_id.get(ROOT)
    if not isinstance(root, Span) or root.agent not in VENDORS:
        raise CrumbsError(
            f"Bundle {source.short(bundle.id)} is no imported run of a coding agent. `crumbs import --agents` imports "
            f"those of {', '.join(VENDORS)}; `crumbs list --agent NAME` shows them."
        )
    vendor = VENDORS[root.agent]
    bundle, root = _outermost(source, bundle, root)
    run_id, folder = root.subagent_of or root.run_id, root.project
    if not _RUN_ID.fullmatch(run_id):
        raise CrumbsError(f"The run's id {quote(run_id, 60)} is none that {vendor.NAME} gives. Import it again.")
    warnings = [] if has_run(vendor, run_id) else [_missing_run_warning(vendor, root.transcript)]
    if not folder or not folder.isprintable() or folder.startswith("-"):
        folder = ""
        warnings.append("The transcript does not name the run's folder. Resume it from the project's own.")
    elif not os.path.isdir(folder):
        warnings.append(f"The run's folder {quote(folder, 500)} is not on this machine, or no longer.")
    elif warning := checkout_warning(changes_since(bundle, root)):
        warnings.append(warning)
    command = [word.format(run_id) for word in vendor.RESUME]
    return Resumption(bundle.id, vendor.NAME, command, folder or None, warnings)


def _outermost(source: Source, bundle: Bundle, root: Span) -> tuple[Bundle, Span]:
    """Go from a subagent's run to the run that a person started, as far as the store has the runs between."""
    for _ in range(_MAX_NESTING):
        parent = source.other(bundle_id(root.subagent_of)) if root.subagent_of else None
        if not parent or not isinstance(parent_root := parent.by_id.get(ROOT), Span):
            break
        bundle, root = parent, parent_root
    return bundle, root


def _missing_run_warning(vendor: Vendor, transcript: str) -> str:
    home = quote(str(vendor.home()), 500)
    if os.path.isfile(transcript) and not transcript.startswith(f"{vendor.home()}{os.sep}"):
        return f"The transcript was imported from outside {home}, so {vendor.NAME} may not find the run."
    return f"The run is no longer in {home}: {vendor.NAME} has deleted it, or it ran on another machine."
