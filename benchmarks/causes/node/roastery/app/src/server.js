import express from "express";

import { HttpError } from "./lib/errors.js";
import { batches } from "./routes/batches.js";
import { cafes } from "./routes/cafes.js";
import { coffees } from "./routes/coffees.js";
import { orders } from "./routes/orders.js";
import { subscriptions } from "./routes/subscriptions.js";
import { webhooks } from "./routes/webhooks.js";

const app = express();
app.use(express.json({ limit: "1mb" }));
app.use("/batches", batches);
app.use("/cafes", cafes);
app.use("/coffees", coffees);
app.use("/orders", orders);
app.use("/subscriptions", subscriptions);
app.use("/webhooks", webhooks);

app.use((error, req, res, next) => {
  const status = error instanceof HttpError ? error.status : 500;
  if (status === 500) console.error(error);
  res.status(status).json({ error: status === 500 ? "Internal error" : error.message });
});

app.listen(Number(process.argv[2]), "127.0.0.1");
