import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from "vitest";

import { Cart, tax } from "../src/cart";
import { today } from "../src/clock";
import { serve } from "../src/server.cjs";

vi.mock("../src/clock", () => ({ today: () => "mocked" }));

describe("cart", () => {
  let cart: Cart;
  beforeEach(() => {
    console.log("a new cart");
    cart = new Cart();
  });

  it("is free when empty", async () => expect(await cart.total()).toBe(0));
  it("sums one line", async () => expect(await cart.add({ price: 3, quantity: 2 }).total()).toBe(6));
  it("sums nine pieces", async () => expect(await cart.add({ price: 1, quantity: 9 }).total()).toBe(9));
  it("is cheaper in bulk", async () => {
    expect(await cart.add({ price: 10, quantity: 10 }).total()).toBe(90);
  });
  it.skip("takes coupons", () => {});
  it.todo("takes vouchers");
});

it("charges at home", () => expect(tax(100, "de")).toBe(19));
it("charges abroad", () => expect(tax(100, "fr")).toBe(20));

describe("server", () => {
  let server: any;
  beforeAll(async () => {
    server = await serve();
  });
  afterAll(() => {
    console.log("closing");
    server.close();
  });

  for (const name of ["first", "second"]) {
    it.concurrent(name, async () => {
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

it("has a fake clock", () => {
  vi.useFakeTimers({ now: 0 });
  console.log(`the year is ${new Date().getUTCFullYear()}`);
  vi.useRealTimers();
});

it("compares promises", () => expect({ order: Promise.resolve() }).toStrictEqual({ order: Promise.resolve() }));

it("has a mocked module", () => expect(today()).toBe("mocked"));

let attempts = 0;
it("passes the second time", { retry: 2 }, () => expect(++attempts).toBe(2));
it("skips itself", ({ skip }) => skip("not today"));
