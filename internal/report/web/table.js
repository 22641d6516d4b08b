// The table of runs, or of groups of seeds.

const ABSENT = '–';
const FIXED_COLUMNS = [{ kind: 'label', name: 'run' }, { kind: 'state', name: 'state' }];

const columnKey = (column) => `${column.kind} ${column.path ?? column.name}`;

function swatch(line) {
  return h('svg', { class: 'swatch', width: 18, height: 10, 'aria-hidden': 'true' },
    h('path', { d: 'M0,5h18', ...stroke(line), 'stroke-width': 3 }));
}

// sortedRows puts the rows that lack the value last, either way.
function sortedRows(view, columns) {
  const index = columns.findIndex((column) => columnKey(column) === state.sort?.key);
  if (index < 0) return view.rows;
  const valueOf = (row) => {
    const { text, value } = [{ text: row.label }, { text: row.state }, ...row.cells][index];
    if (columns[index].kind === 'result') return value;
    return value ?? (Number.isFinite(Number(text)) ? Number(text) : text);
  };
  return [...view.rows].sort((first, second) => {
    const [a, b] = [valueOf(first), valueOf(second)];
    if (a == null || b == null) return (a == null) - (b == null);
    if (typeof a !== typeof b) return typeof a === 'number' ? -1 : 1;
    return state.sort.sign * (typeof a === 'number' ? a - b : a.localeCompare(b, 'en', { numeric: true }));
  });
}

// heading sorts by a column. The first click puts the best first.
function heading(column) {
  const key = columnKey(column);
  const sign = state.sort?.key === key ? state.sort.sign : 0;
  const cut = column.kind === 'result' ? column.name.lastIndexOf('/') + 1 : 0;
  return h('th', { key, class: column.kind, scope: 'col', 'aria-sort': sign !== 0 && (sign > 0 ? 'ascending' : 'descending') },
    h('button', { title: column.path, onclick: () => update({ sort: { key, sign: -sign || (column.goal === 'max' ? -1 : 1) } }) },
      cut > 0 && h('span', { class: 'split' }, column.name.slice(0, cut)), column.name.slice(cut)));
}

const badge = (row) => h('span', { class: 'badge', 'data-state': ['failed', 'running', 'stopped', 'finished'].find((word) => row.state.includes(word)) }, row.state);

function tableRows(view, row) {
  const line = lineOf(view, row);
  const failed = row.state === 'failed';
  const show = () => {
    update({ selected: row.id });
    document.getElementById('details').scrollIntoView({ behavior: 'smooth' });
  };
  return h('tbody', { key: row.id, 'data-hidden': line.hidden, 'data-failed': failed },
    h('tr', { class: 'run' },
      h('th', { class: 'label', scope: 'row' }, h('div', {},
        h('input', { type: 'checkbox', checked: !line.hidden, 'aria-label': `Draw ${row.label}`, onchange: () => toggleLine(line) }),
        swatch(line),
        h('a', { href: '#details', title: `${row.label}\n${row.id}`, onclick: (event) => { event.preventDefault(); show(); } }, row.label))),
      h('td', { class: 'state' }, badge(row)),
      view.columns.map((column, i) => {
        const { text = ABSENT, best } = row.cells[i];
        return h('td', { key: columnKey(column), class: column.kind, title: column.kind === 'param' && text, 'data-absent': text === ABSENT },
          best ? h('mark', { title: 'The best' }, text) : text);
      })),
    row.reason && h('tr', { class: 'reason' }, h('td', { colspan: FIXED_COLUMNS.length + view.columns.length }, h('p', {}, row.reason))));
}

function table(view) {
  const columns = [...FIXED_COLUMNS, ...view.columns];
  return h('div', { id: 'table', class: 'card', tabindex: 0 },
    h('table', {},
      h('thead', {}, h('tr', {}, columns.map(heading))),
      sortedRows(view, columns).map((row) => tableRows(view, row))));
}

