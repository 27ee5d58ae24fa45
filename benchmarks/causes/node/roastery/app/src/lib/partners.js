import { config } from "../config.js";

async function post(path, body) {
  const response = await fetch(config.partnerUrl + path, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response.json();
}

export const printLabels = (sku, count) => post("/printer/v1/labels", { sku, count });
export const courierRate = (grams) => post("/courier/v2/rates", { grams });
