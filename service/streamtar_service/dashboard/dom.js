// Building elements and updating them in place. A string only ever becomes a text node or an attribute's value.

const EVENTS = [
  "click",
  "change",
  "keydown",
  "blur",
  "pointerdown",
  "pointermove",
  "pointerup",
  "pointerleave",
  "pointercancel",
].map((name) => `on${name}`);

export const h = (tag, ...rest) => build(tag, (name) => document.createElement(name), rest);
export const s = (tag, ...rest) =>
  build(tag, (name) => document.createElementNS("http://www.w3.org/2000/svg", name), rest);

/** `tag` is "name.class.class". A plain object sets attributes and handlers; anything else is a child. */
function build(tag, create, parts) {
  const [name, ...classes] = tag.split(".");
  const node = create(name);
  if (classes.length) node.classList.add(...classes);
  for (const part of parts.flat(Infinity)) {
    if (part?.constructor === Object) setAll(node, part);
    else if (isGiven(part) && part !== "") node.append(part);
  }
  return node;
}

const isGiven = (value) => value !== undefined && value !== null && value !== false;

function setAll(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (isGiven(value)) node.setAttribute(name, value === true ? "" : value);
  }
}

/** Give `parent` these children, reusing its own (by `data-key`, else in order) so that focus and selection last. */
export function patch(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const children = wanted.map((fresh) => {
    const old = spare.get(identity(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const gone of [...spare.values()].flat()) gone.remove();
  arrange(parent, children);
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  if (old.nodeName === "DETAILS") fresh.open = old.open; // that is for the reader to say
  const chosen = fresh.value; // read before the options move out of it
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of EVENTS) old[name] = fresh[name];
  patch(old, [...fresh.childNodes]);
  if (old.nodeName === "SELECT" && old.value !== chosen) old.value = chosen;
  return old;
}

/** Moving a node drops its focus and selection, so the others move around one that is in use. */
function arrange(parent, children) {
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next || (child.parentNode === parent && inUse(child) && follows(child, next)))
      next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}

const inUse = (node) => node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
const follows = (node, other) => other && other.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
