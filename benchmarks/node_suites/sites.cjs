// Prints, as JSON, each token in the functions of some files that a fault could replace.

const { readFileSync } = require("node:fs");
const { parse } = require("@babel/parser");

const OPPOSITES = {
  "===": "!==",
  "!==": "===",
  "<": "<=",
  "<=": "<",
  ">": ">=",
  ">=": ">",
  "+": "-",
  "-": "+",
  "&&": "||",
  "||": "&&",
};

function* sites(node, text, inFunction) {
  const at = (start, old, replacement) => ({
    start,
    old,
    new: replacement,
    line: text.slice(0, start).split("\n").length,
  });
  if (node.type.startsWith("TS") && !node.type.endsWith("Expression")) return;
  if (inFunction && node.left && OPPOSITES[node.operator]) {
    yield at(text.indexOf(node.operator, node.left.end), node.operator, OPPOSITES[node.operator]);
  } else if (inFunction && node.type === "BooleanLiteral") {
    yield at(node.start, String(node.value), String(!node.value));
  } else if (inFunction && node.type === "NumericLiteral" && Number.isInteger(node.value)) {
    yield at(node.start, node.extra.raw, String(node.value + 1));
  }
  for (const child of Object.values(node).flat()) {
    if (child?.type) yield* sites(child, text, inFunction || /Function|Method/.test(node.type));
  }
}

const found = process.argv.slice(2).flatMap((file) => {
  const text = readFileSync(file, "utf8");
  const { program } = parse(text, { sourceType: "unambiguous", plugins: file.endsWith(".ts") ? ["typescript"] : [] });
  return Array.from(sites(program, text, false), (site) => ({ file, ...site }));
});
console.log(JSON.stringify(found));
