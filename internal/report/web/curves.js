// What is drawn of a chart's curves, and which values its axis covers.

// Each has a contrast of 3:1 or more with both white and the dark page.
const COLORS = ['#2f7ed8', '#d9690f', '#12996f', '#cf4f9b', '#8a6be0', '#a68a00', '#1a9bb5', '#e04848', '#6b9a24', '#7f8794'];
const DASHES = [null, '6 3', '1.5 3', '8 3 1.5 3'];

// A value that is this many times beyond those of a typical curve is left off the chart.
const RUNAWAY = 10;
// Positive values that are further apart than this factor get a log scale.
const LOG_RATIO = 100;

// pen returns the color and the dashes of the nth row.
const pen = (n) => ({ color: COLORS[n % COLORS.length], dash: DASHES[Math.floor(n / COLORS.length) % DASHES.length] });

const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const quantile = (values, share) => [...values].sort((a, b) => a - b)[Math.floor(share * (values.length - 1))];

const pointsOf = (curve) => curve.points.map(([step, value, std = 0, level = value]) => ({ step, value, std, level }));

// smoothed returns a moving average, in which a point's weight falls by 1/e over that many steps.
function smoothed(points, steps) {
  let [value, std, weight] = [0, 0, 0];
  return points.map((point, i) => {
    weight = 1 + (i && weight * Math.exp((points[i - 1].step - point.step) / steps));
    value += (point.level - value) / weight;
    std += (point.std - std) / weight;
    return { step: point.step, value, std };
  });
}

const isWithin = (point, [first, last]) => first <= point.step && point.step <= last;

// around returns the points within a range of steps, and their neighbors outside it.
const around = (points, [first, last]) =>
  points.filter((point, i) => (points[i + 1] ?? point).step >= first && (points[i - 1] ?? point).step <= last);

// tameBound returns the greatest value to show, given those of each curve. A curve that
// runs away, or a spike, would otherwise press all the rest flat.
function tameBound(curves) {
  // A curve may well begin far above most of its values.
  const usual = curves.map((values) => Math.max(values[0], quantile(values, 0.9)));
  const calmest = least(usual);
  const typical = quantile(usual.filter((high) => calmest === 0 || high <= Math.abs(calmest) * RUNAWAY ** 3), 0.5);
  const reach = Math.max(Math.abs(typical), typical - least(curves.map(least)));
  const fence = reach ? typical + RUNAWAY * reach : Infinity;
  return greatest(curves.map((values, i) => [greatest(values), usual[i], values[0], least(values)].find((high) => high <= fence) ?? -Infinity));
}

// valueRange returns the least and the greatest value to show. Only values on the bad side of a goal are left off.
function valueRange(curves, goal) {
  const values = curves.map((points) => points.map((point) => point.value));
  return [
    goal === 'max' ? -tameBound(values.map((own) => own.map((value) => -value))) : least(values.map(least)),
    goal === 'min' ? tameBound(values) : greatest(values.map(greatest)),
  ];
}

// withBands widens a range of values to the bands of the points within it.
function withBands([low, high], points, log) {
  const edges = points
    .filter(({ value, std }) => std && low <= value && value <= high)
    .flatMap(({ value, std }) => [log ? Math.max(value - std, value / 2) : value - std, value + std]);
  return [Math.min(low, least(edges)), Math.max(high, greatest(edges))];
}

// select returns what to draw of a chart, or null if that is nothing. Its lines are the rows
// that are shown, each with id, label, color and dash. The settings are all optional: steps
// (a range), smooth (in steps), log, and whole (to leave no value off).
function select(chart, lines, settings) {
  const byRow = new Map(chart.curves.map((curve) => [curve.row, curve]));
  const all = lines.filter((line) => byRow.get(line.id)?.points.length).map((line) => {
    const { seeds, thinned } = byRow.get(line.id);
    const raw = pointsOf(byRow.get(line.id));
    return { ...line, seeds, thinned, raw, points: settings.smooth ? smoothed(raw, settings.smooth) : raw };
  });
  const steps = settings.steps ?? [0, greatest(all.map((curve) => curve.raw[curve.raw.length - 1].step))];
  const curves = all
    .map((curve) => ({ ...curve, raw: around(curve.raw, steps), points: around(curve.points, steps) }))
    .filter((curve) => curve.points.some((point) => isWithin(point, steps)) || curve.points.length > 1);
  const drawable = curves
    .map(({ points }) => (points.some((point) => isWithin(point, steps)) ? points.filter((point) => isWithin(point, steps)) : points))
    .map((points) => points.filter((point) => !settings.log || point.value > 0))
    .filter((points) => points.length);
  if (!drawable.length) return null;

  const tame = valueRange(drawable, chart.goal);
  const [low, high] = settings.whole ? valueRange(drawable) : tame;
  const log = settings.log ?? (low > 0 && high / low > LOG_RATIO);
  return {
    curves,
    steps,
    log,
    values: withBands([low, high], drawable.flat(), log),
    runaways: drawable.filter((points) => points.some(({ value }) => value < tame[0] || value > tame[1])).length,
  };
}

