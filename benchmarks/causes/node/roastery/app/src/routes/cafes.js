import { Router } from "express";

import { db } from "../db.js";
import { found, HttpError } from "../lib/errors.js";

export const cafes = Router();

const WEEK = ["mon", "tue", "wed", "thu", "fri"];
const load = (id) => found(db.prepare("SELECT * FROM cafes WHERE id = ?").get(id), "cafe");

cafes.post("/", (req, res) => {
  const { label, delivery_days, points = 0 } = req.body;
  if (!label || !delivery_days) throw new HttpError(400, "A cafe needs a label and delivery days");
  const { lastInsertRowid } = db
    .prepare("INSERT INTO cafes(label, delivery_days, points) VALUES(?, ?, ?)")
    .run(label, delivery_days, points);
  res.status(201).json(load(lastInsertRowid));
});

cafes.put("/:id", (req, res) => {
  const cafe = load(req.params.id);
  const { label, delivery_days } = req.body;
  db.prepare("UPDATE cafes SET label = ?, delivery_days = ? WHERE id = ?").run(label, delivery_days, cafe.id);
  res.json(load(cafe.id));
});

cafes.get("/:id/schedule", (req, res) => {
  const cafe = load(req.params.id);
  const days = cafe.delivery_days.split(",");
  res.json({ id: cafe.id, week: WEEK.map((day) => ({ day, delivery: days.includes(day) })) });
});

cafes.post("/:id/history", (req, res) => {
  const cafe = load(req.params.id);
  const insert = db.prepare("INSERT INTO orders(cafe_id, sku, bags, total_cents, status) VALUES(?, ?, ?, ?, 'delivered')");
  db.transaction(() => {
    for (const order of req.body.orders) insert.run(cafe.id, order.sku, order.bags, order.total_cents);
  })();
  res.status(201).json({ imported: req.body.orders.length });
});

cafes.get("/:id/orders", (req, res) => {
  const cafe = load(req.params.id);
  const orders = db.prepare("SELECT * FROM orders WHERE cafe_id = ? ORDER BY id DESC").all(cafe.id);
  const lines = orders.map((order) => {
    const coffee = db.prepare("SELECT title FROM coffees WHERE sku = ?").get(order.sku);
    return { id: order.id, title: coffee?.title, bags: order.bags, total_cents: order.total_cents };
  });
  res.json({ id: cafe.id, lines });
});
