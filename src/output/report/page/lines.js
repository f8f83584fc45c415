// A long list of lines, which may wrap. Those in view are made at once and the rest soon after, so
// a huge method opens as fast as a small one, and the browser's own search still finds all of it.
import { div, element, fill } from "./dom.js";
import { keepers } from "./places.js";

const CHUNK_LINES = 64;
export const LINE_HEIGHT = 19;

/** @implements {LineView} */
export class Lines {
  /**
   * @param {string} name
   * @param {number} count
   * @param {(index: number) => Child[]} makeLine Gives any headings, and then the line.
   */
  constructor(name, count, makeLine) {
    this.count = count;
    this.makeLine = makeLine;
    /** @type {(HTMLElement | undefined)[]} */
    this.lines = Array(count);
    this.chunks = Array.from({ length: Math.ceil(count / CHUNK_LINES) }, (_, index) => {
      const lines = Math.min(CHUNK_LINES, count - index * CHUNK_LINES);
      return element("div", { style: `height: ${lines * LINE_HEIGHT}px` });
    });
    this.unbuilt = new Set(this.chunks.keys());
    this.content = div("content", this.chunks);
    this.node = element(
      "div",
      { class: "lines mono", role: "region", tabindex: 0, "aria-label": name, "data-place": name },
      this.content,
    );
    /** Called when the first lines are there, and again when all are. */
    this.onBuilt = () => {};
    keepers.set(this.node, this);
  }

  /** @param {number} index */
  built(index) {
    return this.lines[index];
  }

  /** @param {number} chunk */
  build(chunk) {
    if (!this.unbuilt.delete(chunk)) return;
    /** @type {Child[]} */
    const children = [];
    for (let i = chunk * CHUNK_LINES; i < Math.min(this.count, (chunk + 1) * CHUNK_LINES); i++) {
      const made = this.makeLine(i);
      const line = (this.lines[i] = /** @type {HTMLElement} */ (made.at(-1)));
      line.dataset.line = String(i);
      children.push(...made);
    }
    fill(this.chunks[chunk], children).style.height = "";
  }

  /**
   * Where a line is, or will roughly be.
   * @param {number} index
   */
  topOf(index) {
    const chunk = this.chunks[Math.floor(index / CHUNK_LINES)];
    return this.lines[index]?.offsetTop ?? chunk.offsetTop + (index % CHUNK_LINES) * LINE_HEIGHT;
  }

  /** The first line in view, and how far it is below the top. */
  save() {
    const top = this.node.scrollTop;
    let [low, high] = [0, this.count - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.topOf(middle) < top) low = middle + 1;
      else high = middle;
    }
    return this.count ? [low, this.topOf(low) - top] : [0, 0];
  }

  /** @param {number[]} place */
  restore([index, below]) {
    if (index >= this.count) return;
    const from = Math.max(0, index - below / LINE_HEIGHT);
    const to = from + innerHeight / LINE_HEIGHT;
    for (let chunk = Math.floor(from / CHUNK_LINES); chunk <= to / CHUNK_LINES; chunk++)
      this.build(chunk);
    this.node.scrollTop = this.topOf(index) - below;
  }

  /** @param {number} index */
  reveal(index) {
    const { scrollTop, clientHeight } = this.node;
    const line = this.lines[index];
    const top = line ? line.offsetTop - scrollTop : -1;
    if (!line || top < 0 || top + line.offsetHeight > clientHeight)
      this.restore([index, Math.floor(clientHeight / 3)]);
  }

  /** @param {number} index */
  start(index) {
    if (index < CHUNK_LINES) this.restore([0, LINE_HEIGHT * 8]);
    this.reveal(index);
    this.onBuilt();
    this.buildRestSoon();
  }

  buildRestSoon() {
    this.node.ariaBusy = String(this.unbuilt.size > 0);
    if (!this.unbuilt.size) return;
    requestAnimationFrame(() => setTimeout(() => this.buildMore()));
  }

  /** Lines that wrap are taller than was assumed, so the one in view is held in its place. */
  buildMore() {
    if (!this.node.isConnected) return;
    const [index, below] = this.save();
    const distance = (/** @type {number} */ chunk) => Math.abs(chunk - index / CHUNK_LINES);
    const top = this.topOf(index);
    for (const chunk of [...this.unbuilt].sort((a, b) => distance(a) - distance(b)).slice(0, 4))
      this.build(chunk);
    if (this.topOf(index) !== top) this.node.scrollTop = this.topOf(index) - below;
    if (!this.unbuilt.size) this.onBuilt();
    this.buildRestSoon();
  }
}
