// The axes and the curves of a chart, for both the page and a figure. The attributes
// are those for print, which the page's style overrides.

const MAX_DOTS = 16; // a curve with no more points has each one marked
const FAR = 1e4; // pixels; renderers give up on a path that goes much further

const pixel = (x) => Math.round(10 * Math.min(FAR, Math.max(-FAR, x))) / 10;

// textWidth is an estimate, since there may be no browser to measure.
const textWidth = (text, size) => size * [...text].reduce((sum, c) => sum + ems(c), 0);

function ems(character) {
  if (character >= '\u2e80') return 1; // Chinese, Japanese and Korean
  if (/[A-Zmw@%]/.test(character)) return 0.78;
  return /[ .,:fijlrt]/.test(character) ? 0.32 : 0.57;
}

// overhang is how far the text of the last step may reach beyond the axis.
const overhang = ({ steps }, fontSize) => Math.ceil(0.65 * textWidth(spellCount(steps[1]), fontSize));

// plot lays out what select chose, in a box with left, top, right and bottom that holds the ticks too.
function plot(selection, box, fontSize, clipID) {
  const bottom = box.bottom - fontSize - 9;
  const y = valueScale(selection.values, selection.log, bottom, box.top);
  const left = Math.ceil(box.left + Math.max(2 * fontSize, ...y.ticks.map((tick) => 1.15 * textWidth(tick.text, fontSize))) + 8);
  const area = { left, top: box.top, right: box.right, bottom };
  const x = stepScale(selection.steps, left, area.right);
  const frame = { area, x, y, steps: selection.steps };
  const nodes = [
    h('clipPath', { id: clipID }, h('rect', { x: left, y: area.top, width: area.right - left + 3, height: bottom - area.top })),
    axes(frame, fontSize),
    h('g', { 'clip-path': `url(#${clipID})`, fill: 'none', 'stroke-linejoin': 'round' },
      selection.curves.map((curve) => backdrop(curve, frame)),
      selection.curves.map((curve) => line(curve, frame))),
    selection.curves.map((curve) => exits(curve, frame)),
  ];
  return { ...frame, nodes };
}

function axes({ area: { left, top, right, bottom }, x, y }, fontSize) {
  const across = y.ticks.map((tick) => pixel(y.place(tick.value)));
  const along = x.ticks.map((tick) => pixel(x.place(tick.value)));
  return [
    h('path', { class: 'grid', stroke: '#e4e4e4', 'stroke-width': 0.8, d: across.map((at) => `M${left},${at}H${right}`).join('') }),
    h('path', { class: 'axis', stroke: '#000', 'stroke-width': 0.8, fill: 'none',
      d: `M${left},${top}V${bottom}H${right}` + along.map((at) => `M${at},${bottom}v4`).join('') + across.map((at) => `M${left},${at}h-4`).join('') }),
    h('g', { class: 'values', 'font-size': fontSize, 'text-anchor': 'end' },
      y.ticks.map((tick, i) => h('text', { x: left - 7, y: pixel(across[i] + 0.35 * fontSize) }, tick.text))),
    h('g', { class: 'steps', 'font-size': fontSize, 'text-anchor': 'middle' },
      x.ticks.map((tick, i) => h('text', { x: along[i], y: bottom + fontSize + 6 }, tick.text))),
  ];
}

const trace = (points, { x, y }, side = 0) =>
  points.map(({ step, value, std }) => `${pixel(x.place(step))},${pixel(y.place(value + side * std))}`).join(' ');

const stroke = ({ color, dash }) => ({ stroke: color, 'stroke-width': 1.7, 'stroke-dasharray': dash });

// backdrop is the band of several seeds, or else what one run's curve was before smoothing.
function backdrop({ points, raw, seeds, color }, frame) {
  if (seeds > 1) {
    const d = `M${trace(points, frame, 1)} ${trace([...points].reverse(), frame, -1)}Z`;
    return h('path', { class: 'band', d, fill: color, 'fill-opacity': 0.18, stroke: points.length === 1 && color });
  }
  return points[0] !== raw[0] && h('path', { class: 'raw', d: `M${trace(raw, frame)}`, stroke: color, 'stroke-opacity': 0.2 });
}

function line(curve, frame) {
  const dots = curve.points.length <= MAX_DOTS ? curve.points : [];
  return h('g', { class: 'curve' },
    h('path', { d: `M${trace(curve.points, frame)}`, ...stroke(curve) }),
    dots.map(({ step, value }) => h('circle', { cx: pixel(frame.x.place(step)), cy: pixel(frame.y.place(value)), r: 2.2, fill: curve.color })));
}

// exits marks, with an arrowhead at the edge, each point at which a curve has left the chart.
function exits({ points, color }, { area, x, y, steps }) {
  const shown = points.filter((point) => isWithin(point, steps));
  const sides = shown.map(({ value }) => (y.place(value) > area.bottom) - (y.place(value) < area.top));
  const heads = shown.map(({ step }, i) => (sides[i] && sides[i] !== sides[i - 1]
    ? `M${pixel(x.place(step))},${sides[i] < 0 ? area.top - 7 : area.bottom}l4,${-7 * sides[i]}h-8Z`
    : ''));
  return heads.some(Boolean) && h('path', { class: 'exits', d: heads.join(''), fill: color });
}

