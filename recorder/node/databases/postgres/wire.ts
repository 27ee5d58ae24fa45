// The recorder's place on a connection, below pg's client. For a read before a statement it holds back the bytes that
// the client has written, and for a read after it the server's "ready". So the client's queue, events and promises
// are untouched, and to it the statement only takes longer.

import { attempt } from "../../core/guard";
import { setImmediate } from "../../core/real";
import type { Origin } from "../origin";
import { NoImages, readingRows } from "../queries";
import { CLOSED } from "../transactions";
import { withoutReads, type Parameter, type Read, type Reading } from "./reads";
import type { Session } from "./sessions";
import type { Message, Statement } from "./statements";

const OLDEST_SERVER = 12;
/** The settings last until the savepoint or the implicit transaction ends. */
const LIMITS = `SELECT set_config('transaction_read_only', 'on', true), set_config('lock_timeout', '50', true),
  set_config('statement_timeout', '500', true), set_config('client_min_messages', 'error', true)`;
const BIND = "B".charCodeAt(0);
/** A simple query and a Sync are each answered with "ready". */
const LAST_MESSAGES = Buffer.from("QS");

export interface Connection {
  stream: { cork?: () => void; uncork?: () => void };
  query(text: string): void;
  parse(query: { text: string }): void;
  bind(config: { values: Parameter[] }): void;
  execute(config: object): void;
  sync(): void;
}

/** An event of the connection, with the span of the statement that it belongs to. */
export interface Delivery {
  args: unknown[];
  origin?: Origin;
}

/** The recorder's reads before or after one statement. */
interface Interlude {
  reading: Reading<void>;
  /** The "ready" that the client is waiting for, in the reads after a statement. */
  ready?: Delivery;
  readiesDue: number;
  answer: string | null;
  error?: string;
}

/** The connections on which a write of the application is held back. */
const holding = new Set<Wire>();

/** Sends those writes, as the process ends. */
export function releaseWrites(): void {
  for (const wire of holding) wire.release();
}

export class Wire {
  session: Session | undefined;
  /** The application's statements that the server has not finished. There are several only in a pipeline. */
  readonly statements: Statement[] = [];
  #status = "I";
  readonly #settings = new Map<string, string>();
  #held: { bytes?: Buffer; send: () => unknown }[] | undefined;
  #interlude: Interlude | undefined;

  constructor(private readonly connection: Connection) {}

  get whyNoReads(): string | undefined {
    const isRecent = parseInt(this.#settings.get("server_version") ?? "") >= OLDEST_SERVER;
    if (!isRecent || this.#settings.has("crdb_version"))
      return `the server is not PostgreSQL ${OLDEST_SERVER} or later`;
    return undefined;
  }

  /** Call this just before the client writes a statement, and `submitted` just after. */
  submitting(statement: Statement): void {
    this.statements.push(statement);
    if (statement.wantsImages && this.#status !== "E" && this.statements.length === 1) this.#held ??= [];
  }

  submitted(statement: Statement, error: unknown): void {
    if (error) {
      this.statements.pop();
      statement.fail(error);
    }
    const held = this.#held;
    if (!held || this.#interlude) return;
    const bind = held.find(({ bytes }) => bytes?.[0] === BIND)?.bytes;
    const isWhole = LAST_MESSAGES.includes(held.at(-1)?.bytes?.[0] ?? 0) && (bind ?? held.length === 1);
    if (error || !isWhole) return this.release();
    // Nothing is sent in this turn, so a program that does not wait for its write can still end with that alone sent.
    holding.add(this);
    setImmediate(() => {
      if (this.#held !== held) return;
      const read = () => this.#interpose(statement.before(bind ? parametersOf(bind) : [], this.#status !== "I"));
      if (!attempt(read)) this.release();
    });
  }

  /** Takes over something that the client writes, if that must wait. */
  holds(bytes: Buffer | undefined, send: () => unknown): boolean {
    return Boolean(this.#held?.push({ bytes, send }));
  }

  /** Takes an event of the connection, and returns those that the client is to get now. */
  receive(args: unknown[]): Delivery[] {
    const [event, message] = args as [unknown, Message | undefined];
    const isMessage = event === message?.name || event === "errorMessage" || event === "message";
    if (event === "end" || event === "error") return [...this.#close(message), { args }];
    if (!message || !isMessage || message.name === "notification") return [{ args }];
    if (message.name === "parameterStatus") {
      this.#settings.set(message.parameterName, message.parameterValue);
      return [{ args }];
    }
    if (this.#interlude && endsConnection(message)) return [...this.#interrupt(), ...this.receive(args)];
    if (event === "message") return this.#interlude ? [] : [{ args }];
    if (this.#interlude) return this.#noteAnswer(this.#interlude, message);
    const [statement] = this.statements;
    const delivery = { args, origin: statement?.origin };
    if (message.name !== "readyForQuery") {
      statement?.note(message);
      return [delivery];
    }
    this.#status = message.status;
    if (!statement) return [delivery];
    this.statements.shift();
    const reading = statement.after(message.status !== "I");
    const mayRead = !statement.whyNoReads && message.status !== "E" && !this.statements.length;
    if (mayRead) return this.#interpose(reading, delivery);
    readingRows(() => withoutReads(reading));
    return [delivery];
  }

  #interpose(reading: Reading<void>, ready?: Delivery): Delivery[] {
    return this.#advance({ reading, ready, readiesDue: 0, answer: null }, () => reading.next());
  }

  #noteAnswer(interlude: Interlude, message: Message): Delivery[] {
    if (message.name === "error") interlude.error ??= message.code ?? "unknown";
    if (message.name === "dataRow" && message.fields.length === 1) interlude.answer = message.fields[0] ?? null;
    if (message.name !== "readyForQuery" || --interlude.readiesDue > 0) return [];
    const { reading, answer, error } = interlude;
    if (!error) return this.#advance(interlude, () => reading.next(answer));
    return this.#advance(interlude, () =>
      reading.throw(new NoImages(`the rows could not be read (SQLSTATE ${error})`)),
    );
  }

  /** Sends the next read, or else lets the application's work go on. */
  #advance(interlude: Interlude, next: () => IteratorResult<Read, void>): Delivery[] {
    const step = attempt(() => readingRows(next));
    if (step && !step.done) {
      this.#send((this.#interlude = interlude), step.value);
      return [];
    }
    this.#interlude = undefined;
    this.release();
    return interlude.ready ? [interlude.ready] : [];
  }

  /** Sends a read that writes nothing, keeps no lock and may safely fail. Its end is sent with it, whatever comes. */
  #send(interlude: Interlude, { sql, values }: Read): void {
    const { connection } = this;
    const inTransaction = this.#status !== "I";
    Object.assign(interlude, { readiesDue: inTransaction ? 3 : 1, answer: null, error: undefined });
    const held = this.#held ?? [];
    this.#held = undefined;
    connection.stream.cork?.();
    try {
      if (inTransaction) connection.query("SAVEPOINT _crumbs");
      for (const text of [LIMITS, sql]) {
        connection.parse({ text });
        connection.bind({ values: text === sql ? values : [] });
        connection.execute({});
      }
      connection.sync();
      if (inTransaction) connection.query("ROLLBACK TO _crumbs; RELEASE _crumbs");
    } finally {
      connection.stream.uncork?.();
      this.#held = held;
    }
  }

  /** Sends what the client has written. */
  release(): void {
    holding.delete(this);
    const held = this.#held;
    if (!held) return;
    this.#held = undefined;
    this.connection.stream.cork?.();
    for (const { send } of held) attempt(send);
    this.connection.stream.uncork?.();
  }

  #interrupt(): Delivery[] {
    const interlude = this.#interlude;
    if (!interlude) return [];
    return this.#advance(interlude, () => {
      let step;
      do step = interlude.reading.throw(new NoImages("the connection was lost"));
      while (!step.done);
      return step;
    });
  }

  #close(error: unknown): Delivery[] {
    const due = this.#interrupt();
    this.release();
    for (const statement of this.statements.splice(0)) statement.fail(error ?? new Error("Connection terminated"));
    this.session?.transaction.abandon(CLOSED);
    return due;
  }
}

/** The severity is in the server's language, so the code is asked too. */
function endsConnection(message: Message): boolean {
  return message.name === "error" && (message.severity === "FATAL" || /^(?:57P|25P0[34])/.test(message.code ?? ""));
}

/** Returns the values in a Bind message: after two names come the formats and then the values, each with a count. */
function parametersOf(bind: Buffer): Parameter[] {
  const formats = bind.indexOf(0, bind.indexOf(0, 5) + 1) + 1;
  const formatCount = bind.readUInt16BE(formats);
  let at = formats + 2 + 2 * formatCount + 2;
  return Array.from({ length: bind.readUInt16BE(at - 2) }, (_, place) => {
    const length = bind.readInt32BE(at);
    const bytes = bind.subarray(at + 4, (at += 4 + Math.max(0, length)));
    const isBinary = formatCount > 0 && bind.readUInt16BE(formats + 2 + 2 * Math.min(place, formatCount - 1)) === 1;
    return length < 0 ? null : isBinary ? bytes : bytes.toString();
  });
}
