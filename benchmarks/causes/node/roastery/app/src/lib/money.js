import { config } from "../config.js";

export function withVat(cents) {
  return Math.round(cents * (1 + config.vatPercent / 100));
}
