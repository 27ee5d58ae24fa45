const http = require("node:http");
const { promisify } = require("node:util");
const { Client, Pool, Query } = require("pg");
const Cursor = require("pg-cursor");
const QueryStream = require("pg-query-stream");
const { show } = require("./output.cjs");

const [url, pooled] = process.argv.slice(2);
const pool = new Pool({ connectionString: url, max: 1 });
const query = (text, values) => pool.query(text, values);
const connect = async (options) => {
  const client = new Client({ connectionString: url, ...options });
  await client.connect();
  return client;
};

async function writes() {
  await query(`
    CREATE TABLE items (id serial PRIMARY KEY, name text UNIQUE, stock int CHECK (stock >= 0));
    CREATE TABLE users (id int PRIMARY KEY, password text);
    CREATE TABLE log (text text);
    CREATE TABLE kinds (
      id bigint PRIMARY KEY, price numeric(8, 2), ratio float8, at timestamptz, day date, ok bool, data jsonb,
      tags text[], counts int[], bytes bytea, uuid uuid)`);
  await query("INSERT INTO items (name, stock) VALUES ($1, $2)", ["pen", 5]); // insert
  await query("UPDATE items SET stock = stock - $1 WHERE name = ANY($2)", [2, ["pen"]]); // update
  await query("INSERT INTO items (name, stock) VALUES ('pen', 1) ON CONFLICT (name) DO UPDATE SET stock = 9"); // upsert
  await query("INSERT INTO items (name) SELECT 'n' || n FROM generate_series(1, 150) n RETURNING id"); // many
  await query("DELETE FROM items WHERE name = $1", ["n1"]); // delete
  await query("INSERT INTO log VALUES ('a')");
  await query("UPDATE log SET text = 'b'"); // keyless
  await query("WITH one AS (SELECT 1) DELETE FROM log"); // joined
  await query("INSERT INTO users VALUES ($1, $2)", [1, "hunter2-as-a-value"]);
  await query("SELECT password AS p FROM users");
  const values = [2n ** 60n + 1n, "1.50", 0.25, new Date(1e12 + 120), "2026-01-02", true, { a: [1] }, ['a "b"', null]];
  values.push([[1], [2]], Buffer.from([200, 0]), "6b1f0c3e-52a1-4f6e-9d57-0a4be2f4c811");
  await query("INSERT INTO kinds VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)", values); // written
  show((await query("SELECT * FROM kinds")).rows); // read
}

async function forms(db) {
  let conversions = 0;
  const values = [{ toPostgres: () => (conversions++, "pen") }];
  const changing = db.query("UPDATE items SET stock = 8 WHERE name = $1", values); // converted
  values[0] = "n2";
  show((await changing).rowCount, conversions);
  await new Promise((done) => db.query("DELETE FROM items WHERE name = $1", ["n2"], done)); // callback
  await new Promise((done) => db.query(new Query("DELETE FROM items WHERE name = 'n3'")).on("end", done)); // emitter
  await db.query({ name: "one", text: "SELECT name FROM items WHERE id = $1", values: [0] });
  show((await db.query({ name: "one", values: [1], rowMode: "array" })).rows); // named
  const cursor = db.query(new Cursor("SELECT id FROM items WHERE id > $1 ORDER BY id", [0])); // cursor
  show(await cursor.read(2), await cursor.read(1));
  await cursor.close();
  const stream = db.query(new QueryStream("UPDATE items SET stock = 1 WHERE id > 1 RETURNING id")); // stream
  show((await stream.toArray()).length);
  await db.query("DELETE FROM items WHERE id = $1", [{ toPostgres: () => JSON.parse("") }]).catch(() => {}); // unsent
}

async function transactions(db) {
  await db.query("BEGIN");
  await db.query("UPDATE items SET stock = 7 WHERE id = 1"); // kept
  await db.query("SAVEPOINT a");
  await db.query("UPDATE items SET stock = 6 WHERE id = 1"); // undone
  await db.query("ROLLBACK TO a");
  await db.query("COMMIT");
  await db.query("BEGIN");
  await db.query("UPDATE items SET stock = 5 WHERE id = 1"); // aborted
  await db.query("UPDATE items SET stock = -1 WHERE id = 1").catch(show); // failed
  await db.query("COMMIT");
  await db.query("BEGIN ISOLATION LEVEL SERIALIZABLE");
  await db.query("UPDATE items SET stock = 4 WHERE id = 1"); // serializable
  await db.end();
}

async function obstacles() {
  const db = await connect();
  await db.query("SET ROLE pg_write_all_data; BEGIN");
  show((await db.query("UPDATE users SET password = NULL")).rowCount); // unreadable
  show((await db.query("SHOW transaction_read_only")).rows, (await db.query("COMMIT")).command);
  await db.end();

  const piped = await connect({ pipeline: true });
  const statements = ["BEGIN", "DELETE FROM users", "SELECT 1 / 0", "ROLLBACK", "SELECT id FROM users"];
  const outcomes = await Promise.allSettled(statements.map((text) => piped.query({ text }))); // pipeline
  show(outcomes.map(({ value }) => value?.rowCount));
  await piped.end();

  const [waiting, holder] = [await connect(), await connect()];
  waiting.on("error", () => {});
  await holder.query("BEGIN; LOCK users");
  const blocked = waiting.query("DELETE FROM users").catch((error) => show(error.code)); // terminated
  await holder.query("SELECT pg_terminate_backend($1)", [waiting.processID]);
  await blocked;
  await holder.end();
}

async function writers() {
  await query("CREATE TABLE counters (id int PRIMARY KEY, n int); INSERT INTO counters VALUES (0, 0), (1, 0)");
  const shared = new Pool({ connectionString: pooled, max: 4 });
  const steps = Array.from({ length: 24 }, (_, place) => [place + 1, place % 2]);
  await Promise.all(steps.map((step) => shared.query("UPDATE counters SET n = n + $1 WHERE id = $2", step))); // writers
  await shared.query("UPDATE counters SET n = 0 WHERE id = 0"); // pooled
  const settings = "SELECT current_setting('lock_timeout') AS a, current_setting('transaction_read_only') AS b";
  for (let server = 0; server < 3; server++) show((await shared.query(settings)).rows);
  await shared.end();
}

// Three requests wait for the pool's one connection, which none of them has opened.
async function requests() {
  const server = http.createServer((request, response) => {
    pool.query("SELECT $1::text AS path", [request.url], () => {
      pool.connect((_, client, release) => {
        client.query("INSERT INTO log VALUES ($1)", [request.url], () => {
          client.query("SELECT $1::text AS again", [request.url], () => (release(), response.end()));
        });
      });
    });
  });
  await promisify(server.listen).call(server, 0, "127.0.0.1");
  const options = { host: "127.0.0.1", port: server.address().port, agent: false };
  const get = (path) => new Promise((done) => http.get({ ...options, path }, (reply) => reply.resume().on("end", done)));
  await Promise.all(["/a", "/b", "/c"].map(get));
  server.close();
}

async function main() {
  await writes();
  const db = await connect();
  await forms(db);
  await transactions(db);
  await obstacles();
  await writers();
  await requests();
  await pool.end();

  const [ending, exiting] = [await connect(), await connect()];
  ending.query("INSERT INTO log VALUES ('before end')", () => {});
  ending.end();
  exiting.query("INSERT INTO log VALUES ('before exit')");
  process.exit();
}

main();
