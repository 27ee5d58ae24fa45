const mysql = require("mysql2");
const { show } = require("./output.cjs");

async function main() {
  const pool = mysql.createPool({ uri: process.argv[2], connectionLimit: 1 });
  const db = pool.promise();
  await db.query("CREATE TABLE items (id int AUTO_INCREMENT PRIMARY KEY, name varchar(20) UNIQUE, password text)");
  show(await db.query("INSERT INTO `items` (name, password) VALUES (?, ?)", ["pen", "hunter2-a"])); // insert
  await db.query("INSERT INTO items (name, password) VALUES ?", [[["ink", "hunter2-b"], ["cap", "hunter2-c"]]]); // expanded
  const first = db.execute("SELECT id, name FROM items WHERE id = ?", [1]); // execute
  const second = db.query({ sql: "SELECT id, name FROM items WHERE id = 1", rowsAsArray: true }); // waiting
  show((await first)[0], (await second)[0]);
  await new Promise((done) => pool.query("SELECT id, name FROM items WHERE id = 1", done)); // callback
  show(await pool.query("SELECT id, name FROM items WHERE id = 1").stream().toArray()); // stream
  await db.query("SELECT password AS p FROM items");
  await db.query("INSERT INTO items (name) VALUES ('pen')").catch(show); // duplicate
  await db.execute("SELECT * FROM nowhere WHERE id = ?", [1]).catch((error) => show(error.code)); // missing

  const connection = await db.getConnection();
  const statement = await connection.prepare("UPDATE items SET name = ? WHERE id = ?");
  await connection.beginTransaction();
  await statement.execute(["kept", 1]); // kept
  await connection.commit();
  await connection.beginTransaction();
  await connection.execute("DELETE FROM items WHERE id > ?", [1]); // undone
  await connection.rollback();
  await connection.beginTransaction();
  await connection.query("DELETE FROM items"); // forgotten
  connection.destroy();
  await db.end();
}

main();
