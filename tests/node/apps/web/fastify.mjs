import Fastify from "fastify";

import { total } from "./prices.cjs";

const app = Fastify({ logger: { name: "api", redact: ["pin"] }, disableRequestLogging: true });

app.register(
  async (carts) => {
    carts.post("/:id/total", async (request) => {
      const { items, tier } = request.body;
      request.log.warn({ tier, pin: "4471" }, "pricing");
      return { total: total(items, tier) };
    });
  },
  { prefix: "/carts" },
);
app.get("/private/:id", { onRequest: async (request, reply) => reply.code(401).send("no") }, async () => "yes");
app.get("/hook", { onRequest: async () => Promise.reject(new RangeError("in a hook")) }, async () => "never");

await app.inject({ method: "POST", url: "/carts/1/total?injected", body: { items: [], tier: "gold" } });
await app.listen({ port: Number(process.env.PORT), host: "127.0.0.1" });
