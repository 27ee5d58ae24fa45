import { applyCoupon, loadOrder, type Order } from "./orders";

const ORDER = 7;
const form = document.querySelector("#coupon") as HTMLFormElement;
const button = document.querySelector("#apply") as HTMLButtonElement;
const lines = document.querySelector("#lines") as HTMLElement;
const total = document.querySelector("#total") as HTMLElement;

function show(order: Order): void {
  lines.replaceChildren(...order.lines.map((line) => listItem(line.title, line.price)));
  total.textContent = order.total;
  button.disabled = false;
}

function listItem(...texts: string[]): HTMLElement {
  const item = document.createElement("li");
  for (const text of texts) item.appendChild(document.createElement("span")).textContent = text;
  return item;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  button.disabled = true;
  total.textContent = "Working it out…";
  void applyCoupon(ORDER, new FormData(form).get("coupon") as string).then(show);
});

void loadOrder(ORDER).then(show);
