interface Order {
  id: number;
  lines?: { price: number }[];
}

type Total = number;

function sum(order: Order): Total {
  const factor: number = 2;
  return order.lines!.length * factor;
}

sum({ id: 7 });
