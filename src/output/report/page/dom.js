// The only ways in which elements are made. Text is never parsed as markup.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Replaces an element's children, and skips those that are false, null or empty.
 * @template {Element} T
 * @param {T} node
 * @param {(Child | Child[])[]} children
 */
export function fill(node, ...children) {
  if (node.firstChild) node.replaceChildren();
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 */
function withAttributes(node, attributes) {
  for (const name in attributes) {
    const value = attributes[name];
    if (value !== null && value !== undefined) node.setAttribute(name, String(value));
  }
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function element(tag, attributes, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), ...children);
}

/**
 * @param {string} classes
 * @param {(Child | Child[])[]} children
 */
export function div(classes, ...children) {
  return element("div", { class: classes || null }, ...children);
}

/**
 * @param {string} classes
 * @param {(Child | Child[])[]} children
 */
export function span(classes, ...children) {
  return element("span", { class: classes || null }, ...children);
}

/**
 * An element of SVG. The namespace is taken from one, so that the page holds no URL at all.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function shape(tag, attributes, ...children) {
  const node = document.createElementNS(byId("svg").namespaceURI, tag);
  return fill(withAttributes(node, attributes), ...children);
}

/**
 * @param {string} text
 * @param {() => void} action
 * @param {Attributes} attributes
 */
export function button(text, action, attributes = {}) {
  const node = element("button", attributes, text);
  node.addEventListener("click", action);
  return node;
}

/**
 * @param {string} label
 * @param {(query: string) => void} action
 */
export function searchBox(label, action) {
  const node = element("input", {
    type: "search",
    placeholder: `${label}  ( / )`,
    "aria-label": label,
    autocapitalize: "off",
    spellcheck: false,
  });
  node.addEventListener("input", () => action(node.value));
  return node;
}

/**
 * The nearest element that matches, from where an event happened.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function nearest(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/** @param {string} name A kind of code, or a category of time. */
export function swatch(name) {
  return span(`swatch is-${name}`);
}

let measuredWidth = 0;

/** Of one character of code, in pixels. */
export function characterWidth() {
  if (!measuredWidth) {
    const probe = element("span", { class: "mono", style: "position: fixed" }, "0".repeat(100));
    document.body.append(probe);
    measuredWidth = probe.getBoundingClientRect().width / 100;
    probe.remove();
  }
  return measuredWidth;
}
