// The table of methods, with its search. Only the rows in view exist, so that any number scrolls
// alike. With a profile it also has what ran without code of its own, so that Self adds up to all.
import { button, characterWidth, div, element, fill, searchBox, span, swatch } from "./dom.js";
import { grouped, hex, percent, plural } from "./format.js";
import { bodyAddress, bodyParams, shareAddress } from "./links.js";
import { bodiesAt, isProfiled, report, tierOf } from "./model.js";
import { abbreviateApart } from "./names.js";
import { amendAddress, navigate, route } from "./router.js";
import { exactTest, parseAddress, queryTest, searchable } from "./search.js";

/**
 * @import { Searchable } from "./search.js"
 * @typedef {Entry & Searchable & { order: number, offset?: number }} Listed
 */

const ENTRY_HEIGHT = 42;

/** @param {Entry} entry */
function tierText({ body, share }) {
  if (body || !share) return body ? tierOf(body) : "";
  return share.host ? "inlined" : (!share.name && share.module) || share.kind;
}

/** @type {Record<string, (a: Listed, b: Listed) => number>} */
const ENTRY_ORDERS = {
  name: (a, b) => Number(a.name > b.name) - Number(a.name < b.name),
  tier: (a, b) => Number(tierText(a) > tierText(b)) - Number(tierText(a) < tierText(b)),
  size: (a, b) => (b.body?.size ?? 0) - (a.body?.size ?? 0),
  self: (a, b) => (b.share?.self ?? 0) - (a.share?.self ?? 0),
  total: (a, b) => (b.share?.total ?? 0) - (a.share?.total ?? 0),
  caused: (a, b) => (b.share?.caused ?? 0) - (a.share?.caused ?? 0),
};

/** The program's own come first among equals. */
function listEntries() {
  /** @type {Listed[]} */
  const entries = [];
  /** @type {(name: string, body: CodeBody | null, share: Share | null) => void} */
  const add = (name, body, share) => {
    const tiers = body?.method.bodies.map((each) => `${each.kind} ${each.tier ?? ""}`) ?? [];
    const module = body?.method.module ?? share?.module ?? "";
    const { text } = searchable(`${name}\n${tiers.join(" ")} ${share?.kind ?? ""} ${module}`);
    const isOwn = body?.method.own || share?.own;
    entries.push({ name, body, share, text, order: entries.length - (isOwn ? 1e9 : 0) });
  };
  for (const { name, running, shares } of report.methods) {
    for (const share of isProfiled() ? shares : []) add(name, share.body, share);
    if (!isProfiled() || !shares.length) add(name, running, null);
  }
  for (const share of isProfiled() ? report.shares : [])
    if (!share.body) add(share.label, null, share);
  return entries.sort((a, b) => a.order - b.order);
}

export class MethodTable {
  constructor() {
    this.entries = listEntries();
    this.found = this.entries;
    /** @type {string | null} */
    this.query = null;
    /** @type {string | null} */
    this.order = null;
    /** @type {Method | Share | null} */
    this.chosen = null;
    /** The row that the keys last led to. */
    this.cursor = -1;
    this.search = searchBox("Name or address", (q) => {
      amendAddress({ q });
      this.update();
    });
    this.search.id = "search";
    this.count = element("span", { id: "count", class: "dim", role: "status" });
    this.columns = element("div", { id: "columns" });
    this.rows = element("div", { id: "rows" });
    this.list = element(
      "div",
      { role: "listbox", tabindex: 0, "aria-label": "Methods", "data-place": "Methods" },
      this.rows,
    );
    this.list.dataset.landing = "";
    this.node = element(
      "section",
      { id: "table", "aria-label": "All methods" },
      div("bar", this.search, this.count),
      this.columns,
      this.list,
    );
    this.list.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.list);
    // A row is made anew whenever the list moves, so the list keeps the focus for it.
    this.rows.addEventListener("mousedown", (event) => {
      event.preventDefault();
      this.list.focus({ preventScroll: true });
    });
    for (const node of [this.search, this.list])
      node.addEventListener("keydown", (event) => this.onKey(/** @type {KeyboardEvent} */ (event)));
    /** On a narrow screen, the method covers the list. */
    this.isAlone = () => false;
  }

  /** @param {Listed} entry */
  addressOf({ body, share, offset }) {
    const view = route.params.get("view");
    if (body) return bodyAddress(body, { ...bodyParams(body, offset), view });
    return shareAddress(/** @type {Share} */ (share));
  }

  chosenIndex() {
    const isChosen = (/** @type {Listed} */ entry) =>
      (entry.body?.method ?? entry.share) === this.chosen;
    // A method that ran as two kinds of code has two rows.
    const last = this.found[this.cursor];
    return last && isChosen(last) ? this.cursor : this.found.findIndex(isChosen);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const page = Math.floor(this.list.clientHeight / ENTRY_HEIGHT);
    const ends = event.target === this.list ? Infinity : undefined;
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Enter: 0 };
    const step = { ...steps, End: ends, Home: ends && -ends }[event.key];
    if (step === undefined || event.altKey || !this.found.length) return;
    event.preventDefault();
    this.cursor = Math.max(0, Math.min(this.found.length - 1, this.chosenIndex() + step));
    const entry = this.found[this.cursor];
    this.choose(entry.body?.method ?? entry.share);
    if (!step || !this.isAlone()) navigate(this.addressOf(entry), { replace: step !== 0 });
  }

  /**
   * @param {number} index
   * @param {string} text Its name, made to fit.
   * @param {boolean} isChosen
   */
  row(index, text, isChosen) {
    const entry = this.found[index];
    const { name, body, share } = entry;
    const versions = body?.method.bodies.length ?? 1;
    const shares = /** @type {const} */ (["self", "total", "caused"]).map((key) =>
      span(key, share?.[key] ? percent(share[key], report.profile.total) : ""),
    );
    return element(
      "a",
      {
        id: `entry-${index}`,
        role: "option",
        href: this.addressOf(entry),
        style: `top: ${index * ENTRY_HEIGHT}px`,
        title: name,
        tabindex: -1,
        "aria-selected": isChosen,
        "aria-posinset": index + 1,
        "aria-setsize": this.found.length,
      },
      div("entry-name mono", swatch(body?.kind ?? share?.kind ?? ""), text),
      div(
        "figures",
        span("tier", tierText(entry), versions > 1 && ` +${versions - 1}`),
        span("size", body && grouped(body.size)),
        isProfiled() && shares,
      ),
    );
  }

  draw() {
    const { scrollTop, clientHeight, clientWidth } = this.list;
    const columns = Math.max(8, Math.floor((clientWidth - 38) / characterWidth()));
    const first = Math.max(0, Math.floor(scrollTop / ENTRY_HEIGHT) - 4);
    const end = Math.min(this.found.length, first + Math.ceil(clientHeight / ENTRY_HEIGHT) + 8);
    const chosen = this.chosenIndex();
    const names = this.found.slice(first, end).map(({ name }) => name);
    const rows = abbreviateApart(names, columns).map((text, i) =>
      this.row(first + i, text, first + i === chosen),
    );
    fill(this.rows, rows);
    this.columns.style.paddingRight = `${this.list.offsetWidth - clientWidth + 10}px`;
    if (chosen >= first && chosen < end)
      this.list.setAttribute("aria-activedescendant", `entry-${chosen}`);
    else this.list.removeAttribute("aria-activedescendant");
  }

  /** @param {string} order A column, with a minus sign for the other way round. */
  sort(order) {
    const [key, sign] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
    const compare = Object.hasOwn(ENTRY_ORDERS, key) ? ENTRY_ORDERS[key] : () => 0;
    this.entries.sort((a, b) => sign * compare(a, b) || a.order - b.order);
    const buttons = Object.keys(ENTRY_ORDERS).map((name) => {
      const isText = name === "name" || name === "tier";
      const arrow = name !== key ? "" : isText === sign > 0 ? "\u25b4" : "\u25be";
      const choose = () => {
        amendAddress({ sort: name === key && sign > 0 ? `-${name}` : name });
        this.update();
        /** @type {HTMLElement} */ (this.columns.querySelector(`.${name}`)).focus();
      };
      const title = name[0].toUpperCase() + name.slice(1) + arrow;
      return button(title, choose, { class: name, "aria-pressed": name === key });
    });
    fill(this.columns, buttons.slice(0, isProfiled() ? 6 : 3));
  }

  /**
   * An address finds the very version and instruction. A whole name comes before a part of one.
   * @param {string} query
   * @returns {Listed[]}
   */
  find(query) {
    if (!query.trim()) return this.entries;
    const address = parseAddress(query);
    const at = (address === null ? [] : bodiesAt(address)).map((body) => ({
      ...searchable(""),
      name: body.method.name,
      body,
      share: body.method.shares.find((share) => share.body?.kind === body.kind) ?? null,
      order: 0,
      offset: Number((address ?? 0n) - body.start),
    }));
    const named = this.entries.filter(queryTest(query));
    if (route.params.has("sort")) return [...at, ...named];
    const isExact = exactTest(query);
    return [...at, ...named.filter(isExact), ...named.filter((entry) => !isExact(entry))];
  }

  /** Follows the address's search and order. */
  update() {
    const query = route.params.get("q") ?? "";
    const order = route.params.get("sort") ?? (isProfiled() ? "self" : "");
    if (query === this.query && order === this.order) return;
    if (order !== this.order) this.sort(order);
    [this.query, this.order] = [query, order];
    if (this.search.value !== query) this.search.value = query;
    this.found = this.find(query);
    const address = this.found.length ? null : parseAddress(query);
    const unnamed = query.trim() ? "No name has all of these words." : "There are no methods.";
    const none = address === null ? unnamed : `No code in this report is at 0x${hex(address)}.`;
    this.list.dataset.none = this.found.length ? "" : none;
    this.count.textContent = plural(this.found.length, "method");
    this.rows.style.height = `${this.found.length * ENTRY_HEIGHT}px`;
    this.list.scrollTop = 0;
    this.draw();
  }

  /** @param {Method | Share | null} chosen */
  choose(chosen) {
    this.chosen = chosen;
    const top = this.chosenIndex() * ENTRY_HEIGHT;
    const { scrollTop, clientHeight } = this.list;
    if (top >= 0 && top < scrollTop) this.list.scrollTop = top;
    else if (top + ENTRY_HEIGHT > scrollTop + clientHeight)
      this.list.scrollTop = top + ENTRY_HEIGHT - clientHeight;
    this.draw();
  }
}
