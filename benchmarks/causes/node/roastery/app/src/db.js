import Database from "better-sqlite3";

export const db = new Database("roastery.db");
db.pragma("journal_mode = WAL");
