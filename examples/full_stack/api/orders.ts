export interface StoredOrder {
  lines: { title: string; cents: number }[];
  total_cents: number;
}

const service = `http://127.0.0.1:${process.env.ORDERS_PORT ?? 3001}`;

export async function callOrders(method: string, path: string, body?: object): Promise<StoredOrder> {
  const response = await fetch(service + path, {
    method,
    headers: { "content-type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`The order service answered ${response.status}`);
  return (await response.json()) as StoredOrder;
}
