// The recorder's settings. They are read once, so that a later change of folder or environment moves nothing.

import path from "node:path";

import { existsSync } from "./real";

const environment = { ...process.env };
const folder = process.cwd();
const root = projectRoot(path.resolve(environment.CLAUDE_PROJECT_DIR || folder));

export const settings = {
  /** The environment and the working directory as they were when the process began. */
  environment,
  folder,
  /** The top of the project, to which the paths of source files are relative. */
  root,
  service: environment.CRUMBS_SERVICE || environment.OTEL_SERVICE_NAME || path.basename(root) || "app",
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

function projectRoot(start: string): string {
  for (let place = start; ; place = path.dirname(place)) {
    if (existsSync(path.join(place, ".git"))) return place;
    if (place === path.dirname(place)) return start;
  }
}
