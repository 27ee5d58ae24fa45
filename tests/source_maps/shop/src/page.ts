import { Cart } from "./cart";

function showTotal(): void {
  document.title = String(new Cart([{ name: "tea" }]).total());
}

document.querySelector("button")!.addEventListener("click", showTotal);
