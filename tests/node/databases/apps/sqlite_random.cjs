// Runs the statements of plan.json. `behaviour` shows all that two connections can see of each other and of
// themselves, and `states` the rows that each write removed and added.
const fs = require("node:fs");
const Database = require("better-sqlite3");
const { show } = require("./output.cjs");

const { tables, sessions } = require("./plan.json");
const calls = [];

function attempt(work) {
  try {
    return work();
  } catch (error) {
    return error;
  }
}

function connect({ memory, verbose }) {
  const db = new Database(memory ? ":memory:" : "data/main.db", {
    timeout: 0,
    verbose: verbose ? (sql) => calls.push(sql) : null,
  });
  db.function("noisy", (value) => (calls.push(value), value));
  db.prepare("ATTACH ? AS side").run(memory ? ":memory:" : "data/side.db");
  db.exec("PRAGMA synchronous = OFF; PRAGMA side.synchronous = OFF");
  return db;
}

function run(db, statements, { sql, values, method }) {
  if (method === "exec") return db.exec(sql) && null;
  const statement = statements.get(sql) ?? db.prepare(sql);
  statements.set(sql, statement);
  if (method === "iterate" && statement.reader) return [...statement.iterate(values)];
  return statement[statement.reader && method !== "run" ? method : "run"](values);
}

// It is read as one BLOB, which the recorder does not copy.
function state(db) {
  const rows = Object.entries(tables).map(([table, columns]) => {
    const row = `json_object(${columns.map((column) => `'${column}', ${column}`)})`;
    return `SELECT json_array('${table.split(".").at(-1)}', ${row}) AS row FROM ${table}`;
  });
  const all = db
    .prepare(`SELECT CAST(group_concat(row, '|') AS BLOB) FROM (${rows.join(" UNION ALL ")})`)
    .pluck()
    .get();
  return String(all).split("|");
}

function without(rows, others) {
  const counts = new Map();
  for (const row of others) counts.set(row, (counts.get(row) ?? 0) + 1);
  return rows.filter((row) => counts.set(row, (counts.get(row) ?? 0) - 1).get(row) < 0);
}

function locks(probe) {
  return ["IMMEDIATE", "EXCLUSIVE"].map((kind) => attempt(() => probe.exec(`BEGIN ${kind}; ROLLBACK`)).code);
}

for (const session of sessions) {
  fs.rmSync("data", { recursive: true, force: true });
  fs.mkdirSync("data");
  const first = connect(session);
  for (const script of session.setup) first.exec(script);
  const connections = [first, session.memory ? first : connect(session)];
  const prepared = new Map(connections.map((db) => [db, new Map()]));
  const probes = session.memory ? [] : ["main", "side"].map((name) => new Database(`data/${name}.db`, { timeout: 0 }));
  let before = state(first);
  for (const step of session.steps) {
    const db = connections[step.connection];
    const outcome = attempt(() => run(db, prepared.get(db), step));
    if (process.argv[2] === "states") {
      const after = state(db);
      show(step, without(before, after), without(after, before));
      before = after;
    } else {
      const counters = attempt(() => db.prepare("SELECT changes(), total_changes(), last_insert_rowid()").raw().get());
      show(step, outcome, counters, db.inTransaction, probes.map(locks), calls.splice(0));
    }
  }
  if (process.argv[2] !== "states") show(attempt(() => state(first)));
  for (const db of [...connections, ...probes]) db.close();
}
