// A cart with two faults: the discount is added instead of subtracted, and an unknown country crashes.

export interface Item {
  price: number;
  quantity: number;
}

const RATES: Record<string, { percent: number }> = { de: { percent: 19 } };

export class Cart {
  private items: Item[] = [];

  add(item: Item): this {
    this.items.push(item);
    return this;
  }

  async total(): Promise<number> {
    await Promise.resolve();
    return this.items.reduce((sum, item) => sum + linePrice(item), 0);
  }
}

export function linePrice(item: Item): number {
  const price = item.price * item.quantity;
  if (item.quantity >= 10) {
    return price + price / 10;
  }
  return price;
}

export const tax = (amount: number, country: string): number => {
  const rate = RATES[country];
  return (amount * rate.percent) / 100;
};
