// Markup is a tree of plain objects, which becomes either elements or the text of a file.
// A string in it is always text, so no name or value of a user's can become markup.

// h returns a node. Children may be nested in arrays, and those that are null or false are left out.
function h(tag, attributes, ...children) {
  const kept = children.flat(Infinity).filter((child) => child != null && child !== false);
  return { tag, attributes, children: kept.map((child) => (child.tag ? child : String(child))) };
}

const isSet = (value) => value != null && value !== false;

// escapeXML also replaces the characters that XML has no way to write.
function escapeXML(text) {
  return String(text)
    .replace(/[&<>"]/g, (c) => `&#${c.charCodeAt(0)};`)
    .replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, '\ufffd');
}

function toXML(node) {
  if (!node.tag) return escapeXML(node);
  const attributes = Object.entries(node.attributes)
    .filter(([, value]) => isSet(value))
    .map(([name, value]) => ` ${name}="${escapeXML(value)}"`);
  const start = node.tag + attributes.join('');
  return node.children.length ? `<${start}>${node.children.map(toXML).join('')}</${node.tag}>\n` : `<${start}/>\n`;
}

const spellCount = (n) => String(n).replace(/\B(?=(\d{3})+$)/g, ',');

const counted = (n, noun) => `${spellCount(n)} ${noun}${n === 1 ? '' : 's'}`;

function spellNumber(x, digits = 5) {
  const rounded = Number(x.toPrecision(digits));
  const size = Math.abs(rounded);
  return size >= 1e6 || (size > 0 && size < 1e-3) ? rounded.toExponential().replace('+', '') : String(rounded);
}

