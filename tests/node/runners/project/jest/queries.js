// Run by itself, with the database packages from another folder.

const Database = require("better-sqlite3");

it("sells a piece", () => {
  const database = new Database(":memory:");
  database.exec("CREATE TABLE stock (id INTEGER PRIMARY KEY, pieces INTEGER); INSERT INTO stock VALUES (1, 5)");
  database.prepare("UPDATE stock SET pieces = pieces + ? WHERE id = 1").run(1);
  console.log("sold");
  expect(database.prepare("SELECT pieces FROM stock").get().pieces).toBe(4);
});
