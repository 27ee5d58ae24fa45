"""The words for where a run took place. They are left out where they tell nothing, as on one developer's machine."""

from collections import defaultdict
from collections.abc import Sequence

from crumbs_core.model.overview import Overview
from crumbs_mcp._render.quoting import name

_COMMIT_LENGTH, _SHORT_COMMIT = 40, 7


def summary_origin(overview: Overview) -> str:
    """Return `staging on web-3, container 3fa9c21b07de`, or nothing for a run with no environment or release."""
    if not (overview.environment or overview.release):
        return ""
    environments = dict.fromkeys(filter(None, [overview.environment, *overview.environments[:2]]))
    text = " and ".join(name(one, 40) for one in environments)
    text += f" on {name(overview.host, 60)}" if overview.host else ""
    if overview.container and overview.container != overview.host:
        text += f", container {name(overview.container, 60)}"
    return text.lstrip(", ")


def in_environment(overview: Overview) -> str:
    """Return ` in staging`, or nothing."""
    return f" in {name(overview.environment, 40)}" if overview.environment else ""


def row_origins(overviews: Sequence[Overview]) -> list[str]:
    """Return what follows each row's service: its environment, and a host or release in which such rows differ."""
    hosts, releases = defaultdict(set), defaultdict(set)
    for one in overviews:
        hosts[one.agent or one.service, one.environment].add(one.host)
        releases[one.agent or one.service, one.environment].add(one.release)
    texts = []
    for one in overviews:
        alike = one.agent or one.service, one.environment
        text = in_environment(one)
        text += f" on {name(one.host, 40)}" if one.host and len(hosts[alike] - {None}) > 1 else ""
        texts.append(text + (_release(one) if one.environment and len(releases[alike] - {None}) > 1 else ""))
    return texts


def _release(overview: Overview) -> str:
    if not (release := overview.release):
        return ""
    is_commit = len(release) == _COMMIT_LENGTH and release.isalnum()
    return f", release {name(release[:_SHORT_COMMIT] if is_commit else release, 40)}"
