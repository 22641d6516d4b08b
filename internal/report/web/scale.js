// A scale maps values from low to high onto pixels from start to end.

const MAX_TICKS = 12;

// roundStride returns 1, 2 or 5 times a power of ten, which cuts span into at most that many parts.
function roundStride(span, parts) {
  const power = 10 ** Math.floor(Math.log10(span / parts));
  return power * ([1, 2, 5].find((factor) => factor * power * parts >= span) ?? 10);
}

function multiplesWithin(low, high, stride) {
  const all = [];
  for (let i = Math.ceil(low / stride); i * stride <= high && all.length < MAX_TICKS; i++) all.push(i * stride);
  return all;
}

function stepScale([low, high], start, end) {
  if (low === high) [low, high] = [Math.max(0, low - 1), high + 1];
  const stride = Math.max(1, roundStride(high - low, Math.min(8, Math.max(2, (end - start) / 50))));
  const [unit, suffix] = stride >= 5e5 ? [1e6, 'M'] : stride >= 1e3 ? [1e3, 'k'] : [1, ''];
  return {
    place: (step) => start + ((step - low) / (high - low)) * (end - start),
    stepAt: (pixel) => low + Math.min(1, Math.max(0, (pixel - start) / (end - start))) * (high - low),
    ticks: multiplesWithin(low, high, stride).map((value) => ({
      value,
      text: unit > 1 && value ? value / unit + suffix : spellCount(value),
    })),
  };
}

// valueScale leaves a margin at both ends.
function valueScale([low, high], log, start, end) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  if (high - low <= size / 1e5) [low, high] = size ? [low - size / 10, high + size / 10] : [0, 1];
  const warp = log ? Math.log10 : (value) => value;
  const margin = (warp(high) - warp(low)) / 20;
  const [bottom, top] = [warp(low) - margin, warp(high) + margin];
  const values = log ? logTicks(bottom, top) : linearTicks(bottom, top);
  return {
    place: (value) => (log && value <= 0 ? Infinity : start + ((warp(value) - bottom) / (top - bottom)) * (end - start)),
    ticks: values.map((value, i) => ({ value, text: (log ? spellNumber(value, 7) : evenlySpelled(values)[i]).replace(/^-/, '−') })),
  };
}

const linearTicks = (low, high) => multiplesWithin(low, high, roundStride(high - low, 7));

// logTicks takes exponents of ten.
function logTicks(bottom, top) {
  if (top - bottom < 1) return linearTicks(10 ** bottom, 10 ** top);
  if (top - bottom > 2.5) return multiplesWithin(bottom, top, Math.ceil((top - bottom) / 6)).map((e) => 10 ** e);
  return multiplesWithin(Math.floor(bottom), top, 1)
    .flatMap((e) => [1, 2, 5].map((factor) => factor * 10 ** e))
    .filter((value) => 10 ** bottom <= value && value <= 10 ** top);
}

// evenlySpelled gives all the values as many decimals.
function evenlySpelled(values) {
  const texts = values.map((value) => spellNumber(value, 7));
  if (texts.some((text) => text.includes('e'))) return texts;
  const decimals = Math.max(...texts.map((text) => text.split('.')[1]?.length ?? 0));
  return values.map((value) => value.toFixed(decimals));
}

