// The only way that the page makes elements. A string always becomes a text node, never markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

const isPresent = (value) => value !== null && value !== undefined && value !== false;

/** Nested lists of children as one list, without those that a condition left out. */
export const present = (...children) => children.flat(Infinity).filter(isPresent);

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length > 0) element.classList.add(...classes);
  element.append(...present(rest));
  return element;
}

/** `h("a.button", { href }, "Open")`. The attributes may be left out. */
export const h = (selector, ...rest) => build((tag) => document.createElement(tag), selector, rest);

/** Likewise for SVG. */
export const svg = (selector, ...rest) => build((tag) => document.createElementNS(SVG_NAMESPACE, tag), selector, rest);

/** Replaces the element's children. If one had the focus, its successor with the same `data-focus` takes it. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const mark = focused?.dataset.focus;
  element.replaceChildren(...present(children));
  if (!focused || focused.isConnected) return;
  const successor = mark && element.querySelector(`[data-focus="${CSS.escape(mark)}"]`);
  (successor || document.querySelector("main")).focus({ preventScroll: true });
}
