// The smallest recorder that recorder/spec/README.md allows: it records one request, flushes, and prints the replies.
const { spawn, spawnSync } = require("node:child_process");
const { randomBytes } = require("node:crypto");

const HELPER = [process.env.CRUMBS_PYTHON, "-P", "-m", "crumbs_ingest.helper"];
const HELLO = { type: "hello", version: 1, encoding: "json" };
const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("PYTHON"));
const env = { ...Object.fromEntries(inherited), CRUMBS_OFF: "1" };

function frame(message) {
  const payload = Buffer.from(JSON.stringify(message));
  const header = Buffer.alloc(4);
  header.writeUInt32BE(payload.length);
  return Buffer.concat([header, payload]);
}

function event(kind, name, data, fields) {
  return { cid: "from-node", id: randomBytes(8).toString("hex"), ts: Date.now() / 1000, kind, name, data, ...fields };
}

const body = Buffer.from(JSON.stringify({ email: "ann.lee@example.com", password: "tr0ub4dor" }));
const request = event(
  "http.server",
  "POST /login",
  { method: "POST", url: "/login", status_code: 500, request_size: body.length },
  { status: "error", duration_ms: 8, base64: { request_body: body.toString("base64") } },
);
const query = event(
  "db.query",
  "",
  { system: "postgresql", statement: "SELECT id, api_key AS k FROM users" },
  { parent: request.id, result: { labels: ["id", "k"], rows: [[7, "c0rrect-h0rse"]] } },
);
const thrown = event("exception", "TypeError", { type: "TypeError", message: "bad tr0ub4dor" }, { parent: request.id });

const shell = spawn("/bin/sh", ["-c", '"$@" <&3 3<&- &', "sh", ...HELPER], {
  env,
  detached: true,
  stdio: ["ignore", "ignore", "ignore", "pipe"],
});
const socket = shell.stdio[3];
socket.write(frame(HELLO));
socket.write(frame({ type: "batch", flush: true, events: [request, query, thrown] }));

let received = Buffer.alloc(0);
socket.on("data", (chunk) => {
  received = Buffer.concat([received, chunk]);
  while (received.length >= 4 && received.length >= 4 + received.readUInt32BE()) {
    const end = 4 + received.readUInt32BE();
    const reply = JSON.parse(received.subarray(4, end));
    received = received.subarray(end);
    console.log(JSON.stringify(reply));
    if (reply.type === "ack") socket.end();
  }
});

process.on("exit", () => {
  const last = { type: "batch", events: [event("log", "exit", { message: "bye" })] };
  spawnSync(HELPER[0], HELPER.slice(1), { env, input: Buffer.concat([frame(HELLO), frame(last)]) });
});
