import { Router } from "express";

import { db } from "../db.js";
import { found } from "../lib/errors.js";

export const webhooks = Router();

webhooks.post("/payments", (req, res) => {
  const { cafe_id, invoice, paid_cents } = req.body;
  const cafe = db
    .prepare("UPDATE cafes SET points = points + ? WHERE id = ? RETURNING id, points")
    .get(Math.floor(paid_cents / 100), cafe_id);
  console.log(`invoice ${invoice} is paid`);
  res.json(found(cafe, "cafe"));
});
