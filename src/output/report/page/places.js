// Where the reader was in a view: how far each part was scrolled, and what had the focus. A part
// that scrolls has a name in `data-place`.

/**
 * @typedef {{ save(): number[], restore(place: number[]): void }} Keeper
 * @typedef {{ scrolls: Record<string, number[]>, focus: string | null }} Places
 */

/** @type {WeakMap<Element, Keeper>} For the parts whose place is more than an offset in pixels. */
export const keepers = new WeakMap();

/** @param {HTMLElement} view */
function scrollingParts(view) {
  /** @type {NodeListOf<HTMLElement>} */
  const inside = view.querySelectorAll("[data-place]");
  return [view, ...inside].filter((part) => part.dataset.place && part.clientHeight);
}

/**
 * A selector that finds it again, or its like, after the view was built anew.
 * @param {Element} node
 */
function selectorOf(node) {
  return ["data-place", "data-line", "href"]
    .map((name) => {
      const value = node.closest(`[${name}]`)?.getAttribute(name);
      // A row of a list is gone when the list scrolls, and the list has the focus for it.
      const isWanted = value && !(name === "href" && node.matches("[role=option]"));
      return isWanted ? `[${name}="${CSS.escape(value)}"]` : "";
    })
    .join(" ")
    .trim();
}

/**
 * @param {HTMLElement} view
 * @param {Element | null} focused
 * @returns {Places}
 */
export function savePlaces(view, focused) {
  const scrolls = scrollingParts(view).map((part) => [
    part.dataset.place,
    keepers.get(part)?.save() ?? [part.scrollLeft, part.scrollTop],
  ]);
  const focus = focused && view.contains(focused) ? selectorOf(focused) : "";
  return { scrolls: Object.fromEntries(scrolls), focus: focus || null };
}

/**
 * @param {HTMLElement} view
 * @param {Places} places
 */
export function restorePlaces(view, { scrolls, focus }) {
  for (const part of scrollingParts(view)) {
    const place = scrolls[part.dataset.place ?? ""];
    const keeper = keepers.get(part);
    if (place && keeper) keeper.restore(place);
    else if (place) part.scrollTo(place[0], place[1]);
  }
  const focused = focus && document.querySelector(focus);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

/**
 * If what had the focus is gone or hidden, the view's heading takes it.
 * @param {HTMLElement} view
 */
export function rescueFocus(view) {
  const focused = document.activeElement;
  if (focused !== document.body && focused?.getClientRects().length) return;
  /** @type {HTMLElement[]} */
  const landings = [view, ...view.querySelectorAll("*[data-landing]")].filter(
    (node) => node instanceof HTMLElement,
  );
  const shown = landings.filter((node) => "landing" in node.dataset && node.clientHeight);
  shown.at(-1)?.focus({ preventScroll: true });
}
