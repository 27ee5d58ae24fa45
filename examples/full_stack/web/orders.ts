export interface Order {
  lines: { title: string; price: string }[];
  total: string;
}

export async function loadOrder(id: number): Promise<Order> {
  const response = await fetch(`/api/orders/${id}`);
  return (await response.json()) as Order;
}

export async function applyCoupon(id: number, coupon: string): Promise<Order> {
  const response = await fetch(`/api/orders/${id}/coupon`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ coupon }),
  });
  return (await response.json()) as Order;
}
