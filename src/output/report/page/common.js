/* exported data, index, methods, methodById, element, shape, byId, hex, percent, heat, plural,
   swatch, methodLink */
// The page's data, and the only ways in which elements are made. Text is never parsed as markup.

function byId(id) {
  return document.getElementById(id);
}

function data(name, id) {
  const holder = byId(`${name}-${id}`);
  return holder && JSON.parse(holder.textContent);
}

const index = data("index", 0);
const methods = index.methods.map(
  ([id, name, kind, tier, size, address, module, samples, fate]) => ({
    id,
    name: name ?? "?",
    kind,
    tier,
    size,
    address,
    module,
    samples,
    fate,
  }),
);
const methodById = new Map(methods.map((method) => [method.id, method]));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child != null && child !== false) node.append(child);
  return node;
}

function element(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

// The namespace is taken from an element, so that the page holds no address at all.
const svgNamespace = byId("svg").namespaceURI;

function shape(tag, attributes, ...children) {
  return fill(document.createElementNS(svgNamespace, tag), attributes, children);
}

function hex(number, digits = 1) {
  return number.toString(16).padStart(digits, "0");
}

function percent(part, whole) {
  return `${((100 * part) / whole).toFixed(1)}%`;
}

function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function heat(samples, most) {
  return samples ? `rgba(var(--heat), ${(0.1 + (0.45 * samples) / most).toFixed(2)})` : null;
}

function swatch(kind) {
  return element("span", {
    class: "swatch",
    style: `background: var(--${kind === "dynamic" ? "jit" : kind})`,
  });
}

// Plain text where the page does not have the method.
function methodLink(id, text) {
  return methodById.has(id) ? element("a", { href: `#method-${id}` }, text) : text;
}
