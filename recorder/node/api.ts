// The functions that an application calls through the package `crumbs-recorder`. None of them throws into it.

import { types } from "node:util";

import type * as Api from "../crumbs_ingest/node/package/index.cjs";
import type { Data, Fields } from "./core/event";
import { attempt, guarded } from "./core/guard";
import { bundleId, newBundleId, newEventId, parseTraceparent } from "./core/ids";
import { isObject, LOGGED, snapshot } from "./core/snapshot";
import { current, emit, runWithin, Span } from "./core/spans";
import { recordException } from "./errors/exceptions";
import { flush } from "./transport/sender";

type Work = (block: Api.Block) => unknown;
type Arguments<Options> = [Work] | [Options | undefined, Work];

const STATUSES: unknown[] = ["ok", "error", "denied", "unknown"];

function bundle(name: string, ...args: Arguments<Api.BundleOptions>): unknown {
  const [options, work] = args.length === 1 ? [undefined, args[0]] : args;
  return runBlock(
    attempt(() => beginBundle(name, options ?? {})),
    work,
  );
}

function span(name: string, ...args: Arguments<object>): unknown {
  const [data, work] = args.length === 1 ? [undefined, args[0]] : args;
  return runBlock(
    attempt(() => new Span("span", text(name), dataOf(data))),
    work,
  );
}

function log(kind: string, name: string, data?: object, options?: Api.LogOptions): string {
  // A malformed option must not cost the event.
  const fields = attempt(() => fieldsOf(kind, options ?? {}));
  return attempt(() => emit(text(kind), text(name), dataOf(data), fields)) ?? newEventId();
}

function fieldsOf(kind: string, { parent, links, status, durationMs, id }: Api.LogOptions): Fields {
  return {
    ...(id && { id: text(id) }),
    ...(parent && { parent: text(parent) }),
    status: STATUSES.includes(status) ? status : kind === "exception" ? "error" : undefined,
    duration_ms: typeof durationMs === "number" ? durationMs : undefined,
    links: Array.isArray(links) ? links.map((link) => ({ cid: text(link.cid), id: text(link.id) })) : undefined,
  };
}

function beginBundle(name: string, { id, session, agent }: Api.BundleOptions): Span {
  const outer = current();
  const { cid, parent } = parseTraceparent(text(id ?? "")) ?? { cid: id ? text(id) : newBundleId(), parent: undefined };
  const isInside = outer && bundleId(outer.cid) === bundleId(cid);
  return new Span("span", text(name), agent ? { agent: text(agent) } : {}, {
    cid,
    parent: isInside ? outer.id : parent,
    links: outer && !isInside ? [{ cid: outer.cid, id: outer.id }] : undefined,
    session: session ? text(session) : outer?.event.session,
  });
}

function runBlock(span: Span | undefined, work: Work): unknown {
  if (!span) return work({ id: "" });
  const succeed = (value: unknown) => {
    attempt(() => span.finish());
    return value;
  };
  const fail = (error: unknown) => {
    recordException(error, span.root === span ? false : undefined, span);
    attempt(() => span.finish("error"));
    throw error;
  };
  let result;
  try {
    result = runWithin(span, () => work({ id: bundleId(span.cid) }));
  } catch (error) {
    return fail(error);
  }
  return types.isPromise(result) ? result.then(succeed, fail) : succeed(result);
}

function text(value: unknown): string {
  return String(snapshot(value));
}

function dataOf(value: unknown): Data {
  const copied = snapshot(value ?? {}, LOGGED);
  return isObject(copied) && !Array.isArray(copied) ? copied : { value: copied };
}

export function install(): void {
  Object.defineProperty(process, Symbol.for("crumbs"), { value: { bundle, span, log, flush: guarded(flush) } });
}
