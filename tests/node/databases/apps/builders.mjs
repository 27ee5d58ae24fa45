// Knex, Drizzle and Prisma, on the driver that the first argument names.
import { rmSync } from "node:fs";
import { PrismaBetterSqlite3 } from "@prisma/adapter-better-sqlite3";
import { PrismaPg } from "@prisma/adapter-pg";
import { eq } from "drizzle-orm";
import { drizzle as drizzleSqlite } from "drizzle-orm/better-sqlite3";
import { drizzle as drizzlePg } from "drizzle-orm/node-postgres";
import * as pgCore from "drizzle-orm/pg-core";
import * as sqliteCore from "drizzle-orm/sqlite-core";
import makeKnex from "knex";
import { show } from "./output.cjs";
import { prismaClient } from "./prisma.mjs";

const url = process.argv[2];
const isPg = url.startsWith("postgresql:");
if (!isPg) rmSync(url, { force: true });

const knex = makeKnex({ client: isPg ? "pg" : "better-sqlite3", connection: isPg ? url : { filename: url }, useNullAsDefault: true });
await knex.schema.createTable("Item", (table) => [table.increments(), table.text("name").unique(), table.integer("stock")]);
await knex("Item").insert({ name: "knex", stock: 1 }); // knex insert
const find = () => knex("Item").where({ name: "knex" }); // knex select
show(await Promise.all([find().then((rows) => rows.length)]));
await knex
  .transaction(async (inner) => {
    await inner("Item").where({ name: "knex" }).update({ stock: 2 }); // knex update
    await inner("Item").insert({ name: "knex" });
  })
  .catch((error) => show(error.message));
await knex.destroy();

const core = isPg ? pgCore : sqliteCore;
const columns = { id: (core.serial ?? core.integer)().primaryKey(), name: core.text(), stock: core.integer() };
const items = (core.pgTable ?? core.sqliteTable)("Item", columns);
const db = (isPg ? drizzlePg : drizzleSqlite)(url);
await db.insert(items).values({ name: "drizzle", stock: 1 }); // drizzle insert
show(await db.select().from(items).where(eq(items.name, "drizzle"))); // drizzle select
show(await db.update(items).set({ stock: 2 }).where(eq(items.name, "drizzle")).returning()); // drizzle update
await db.insert(items).values({ name: "drizzle" }).catch((error) => show(error.message));
await (isPg ? db.$client.end() : db.$client.close());

const prisma = prismaClient(isPg ? new PrismaPg({ connectionString: url }) : new PrismaBetterSqlite3({ url }), isPg ? "postgresql" : "sqlite");
async function order() {
  await prisma.item.create({ data: { name: "prisma", stock: 1 } }); // prisma insert
  show(await prisma.item.findUnique({ where: { name: "prisma" } })); // prisma select
  await prisma.$transaction(async (inner) => {
    await inner.item.update({ where: { name: "prisma" }, data: { stock: { increment: 1 } } }); // prisma update
  });
  await prisma.$transaction([prisma.item.deleteMany({ where: { name: "knex" } }), prisma.item.count()]); // prisma batch
  await prisma.item.create({ data: { name: "prisma", stock: 1 } }).catch((error) => show(error.code, error.message));
}
await order();
await prisma.$disconnect();
