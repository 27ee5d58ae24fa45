// Next.js: routes. It prints the errors of routes and pages, so they are recorded with the console's output.

import { stored } from "../core/snapshot";
import { exclusions, routeFinders } from "./server";

const REQUEST_META = Symbol.for("NextInternalRequestMeta");
/** Its scripts, styles and tools for development. */
const OWN_TRAFFIC = /^\/(?:_next\/(?:static\/|webpack-hmr|hmr)|__nextjs)/;

export function install(): void {
  exclusions.push((url) => OWN_TRAFFIC.test(url));
  routeFinders.push((request) => {
    const route = stored(stored(stored(stored(request, REQUEST_META), "match"), "definition"), "pathname");
    return typeof route === "string" && !/^\/(?:_not-found|_error|404|500)$/.test(route) ? route : undefined;
  });
}
