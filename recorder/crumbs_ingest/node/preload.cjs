// `crumbs run` names this file in NODE_OPTIONS. Every Node must be able to parse it, so it is written in ES5.
"use strict";

var isSupported = parseInt(process.versions.node, 10) >= 20 && !process.versions.bun && !process.versions.deno;
var isWanted = process.env.CRUMBS_PYTHON && !process.env.CRUMBS_OFF;

// Under the permission model, it could not start its helper.
if (isSupported && !process.permission && isWanted && !process[Symbol.for("crumbs")]) {
  try {
    require("./built/recorder.cjs");
  } catch (error) {
    if (process.env.CRUMBS_DEBUG) console.error("crumbs: internal error", error);
  }
}

// A coverage report lists every script that is named as a file.
//# sourceURL=node:internal/crumbs/preload.cjs
