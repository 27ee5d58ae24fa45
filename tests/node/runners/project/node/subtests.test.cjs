const { before, describe, test } = require("node:test");

test("parent", async (t) => {
  await t.test("calls back", (_, done) => void setImmediate(done));
  await t.test("times out", { timeout: 1 }, () => new Promise((resolve) => setTimeout(resolve, 50)));
  await t.test("skips itself", (t) => t.skip("not today"));
});

describe("broken suite", () => {
  before(() => {
    throw new SyntaxError("bad setup");
  });
  test("is cancelled", () => {});
});
