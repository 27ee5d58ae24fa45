// The server that the benchmark measures. For each line on its input it flushes, and prints its seconds of CPU.
const Sentry = process.env.SENTRY_SINK && require("@sentry/node");
Sentry?.init({ dsn: process.env.SENTRY_SINK, tracesSampleRate: 1 });

const express = require("express");
const readline = require("node:readline");

const app = express();
app.use(express.json());
app.get("/items/:id", (req, res) => res.json({ id: Number(req.params.id), name: "lamp", price: 12.5 }));
app.post("/orders/:id", async (req, res) => {
  let total = 0;
  for (const line of req.body.lines) total += await Promise.resolve(line.quantity * line.price);
  res.status(201).json({ id: Number(req.params.id), total });
});

const server = app.listen(0, "127.0.0.1", () => console.log(server.address().port));
server.keepAliveTimeout = 0;

readline
  .createInterface({ input: process.stdin })
  .on("line", async () => {
    const recorder = Sentry ?? process[Symbol.for("crumbs")];
    if (recorder && !(await recorder.flush(300_000))) throw new Error("Events were lost, so the figure would be too good.");
    const { user, system } = process.cpuUsage();
    console.log((user + system) / 1e6);
  })
  .on("close", () => process.exit());
