export default async function Product({ params }) {
  const { slug } = await params;
  if (slug === "broken") throw new RangeError(`no price for ${slug}`);
  return <h1>{slug}</h1>;
}
