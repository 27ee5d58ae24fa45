import { Router } from "express";

import { db } from "../db.js";
import { found, HttpError } from "../lib/errors.js";
import { withVat } from "../lib/money.js";
import { courierRate } from "../lib/partners.js";

export const orders = Router();

const BAG_GRAMS = 250;
const load = (id) => found(db.prepare("SELECT * FROM orders WHERE id = ?").get(id), "order");

const place = db.transaction(({ cafe_id, sku, bags }) => {
  const coffee = found(db.prepare("SELECT * FROM coffees WHERE sku = ?").get(sku), "coffee");
  if (coffee.bags < bags) throw new HttpError(409, "Not enough in stock");
  db.prepare("UPDATE coffees SET bags = bags - ? WHERE sku = ?").run(bags, sku);
  return db
    .prepare("INSERT INTO orders(cafe_id, sku, bags, total_cents) VALUES(?, ?, ?, ?)")
    .run(cafe_id, sku, bags, withVat(coffee.price_cents * bags)).lastInsertRowid;
});

orders.post("/", (req, res) => {
  if (!(req.body.bags > 0)) throw new HttpError(400, "An order needs at least one bag");
  res.status(201).json(load(place(req.body)));
});

orders.get("/:id", (req, res) => {
  res.json(load(req.params.id));
});

orders.post("/:id/pack", (req, res) => {
  db.prepare("UPDATE orders SET status = 'packed' WHERE id = ?").run(load(req.params.id).id);
  res.json(load(req.params.id));
});

orders.post("/:id/cancel", (req, res) => {
  const order = load(req.params.id);
  db.prepare("UPDATE orders SET status = 'cancelled' WHERE id = ? AND status = 'placed'").run(order.id);
  res.json({ ...order, status: "cancelled" });
});

orders.get("/:id/shipping", async (req, res) => {
  const order = load(req.params.id);
  const rate = await courierRate(order.bags * BAG_GRAMS);
  res.json({ id: order.id, shipping_cents: rate.base_cents + rate.fuel_cents, days: rate.days });
});
