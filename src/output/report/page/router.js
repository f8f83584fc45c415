// The address says what is shown, as `#tab?name=value`. Links, reloads and the browser's Back all
// come here, and the view is then made to fit the address. No element may have a tab's name for its
// id, or the browser would give it the focus when a large file has loaded.
import { byId, nearest } from "./dom.js";
import { rescueFocus, restorePlaces, savePlaces } from "./places.js";

/** @import { Places } from "./places.js" */

/** These stay as they are when a link leads elsewhere in the same tab. */
const STICKY_PARAMS = ["q", "sort"];
/** Browsers drop changes of the address that come much faster than this. */
const WRITE_GAP_MS = 80;

export const route = {
  tab: "",
  params: new URLSearchParams(),
  /** Names this entry of the browser's history. */
  entry: 0,
  /** @type {HTMLElement | null} */
  shown: null,
  /** @type {(signal: AbortSignal) => Promise<HTMLElement>} */
  show: async () => document.body,
  showing: new AbortController(),
  /** @type {Map<number, Places>} */
  placesByEntry: new Map(),
  /** @type {Map<string, { address: string, places: Places }>} */
  lastInTab: new Map(),
  writtenAt: -Infinity,
  writeTimer: 0,
};

/**
 * @param {string} tab
 * @param {Params} params
 */
export function addressOf(tab, params = {}) {
  const pairs = Object.entries(params)
    .filter(([, value]) => value !== null && value !== undefined && value !== "")
    .map(([name, value]) => [name, String(value)]);
  return pairs.length ? `#${tab}?${new URLSearchParams(pairs)}` : `#${tab}`;
}

/** @param {Params} changes */
export function addressWith(changes = {}) {
  return addressOf(route.tab, { ...Object.fromEntries(route.params), ...changes });
}

/** @param {string} address */
function adopt(address) {
  const [, tab, query] = address.match(/^#?([^?]*)\??(.*)$/s) ?? [];
  route.tab = tab;
  route.params = new URLSearchParams(query);
}

function writeAddress() {
  clearTimeout(route.writeTimer);
  route.writtenAt = performance.now();
  const places = route.placesByEntry.get(route.entry);
  history.replaceState({ entry: route.entry, places }, "", addressWith());
  delete document.body.dataset.addressPending;
}

function writeAddressSoon() {
  const wait = route.writtenAt + WRITE_GAP_MS - performance.now();
  clearTimeout(route.writeTimer);
  document.body.dataset.addressPending = "";
  if (wait > 0) route.writeTimer = setTimeout(writeAddress, wait);
  else writeAddress();
}

/**
 * For a view that has changed by itself, as by a search: the address follows, with no new entry.
 * @param {Params} changes
 */
export function amendAddress(changes) {
  adopt(addressWith(changes));
  writeAddressSoon();
}

/** @param {Element | null} focused */
function rememberPlaces(focused = document.activeElement) {
  if (!route.shown) return;
  const places = savePlaces(route.shown, focused);
  route.placesByEntry.set(route.entry, places);
  route.lastInTab.set(route.tab, { address: addressWith(), places: { ...places, focus: null } });
}

/** @param {Places} [places] */
async function showAddress(places) {
  route.showing.abort();
  const { signal } = (route.showing = new AbortController());
  byId("main").ariaBusy = "true";
  const view = await route.show(signal);
  if (signal.aborted) return;
  if (places) restorePlaces(view, places);
  if (route.shown) rescueFocus(view);
  route.shown = view;
  byId("main").ariaBusy = "false";
}

/**
 * @param {string} address
 * @param {{ replace?: boolean, from?: Element, places?: Places }} options
 */
export function navigate(address, { replace = false, from, places } = {}) {
  const { tab, params } = route;
  const before = addressWith();
  if (!replace) {
    rememberPlaces(from);
    writeAddress();
  }
  adopt(address);
  for (const name of tab === route.tab ? STICKY_PARAMS : [])
    if (params.has(name) && !route.params.has(name)) route.params.set(name, params.get(name) ?? "");
  if (replace || addressWith() === before) {
    writeAddressSoon();
  } else {
    route.entry = Math.random();
    history.pushState({ entry: route.entry }, "", addressWith());
  }
  showAddress(places);
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = nearest(event, "a[href^='#']");
  const wantsAnotherWindow = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || wantsAnotherWindow) return;
  event.preventDefault();
  const address = link.getAttribute("href") ?? "";
  // A tab opens as it was left.
  const last =
    link.closest("#tabs") && address !== `#${route.tab}`
      ? route.lastInTab.get(address.slice(1))
      : undefined;
  navigate(last?.address ?? address, { from: link, places: last?.places });
}

function readAddress() {
  clearTimeout(route.writeTimer);
  delete document.body.dataset.addressPending;
  rememberPlaces();
  adopt(location.hash);
  route.entry = history.state?.entry ?? Math.random();
  showAddress(route.placesByEntry.get(route.entry) ?? history.state?.places);
}

/** @param {typeof route.show} show Shows what `route` says, and gives the view's element. */
export function startRouter(show) {
  route.show = show;
  document.addEventListener("click", followLink);
  addEventListener("popstate", readAddress);
  addEventListener("beforeunload", () => {
    rememberPlaces();
    writeAddress();
  });
  readAddress();
}
