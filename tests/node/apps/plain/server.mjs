// A server that also visits each of its own pages, and then ends.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, get, request } from "node:http";
import { text } from "node:stream/consumers";

const python = spawn(process.env.PYTHON, ["stock.py"], { stdio: ["ignore", "pipe", "ignore"] });
const stock = `http://127.0.0.1:${Number(await once(python.stdout, "data"))}/stock`;
const closed = `http://127.0.0.1:${process.env.CLOSED_PORT}/`;
const order = { method: "POST", headers: { "content-type": "application/json" }, body: '{"sku": "A-1"}' };
const leaving = new AbortController();
const replyTo = async (call) => text((await once(call, "response"))[0]);
const toLoopback = (host, options, found) => found(null, [{ address: "127.0.0.1", family: 4 }]);

const pages = {
  "/fetch": async (req, res) => res.end(await (await fetch(stock, order)).text()),
  "/request": async (req, res) => res.end(await replyTo(request(stock, order).end(order.body))),
  "/elsewhere": async (req, res) => {
    const options = { host: "shop.test", port, path: "/from-elsewhere", lookup: toLoopback, autoSelectFamily: true };
    res.end(await replyTo(get(options)));
  },
  "/own": async (req, res) => {
    await fetch(`${base}/given`, { headers: { traceparent: `00-${"a".repeat(32)}-${"b".repeat(16)}-01` } });
    res.end();
  },
  "/refused": async (req, res) => {
    await Promise.allSettled([fetch(closed), replyTo(get(closed))]);
    res.end();
  },
  "/packed": (req, res) => {
    res.writeHead(200, { "content-encoding": "gzip", "content-type": "application/json" });
    res.end(readFileSync("reply.gz"));
  },
  "/large": (req, res) => req.pipe(res),
  "/turn": (req, res) => req.on("data", (body) => setTimeout(() => res.end(console.log(String(body))), 5)),
  "/left": (req, res) => {
    res.on("close", () => server.emit("left"));
    leaving.abort();
  },
  "/cut": (req, res) => res.write("half", () => res.destroy()),
};

const server = createServer((req, res) => (pages[req.url] ?? (() => res.end()))(req, res));
await once(server.listen(0, "127.0.0.1"), "listening");
const { port } = server.address();
const base = `http://127.0.0.1:${port}`;
const visit = async (page, options) => (await fetch(base + page, options)).text();

for (const page of ["/fetch", "/request", "/elsewhere", "/own", "/refused", "/packed"]) await visit(page);
await visit("/cookie", { headers: { cookie: `crumbs_request=00-${"c".repeat(32)}-${"d".repeat(16)}-01` } });
console.log("echoed", (await visit("/large", { method: "POST", body: "word ".repeat(200_000) })).length);
await Promise.all(Array.from({ length: 20 }, (_, turn) => visit("/turn", { method: "POST", body: `turn ${turn}` })));
await Promise.allSettled([once(server, "left"), visit("/left", { signal: leaving.signal }), visit("/cut")]);
server.close();
