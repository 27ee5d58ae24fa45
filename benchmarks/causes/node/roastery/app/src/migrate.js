import { db } from "./db.js";

db.exec(`
  CREATE TABLE coffees(sku TEXT PRIMARY KEY, title TEXT NOT NULL, price_cents INTEGER NOT NULL, bags INTEGER NOT NULL);
  CREATE TABLE cafes(id INTEGER PRIMARY KEY, label TEXT NOT NULL, delivery_days TEXT, points INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE subscriptions(id INTEGER PRIMARY KEY, cafe_id INTEGER NOT NULL, sku TEXT NOT NULL, bags INTEGER NOT NULL);
  CREATE TABLE orders(
    id INTEGER PRIMARY KEY, cafe_id INTEGER NOT NULL, sku TEXT NOT NULL, bags INTEGER NOT NULL,
    total_cents INTEGER NOT NULL, status TEXT NOT NULL DEFAULT 'placed'
  );
  CREATE TABLE batches(id INTEGER PRIMARY KEY, sku TEXT NOT NULL, green_grams INTEGER NOT NULL, roasted_grams INTEGER NOT NULL);
  INSERT INTO coffees VALUES
    ('house', 'House Blend', 950, 4000), ('sidamo', 'Sidamo Natural', 1380, 3000),
    ('huila', 'Huila Washed', 1240, 3500), ('decaf', 'Night Shift', 1100, 2500);
`);
