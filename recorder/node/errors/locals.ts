// Chooses and copies the variables of a frame.

import { IncomingMessage, ServerResponse } from "node:http";
import { types } from "node:util";

import type { Data } from "../core/event";
import { locate, type StackFrame } from "../core/frames";
import { className, isObject, keysOf, LOCALS, snapshot, stored } from "../core/snapshot";
import { isMinified, statementAt } from "./source";

const MAX_LOCALS = 40;
/** What frameworks and middleware put on a request, and the request's own event lacks. */
const OF_REQUEST = ["params", "query", "body", "user"];
const OF_COMMONJS = new Set(["module", "exports"]);

/** Takes the function's own scopes and those around it, the innermost first. Of the latter, it copies what the line names. */
export function copyLocals(own: unknown[], outer: unknown[], frame: StackFrame): Data | undefined {
  const { absolute } = locate(frame.filename);
  // Redaction goes by names, and would not know a password that a minifier has named `c`.
  if (absolute && isMinified(absolute, frame.line)) return undefined;
  const named = new Set((absolute && statementAt(absolute, frame.line))?.match(/[\p{ID_Continue}$]+/gu));
  const variables = new Map<string, unknown>();
  for (const scope of [...own, ...outer].filter(isObject)) {
    for (const name of own.includes(scope) ? Object.keys(scope) : named) {
      const descriptor = variable(scope, name);
      if (descriptor && "value" in descriptor && !variables.has(name)) variables.set(name, descriptor.value);
    }
  }
  const shown = [...variables]
    .filter(([name, value]) => !name.startsWith("__") && !OF_COMMONJS.has(name) && !isCode(value))
    .sort(([first], [second]) => Number(named.has(second)) - Number(named.has(first))); // these are never cut
  const locals = Object.fromEntries(shown.slice(0, MAX_LOCALS).map(([name, value]) => [name, copy(value)]));
  if (shown.length > MAX_LOCALS) locals["<cut>"] = `${shown.length} locals in all`;
  return locals;
}

/** For a variable that is not yet declared, or was optimised away, V8 gives a getter or throws. */
function variable(scope: object, name: string): PropertyDescriptor | undefined {
  try {
    return Object.getOwnPropertyDescriptor(scope, name);
  } catch {
    return undefined;
  }
}

/** A function, or an object of functions as a module is. */
function isCode(value: unknown): boolean {
  if (!isObject(value) || types.isProxy(value)) return typeof value === "function";
  if (value === globalThis || types.isModuleNamespaceObject(value) || stored(value, "__esModule")) return true;
  const keys = (className(value) === "Object" && keysOf(value)?.slice(0, LOCALS.items)) || [];
  return 2 * keys.filter((key) => typeof stored(value, key) === "function").length > keys.length;
}

function copy(value: unknown): unknown {
  const raw = stored(value, "raw") ?? value; // Fastify wraps the objects of `node:http`
  if (!isObject(raw) || types.isProxy(raw)) return snapshot(value, LOCALS);
  if (raw instanceof ServerResponse) return "<response>";
  if (!(raw instanceof IncomingMessage)) return snapshot(value, LOCALS);
  const parts = OF_REQUEST.map((key) => [key, stored(value, key)] as const);
  const filled = parts.filter(([, part]) => (isObject(part) && !types.isProxy(part) ? Object.keys(part).length : part));
  return filled.length ? snapshot(Object.fromEntries(filled), LOCALS) : "<request>";
}
