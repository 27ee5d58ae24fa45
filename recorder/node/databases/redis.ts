// ioredis. Each round trip is one event, which the helper interprets, as recorder/spec/redis.md describes.

import { isUtf8 } from "node:buffer";
import type Crypto from "node:crypto";
import { createRequire } from "node:module";

import type { Data } from "../core/event";
import { attempt, guarded } from "../core/guard";
import { onLoad, patch, type AnyFunction } from "../core/patch";
import { monotonic, now } from "../core/real";
import { isObject, stored } from "../core/snapshot";
import { emit } from "../core/spans";
import { errorText, isError } from "../errors/exceptions";
import { origin, type Origin } from "./origin";

const MAX_COMMANDS = 50;
const MAX_ITEMS = 200;
const MAX_DEPTH = 4;
const LONGEST_TEXT = 64 * 1024;
const HOLD_CREDENTIALS = /^(?:AUTH|HELLO|ACL|CONFIG|MIGRATE)$/;
const UPKEEP = /^(?:AUTH|HELLO|SELECT|INFO|QUIT|PING|CLIENT|COMMAND|CLUSTER|SENTINEL|SCRIPT|UNWATCH|ASKING|READONLY)$/;
const WAITS = /^(?:B[LRZ](?:POP|MOVE|MPOP)|XREAD)/;

/** Bull and BullMQ keep their queues by scripts such as this. Those say nothing about the application. */
const OF_QUEUE = /^moveToFinished/;

interface Client {
  scriptsSet?: object;
  options: { host?: string; port?: number; path?: string; name?: string; db?: number };
  condition?: { select?: number } | null;
}

interface Command {
  name: string;
  args: unknown[];
  resolve: AnyFunction;
  reject: AnyFunction;
}

interface Entry {
  args: unknown[];
  reply?: unknown;
  error?: string;
}

/** One command, or the commands of a pipeline. */
class RoundTrip {
  readonly #began = monotonic();
  readonly #entries: Entry[] = [];
  #sent = 0;
  #answered = 0;
  #folded = 0;
  #inTransaction = false;
  /** The commands of a transaction, whose replies come with that of EXEC. */
  #queued: (Entry | undefined)[] = [];
  #lostConnection: string | undefined;

  constructor(
    private readonly store: string,
    private readonly origin: Origin,
    private readonly isPipeline: boolean,
  ) {}

  add(command: Command): void {
    const name = command.name.toUpperCase();
    const isFraming = this.isPipeline && (name === "MULTI" || name === "EXEC");
    const args = HOLD_CREDENTIALS.test(name) ? [] : command.args.slice(0, MAX_ITEMS);
    const isKept = !isFraming && this.#entries.length < MAX_COMMANDS;
    const entry = isKept ? { args: [name, ...args.map((argument) => wireValue(argument))] } : undefined;
    if (entry) this.#entries.push(entry);
    else if (!isFraming) this.#folded++;
    this.#sent++;
    let isAnswered = false;
    for (const method of ["resolve", "reject"] as const) {
      const original = command[method];
      command[method] = (...results: unknown[]) => {
        if (!isAnswered) attempt(() => this.#answer(name, entry, results[0]));
        isAnswered = true;
        return original.apply(command, results);
      };
    }
  }

  #answer(name: string, entry: Entry | undefined, reply: unknown): void {
    if (isError(reply) && reply.name !== "ReplyError") this.#lostConnection = errorText(reply);
    if (name === "EXEC" && this.isPipeline) {
      this.#queued.splice(0).forEach((queued, place) => {
        if (Array.isArray(reply) || isError(reply)) fill(queued, Array.isArray(reply) ? reply[place] : reply);
        else if (queued) queued.error = "a watched key had changed, so the transaction did not run";
      });
    } else if (this.#inTransaction && isQueued(reply)) this.#queued.push(entry);
    else if (!HOLD_CREDENTIALS.test(name) || isError(reply)) fill(entry, reply);
    if (name === "MULTI" || name === "EXEC") this.#inTransaction = name === "MULTI";
    // The commands of a pipeline that cannot be sent fail one by one as they are added.
    if (++this.#answered < this.#sent) return;
    if (this.#lostConnection && this.isPipeline) queueMicrotask(guarded(() => this.#record()));
    else this.#record();
  }

  #record(): void {
    const entries = this.#entries.splice(0);
    const [first] = entries;
    if (!first) return;
    const { within, caller } = this.origin;
    const name = String(first.args[0]);
    const error = this.#lostConnection ?? (this.isPipeline ? undefined : first.error);
    const isIdle = entries.length === 1 && (UPKEEP.test(name) || (WAITS.test(name) && !first.reply));
    // What neither the application's code nor a request has asked for is a library's own work, such as a queue's polling.
    if ((isIdle && !(error && caller)) || (!caller && !within)) return;
    const data: Data = { store: this.store, caller, error, folded: this.#folded || undefined };
    const timing = { ts: now() - (monotonic() - this.#began) / 1000, duration_ms: monotonic() - this.#began };
    emit("cache", "", data, { within: within ?? null, ...timing, status: error ? "error" : "ok", redis: entries });
  }
}

const seen = new WeakSet<Command>();
const pipelines = new WeakMap<object, RoundTrip>();
/** The origins of commands that the client has gathered into a pipeline by itself, perhaps from several requests. */
const gathered = new WeakMap<Command, Origin>();

export function install(): void {
  onLoad("ioredis/built/Redis.js", (exports: { default: { prototype: object } }) => {
    patch(exports.default.prototype, "sendCommand", (original) => {
      return function (this: Client, ...args: [Command, unknown]) {
        watch(this, args[0], args[1]);
        return original.apply(this, args);
      };
    });
  });
  onLoad("ioredis/built/Pipeline.js", (exports: { default: { prototype: object } }) => {
    patch(exports.default.prototype, "sendCommand", (original) => {
      return function (this: object, ...args: [Command]) {
        const isAutomatic = Object.getOwnPropertySymbols(this).some(({ description }) => description === "exec");
        if (isAutomatic) attempt(() => gathered.set(args[0], origin()));
        return original.apply(this, args);
      };
    });
  });
}

/** A command is sent again after it has waited for the connection. */
const watch = guarded((client: Client, command: Command, stream: unknown) => {
  if (seen.has(command)) return;
  seen.add(command);
  if (command.name.startsWith("eval") && Object.keys(client.scriptsSet ?? {}).some((name) => OF_QUEUE.test(name)))
    return;
  const own = gathered.get(command);
  const pipeline = !own && isObject(stream) && stored(stream, "isPipeline") ? stream : undefined;
  const trip =
    (pipeline && pipelines.get(pipeline)) ?? new RoundTrip(storeOf(client), own ?? origin(), Boolean(pipeline));
  if (pipeline) pipelines.set(pipeline, trip);
  trip.add(command);
});

function storeOf({ options: { host, port = 6379, path, name, db }, condition }: Client): string {
  const address = `${!host || host === "localhost" ? "127.0.0.1" : host}:${port}`;
  return `${name || path || address}/${condition?.select ?? db ?? 0}`;
}

function isQueued(reply: unknown): boolean {
  return (typeof reply === "string" || Buffer.isBuffer(reply)) && reply.toString() === "QUEUED";
}

function fill(entry: Entry | undefined, reply: unknown): void {
  if (entry && isError(reply)) entry.error = errorText(reply);
  else if (entry) entry.reply = wireValue(reply);
}

function wireValue(value: unknown, depth = MAX_DEPTH): unknown {
  if (typeof value === "string" && value.length * 3 <= LONGEST_TEXT) return value;
  if (typeof value === "string" || Buffer.isBuffer(value)) {
    const bytes = typeof value === "string" ? Buffer.from(value) : value;
    if (bytes.length <= LONGEST_TEXT && isUtf8(bytes)) return bytes.toString();
    const { createHash } = createRequire(__filename)("node:crypto") as typeof Crypto; // slow to load
    return { $size: bytes.length, $sha1: createHash("sha1").update(bytes).digest("hex") };
  }
  if (typeof value === "bigint") return String(value);
  if (!isObject(value)) return value ?? null;
  if (!depth || isError(value)) return null;
  const items = Array.isArray(value) ? value : (value instanceof Map ? [...value] : Object.entries(value)).flat();
  return items.slice(0, 2 * MAX_ITEMS).map((item) => wireValue(item, depth - 1));
}
