const Database = require("better-sqlite3");
const { show } = require("./output.cjs");

require("node:fs").rmSync("shop.db", { force: true });
const db = new Database("shop.db");
db.pragma("synchronous = OFF");
db.exec(`
  CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT UNIQUE, stock INTEGER CHECK (stock >= 0), photo BLOB);
  CREATE TABLE users (id INTEGER PRIMARY KEY, password TEXT);
  CREATE TABLE log (text);
  INSERT INTO users VALUES (1, 'hunter2-in-a-script');
`);

function all(sql, ...values) {
  return db.prepare(sql).all(...values);
}

function attempt(work) {
  try {
    work();
  } catch (error) {
    show(error);
  }
}

const add = db.prepare("INSERT INTO items (name, stock) VALUES (?, ?)");
show(add.run("pen", 5)); // insert
show(add.run(["ink", 2n ** 60n])); // large
show(db.prepare("UPDATE items SET stock = stock - @n WHERE name = @name").run({ n: 2, name: "pen" })); // update
show(db.prepare("UPDATE items SET photo = ? WHERE id = 2").bind(Buffer.alloc(9000, 200)).run()); // bound
const upsert = "INSERT INTO items (name, stock) VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET stock = 9 RETURNING id";
show(db.prepare(upsert).get("pen")); // upsert
db.exec("DELETE FROM items WHERE id = 2"); // exec
db.prepare("INSERT INTO users VALUES (?, ?)").run(2, "hunter2-as-a-value"); // unlisted

const read = () => db.prepare("SELECT id, name FROM items WHERE stock > ?");
show(read().all(1), read().get(1), read().raw().all(1), read().expand().all(1), [...read().iterate(1)]); // reads
show(read().pluck().all(1)); // pluck
show(all("SELECT name FROM items")); // wrapped
db.prepare("SELECT password AS p FROM users").pluck().all();

attempt(() => add.run("pen", 1)); // duplicate
attempt(() => add.run("cap", true)); // unbindable
attempt(() => db.prepare("SELECT * FROM nowhere")); // missing
attempt(() => new Database("nowhere.db", { fileMustExist: true }));

const inner = db.transaction(() => {
  add.run("undone", 1); // inner
  add.run("refused", -1);
});
db.transaction(() => {
  add.run("kept", 1); // outer
  attempt(inner);
})();

const note = db.prepare("INSERT INTO log VALUES (?)");
const noteOnce = db.transaction((text) => note.run(text)); // repeated
for (let count = 0; count < 400; count++) noteOnce("kept");
db.exec("BEGIN");
for (let count = 0; count < 7; count++) note.run("undone");
db.exec("ROLLBACK");
show(all("SELECT count(*) FROM log"));

db.exec("BEGIN");
add.run("forgotten", 1); // forgotten
