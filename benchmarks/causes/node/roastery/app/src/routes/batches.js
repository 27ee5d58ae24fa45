import { Router } from "express";

import { db } from "../db.js";
import { found } from "../lib/errors.js";
import { lossPercent, parseCurve } from "../lib/roasting.js";

export const batches = Router();

const load = (id) => found(db.prepare("SELECT * FROM batches WHERE id = ?").get(id), "batch");

batches.post("/", (req, res) => {
  const { sku, green_grams, roasted_grams } = req.body;
  const { lastInsertRowid } = db
    .prepare("INSERT INTO batches(sku, green_grams, roasted_grams) VALUES(?, ?, ?)")
    .run(sku, green_grams, roasted_grams);
  res.status(201).json({ id: lastInsertRowid });
});

batches.get("/:id/yield", (req, res) => {
  const batch = load(req.params.id);
  res.json({ id: batch.id, loss_percent: lossPercent(batch.green_grams, batch.roasted_grams) });
});

batches.post("/:id/curve", (req, res) => {
  const batch = load(req.params.id);
  const curve = parseCurve(req.body.readings);
  res.json({ id: batch.id, seconds: curve.at(-1).second, peak: Math.max(...curve.map((point) => point.celsius)) });
});
