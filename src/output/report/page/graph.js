// A method's control-flow graph, which can be dragged, zoomed and fitted. A block gets its text
// when it comes into view.
import { button, characterWidth, div, element, fill, nearest, shape, span } from "./dom.js";
import { heat, hex, largest, percent, sum } from "./format.js";
import { layOut } from "./layout.js";
import { LINE_HEIGHT } from "./lines.js";
import { heatOfRows, instruction, namedBy } from "./listing.js";
import { abbreviate, cutMiddle } from "./names.js";
import { keepers } from "./places.js";
import { amendAddress, route } from "./router.js";

const [BLOCK_NAME_COLUMNS, BLOCK_PADDING] = [40, 8];
const [ZOOM_STEP, ZOOM_MAX, ZOOM_READABLE, ZOOM_WITH_TEXT] = [1.3, 2, 0.7, 0.25];

/** @param {Row} row */
function blockComment(row) {
  const text = row.name ?? row.variables ?? "";
  return (text.startsWith('"') ? cutMiddle : abbreviate)(text, BLOCK_NAME_COLUMNS);
}

/** @implements {LineView} */
export class FlowGraph {
  /** @param {Code} code */
  constructor(code) {
    this.code = code;
    this.heat = heatOfRows(code.rows);
    this.comments = code.rows.map(blockComment);
    this.layout = layOut(
      code.blocks.map((block) => this.sizeOf(block)),
      code.blocks.map((block) => block.exits.map((exit) => exit.to)),
    );
    /** @type {HTMLElement[]} */
    this.lines = [];
    this.zoom = 1;
    this.boxes = this.layout.boxes.map(({ left, top, width, height }, index) => {
      const place = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
      const isHot = this.samplesOf(code.blocks[index]) > 0;
      return element("div", { class: `block${isHot ? " sampled" : ""}`, style: place });
    });
    this.picture = div("picture", this.drawEdges(), this.boxes);
    this.extent = div("extent", this.picture);
    this.node = element(
      "div",
      { class: "graph mono", role: "region", tabindex: 0, "aria-label": "Control flow" },
      this.extent,
    );
    this.node.dataset.place = "Control flow";
    this.controls = span(
      "controls",
      button("\u2212", () => this.zoomTo(this.zoom / ZOOM_STEP), { "aria-label": "Zoom out" }),
      button("+", () => this.zoomTo(this.zoom * ZOOM_STEP), { "aria-label": "Zoom in" }),
      button("Fit", () => this.zoomTo(this.fittingZoom())),
      button("100%", () => this.zoomTo(1)),
    );
    keepers.set(this.node, this);
    this.listen();
  }

  /** @param {Block} block */
  samplesOf({ first, end }) {
    return sum(this.heat.counts.slice(first, end));
  }

  /** @param {Block} block */
  sizeOf({ first, end }) {
    const columns = this.code.rows.slice(first, end).map((row, i) => {
      const comment = this.comments[first + i];
      return row.text.length + (comment ? comment.length + 2 : 0);
    });
    return {
      width: Math.ceil(largest([20, ...columns]) * characterWidth()) + 2 * BLOCK_PADDING + 2,
      height: (end - first + 1) * LINE_HEIGHT + BLOCK_PADDING,
    };
  }

  drawEdges() {
    const { width, height, edges } = this.layout;
    const kinds = this.code.blocks.flatMap((block) => block.exits.map((exit) => exit.kind));
    const paths = edges.flatMap(({ path, tip, isLoop }, i) => {
      const kind = isLoop ? "loop" : kinds[i];
      return [
        shape("path", { class: `edge ${kind}`, d: path }),
        tip && shape("path", { class: `tip ${kind}`, d: tip }),
      ];
    });
    return shape("svg", { width, height, "aria-hidden": true }, paths);
  }

  /** @param {number} index */
  writeBlock(index) {
    if (this.boxes[index].firstChild) return;
    const block = this.code.blocks[index];
    const { rows } = this.code;
    const { label, region, offset } = rows[block.first];
    const samples = this.samplesOf(block);
    const title = [label, `+0x${hex(offset)}`, region].filter(Boolean).join("  ");
    for (let i = block.first; i < block.end; i++) {
      const named = rows[i].name?.startsWith('"') ? null : namedBy(rows[i], () => this.comments[i]);
      this.lines[i] = element(
        "div",
        { class: "line", "data-line": i, style: heat(this.heat.counts[i], this.heat.most) },
        instruction(rows[i]),
        this.comments[i] && span("comment", "  ", named ?? this.comments[i]),
      );
    }
    const share = samples > 0 && span("", percent(samples, this.heat.total));
    const head = element("div", { class: "block-head", title }, span("", title), share);
    fill(this.boxes[index], head, this.lines.slice(block.first, block.end));
  }

  /** What is in view, in the layout's own pixels. */
  window() {
    const [outer, inner] = [this.node, this.extent].map((node) => node.getBoundingClientRect());
    return {
      left: (outer.left - inner.left) / this.zoom,
      top: (outer.top - inner.top) / this.zoom,
      width: this.node.clientWidth / this.zoom,
      height: this.node.clientHeight / this.zoom,
    };
  }

  writeBlocksInView() {
    if (this.zoom < ZOOM_WITH_TEXT) return;
    const { left, top, width, height } = this.window();
    this.layout.boxes.forEach((box, index) => {
      const isNear =
        Math.abs(box.left + box.width / 2 - left - width / 2) < box.width / 2 + width &&
        Math.abs(box.top + box.height / 2 - top - height / 2) < box.height / 2 + height;
      if (isNear) this.writeBlock(index);
    });
  }

  fittingZoom() {
    const { offsetWidth, offsetHeight } = this.node;
    return Math.min(
      1,
      (offsetWidth - 2) / this.layout.width,
      (offsetHeight - 2) / this.layout.height,
    );
  }

  /** The zoom, and the point of the layout that is in the middle. */
  save() {
    const { left, top, width, height } = this.window();
    return [this.zoom, left + width / 2, top + height / 2];
  }

  /** @param {number[]} place */
  restore([zoom, x, y]) {
    this.zoom = zoom;
    this.extent.style.width = `${this.layout.width * zoom}px`;
    this.extent.style.height = `${this.layout.height * zoom}px`;
    this.picture.style.transform = `scale(${zoom})`;
    this.picture.style.setProperty("--zoom", String(zoom));
    this.node.scrollTo(x * zoom - this.node.clientWidth / 2, y * zoom - this.node.clientHeight / 2);
    this.writeBlocksInView();
  }

  /**
   * @param {number} wanted
   * @param {{ x: number, y: number }} [pointer] What is under it stays there.
   */
  zoomTo(wanted, pointer) {
    const zoom = Math.min(ZOOM_MAX, Math.max(Math.min(this.fittingZoom(), 0.5), wanted));
    const [, x, y] = this.save();
    const { left, top } = this.node.getBoundingClientRect();
    const shift = pointer ? 1 / this.zoom - 1 / zoom : 0;
    const dx = ((pointer?.x ?? 0) - left - this.node.clientWidth / 2) * shift;
    const dy = ((pointer?.y ?? 0) - top - this.node.clientHeight / 2) * shift;
    this.restore([zoom, x + dx, y + dy]);
    if (!pointer) this.leaveBlankSpace();
    amendAddress({ zoom: zoom.toPrecision(3) });
  }

  /** The middle of a large graph is often empty. */
  leaveBlankSpace() {
    const [zoom, x, y] = this.save();
    const { width, height } = this.window();
    const distances = this.layout.boxes.map((box) =>
      Math.max(
        (Math.abs(box.left + box.width / 2 - x) - box.width / 2) / width,
        (Math.abs(box.top + box.height / 2 - y) - box.height / 2) / height,
      ),
    );
    const least = distances.reduce((a, b) => Math.min(a, b), Infinity);
    const box = this.layout.boxes[distances.indexOf(least)];
    if (box && least > 0.4) this.restore([zoom, box.left + box.width / 2, box.top]);
  }

  listen() {
    const { node } = this;
    node.addEventListener("scroll", () => this.writeBlocksInView());
    new ResizeObserver(() => this.writeBlocksInView()).observe(node);
    node.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomTo(this.zoom * ZOOM_STEP ** Math.max(-1, Math.min(1, -event.deltaY / 40)), event);
    });
    node.addEventListener("keydown", (event) => {
      const [more, less] = [this.zoom * ZOOM_STEP, this.zoom / ZOOM_STEP];
      const zoom = { "+": more, "=": more, "-": less, 0: this.fittingZoom(), 1: 1 }[event.key];
      if (zoom && !event.ctrlKey && !event.metaKey) this.zoomTo(zoom);
    });
    // A finger scrolls it anyway, and text can be selected within a block.
    node.addEventListener("pointerdown", (event) => {
      const isOnBar =
        event.target === node &&
        (event.offsetX >= node.clientWidth || event.offsetY >= node.clientHeight);
      if (event.pointerType === "mouse" && !event.button && !isOnBar && !nearest(event, ".line"))
        node.setPointerCapture(event.pointerId);
    });
    let last = { x: 0, y: 0 };
    node.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && node.hasPointerCapture(event.pointerId))
        node.scrollBy(last.x - event.x, last.y - event.y);
      last = { x: event.x, y: event.y };
    });
  }

  /** @param {number} index */
  built(index) {
    return this.lines[index];
  }

  /**
   * Where a row is in the layout. One that is in no block counts as in the block before it.
   * @param {number} row
   */
  find(row) {
    const index = Math.max(
      0,
      this.code.blocks.findLastIndex((block) => block.first <= row),
    );
    const box = this.layout.boxes[index];
    const below = Math.min(box.height, (row - this.code.blocks[index].first + 1) * LINE_HEIGHT);
    return { index, box, x: box.left + box.width / 2, y: box.top + below };
  }

  /** @param {number} row */
  reveal(row) {
    const { index, x, y } = this.find(row);
    const { left, top, width, height } = this.window();
    if (x < left || x > left + width || y < top || y + LINE_HEIGHT > top + height)
      this.restore([this.zoom, x, y]);
    this.writeBlock(index);
  }

  /**
   * Shows all of the graph if that can be read, and else the surroundings of the row.
   * @param {number} row
   */
  start(row) {
    const { box, x, y } = this.find(row);
    const readable = Math.min(0.85, (this.node.offsetWidth - 20) / box.width);
    const usual = this.fittingZoom() >= ZOOM_READABLE ? this.fittingZoom() : readable;
    const asked = Number(route.params.get("zoom"));
    this.restore([asked > 0 ? Math.min(asked, ZOOM_MAX) : usual, x, y]);
  }
}
