export function lossPercent(greenGrams, roastedGrams) {
  const lost = greenGrams - roastedGrams;
  return Math.round((lost / greenGrams) * 1000) / 10;
}

export function parseCurve(text) {
  return text.split(";").map((reading) => {
    const [, minutes, seconds, celsius] = reading.trim().match(/^(\d+):(\d\d) (\d+)C$/);
    return { second: minutes * 60 + Number(seconds), celsius: Number(celsius) };
  });
}
