export interface Item {
  name: string;
  offer?: { price: number };
}

export class Cart {
  constructor(private readonly items: Item[]) {}

  total(): number {
    const label = "🛒 größer";
    return this.items.reduce((sum, item) => sum + priceOf(item), label.length);
  }
}

const priceOf = (item: Item): number => {
  return item.offer!.price;
};
