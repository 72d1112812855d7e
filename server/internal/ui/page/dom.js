// Views are trees of plain objects, which patch brings into the document. A string in one
// only ever becomes a text node or an attribute's value.

/** @typedef {{tag: string, props: Record<string, any>, children: (View | string)[]}} View */
/** @typedef {View | string | number | boolean | null | undefined | Children} Child */
/** @typedef {{length: number, [index: number]: Child}} Children */

/**
 * Describes an element. Of its props, `key` tells it from its siblings, `onclick` and the
 * like are handlers, `css` sets custom properties, and `initial` is a field's first value.
 * @param {string} selector a tag and its classes, as in "button.primary"
 * @param {Record<string, any>} props
 * @param {Child[]} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const flat = /** @type {any[]} */ (children).flat(9).filter((child) => (child && child !== true) || child === 0);
  return {
    tag,
    props: { key: selector, ...props, class: [...classes, props.class].filter(Boolean).join(" ") || null },
    children: flat.map((child) => (typeof child === "number" ? String(child) : child)),
  };
}

/** @type {WeakMap<Node, View>} */
const shown = new WeakMap();

/**
 * Makes parent's children match the views. It keeps the elements that it can, and with
 * them the focus, the scroll position and what has been typed.
 * @param {Element} parent
 * @param {(View | string)[]} views
 */
export function patch(parent, views) {
  const keyOf = (/** @type {View | string | undefined} */ view) => (typeof view === "object" ? `${view.tag} ${view.props.key}` : "");
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const key = node instanceof Text ? "" : keyOf(shown.get(node)) || "foreign";
    if (!spare.get(key)?.push(node)) spare.set(key, [node]);
  }
  const nodes = views.map((view) => spare.get(keyOf(view))?.shift() ?? create(view, parent));
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let place = parent.firstChild;
  nodes.forEach((node, i) => {
    if (node === place) place = node.nextSibling;
    else parent.insertBefore(node, place);
    const view = views[i];
    if (typeof view === "object") update(/** @type {HTMLElement} */ (node), view);
    else if (node.nodeValue !== view) node.nodeValue = view;
  });
}

/** @param {View | string} view @param {Element} parent */
function create(view, parent) {
  if (typeof view === "string") return new Text(view);
  return document.createElementNS(view.tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, view.tag);
}

/** @param {HTMLElement} element @param {View} view */
function update(element, view) {
  const old = shown.get(element)?.props;
  shown.set(element, view);
  patch(element, view.children);
  for (const name in { ...old, ...view.props }) {
    const value = view.props[name];
    if (name === "key" || value === old?.[name]) continue;
    if (name === "css") {
      for (const property in value) element.style.setProperty(property, value[property]);
    } else if (name === "initial") {
      if (!old) Object.assign(element, { value });
    } else if (name.startsWith("on") || name === "value" || name === "checked") {
      Object.assign(element, { [name]: value });
    } else if (value === undefined || value === null || (value === false && !name.startsWith("aria-"))) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value);
    }
  }
}

/**
 * Handles the arrow keys, Home and End for a list whose items have `data-item`.
 * @param {KeyboardEvent} event
 * @returns {HTMLElement | undefined} the item that took the focus
 */
export function rove(event) {
  const items = [.../** @type {HTMLElement} */ (event.currentTarget).querySelectorAll("[data-item]")];
  const at = items.indexOf(/** @type {Element} */ (event.target));
  const to = { ArrowUp: at - 1, ArrowLeft: at - 1, ArrowDown: at + 1, ArrowRight: at + 1, Home: 0, End: items.length - 1 }[event.key];
  if (at < 0 || to === undefined || event.altKey || event.metaKey) return undefined;
  event.preventDefault();
  const item = /** @type {HTMLElement | undefined} */ (items[to]);
  item?.focus();
  return item;
}
