// Passes each call to the recorder that `crumbs run` has lent to this process. Without one, the work simply runs.
"use strict";

const recorder = () => globalThis.process?.[Symbol.for("crumbs")];
const justRun = (args) => args[args.length - 1]({ id: "" });

exports.bundle = (...args) => (recorder() ? recorder().bundle(...args) : justRun(args));
exports.span = (...args) => (recorder() ? recorder().span(...args) : justRun(args));
exports.log = (...args) => recorder()?.log(...args) ?? "";
exports.flush = (...args) => recorder()?.flush(...args) ?? Promise.resolve(true);
