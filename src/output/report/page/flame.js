// The flame graph, callers on top. A frame is exactly as wide as its share, and zooming moves no
// frame to another row. Only the rows near the view exist, since an overflowed stack has a
// quarter of a million.
import { characterWidth, div, element, fill, nearest, searchBox, span, swatch } from "./dom.js";
import { dotted, largest, percent, plural } from "./format.js";
import { linkTo, shareAddress } from "./links.js";
import { isProfiled, report } from "./model.js";
import { abbreviate } from "./names.js";
import { records, unpack } from "./packs.js";
import { addressWith, amendAddress, navigate } from "./router.js";
import { queryTest, searchable } from "./search.js";

/**
 * @typedef {object} Frame
 * @property {number} number
 * @property {string} name
 * @property {string} colour
 * @property {Share | null} share null unless it stands for one method.
 * @property {number} samples
 * @property {number} start The samples to its left.
 * @property {number} depth
 * @property {Frame | null} parent
 * @property {Frame[]} children The widest first.
 */

const [FRAME_HEIGHT, FRAME_WIDTH_MIN] = [20, 0.5];
/** How far above and below the view frames are drawn, in pixels. */
const FRAMES_MARGIN = 600;

/** @returns {Promise<Frame[]>} A parent comes before its children. */
async function loadFrames() {
  const blank = { colour: "unknown", share: null, start: 0, depth: 0, parent: null };
  /** @type {Frame[]} */
  const frames = [
    { ...blank, number: 0, name: "all", samples: report.profile.total, children: [] },
  ];
  /** @type {TreeRecord[]} */
  const stored = records((await unpack("tree")).tree);
  for (const { up, samples, share: number } of stored) {
    const parent = frames[frames.length - up];
    const share = report.shares[number];
    const frame = {
      number: frames.length,
      name: !share ? "[incomplete]" : share.name ? share.label : `[${share.module ?? "unknown"}]`,
      colour: share?.own ? "own" : (share?.kind ?? "unknown"),
      share: share?.name ? share : null,
      samples,
      start: 0,
      depth: parent.depth + 1,
      parent,
      children: [],
    };
    frames.push(frame);
    parent.children.push(frame);
  }
  for (const { children, start } of frames) {
    children.sort((a, b) => b.samples - a.samples);
    children.reduce((next, child) => (child.start = next) + child.samples, start);
  }
  return frames;
}

/** @param {Frame} frame */
function frameAmount({ samples }) {
  const count = plural(samples, isProfiled() ? "sample" : "thread");
  return `${percent(samples, report.profile.total)}, ${count}`;
}

/** @implements {View} */
export class FlameGraph {
  constructor() {
    /** @type {Frame[]} */
    this.frames = [];
    this.zoomed = 0;
    this.cursor = 0;
    /** The scroll at which the frames were drawn. */
    this.drawnAt = 0;
    /** @type {Set<string> | null} The names that the search has found. */
    this.matches = null;
    this.search = searchBox("Highlight frames", (q) => {
      amendAddress({ q });
      this.highlight(q);
      this.draw();
    });
    this.found = element("span", { id: "flame-found", role: "status" });
    this.legend = element("ul", { class: "legend" });
    this.about = element("div", { id: "flame-about" });
    this.picture = element("div", { id: "frames" });
    this.tree = element(
      "div",
      { role: "tree", tabindex: 0, "aria-label": "Flame graph", "data-place": "Flame graph" },
      this.picture,
    );
    this.tree.dataset.landing = "";
    const bar = div("bar", this.search, this.found, this.legend);
    this.node = element("div", { id: "flame-view" }, bar, this.tree, this.about);
    this.listen();
  }

  listen() {
    const frameAt = (/** @type {Event} */ event) =>
      this.frames[Number(nearest(event, ".frame")?.dataset.frame)];
    this.tree.addEventListener("click", (event) => {
      const frame = frameAt(event);
      if (frame) this.zoomTo(frame);
    });
    this.tree.addEventListener("dblclick", () => this.open(this.frames[this.zoomed]));
    this.tree.addEventListener("pointerover", (event) => this.describe(frameAt(event)));
    this.tree.addEventListener("pointerleave", () => this.describe());
    this.tree.addEventListener("keydown", (event) => this.onKey(event));
    this.tree.addEventListener("scroll", () => {
      if (Math.abs(this.tree.scrollTop - this.drawnAt) > FRAMES_MARGIN / 2) this.draw();
    });
    new ResizeObserver(() => this.draw()).observe(this.tree);
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.cursor = frame.number;
    if (frame.number !== this.zoomed) navigate(addressWith({ zoom: frame.number || null }));
  }

  /** @param {Frame} frame */
  open({ share }) {
    if (share) navigate(shareAddress(share));
  }

  /**
   * The frames that the arrow keys lead to, within what is zoomed to.
   * @param {Frame} frame
   * @returns {Record<string, Frame | null | undefined>}
   */
  neighbours(frame) {
    const zoomed = this.frames[this.zoomed];
    const isShown = (/** @type {Frame} */ other) =>
      other.start < zoomed.start + zoomed.samples && zoomed.start < other.start + other.samples;
    const row = this.frames.filter((other) => other.depth === frame.depth && isShown(other));
    const index = row.sort((a, b) => a.start - b.start).indexOf(frame);
    let leaf = frame;
    for (let child; (child = leaf.children.find(isShown)); ) leaf = child;
    return {
      ArrowUp: frame.parent,
      ArrowDown: frame.children.find(isShown),
      ArrowLeft: row[index - 1],
      ArrowRight: row[index + 1],
      Home: this.frames[0],
      End: leaf,
    };
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const frame = this.frames[this.cursor];
    const neighbours = this.neighbours(frame);
    if (event.key === "Enter" || event.key === " ") this.zoomTo(frame);
    else if (event.key === "Escape") this.zoomTo(this.frames[0]);
    else if (event.key === "o") this.open(frame);
    else if (event.key in neighbours) {
      this.cursor = (neighbours[event.key] ?? frame).number;
      this.draw();
      this.revealCursor();
    } else return;
    event.preventDefault();
  }

  revealCursor() {
    this.picture.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Frame} frame The one under the pointer, or else the cursor's. */
  describe(frame = this.frames[this.cursor]) {
    if (!frame) return;
    const columns = Math.floor(this.node.clientWidth / characterWidth()) - 4;
    const { share, name } = frame;
    const link = linkTo(share && shareAddress(share), name, abbreviate(name, columns));
    const facts = frame.parent
      ? dotted(frameAmount(frame), share?.kind, share?.module)
      : dotted(frameAmount(frame), !isProfiled() && "no profile, so each stack counts once");
    const keys = "Click or Enter zooms \u00b7 double-click or O opens \u00b7 Esc resets";
    fill(this.about, div("mono", link), div("bar dim", span("", facts), span("keys", keys)));
  }

  /** @param {string} query */
  highlight(query) {
    const test = queryTest(query);
    const names = query.trim() ? [...new Set(this.frames.slice(1).map(({ name }) => name))] : null;
    this.matches = names && new Set(names.filter((name) => test(searchable(name))));
    let samples = 0;
    for (let frame, pending = names ? [this.frames[0]] : []; (frame = pending.pop());) {
      if (this.matches?.has(frame.name)) samples += frame.samples;
      else for (const child of frame.children) pending.push(child);
    }
    this.found.textContent = names && `${percent(samples, report.profile.total)} match`;
  }

  /**
   * @param {Frame} frame
   * @param {Frame} zoomed
   * @param {number} pixels Of the whole width.
   */
  box(frame, zoomed, pixels) {
    const isAbove = frame.depth < zoomed.depth;
    const left = isAbove ? 0 : (frame.start - zoomed.start) / zoomed.samples;
    const width = isAbove ? 1 : frame.samples / zoomed.samples;
    const columns = Math.floor((width * pixels - 8) / characterWidth());
    const isFaded = this.matches ? !this.matches.has(frame.name) : isAbove;
    return element(
      "div",
      {
        id: `frame-${frame.number}`,
        class: `frame mono is-${frame.colour}${isFaded ? " faded" : ""}${width * pixels < 4 ? " thin" : ""}`,
        style: `left: ${100 * left}%; width: ${100 * width}%; top: ${frame.depth * FRAME_HEIGHT}px`,
        title: `${frame.name}\n${frameAmount(frame)}`,
        role: "treeitem",
        "aria-level": frame.depth + 1,
        "aria-selected": frame.number === this.cursor,
        "data-frame": frame.number,
      },
      columns > 4 && abbreviate(frame.name, columns),
    );
  }

  draw() {
    const zoomed = this.frames[this.zoomed];
    const pixels = this.picture.clientWidth;
    if (!zoomed || !pixels) return;
    this.drawnAt = this.tree.scrollTop;
    const first = (this.drawnAt - FRAMES_MARGIN) / FRAME_HEIGHT;
    const last = (this.drawnAt + this.tree.clientHeight + FRAMES_MARGIN) / FRAME_HEIGHT;
    const shown = new Set();
    for (let frame, pending = [zoomed]; (frame = pending.pop());) {
      const isThin = (frame.samples / zoomed.samples) * pixels < FRAME_WIDTH_MIN;
      if (isThin || frame.depth > last) continue;
      if (frame.depth >= first) shown.add(frame);
      for (const child of frame.children) pending.push(child);
    }
    for (let frame = zoomed.parent; frame && frame.depth >= first; frame = frame.parent)
      if (frame.depth <= last) shown.add(frame);
    shown.add(this.frames[this.cursor]);
    fill(
      this.picture,
      [...shown].map((frame) => this.box(frame, zoomed, pixels)),
    );
    this.tree.setAttribute("aria-activedescendant", `frame-${this.cursor}`);
    this.describe();
  }

  async load() {
    this.frames = await loadFrames();
    // The height stays, so that zooming never scrolls.
    const rows = largest(this.frames.map(({ depth }) => depth)) + 1;
    this.picture.style.height = `${rows * FRAME_HEIGHT}px`;
    const colours = [...new Set(this.frames.slice(1).map(({ colour }) => colour))].sort();
    const title = (/** @type {string} */ name) => (name === "own" ? "the program's own" : name);
    fill(
      this.legend,
      colours.map((name) => element("li", {}, swatch(name), title(name))),
    );
  }

  /**
   * @param {URLSearchParams} params
   * @param {AbortSignal} signal
   */
  async show(params, signal) {
    const isFirst = !this.frames.length;
    if (isFirst) await this.load();
    signal.throwIfAborted();
    const asked = this.frames[Number(params.get("zoom"))];
    this.cursor = this.zoomed = asked?.number ?? 0;
    this.search.value = params.get("q") ?? "";
    this.highlight(this.search.value);
    if (!asked) this.found.textContent = `This graph has no frame ${params.get("zoom")}.`;
    if (isFirst) this.tree.scrollTop = (this.frames[this.zoomed].depth - 3) * FRAME_HEIGHT;
    this.draw();
    if (!isFirst && this.zoomed) this.revealCursor();
  }
}
