// The page is a function of the content, which Go gathers, and of the state, which the reader changes.

const REFRESH_MS = 3000;

let content = JSON.parse(document.getElementById('content').textContent);

const state = {
  grouped: false,
  sort: null, // a column's key, and a sign
  hidden: new Set(), // of the keys of lines
  steps: null, // the range that is zoomed to
  smooth: 0, // from 0 to 1
  charts: new Map(), // the settings of each, by name
  selected: null, // the folder whose details are shown
  chartWidth: 360,
  failure: null, // of the last refresh
};

// A row keeps its pen while others come and go.
const pens = { runs: new Map(), groups: new Map() };

function lineOf(view, { id, label }) {
  const kind = view.grouped ? 'groups' : 'runs';
  if (!pens[kind].has(id)) pens[kind].set(id, pen(pens[kind].size));
  const key = `${kind} ${id}`;
  return { id, label, key, hidden: state.hidden.has(key), ...pens[kind].get(id) };
}

function toggleLine({ key }) {
  if (!state.hidden.delete(key)) state.hidden.add(key);
  render();
}

function isolateLine(line, lines) {
  update({ hidden: new Set(lines.filter((other) => other !== line).map(({ key }) => key)) });
}

function update(changes) {
  Object.assign(state, changes);
  render();
}

function masthead(view) {
  return h('header', { class: 'masthead' },
    h('h1', {}, 'lingo report'),
    h('span', { class: 'hint' }, counted(content.runs.rows.length, 'run'), content.groups && ` in ${counted(content.groups.rows.length, 'group')}`),
    content.live && h('span', { id: 'status', class: 'badge', 'data-state': state.failure ? 'failed' : 'running' }, state.failure ? `out of date: ${state.failure}` : 'live'),
    content.groups && h('div', { class: 'segments' },
      toggle('Each run', !view.grouped, () => update({ grouped: false })),
      toggle('Join seeds', view.grouped, () => update({ grouped: true }))));
}

function render() {
  const view = (state.grouped && content.groups) || content.runs;
  view.rows.forEach((row) => lineOf(view, row)); // so that no sorting decides the pens
  patch(document.querySelector('main'), h('main', {},
    masthead(view),
    content.warnings?.map((warning) => h('p', { key: warning, class: 'warning' }, warning)),
    view.rows.length > 0 && [table(view), chartSection(view), detailSection(content)]).children);
  // Charts are drawn in pixels, so that their text has one size in any window.
  const chartWidth = document.querySelector('.plot')?.clientWidth;
  if (chartWidth && chartWidth !== state.chartWidth) update({ chartWidth });
}

let received = null;

async function refresh() {
  try {
    const response = await fetch('content.json');
    const text = await response.text();
    if (!response.ok) throw new Error(text);
    if (text !== received || state.failure) {
      [content, received] = [JSON.parse(text), text];
      update({ failure: null });
    }
  } catch (error) {
    update({ failure: error.message });
  }
  setTimeout(refresh, REFRESH_MS);
}

render();
addEventListener('resize', render);
addEventListener('scroll', () => showOverlay());
if (content.live) setTimeout(refresh, REFRESH_MS);
