// A chart as an SVG file for a paper.

const FIGURE = { width: 420, height: 290, margin: 10, font: 13, legendFont: 12, legendLine: 17, sample: 24 };

// figure returns the text of the file, or null if there is nothing to draw. Its arguments are those of select.
function figure(chart, lines, settings) {
  const selection = select(chart, lines, settings);
  if (!selection) return null;
  const { width, height, margin, font } = FIGURE;
  const { area, nodes } = plot(selection, { left: margin + font + 4, top: margin + 4, right: width - Math.max(2 * margin, overhang(selection, font - 1)), bottom: height - font - 8 }, font - 1, 'plot');
  const title = `${chart.series} ${chart.metric}`;
  const key = legend(selection.curves, notesOf(selection, settings), area.left, width - margin, height + 6);
  const total = key.bottom + margin;
  return toXML(h('svg', {
    xmlns: 'http://www.w3.org/2000/svg', width, height: total, viewBox: `0 0 ${width} ${total}`,
    'font-family': "Helvetica, Arial, 'Liberation Sans', sans-serif", 'font-size': font,
  },
  h('title', {}, `${title}, by step`),
  h('rect', { width, height: total, fill: '#fff' }),
  nodes,
  h('text', { x: (area.left + area.right) / 2, y: height - 5, 'text-anchor': 'middle' }, 'step'),
  h('text', { transform: `translate(${margin + font - 4} ${(area.top + area.bottom) / 2}) rotate(-90)`, 'text-anchor': 'middle' },
    title, selection.log && ' (log scale)'),
  key.nodes));
}

// requestedFigure is what the command line calls.
function requestedFigure({ chart, rows, settings }) {
  return figure(chart, rows.map(({ id, label }, i) => ({ id, label, ...pen(i) })), settings);
}

const haveSameSeeds = (curves) => curves.every((curve) => curve.seeds === curves[0].seeds);

// notesOf says all that a reader needs to know of how the curves were made.
function notesOf({ curves, runaways }, settings) {
  const seeds = haveSameSeeds(curves) ? counted(curves[0].seeds, 'seed') : 'n seeds';
  return [
    curves.some((curve) => curve.seeds > 1) && `Mean ± standard deviation over ${seeds}.`,
    settings.smooth && `Smoothed over ${counted(settings.smooth, 'step')}.`,
    runaways && !settings.whole && 'An arrowhead marks values beyond the axis.',
  ].filter(Boolean).join(' ');
}

// legend sets the labels in as many columns as fit, and the notes below them.
function legend(curves, notes, left, right, top) {
  const { legendFont, legendLine, sample } = FIGURE;
  const indent = sample + 6;
  const gap = 16;
  const labels = curves.map(({ label, seeds }) => (haveSameSeeds(curves) ? label : `${label} (n = ${seeds})`));
  const column = indent + greatest(labels.map((label) => textWidth(label, legendFont))) + gap;
  const columns = Math.max(1, Math.floor((right - left + gap) / column));
  let bottom = top;
  const paragraph = (text, x) => wrap(text, right - x, legendFont).map((part, i) => {
    if (i) bottom += legendLine;
    return h('text', { x, y: bottom - 4 }, part);
  });
  const entries = curves.map((curve, i) => {
    if (i % columns === 0) bottom += legendLine;
    const x = Math.floor(left + (i % columns) * column);
    return [
      curve.seeds > 1 && h('rect', { x, y: bottom - 13, width: sample, height: 10, fill: curve.color, 'fill-opacity': 0.18 }),
      h('path', { d: `M${x},${bottom - 8}h${sample}`, ...stroke(curve) }),
      paragraph(labels[i], x + indent),
    ];
  });
  if (notes) bottom += legendLine + 3;
  const nodes = h('g', { class: 'legend', 'font-size': legendFont }, entries, notes !== '' && h('g', { fill: '#555' }, paragraph(notes, left)));
  return { nodes, bottom };
}

// wrap breaks a text into lines at spaces, and within a word that is longer than a line.
function wrap(text, width, size) {
  const lines = [''];
  for (const word of text.split(/(?= )/)) {
    for (const piece of textWidth(word, size) > width ? [...word] : [word]) {
      if (textWidth(lines[lines.length - 1] + piece, size) > width) lines.push(piece.trimStart());
      else lines[lines.length - 1] += piece;
    }
  }
  return lines;
}

