// Hovering and dragging over a chart. Both draw only on the overlay, so they stay quick with many curves.

const MAX_TOOLTIP_ROWS = 8;
const MIN_DRAG = 6; // pixels

let dragStart = null; // in pixels from the chart's left

const showOverlay = (...nodes) => patch(document.getElementById('overlay'), h('div', {}, nodes).children);

// pointerHandlers returns the attributes of a chart's element, given what select and plot made of it.
function pointerHandlers(selection, frame) {
  const locate = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    return { box, x: Math.min(frame.area.right, Math.max(frame.area.left, event.clientX - box.left)), y: event.clientY - box.top };
  };
  const isDrag = (at) => dragStart !== null && Math.abs(at.x - dragStart) >= MIN_DRAG;
  const follow = (event) => {
    const at = locate(event);
    showOverlay(isDrag(at) ? stripe('brush', at.box, frame.area, dragStart, at.x) : readout(selection, frame, at));
  };
  return {
    onpointerdown(event) {
      if (event.button !== 0) return;
      dragStart = locate(event).x;
      event.currentTarget.setPointerCapture(event.pointerId);
      follow(event);
    },
    onpointermove: follow,
    onpointerup(event) {
      const at = locate(event);
      if (isDrag(at)) {
        const ends = [dragStart, at.x].map(frame.x.stepAt);
        showOverlay();
        update({ steps: [Math.floor(least(ends)), Math.ceil(greatest(ends))] });
      }
      dragStart = null;
    },
    onpointercancel() {
      dragStart = null;
      showOverlay();
    },
    onpointerleave(event) {
      if (event.pointerType !== 'touch') showOverlay(); // a finger has to leave for its readout to be seen
    },
    ondblclick: () => update({ steps: null }),
  };
}

function stripe(kind, box, area, from, to) {
  const style = `left:${box.left + Math.min(from, to)}px;width:${Math.abs(to - from)}px;top:${box.top + area.top}px;height:${area.bottom - area.top}px`;
  return h('div', { class: kind, style });
}

const nearest = (items, distance) => items.reduce((a, b) => (distance(b) < distance(a) ? b : a));

// readout shows the step of the point that is nearest to the pointer, and the nearest values at that step.
function readout({ curves, steps }, { area, x, y }, at) {
  const heightOf = (point) => Math.min(area.bottom, Math.max(area.top, y.place(point.value)));
  const distance = ({ point }) => Math.hypot(4 * (x.place(point.step) - at.x), heightOf(point) - at.y);
  const candidates = curves.flatMap((curve) => curve.points.filter((point) => isWithin(point, steps)).map((point) => ({ curve, point })));
  if (!candidates.length) return null;
  const focus = nearest(candidates, distance);
  const peers = candidates.filter(({ point }) => point.step === focus.point.step).sort((a, b) => distance(a) - distance(b));
  const listed = peers.slice(0, MAX_TOOLTIP_ROWS).sort((a, b) => b.point.value - a.point.value);
  const across = x.place(focus.point.step);
  return [
    stripe('crosshair', at.box, area, across, across),
    listed.map(({ curve, point }) => h('i', { class: 'dot', style: `left:${at.box.left + across}px;top:${at.box.top + heightOf(point)}px;background:${curve.color}` })),
    h('div', { class: 'tooltip', style: beside(at.box.left + across, at.box.top + at.y) },
      h('b', {}, `step ${spellCount(focus.point.step)}`),
      listed.map((entry) => tooltipRow(entry, entry === focus)),
      peers.length > listed.length && h('small', {}, `and ${peers.length - listed.length} more`)),
  ];
}

function tooltipRow({ curve, point }, focused) {
  const raw = curve.raw.find(({ step }) => step === point.step);
  return h('div', { 'data-focus': focused }, swatch(curve), h('span', {}, curve.label),
    h('output', {}, spellBeside(point.value, point.value), curve.seeds > 1 && ` ± ${spellBeside(point.std, point.value)}`,
      raw !== point && h('small', {}, ` raw ${spellBeside(raw.value, raw.value)}`)));
}

// spellBeside gives x four decimals, as the table does, unless those would mislead at that scale.
function spellBeside(x, scale) {
  const size = Math.abs(scale);
  return size >= 1e4 || (size > 0 && size < 1e-2) ? spellNumber(x, 5) : x.toFixed(4);
}

// beside places a tooltip on the side of a point that has more room.
function beside(x, y) {
  const { clientWidth, clientHeight } = document.documentElement;
  const vertical = y < clientHeight / 2 ? `top:${y + 14}px` : `bottom:${clientHeight - y + 14}px`;
  const room = Math.max(x, clientWidth - x) - 24;
  if (room < 320) return `left:12px;right:12px;${vertical}`;
  return `${x < clientWidth / 2 ? `left:${x + 14}px` : `right:${clientWidth - x + 14}px`};max-width:${Math.min(room, 520)}px;${vertical}`;
}

