import assert from "node:assert/strict";
import { after, before, beforeEach, describe, it } from "node:test";

import { Cart, tax } from "../src/cart";
import { serve } from "../src/server.cjs";

describe("cart", () => {
  let cart: Cart;
  beforeEach(() => {
    console.log("a new cart");
    cart = new Cart();
  });

  it("is free when empty", async () => assert.equal(await cart.total(), 0));
  it("sums one line", async () => assert.equal(await cart.add({ price: 3, quantity: 2 }).total(), 6));
  it("sums nine pieces", async () => assert.equal(await cart.add({ price: 1, quantity: 9 }).total(), 9));
  it("is cheaper in bulk", async () => {
    assert.equal(await cart.add({ price: 10, quantity: 10 }).total(), 90);
  });
  it.skip("takes coupons", () => {});
  it.todo("takes vouchers");
});

it("charges at home", () => assert.equal(tax(100, "de"), 19));
it("charges abroad", () => assert.equal(tax(100, "fr"), 20));

describe("server", { concurrency: true }, () => {
  let server: any;
  before(async () => {
    server = await serve();
  });
  after(() => {
    console.log("closing");
    server.close();
  });

  for (const name of ["first", "second"]) {
    it(name, async () => {
      const response = await fetch(`http://127.0.0.1:${server.address().port}/${name}`);
      console.log(`got ${(await response.json()).path}`);
    });
  }
});

describe("broken fixture", () => {
  beforeEach(() => {
    throw new RangeError("no stock");
  });
  it("never runs", () => {});
});

it("has a fake clock", (t) => {
  t.mock.timers.enable({ apis: ["Date", "setTimeout"], now: 0 });
  console.log(`the year is ${new Date().getUTCFullYear()}`);
});
