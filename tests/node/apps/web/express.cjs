const express = require("express");
const { total } = require("./prices.cjs");

const app = express();
app.use(express.json());

app.post("/carts/:id/total", (req, res) => {
  const { items, tier } = req.body;
  console.log("pricing %d items", items.length);
  res.json({ total: total(items, tier) });
});

const orders = express.Router({ mergeParams: true });
orders.get("/orders/:order", (req, res) => res.json(req.params));
const api = express.Router();
api.use("/shops/:shop", orders);
app.use("/api", api);

app.get("/wrapped", (req, res, next) => {
  try {
    JSON.parse(req.query.text);
  } catch (cause) {
    next(new Error("the settings are unreadable", { cause }));
  }
});
app.get("/swallowed", (req, res) => {
  try {
    total([], "none");
  } catch {
    res.status(500).json({ error: "sorry" });
  }
});
app.get("/missing", (req, res, next) => next(Object.assign(new Error("no such order"), { status: 404 })));

const guarded = express.Router();
guarded.get("/conflict", () => {
  throw new RangeError("taken");
});
guarded.use((error, req, res, next) => res.status(409).json({ error: error.message }));
app.use("/guarded", guarded);

app.listen(process.env.PORT, "127.0.0.1");
