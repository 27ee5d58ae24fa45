import { Router } from "express";

import { db } from "../db.js";
import { found } from "../lib/errors.js";

export const subscriptions = Router();

const load = (id) => found(db.prepare("SELECT * FROM subscriptions WHERE id = ?").get(id), "subscription");

subscriptions.post("/", (req, res) => {
  const { cafe_id, sku, bags } = req.body;
  const { lastInsertRowid } = db
    .prepare("INSERT INTO subscriptions(cafe_id, sku, bags) VALUES(?, ?, ?)")
    .run(cafe_id, sku, bags);
  res.status(201).json(load(lastInsertRowid));
});

subscriptions.post("/:id/extra", (req, res) => {
  const subscription = load(req.params.id);
  const bags = subscription.bags + req.body.extra_bags;
  db.prepare("UPDATE subscriptions SET bags = ? WHERE id = ?").run(bags, subscription.id);
  res.json(load(subscription.id));
});

subscriptions.get("/:id/next-box", (req, res) => {
  const subscription = load(req.params.id);
  const coffee = db.prepare("SELECT * FROM coffees WHERE sku = ?").get(subscription.sku);
  res.json({ title: coffee.title, bags: subscription.bags, net_cents: coffee.price_cents * subscription.bags });
});
