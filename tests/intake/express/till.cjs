const Sentry = require("@sentry/node");

Sentry.init({ tracesSampleRate: 1, release: "till@2.0.1", environment: "staging" });

const express = require("express");
const { execFile } = require("node:child_process");

const coupons = { TEN: { percent: 10 } };
const app = express().use(express.json());

app.post("/orders/:number", (request, response) => {
  console.log("paying");
  const coupon = coupons[request.body.coupon];
  response.json({ percent: coupon.percent });
});

// The client is a process of its own, so that the SDK does not trace it.
const client = `(async () => {
  for (const [number, coupon] of ["TEN", "TEN", "TEN", "TEN", "TEN", "GONE"].entries()) {
    const headers = { "content-type": "application/json", cookie: "sid=Qx4marmalade27" };
    const body = JSON.stringify({ coupon, password: "Zz9plantain31" });
    await (await fetch(process.argv[1] + number, { method: "POST", headers, body })).text();
  }
})()`;

const server = app.listen(0, "127.0.0.1", () => {
  execFile(process.execPath, ["-e", client, `http://127.0.0.1:${server.address().port}/orders/`], async () => {
    Sentry.captureException(new Error("no printer", { cause: new RangeError("port 9") }));
    Sentry.captureException(new AggregateError([new Error("north"), new TypeError("south")], "no till"));
    await Sentry.flush(60_000);
    process.exit(0);
  });
});
