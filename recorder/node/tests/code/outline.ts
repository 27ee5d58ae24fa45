// Finds the functions and blocks of a source file, as recorder/spec/calls.md describes them. Each block has a probe:
// a place in the source at which V8's count tells whether the block ran.

import { parse, type ParserPlugin } from "@babel/parser";
import type { Function as FunctionNode, Node, Statement } from "@babel/types";

import { handlerName, nameGivenBy, pathOf } from "./names";

export interface Probe {
  /** From 1 and from 0, as in a source map. */
  line: number;
  column: number;
  /** How many functions enclose it. */
  depth: number;
}

export interface Block {
  kind: "start" | "then" | "else" | "loop" | "except" | "case" | "operand" | "next";
  line: number;
  lines: number[];
  condition?: string;
  operators: number;
  probe: Probe;
  /** An `else` that is not written out ran if its `if` ran more often than `then`, and the code went on. */
  unwritten?: { then: Probe; after?: Probe };
}

export interface CodeFunction {
  id: string;
  file: string;
  name: string;
  line: number;
  endLine: number;
  blocks: Block[];
}

interface Scope {
  /** The function and the block that the code belongs to. The top of a module has neither. */
  owner?: CodeFunction;
  block?: Block;
  /** What the names of functions begin with. */
  prefix: string;
  depth: number;
}

const ANONYMOUS = "<anonymous>";
const MAX_CONDITION = 160;
const FUNCTION = /^(?:Function(?:Declaration|Expression)|ArrowFunctionExpression|(?:Object|Class|ClassPrivate)Method)$/;
const NOT_RUN = /^(?:FunctionDeclaration|EmptyStatement|TS(?:Interface|TypeAlias)Declaration|TSDeclareFunction)$/;
const EXIT = /^(?:Return|Throw|Break|Continue)Statement$/;
const OPERATOR =
  /^(?:(?:Binary|Logical|Unary|Update)Expression|(?:Numeric|Boolean)Literal|(?:Break|Continue)Statement)$/;
/** These hand on the name that they are given. */
const TRANSPARENT = /^(?:TS(?:As|Satisfies|NonNull)|Logical|Conditional)Expression$/;
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

/** A callback without a name is part of the function in which it stands. */
export class Outline {
  readonly functions: CodeFunction[] = [];
  readonly probes: Probe[] = [];
  private readonly lines: string[];
  private readonly named = new Map<string, number>();
  private exits = 0;

  constructor(
    private readonly file: string,
    readonly text: string,
  ) {
    this.lines = text.split(/\r\n|[\n\r\u2028\u2029]/);
    for (const statement of statementsOf(file, text)) {
      const scope = { prefix: "", depth: 0 };
      this.probe(statement, scope);
      this.visit(statement, scope);
    }
  }

  private visit(node: Node, scope: Scope, name?: string, next?: Node): void {
    if (EXIT.test(node.type)) this.exits++;
    const isOperator = OPERATOR.test(node.type) || (node.type === "AssignmentExpression" && node.operator !== "=");
    if (scope.block && isOperator) scope.block.operators++;
    if (FUNCTION.test(node.type)) return this.addFunction(node as FunctionNode, scope, nameGivenBy(node) ?? name);
    if (node.type === "ClassDeclaration" || node.type === "ClassExpression" || node.type === "ObjectExpression") {
      const own = ("id" in node ? node.id?.name : undefined) ?? name;
      const isNamed = own !== undefined && own !== "default" && own !== "module.exports";
      return this.children(node, isNamed ? { ...scope, prefix: `${scope.prefix}${own}.` } : scope);
    }
    if (scope.owner && this.addBranches(node, scope, next)) return;
    const handedOn = TRANSPARENT.test(node.type) ? name : undefined;
    const ofCall = node.type === "CallExpression" && !scope.owner ? (name ?? pathOf(node.callee)) : undefined;
    this.children(node, scope, nameGivenBy(node) ?? handlerName(node) ?? handedOn ?? ofCall);
  }

  private children(node: Node, scope: Scope, name?: string): void {
    for (const value of Object.values(node) as unknown[]) {
      if (isNode(value)) this.visit(value, scope, name);
      else if (Array.isArray(value)) for (const item of value) if (isNode(item)) this.visit(item, scope, name);
    }
  }

  private addFunction(node: FunctionNode, outer: Scope, given: string | undefined): void {
    if (node.body.type === "BlockStatement" && node.body.body.length === 0) return;
    const name = ("id" in node ? node.id?.name : undefined) ?? given;
    const { exits } = this;
    const scope = { ...outer, depth: outer.depth + 1 };
    if (name !== undefined || !outer.owner) {
      scope.owner = this.newFunction(node, outer.prefix + (name ?? ANONYMOUS));
      if (name !== undefined) scope.prefix = `${outer.prefix}${name}.`;
    }
    this.branch(scope.owner === outer.owner ? "next" : "start", node, node.body, scope);
    this.exits = exits;
  }

  private newFunction(node: Node, qualified: string): CodeFunction {
    const number = (this.named.get(qualified) ?? 0) + 1;
    this.named.set(qualified, number);
    const name = number > 1 ? `${qualified}#${number}` : qualified;
    const [line, endLine] = [lineOf(node), node.loc?.end.line ?? 0];
    const id = crc32([this.file, name, ...this.lines.slice(line - 1, endLine)].join("\n"));
    const added = { id, file: this.file, name, line, endLine, blocks: [] };
    this.functions.push(added);
    return added;
  }

  /** Returns whether the node is one that has blocks of its own. */
  private addBranches(node: Node, scope: Scope, next?: Node): boolean {
    switch (node.type) {
      case "BlockStatement":
        this.statements(node.body, scope);
        return true;
      case "IfStatement": {
        this.visit(node.test, scope);
        const then = this.branch("then", node, node.consequent, scope, node.test).probe;
        if (node.alternate) this.branch("else", node, node.alternate, scope, node.test);
        else
          this.addBlock("else", node, node, scope, node.test).unwritten = {
            then,
            after: next && this.probe(next, scope),
          };
        return true;
      }
      case "ConditionalExpression":
        this.visit(node.test, scope);
        this.addBlock("then", node.test, node.consequent, scope, node.test);
        this.addBlock("else", node.test, node.alternate, scope, node.test);
        for (const value of [node.consequent, node.alternate]) this.visit(value, scope);
        return true;
      case "LogicalExpression":
        this.addBlock("operand", node.right, node.right, scope, node.right);
        return false;
      case "ForStatement":
      case "ForInStatement":
      case "ForOfStatement":
      case "WhileStatement":
      case "DoWhileStatement":
        this.children({ ...node, body: undefined } as unknown as Node, scope);
        this.branch("loop", node, node.body, scope, "right" in node ? node.right : node.test);
        return true;
      case "CatchClause":
        this.branch("except", node, node.body, scope);
        return true;
      case "SwitchCase": {
        const [first] = node.consequent;
        if (first)
          this.statements(node.consequent, { ...scope, block: this.addBlock("case", node, first, scope, node.test) });
        return true;
      }
      default:
        return false;
    }
  }

  private branch(kind: Block["kind"], head: Node, body: Node, scope: Scope, condition?: Node | null): Block {
    const statements = body.type === "BlockStatement" ? body.body : [body];
    const block = this.addBlock(kind, head, statements.find(runs) ?? body, scope, condition);
    this.statements(statements, { ...scope, block });
    return block;
  }

  private statements(statements: Node[], scope: Scope): void {
    let { exits } = this;
    statements.forEach((statement, place) => {
      if (runs(statement)) {
        if (this.exits > exits) scope = { ...scope, block: this.addBlock("next", statement, statement, scope) };
        exits = this.exits;
        scope.block?.lines.push(lineOf(statement));
      }
      const next = statement.type === "IfStatement" ? statements.slice(place + 1).find(runs) : undefined;
      this.visit(statement, scope, undefined, next);
    });
  }

  private addBlock(kind: Block["kind"], head: Node, first: Node, scope: Scope, condition?: Node | null): Block {
    const block: Block = { kind, line: lineOf(head), lines: [], operators: 0, probe: this.probe(first, scope) };
    if (condition) {
      const text = this.text.slice(condition.start ?? 0, condition.end ?? 0).replace(/\s*\n\s*/g, " ");
      block.condition = text.length > MAX_CONDITION ? `${text.slice(0, MAX_CONDITION).replace(/\S*$/, "")}…` : text;
    }
    scope.owner?.blocks.push(block);
    return block;
  }

  private probe(node: Node, { depth }: Scope): Probe {
    const probe = { line: lineOf(node), column: node.loc?.start.column ?? 0, depth };
    this.probes.push(probe);
    return probe;
  }
}

function statementsOf(file: string, text: string): Statement[] {
  const isTypeScript = /\.[cm]?tsx?$/.test(file);
  const plugins: ParserPlugin[] = [isTypeScript ? "typescript" : "flow", "decorators-legacy"];
  if (!isTypeScript || file.endsWith("x")) plugins.push("jsx");
  try {
    return parse(text, { plugins, sourceType: "module", errorRecovery: true, attachComment: false }).program.body;
  } catch {
    return []; // another language, such as that of a Vue component
  }
}

function isNode(value: unknown): value is Node {
  return typeof value === "object" && value !== null && "type" in value;
}

function runs(statement: Node): boolean {
  return !NOT_RUN.test(statement.type);
}

function lineOf(node: Node): number {
  return node.loc?.start.line ?? 0;
}

function crc32(text: string): string {
  let sum = -1;
  for (const byte of Buffer.from(text)) sum = (sum >>> 8) ^ (CRC_TABLE[(sum ^ byte) & 0xff] ?? 0);
  return (~sum >>> 0).toString(16).padStart(8, "0");
}
