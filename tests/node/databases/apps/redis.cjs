const Redis = require("ioredis");
const { show } = require("./output.cjs");

async function main() {
  const options = { host: "127.0.0.1", port: Number(process.argv[2]), db: 2, keyPrefix: "shop:" };
  const redis = new Redis(options);
  show(await redis.get("price:7")); // miss
  show(await redis.set("price:7", 1200, "EX", 60)); // set
  await new Promise((done) => redis.get("price:7", done)); // hit
  await redis.hset("cart:1", { pen: 2 });
  show(await redis.hgetall("cart:1")); // hash
  show(await redis.pipeline().get("price:7").get("price:8").exec()); // pipeline
  show(await redis.multi().get("price:7").del("price:7").exec()); // multi
  await redis.incr("cart:1").catch((error) => show(error.message)); // wrong type
  await redis.set("photo", Buffer.alloc(100, 200)); // bytes
  await redis.auth("hunter2-password").catch(() => {});

  const gathering = new Redis({ ...options, enableAutoPipelining: true });
  const first = gathering.get("price:1"); // first
  const second = gathering.get("price:2"); // second
  show(await first, await second);
  await redis.flushdb();
  await Promise.all([redis.quit(), gathering.quit()]);
  await redis.get("price:7").catch((error) => show(error.message)); // closed
}

main();
