// The recorder's settings. They are read once, so that a later change of folder or environment moves nothing.

import path from "node:path";

import { existsSync } from "./real";

const environment = { ...process.env };
const folder = process.cwd();
const start = path.resolve(environment.CLAUDE_PROJECT_DIR || folder);
const root = projectRoot();
const MANIFESTS = ["package.json", "pyproject.toml", "setup.py", "requirements.txt", "manage.py"];

export const settings = {
  /** The environment and the working directory as they were when the process began. */
  environment,
  folder,
  /** The top of the project, to which the paths of source files are relative. */
  root,
  service: environment.CRUMBS_SERVICE || environment.OTEL_SERVICE_NAME || defaultService(),
  release: environment.CRUMBS_RELEASE,
  rowImages: environment.CRUMBS_ROW_IMAGES !== "0",
  traceCode: environment.CRUMBS_TRACE_CODE !== "0",
  /** Hosts besides loopback that are sent a `traceparent`. */
  traceHosts: items(environment.CRUMBS_TRACE_HOSTS?.toLowerCase()),
  inAppInclude: items(environment.CRUMBS_IN_APP_INCLUDE),
  inAppExclude: items(environment.CRUMBS_IN_APP_EXCLUDE),
};

function items(listed = ""): string[] {
  return listed.split(/[,\s]+/).filter(Boolean);
}

/** The checkout's name, and in a repository of several packages also the path of the one that the process began in. */
function defaultService(): string {
  let place = start;
  while (place !== root && !MANIFESTS.some((name) => existsSync(path.join(place, name)))) place = path.dirname(place);
  return path.posix.join(path.basename(root) || "app", path.relative(root, place));
}

function projectRoot(): string {
  for (let place = start; ; place = path.dirname(place)) {
    if (existsSync(path.join(place, ".git"))) return place;
    if (place === path.dirname(place)) return start;
  }
}
