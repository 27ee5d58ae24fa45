PRAGMA journal_mode = WAL;

CREATE TABLE stations (id INTEGER PRIMARY KEY, label TEXT NOT NULL, zone TEXT, docks INTEGER);
CREATE TABLE plans (code TEXT PRIMARY KEY, monthly_cents INTEGER NOT NULL, minute_cents INTEGER NOT NULL);
CREATE TABLE riders (id INTEGER PRIMARY KEY, plan_code TEXT NOT NULL, credit_cents INTEGER NOT NULL DEFAULT 0);
CREATE TABLE bikes (
    id INTEGER PRIMARY KEY,
    serial TEXT NOT NULL UNIQUE,
    station_id INTEGER REFERENCES stations,
    status TEXT NOT NULL DEFAULT 'docked',
    battery NUMERIC NOT NULL DEFAULT 100
);
CREATE TABLE rides (
    id INTEGER PRIMARY KEY,
    rider_id INTEGER NOT NULL REFERENCES riders,
    bike_id INTEGER NOT NULL REFERENCES bikes,
    minutes INTEGER NOT NULL,
    metres INTEGER NOT NULL,
    fare_cents INTEGER NOT NULL
);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, rider_id INTEGER NOT NULL, reference TEXT, amount_cents INTEGER);
CREATE TABLE repairs (id INTEGER PRIMARY KEY, bike_id INTEGER NOT NULL, part TEXT NOT NULL, quantity INTEGER NOT NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

INSERT INTO settings VALUES ('fare_multiplier', '1.25'), ('unlock_cents', '100'), ('banner', '');
INSERT INTO plans VALUES ('casual', 0, 22), ('commuter', 1200, 9), ('weekend', 600, 14);
INSERT INTO stations VALUES (1, 'Depot', 'centre', 60);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
INSERT INTO bikes (id, serial, station_id) SELECT i, 'EB-' || (100 + i), 1 FROM n;
