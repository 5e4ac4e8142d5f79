// Building and updating elements. A string only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = ["onclick", "onsubmit"];

/** `h("a.quiet", {href}, "text")`. The attributes are optional; false and null are left out. */
export function h(name, ...content) {
  const [tag, ...classes] = name.split(".");
  const isSvg = tag === "svg" || tag === "path";
  const element = isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    // The content security policy forbids the attribute, but not the property.
    else if (key === "style") Object.assign(element.style, value);
    else if (isPresent(value)) element.setAttribute(key, value);
  }
  for (const child of content.flat(Infinity)) if (isPresent(child)) element.append(child);
  return element;
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

/** Bring `parent` to this content in place, so that focus and a click under way survive. */
export function patch(parent, ...content) {
  patchChildren(parent, h("div", content));
}

function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (node instanceof Element) patchElement(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
}

function patchElement(old, node) {
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const handler of HANDLERS) old[handler] = node[handler];
  patchChildren(old, node);
}

const drawnFrom = new WeakMap();

/** Redraw only if `data` has changed, so that what the reader has opened or typed stays. */
export function redraw(parent, data, draw) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(parent) === key) return;
  drawnFrom.set(parent, key);
  parent.replaceChildren(...h("div", [draw()]).childNodes);
}
