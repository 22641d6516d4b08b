// What the page says of one run alone: its mistakes, its layers and its config.

const percent = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : ABSENT);
const sum = (values) => values.reduce((a, b) => a + b, 0);

function simpleTable(kind, headings, rows) {
  return h('table', { class: kind },
    h('thead', {}, h('tr', {}, headings.map((text) => h('th', {}, text)))),
    h('tbody', {}, rows.map((cells) => h('tr', {}, cells.map((cell) => h('td', {}, cell))))));
}

const panel = (kind, title, remark, body) =>
  h('figure', { class: `card ${kind}` }, h('figcaption', {}, h('h3', {}, title), h('span', { class: 'soft' }, remark)), h('div', { class: 'scrolls' }, body));

function gallery({ worst }) {
  return h('ul', { class: 'gallery' }, worst.map((sample) => h('li', {},
    h('img', { src: sample.image, alt: `Sample ${sample.number}` }),
    h('span', { title: sample.label }, h('small', {}, 'true '), sample.label),
    h('span', { title: sample.predicted, 'data-wrong': sample.predicted !== sample.label }, h('small', {}, 'pred. '), sample.predicted),
    h('small', {}, `${sample.error} · #${sample.number}`))));
}

function sampleTable({ worst, measure }) {
  const perToken = measure.endsWith('per token');
  const isText = !worst[0]?.number;
  return simpleTable('samples',
    [isText ? 'text' : 'inputs, as the model sees them', perToken ? 'hardest token' : 'true', 'predicted', measure],
    worst.map((sample) => [[!isText && h('small', {}, `#${sample.number} `), sample.text], sample.label, sample.predicted, sample.error]));
}

function confusionGrid({ names, counts }) {
  const upright = names.every((name) => name.length <= (names.length > 4 ? 4 : 9));
  return h('table', { class: 'matrix' },
    h('thead', {}, h('tr', {},
      h('th', {}, 'pred. →\ntrue ↓'), names.map((name) => h('th', {}, h('span', { 'data-turned': !upright }, name))), h('th', {}, 'recall'))),
    h('tbody', {}, counts.map((row, label) => h('tr', {},
      h('th', {}, names[label]),
      row.map((count, predicted) => h('td', {
        class: label === predicted ? 'right' : 'wrong',
        style: `--shade:${count && 8 + (52 * count) / sum(row)}%`,
        title: `${names[label]} taken for ${names[predicted]}`,
        'data-absent': count === 0,
      }, count)),
      h('td', {}, percent(row[label], sum(row)))))));
}

function reviewPanels(review) {
  const { split, step, samples, measure, worst, matrix } = review;
  const title = (text) => [h('span', { class: 'split' }, `${split}/`), text];
  const at = `At step ${spellCount(step)}`;
  return h('div', { key: split, class: 'review' },
    panel('worst', title('worst predictions'), `${at}, of ${counted(samples, 'sample')}, by ${measure}`, worst[0]?.image ? gallery(review) : sampleTable(review)),
    matrix && panel('confusion', title('confusion'), `${at}, ${spellCount(matrix.right)} of ${spellCount(samples)} right (${percent(matrix.right, samples)})`,
      matrix.counts
        ? confusionGrid(matrix)
        : simpleTable('mistakes', ['true', 'predicted', 'samples'], (matrix.mistakes ?? []).map(({ label, predicted, count }) => [label, predicted, count]))));
}

function detailSection({ runs, details }) {
  const index = Math.max(0, details.findIndex(({ folder }) => folder === state.selected));
  const { folder, config, layers, totals, reviews = [], notes = [] } = details[index];
  state.selected ??= folder; // or a new run could take its place
  return h('section', { id: 'details' },
    h('header', {},
      h('h2', {}, 'One run'),
      h('select', { 'aria-label': 'Run', value: folder, onchange: (event) => update({ selected: event.target.value }) },
        runs.rows.map(({ id, label }) => h('option', { key: id, value: id }, label))),
      badge(runs.rows[index]),
      h('code', { class: 'soft' }, folder)),
    notes.map((note) => h('p', { class: 'warning' }, note)),
    reviews.map(reviewPanels),
    layers && panel('model', 'layers', totals, simpleTable('layers', layers[0], layers.slice(1))),
    h('details', { class: 'card' }, h('summary', {}, 'config'), h('pre', { class: 'scrolls' }, config)));
}

