import { Router } from "express";

import { config } from "../config.js";
import { db } from "../db.js";
import { found } from "../lib/errors.js";
import { printLabels } from "../lib/partners.js";

export const coffees = Router();

const CARD_TTL_MS = 10 * 60 * 1000;
const cards = new Map();
const load = (sku) => found(db.prepare("SELECT * FROM coffees WHERE sku = ?").get(sku), "coffee");

coffees.get("/", (req, res) => {
  res.json(db.prepare("SELECT sku, title, price_cents FROM coffees ORDER BY title LIMIT ?").all(config.pageSize));
});

coffees.post("/", (req, res) => {
  const { sku, title, price_cents, bags = 0 } = req.body;
  db.prepare("INSERT INTO coffees(sku, title, price_cents, bags) VALUES(?, ?, ?, ?)").run(sku, title, price_cents, bags);
  res.status(201).json(load(sku));
});

coffees.get("/:sku", (req, res) => {
  let entry = cards.get(req.params.sku);
  if (!entry || entry.expires < Date.now()) {
    const { sku, title, price_cents } = load(req.params.sku);
    entry = { card: { sku, title, price_cents, currency: config.currency }, expires: Date.now() + CARD_TTL_MS };
    cards.set(sku, entry);
  }
  res.json(entry.card);
});

coffees.patch("/:sku", (req, res) => {
  const coffee = { ...load(req.params.sku), ...req.body };
  db.prepare("UPDATE coffees SET title = @title, price_cents = @price_cents WHERE sku = @sku").run(coffee);
  res.json(coffee);
});

coffees.delete("/:sku", (req, res) => {
  db.prepare("DELETE FROM coffees WHERE sku = ?").run(load(req.params.sku).sku);
  cards.delete(req.params.sku);
  res.status(204).end();
});

coffees.post("/:sku/restock", async (req, res) => {
  const coffee = load(req.params.sku);
  await printLabels(coffee.sku, req.body.bags);
  const bags = coffee.bags + req.body.bags;
  db.prepare("UPDATE coffees SET bags = ? WHERE sku = ?").run(bags, coffee.sku);
  res.json(load(coffee.sku));
});
