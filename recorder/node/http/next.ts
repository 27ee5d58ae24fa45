// Next.js: routes. It prints the errors of routes and pages, so they are recorded with the console's output.

import { pathToFileURL } from "node:url";

import { attempt } from "../core/guard";
import { onLoad, patch } from "../core/patch";
import { stored } from "../core/snapshot";
import { current } from "../core/spans";
import { exclusions, routeFinders, ServedRequest } from "./server";

interface Utils {
  getParsedNodeOptionsWithoutInspect?: () => Record<string, unknown>;
}

const REQUEST_META = Symbol.for("NextInternalRequestMeta");
/** Its scripts, styles and tools for development. */
const OWN_TRAFFIC = /^\/(?:_next\/(?:static\/|webpack-hmr|hmr)|__nextjs)/;
const OWN_OPTION =
  /--require (?:"(?:[^"\\]|\\.)*\/crumbs_ingest\/node\/preload\.cjs"|\S*\/crumbs_ingest\/node\/preload\.cjs) ?/;

/** Next.js 15 rebuilds NODE_OPTIONS for its workers, and makes one broken path of a flag that is given twice. */
function avoidRepeatedFlag(utils: Utils): void {
  const options = process.env.NODE_OPTIONS ?? "";
  const others = options.replace(OWN_OPTION, "");
  const repeats = Array.isArray(utils.getParsedNodeOptionsWithoutInspect?.().require);
  if (repeats || others === options || !others.includes("--require")) return;
  const preload = new URL("../preload.cjs", pathToFileURL(__filename));
  process.env.NODE_OPTIONS = others.includes("--import") ? others : `--import ${preload.href} ${others}`;
}

/** The page that shows an error takes the place of the route that failed. */
function keepRoute(exports: { default: { prototype: object } }): void {
  patch(exports.default.prototype, "renderErrorToResponse", (original) => {
    return function (this: unknown, ...args: unknown[]) {
      const request = current()?.root;
      if (request instanceof ServedRequest) attempt(() => request.findRoute());
      return original.apply(this, args);
    };
  });
}

export function install(): void {
  onLoad("next/dist/server/base-server.js", keepRoute);
  onLoad("next/dist/server/lib/utils.js", avoidRepeatedFlag);
  exclusions.push((url) => OWN_TRAFFIC.test(url));
  routeFinders.push((request) => {
    const route = stored(stored(stored(stored(request, REQUEST_META), "match"), "definition"), "pathname");
    return typeof route === "string" && !/^\/(?:_not-found|_error|404|500)$/.test(route) ? route : undefined;
  });
}
