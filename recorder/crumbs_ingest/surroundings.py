"""Where this process runs, and which release and commit it is. It reads only variables and `/proc`."""

import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from crumbs_core.model.origin import Origin
from crumbs_ingest.otlp.resources import COMMIT, origin_of

_ENVIRONMENT = ("SENTRY_ENVIRONMENT", "DD_ENV", "RAILWAY_ENVIRONMENT_NAME", "VERCEL_TARGET_ENV", "VERCEL_ENV")
_NODE = ("K8S_NODE_NAME", "KUBERNETES_NODE_NAME", "OTEL_RESOURCE_ATTRIBUTES_NODE_NAME")
_INSTANCE = ("DYNO", "FLY_MACHINE_ID", "RENDER_INSTANCE_ID", "RAILWAY_REPLICA_ID", "CONTAINER_APP_REPLICA_NAME")
_RELEASE = ("SENTRY_RELEASE", "DD_VERSION", "HEROKU_RELEASE_VERSION", "K_REVISION", "CONTAINER_APP_REVISION")
# A host's own variables come first, because an image may keep those of the build of its base.
_COMMIT = (
    *("HEROKU_BUILD_COMMIT", "HEROKU_SLUG_COMMIT", "RENDER_GIT_COMMIT", "RAILWAY_GIT_COMMIT_SHA"),
    *("VERCEL_GIT_COMMIT_SHA", "CF_PAGES_COMMIT_SHA", "COMMIT_REF", "KAMAL_VERSION", "GIT_REV"),
    *("SOURCE_COMMIT", "SOURCE_VERSION", "GIT_COMMIT", "GIT_COMMIT_SHA", "GIT_SHA", "COMMIT_SHA", "DD_GIT_COMMIT_SHA"),
    *("GITHUB_SHA", "CI_COMMIT_SHA", "BITBUCKET_COMMIT", "CIRCLE_SHA1", "BUILDKITE_COMMIT", "DRONE_COMMIT_SHA"),
    *("BUILD_SOURCEVERSION", "CODEBUILD_RESOLVED_SOURCE_VERSION", "TRAVIS_COMMIT"),
)
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_WHOLE_COMMIT_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{40}$")
_IN_CGROUP = re.compile(r"[/-]([0-9a-f]{64})(?:\.scope)?(?:/container)?$", re.MULTILINE)
# The host sees its containers' mounts too, but only a container has one of them as its own /etc/hostname.
_IN_MOUNTS = re.compile(r"containers/([0-9a-f]{64})/(?:userdata/)?hostname /etc/hostname ")
_NO_NAMES = ("", "localhost", "localhost.localdomain")


@functools.cache
def this_origin() -> Origin:
    return find_origin(os.environ, os.uname().nodename, Path("/proc"))


def find_origin(variables: Mapping[str, str], hostname: str, proc: Path) -> Origin:
    """Crumbs' own variables come first, then OpenTelemetry's, then those of other tools and of hosts."""
    described = origin_of(resource_attributes(variables))
    in_pod = "KUBERNETES_SERVICE_HOST" in variables
    found = _IN_CGROUP.search(_read(proc / "self/cgroup")) or _IN_MOUNTS.search(_read(proc / "self/mountinfo"))
    container = _first(variables, "CRUMBS_CONTAINER") or described.container or _first(variables, *_INSTANCE)
    host = _first(variables, "CRUMBS_HOST") or described.host or _first(variables, *_NODE, *["NODE_NAME"] * in_pod)
    names_container = in_pod or hostname == container or bool(found and hostname and found[1].startswith(hostname))
    if not host and (names_container or hostname in _NO_NAMES):
        # A container is not told its machine's name, but all containers of a machine see one id until it restarts.
        boot = _read(proc / "sys/kernel/random/boot_id")[:8]
        host = boot and f"host-{boot}"
    return Origin.named(
        _first(variables, "CRUMBS_ENVIRONMENT") or described.environment or _first(variables, *_ENVIRONMENT),
        host or hostname,
        container or (hostname if in_pod else found and found[1]),
    )


def find_release(variables: Mapping[str, str]) -> str | None:
    """Return the release that the variables name, for a program that was given none."""
    image = variables.get("FLY_IMAGE_REF", "").partition("@")[0].rpartition("/")[2].partition(":")[2]
    return resource_attributes(variables).get("service.version") or _first(variables, *_RELEASE) or image or None


def find_commit(variables: Mapping[str, str], release: str | None) -> str | None:
    """Return the commit of a program that has no checkout. A release is often named after it."""
    attributes = resource_attributes(variables)
    given = [variables.get("CRUMBS_COMMIT"), *map(attributes.get, COMMIT), *map(variables.get, _COMMIT)]
    ids = (text.strip().lower() for text in given if text)
    in_release = _WHOLE_COMMIT_ID.search(release or "")
    return next(filter(_COMMIT_ID.fullmatch, ids), in_release[0] if in_release else None)


def resource_attributes(variables: Mapping[str, str]) -> dict[str, str]:
    """Return what `OTEL_RESOURCE_ATTRIBUTES` says."""
    pairs = (pair.partition("=") for pair in variables.get("OTEL_RESOURCE_ATTRIBUTES", "").split(","))
    return {name.strip(): unquote(value.strip()) for name, _, value in pairs if value.strip()}


def _first(variables: Mapping[str, str], *names: str) -> str | None:
    return next((value for name in names if (value := variables.get(name, "").strip())), None)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
