// Names a function by the place where it stands.

import type { Node } from "@babel/types";

/** The name that a declaration, assignment or property gives to its value. */
export function nameGivenBy(node: Node): string | undefined {
  switch (node.type) {
    case "VariableDeclarator":
      return pathOf(node.id);
    case "AssignmentExpression":
      return pathOf(node.left)?.replace(/^(?:this|(?:module\.)?exports)\.|\.prototype(?=\.|$)/g, "");
    case "ExportDefaultDeclaration":
      return "default";
    case "ObjectProperty":
    case "ObjectMethod":
    case "ClassProperty":
    case "ClassMethod":
      return node.key.type === "StringLiteral" ? node.key.value : pathOf(node.key);
    case "ClassPrivateProperty":
    case "ClassPrivateMethod":
      return pathOf(node.key);
    default:
      return undefined;
  }
}

/** For the handlers of a call such as `app.get("/orders", ...)` or `socket.on("data", ...)`, the call and its text. */
export function handlerName(node: Node): string | undefined {
  if (node.type !== "CallExpression") return undefined;
  const [first] = node.arguments;
  const callee = pathOf(node.callee);
  if (!callee || first?.type !== "StringLiteral") return undefined;
  return first.value.startsWith("/") || /\.(?:on|once)$/.test(callee) ? `${callee}(${first.value})` : undefined;
}

/** An expression such as `a.b.c` as text. */
export function pathOf(node: Node): string | undefined {
  if (node.type === "Identifier") return node.name;
  if (node.type === "ThisExpression") return "this";
  if (node.type === "PrivateName") return `#${node.id.name}`;
  if (node.type !== "MemberExpression") return undefined;
  const [owner, key] = [pathOf(node.object), pathOf(node.property)];
  return owner && key && `${owner}.${key}`;
}
