// patch makes the children of an element match some markup. It leaves alone all that has not
// changed, so scrolling, focus, open folds and selected text outlast an update.

const SVG = 'http://www.w3.org/2000/svg';
const drawn = new WeakMap(); // the key and the attributes that each DOM node was given

function patch(parent, children) {
  const wanted = keyed(children);
  const existing = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key;
    if (wanted.has(key)) existing.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = existing.get(key) ?? create(child, parent);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (child.tag) {
      patch(node, child.children); // first, since a select needs the option that is its value
      setAttributes(node, child.attributes, drawn.get(node)?.attributes ?? {});
    } else if (node.data !== child) {
      node.data = child;
    }
    drawn.set(node, { key, attributes: child.attributes });
  }
}

// keyed tells children apart by their attribute key, or else by their kind and their order.
function keyed(children) {
  const counts = new Map();
  return new Map(children.map((child) => {
    const kind = `${child.tag} ${child.attributes?.key ?? child.attributes?.class}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${counts.get(kind)} ${kind}`, child];
  }));
}

function create({ tag }, parent) {
  if (!tag) return document.createTextNode('');
  return document.createElementNS(tag === 'svg' ? SVG : parent.namespaceURI, tag);
}

function setAttributes(element, attributes, former) {
  for (const name of Object.keys({ ...former, ...attributes })) {
    const value = attributes[name];
    if (name === 'key' || value === former[name]) continue;
    if (name.startsWith('on') || name === 'value' || name === 'checked') element[name] = value;
    else if (isSet(value)) element.setAttribute(name, value);
    else element.removeAttribute(name);
  }
}

