export async function POST(request, { params }) {
  const { id } = await params;
  const order = await request.json();
  const stock = await fetch(new URL(`/api/legacy/${id}`, `http://127.0.0.1:${process.env.PORT}`));
  console.log("stock checked");
  return Response.json({ id, city: order.address.city, stock: await stock.json() });
}
