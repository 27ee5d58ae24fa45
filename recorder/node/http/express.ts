// Express 4 and 5: routes, with the paths at which their routers are mounted, and the errors that reach the router.

import type { IncomingMessage } from "node:http";

import { caller } from "../core/frames";
import { attempt, guarded } from "../core/guard";
import { type AnyFunction, disguised, onLoad, patch } from "../core/patch";
import { stored } from "../core/snapshot";
import { inRequest, routeFinders, servedRequest } from "./server";

interface Request extends IncomingMessage {
  baseUrl?: string;
}

/** A path with parameters, each of whose segments matches one segment of a URL. */
const WITH_PARAMETERS = /^\/[^*?+({]*:[^*?+({]*$/;

/** For each request, the beginnings of its path that have matched a mount with parameters, and their patterns. */
const mounts = new WeakMap<Request, { base: string; pattern: string }[]>();
/** For each route, the application's line that added it. From there the code that a request uses can be found. */
const lines = new WeakMap<object, string | undefined>();

function patternOf(request: Request, base: string): string {
  const mount = mounts.get(request)?.findLast((each) => `${base}/`.startsWith(`${each.base}/`));
  return mount ? mount.pattern + base.slice(mount.base.length) : base;
}

function routeOf(request: Request, path: unknown): string {
  const base = patternOf(request, request.baseUrl ?? "");
  return base && path === "/" ? base : base + String(path);
}

/** An error that leaves a router resets `baseUrl`, so the mount is what comes before the route's segments in the URL. */
function routeLeftOn(request: Request, path: string): string {
  const url = stored(request, "originalUrl");
  if (request.baseUrl || typeof url !== "string" || /[*?+({]/.test(path)) return routeOf(request, path);
  const segments = (text: string) => text.split("/").filter(Boolean);
  const all = segments(url.split("?", 1)[0] ?? "");
  const mount = all.slice(0, Math.max(0, all.length - segments(path).length));
  return mount.length ? `/${[...mount, ...segments(path)].join("/")}` : path;
}

const noteMount = guarded((request: Request, path: string) => {
  const base = request.baseUrl ?? "";
  const above = base
    .split("/")
    .slice(0, 1 - path.split("/").length)
    .join("/");
  mounts.set(request, [...(mounts.get(request) ?? []), { base, pattern: patternOf(request, above) + path }]);
});

const noteError = guarded((request: Request, error: unknown, handled?: false) => {
  if (error && error !== "route" && error !== "router") servedRequest(request)?.noteError(error, handled);
});

function patchRouter(router: unknown): void {
  patch(router, "route", (original) => {
    return function (this: unknown, ...args: unknown[]) {
      const route = original.apply(this, args) as object;
      attempt(() => lines.set(route, caller()));
      return route;
    };
  });
  patch(router, "use", (original) => {
    return function (this: { stack?: object[] }, ...args: unknown[]) {
      const before = this.stack?.length;
      const result = original.apply(this, args);
      const [path] = args;
      if (typeof path === "string" && WITH_PARAMETERS.test(path)) {
        for (const layer of this.stack?.slice(before) ?? []) patchMount(layer, path.replace(/\/$/, ""));
      }
      return result;
    };
  });
}

function patchMount(layer: object, path: string): void {
  for (const method of ["handle_request", "handleRequest"]) {
    patch(layer, method, (original) => {
      return function (this: unknown, ...args: [Request]) {
        noteMount(args[0], path);
        return original.apply(this, args);
      };
    });
  }
}

function patchRoute(Route: { prototype: object }): void {
  patch(Route.prototype, "dispatch", (original) => {
    return function (this: { path: unknown }, ...args: [Request]) {
      const request = servedRequest(args[0]);
      attempt(() => request?.setRoute(routeOf(args[0], this.path)));
      if (request) request.data.caller = lines.get(this);
      return inRequest(request, () => original.apply(this, args));
    };
  });
}

function patchLayer(Layer: { prototype: object }): void {
  for (const method of ["handle_error", "handleError"]) {
    patch(Layer.prototype, method, (original) => {
      return function (this: unknown, ...args: [unknown, Request]) {
        noteError(args[1], args[0]);
        return inRequest(servedRequest(args[1]), () => original.apply(this, args));
      };
    });
  }
}

/** An error that no middleware follows goes straight to this package. */
function wrapFinalHandler(original: AnyFunction) {
  return disguised(function (this: unknown, ...args: [Request]) {
    const done = original.apply(this, args) as (error: unknown) => unknown;
    return (error: unknown) => {
      noteError(args[0], error, false);
      return done(error);
    };
  }, original);
}

export function install(): void {
  onLoad("express/lib/router/index.js", patchRouter);
  onLoad("router/index.js", (Router: { prototype: object }) => patchRouter(Router.prototype));
  for (const folder of ["express/lib/router", "router/lib"]) {
    onLoad(`${folder}/route.js`, patchRoute);
    onLoad(`${folder}/layer.js`, patchLayer);
  }
  onLoad("finalhandler/index.js", wrapFinalHandler);
  // An Express that is bundled into the application is never loaded as a package, but leaves its route on the request.
  routeFinders.push((request) => {
    const path = stored(stored(request, "route"), "path");
    return typeof path === "string" ? routeLeftOn(request, path) : undefined;
  });
}
