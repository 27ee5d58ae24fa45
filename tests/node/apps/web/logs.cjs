const { bundle } = process[Symbol.for("crumbs")];
const pino = require("pino");
const winston = require("winston");

const hide = winston.format((info) => (info.message === "dropped" ? false : { ...info, pin: "hidden" }));
const printing = winston.createLogger({
  format: winston.format.combine(hide(), winston.format.json()),
  transports: [new winston.transports.Console({ forceConsole: true })],
});
const filing = winston.createLogger({ transports: [new winston.transports.File({ filename: "winston.log" })] });

console.log("console outside");
pino().info("pino outside");
printing.info("winston outside");
pino(pino.destination("pino.log")).info("pino to a file");
filing.info("winston to a file");

bundle("job", () => {
  let formatted = 0;
  console.warn("%s left", 3, { [Symbol.for("nodejs.util.inspect.custom")]: () => `<${++formatted}>` });
  printing.debug("below the level");
  printing.info("dropped");
  printing.warn("low stock", { sku: "A-1", pin: "4471" });
  printing.error("payment failed:", new RangeError("too much"));
  pino().child({ order: 7 }).error(new TypeError("bad card"));
});
