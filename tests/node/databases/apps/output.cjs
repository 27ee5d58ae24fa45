// Writes what a program has seen to a file, since the console is recorded.
const fs = require("node:fs");

const file = fs.openSync("output.jsonl", "w");

function plain(_, value) {
  if (value instanceof Error) return { ...value, stack: value.stack };
  return typeof value === "bigint" ? `${value}n` : value;
}

exports.show = (...values) => fs.writeSync(file, `${JSON.stringify(values, plain)}\n`);
