const RATES = { gold: { percent: 10 } };

exports.total = function total(items, tier) {
  const sum = items.reduce((all, item) => all + item.price, 0);
  const rate = RATES[tier];
  return sum * (1 - rate.percent / 100);
};
