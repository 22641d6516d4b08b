// The charts of the page, and their controls.

const CHART_HEIGHT = 230;
const CHART_FONT = 11;

// smoothing returns the slider's setting in steps, of which the most is a tenth of the longest run.
function smoothing(view) {
  const last = greatest(view.charts.flatMap((chart) => chart.curves.map(({ points }) => points.at(-1)?.[0] ?? 0)));
  return state.smooth && Math.ceil((state.smooth ** 2 * Math.max(0, last)) / 10);
}

function save(name, text) {
  const link = document.createElement('a');
  link.download = name;
  link.href = URL.createObjectURL(new Blob([text], { type: 'image/svg+xml' }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const toggle = (name, pressed, onclick, title) => h('button', { key: name, class: 'toggle', name, title, 'aria-pressed': String(pressed), onclick }, name);

function chartCard(chart, index, lines, shared) {
  const settings = { ...shared, ...state.charts.get(chart.name) };
  const change = (more) => () => update({ charts: new Map(state.charts).set(chart.name, { ...state.charts.get(chart.name), ...more }) });
  const selection = select(chart, lines, settings);
  const log = selection?.log ?? settings.log ?? false;
  const shown = new Set(lines.map((line) => line.id));
  const notFinite = chart.curves.reduce((sum, curve) => sum + (shown.has(curve.row) ? curve.notFinite ?? 0 : 0), 0);
  const runaways = selection?.runaways ?? 0;
  return h('figure', { key: chart.name, class: 'card chart', 'data-name': chart.name },
    h('figcaption', {},
      h('h3', {}, h('span', { class: 'split' }, `${chart.series}/`), chart.metric),
      runaways > 0 && toggle('outliers', Boolean(settings.whole), change({ whole: !settings.whole }), 'Fit the axis to all values'),
      toggle('log', log, change({ log: !log }), 'Use a log scale'),
      h('button', { class: 'toggle', name: 'svg', title: 'Save as a figure for a paper', disabled: !selection,
        onclick: () => save(`${chart.name.replaceAll('/', '-')}.svg`, figure(chart, lines, settings)) }, 'SVG ↓')),
    h('div', { class: 'plot', style: `height:${CHART_HEIGHT}px` }, selection ? picture(chart, selection, index) : h('p', { class: 'soft' }, 'Nothing to draw')),
    h('p', { class: 'remarks' }, [
      runaways > 0 && !settings.whole && `${counted(runaways, 'curve')} beyond the axis`,
      notFinite > 0 && `${counted(notFinite, 'value')} not finite`,
      selection?.curves.some((curve) => curve.thinned) && 'thinned, with spikes kept',
    ].filter(Boolean).join(' · ')));
}

function picture(chart, selection, index) {
  const width = state.chartWidth;
  const frame = plot(selection, { left: 0, top: 8, right: width - Math.max(14, overhang(selection, CHART_FONT)), bottom: CHART_HEIGHT }, CHART_FONT, `clip${index}`);
  return h('svg', { width, height: CHART_HEIGHT, role: 'img', 'aria-label': `${chart.name}, by step`, ...pointerHandlers(selection, frame) }, frame.nodes);
}

function legendChips(lines) {
  return h('div', { class: 'chips' }, lines.map((line) => h('button', {
    key: line.id,
    title: 'Click to hide or show; with Alt, to show only this',
    'aria-pressed': String(!line.hidden),
    onclick: (event) => (event.altKey ? isolateLine(line, lines) : toggleLine(line)),
  }, swatch(line), h('span', {}, line.label))));
}

function chartSection(view) {
  const lines = view.rows.map((row) => lineOf(view, row));
  const visible = lines.filter((line) => !line.hidden);
  const shared = { steps: state.steps, smooth: smoothing(view) };
  return h('section', { id: 'curves' },
    h('header', {},
      h('h2', {}, 'Curves'),
      h('span', { class: 'hint' }, view.grouped ? 'By step, as mean ± standard deviation. Drag to zoom.' : 'By step. Drag to zoom.'),
      visible.length < lines.length && toggle('show all', false, () => update({ hidden: new Set() })),
      state.steps && h('button', { key: 'zoom', class: 'toggle', name: 'reset zoom', 'aria-pressed': 'true', title: 'Reset the zoom', onclick: () => update({ steps: null }) },
        `steps ${state.steps.map(spellCount).join('–')} ×`),
      h('label', { class: 'slider' }, 'Smoothing',
        h('input', { type: 'range', min: 0, max: 1, step: 0.02, value: state.smooth, oninput: (event) => update({ smooth: Number(event.target.value) }) }),
        h('output', {}, shared.smooth ? counted(shared.smooth, 'step') : 'off'))),
    legendChips(lines),
    h('div', { class: 'charts' }, view.charts.map((chart, i) => chartCard(chart, i, visible, shared))),
    view.charts.length === 0 && h('p', { class: 'soft' }, 'Nothing has been logged yet.'));
}

