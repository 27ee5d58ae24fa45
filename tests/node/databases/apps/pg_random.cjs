// Runs the statements of plan.json, and shows all that a program can see of them.
const { Client } = require("pg");
const { show } = require("./output.cjs");

async function main() {
  // Any read may clear dead rows from a full page, and so change the order of later ones. An old snapshot stops that.
  const [holder, db] = [new Client(process.argv[2]), new Client(process.argv[2])];
  await holder.connect();
  await holder.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  const heard = [];
  db.on("notice", ({ message }) => heard.push(message)).on("notification", ({ channel }) => heard.push(channel));
  await db.connect();
  async function run(query) {
    try {
      const { command, rowCount, rows } = await db.query(query);
      return [query, command, rowCount, rows];
    } catch (error) {
      return [query, error];
    }
  }
  for (const together of require("./plan.json")) {
    const outcomes = await Promise.all(together.map(run));
    await db.query(""); // an error comes before the state of the transaction
    show(outcomes, db.getTransactionStatus(), heard.splice(0));
  }
  await Promise.all([holder.end(), db.end()]);
}

main();
