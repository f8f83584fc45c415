// Two panes with a handle between them, which the pointer or the arrow keys move. The style sheet
// says whether they stand side by side.
import { div, element } from "./dom.js";
import { changeSetting, setting } from "./settings.js";

/**
 * If one of the panes is missing, the other is given back as it is.
 * @param {string} name
 * @param {HTMLElement | null} first
 * @param {HTMLElement | null} second
 * @param {number} usual The first pane's share, in percent.
 */
export function splitPanes(name, first, second, usual) {
  if (!first || !second) return first ?? second;
  const [LEAST, MOST, STEP] = [10, 90, 3];
  const handle = element("div", {
    class: "handle",
    role: "separator",
    tabindex: 0,
    "aria-label": `Size of the ${name}`,
  });
  const node = div(`split split-${name}`, first, handle, second);
  const isColumn = () => getComputedStyle(node).flexDirection === "column";
  let share = usual;

  /** @param {number} wanted */
  function resize(wanted, isChoice = true) {
    share = Math.min(MOST, Math.max(LEAST, wanted));
    node.style.setProperty(`--${name}-share`, `${share}%`);
    handle.ariaValueNow = share.toFixed(0);
    if (isChoice) changeSetting(`split.${name}`, String(share));
  }

  handle.addEventListener("focus", () => {
    handle.ariaOrientation = isColumn() ? "horizontal" : "vertical";
  });
  handle.addEventListener("pointerdown", (event) => handle.setPointerCapture(event.pointerId));
  handle.addEventListener("pointermove", (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    const { top, left, width, height } = node.getBoundingClientRect();
    resize(100 * (isColumn() ? (event.clientY - top) / height : (event.clientX - left) / width));
  });
  handle.addEventListener("dblclick", () => resize(usual));
  handle.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    resize(share + step * STEP);
  });
  resize(Number(setting(`split.${name}`)) || usual, false);
  return node;
}
