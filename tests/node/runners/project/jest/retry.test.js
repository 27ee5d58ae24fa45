jest.retryTimes(2);

let attempts = 0;
it("passes the second time", () => expect(++attempts).toBe(2));
it("calls back", (done) => void setImmediate(done));
