import express, { type ErrorRequestHandler } from "express";

import { callOrders, type StoredOrder } from "./orders";

const port = Number(process.env.PORT ?? 3000);
const dollars = (cents: number) => `$${(cents / 100).toFixed(2)}`;

function present(order: StoredOrder) {
  const lines = order.lines.map((line) => ({ title: line.title, price: dollars(line.cents) }));
  return { lines, total: dollars(order.total_cents) };
}

const app = express();
app.use(express.static("public"), express.json());

app.get("/api/orders/:id", async (request, response) => {
  response.json(present(await callOrders("GET", `/orders/${Number(request.params.id)}`)));
});

app.post("/api/orders/:id/coupon", async (request, response) => {
  const { coupon } = request.body as { coupon: string };
  const order = await callOrders("PUT", `/orders/${Number(request.params.id)}/coupon`, { coupon });
  response.json(present(order));
});

const apologise: ErrorRequestHandler = (error, _request, response, next) => {
  console.error(error);
  if (response.headersSent) next(error);
  else response.status(500).json({ error: "Something went wrong" });
};
app.use(apologise);

app.listen(port, "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`The shop is at http://127.0.0.1:${port}`);
});
