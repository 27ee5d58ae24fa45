export const config = {
  partnerUrl: process.env.PARTNER_URL,
  vatPercent: Number(process.env.VAT_PERCENT ?? 7),
  pageSize: Number(process.env.PAGE_SIZE ?? 50),
  currency: process.env.CURRENCY ?? "EUR",
};
