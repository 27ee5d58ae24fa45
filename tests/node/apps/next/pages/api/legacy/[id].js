export default function handler(request, response) {
  if (request.query.id === "0") throw new TypeError("there is no order 0");
  response.json({ left: 3 });
}
