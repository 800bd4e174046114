// Builds elements, and brings the page into line with them. Text only ever becomes a text node.

/**
 * @param {string} tag
 * @param {Record<string, string | false>} attributes
 * @param {...Child} children
 */
export function element(tag, attributes, ...children) {
  const isDrawing = ["svg", "path", "circle"].includes(tag);
  const made = isDrawing ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) made.setAttribute(name, value);
  }
  made.append(...nodes(children));
  return made;
}

/**
 * A link if `url` is http(s), and otherwise only its words.
 * @param {string} url
 * @param {Child} words
 */
export function link(url, words) {
  return /^https?:\/\//i.test(url) ? element("a", { href: url, target: "_blank", rel: "noreferrer" }, words) : words;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Changes only what differs, so that focus, selection and open disclosures survive an update.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, children) {
  const wanted = nodes(children);
  const keys = new Set(wanted.map(keyOf));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    if (!keyOf(node)) continue;
    if (keys.has(keyOf(node))) kept.set(keyOf(node), node);
    else node.remove();
  }
  wanted.forEach((fresh, at) => {
    const here = parent.childNodes[at] ?? null;
    const old = keyOf(fresh) ? kept.get(keyOf(fresh)) : here?.nodeName === fresh.nodeName && !keyOf(here) && here;
    if (old !== here || !old) parent.insertBefore(old || fresh, here);
    if (old && old !== fresh) update(old, fresh);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
export function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  show(old, [...fresh.childNodes]);
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function nodes(children) {
  return children.flatMap((child) => (!child ? [] : typeof child === "string" ? new Text(child) : child));
}
