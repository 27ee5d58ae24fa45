import express from "express";

import { Cart } from "./cart";

const app = express();
app.get("/total", (request, response) => {
  console.log("adding up");
  response.json(new Cart([{ name: "tea" }]).total());
});
const server = app.listen(0, "127.0.0.1", async () => {
  if (process.env.REBUILT) require("node:fs").copyFileSync(process.env.REBUILT, __filename);
  await fetch(`http://127.0.0.1:${(server.address() as { port: number }).port}/total`);
  server.close();
});
