// A method's source, IL and machine code side by side. Pointing at a line lights those that belong
// to it in the other panes.
import { addArrows } from "./arrows.js";
import { button, div, element, nearest, span } from "./dom.js";
import { baseName } from "./format.js";
import { FlowGraph } from "./graph.js";
import { bodyParams } from "./links.js";
import { heatOfRows, ilLines, machineLines, sourceLines } from "./listing.js";
import { amendAddress } from "./router.js";
import { changeSetting, setting } from "./settings.js";
import { splitPanes } from "./split.js";

/** @param {"source" | "il" | "bytes"} name */
export function isPartShown(name) {
  const usual = name === "source" || (name === "il" && innerWidth >= 640);
  return (setting(`show.${name}`) ?? String(usual)) === "true";
}

/**
 * @param {"source" | "il" | "bytes"} name
 * @param {string} title
 * @param {() => void} changed
 */
export function partToggle(name, title, changed) {
  const toggle = () => {
    changeSetting(`show.${name}`, String(!isPartShown(name)));
    changed();
  };
  return button(title, toggle, { id: `show-${name}`, "aria-pressed": isPartShown(name) });
}

/**
 * @param {string} classes
 * @param {LineView} view
 * @param {Child[]} heading
 */
function pane(classes, view, ...heading) {
  return div(`pane ${classes}`, div("pane-head", heading), view.node);
}

export class Panes {
  /**
   * @param {Code} code
   * @param {boolean} asGraph
   */
  constructor(code, asGraph) {
    this.code = code;
    this.source = code.hasSourceText && isPartShown("source") ? sourceLines(code) : null;
    this.il = code.il.length && isPartShown("il") ? ilLines(code) : null;
    this.machine = asGraph ? new FlowGraph(code) : machineLines(code);
    this.lightArrows =
      this.machine instanceof FlowGraph ? null : addArrows(this.machine, code.rows);
    /** @type {HTMLElement[]} */
    this.lit = [];
    /** @type {HTMLElement | null} */
    this.pointed = null;

    const origins = splitPanes("source", this.sourcePane(), this.ilPane(), 50);
    this.node = div(
      "panes",
      splitPanes("origins", origins, this.machinePane(), innerWidth < 640 ? 28 : 38),
    );
    this.watch(this.source, (line) => (row) => row.line === line);
    this.watch(this.il, (line) => (row) => row.ilFirst <= line && line < row.ilEnd);
    this.watch(this.machine, (line) => this.sameOrigin(line));
    this.machine.node.addEventListener("click", (event) => {
      const line = nearest(event, "a") ? null : nearest(event, "[data-line]");
      if (!line) return;
      this.mark(Number(line.dataset.line));
      amendAddress(bodyParams(code.body, code.rows[Number(line.dataset.line)].offset));
    });
  }

  sourcePane() {
    const file = this.code.source[0]?.file ?? "";
    return (
      this.source && pane("source", this.source, element("h3", { title: file }, baseName(file)))
    );
  }

  ilPane() {
    const isMapped = this.code.rows.some((row) => row.ilEnd > row.ilFirst);
    const remark = !isMapped && span("dim", "The runtime keeps no map from it to the code.");
    return this.il && pane("il", this.il, element("h3", {}, "IL"), remark);
  }

  machinePane() {
    const { machine, code } = this;
    if (machine instanceof FlowGraph)
      return pane("machine", machine, element("h3", {}, "Control flow"), machine.controls);
    const { isCaused, total } = heatOfRows(code.rows);
    const shares = [isCaused && "caused", code.body.samples > 0 && "own"].filter(Boolean);
    const node = pane(
      `machine${isPartShown("bytes") ? " with-bytes" : ""}`,
      machine,
      element("h3", {}, "Machine code"),
      total > 0 && span("dim", `% of its ${shares.join(" and its ")} samples`),
    );
    if (code.variablesMissing) {
      const summary = element("summary", {}, "Some variables are not named.");
      node.append(element("details", { class: "pane-foot" }, summary, code.variablesMissing));
    }
    return node;
  }

  /**
   * @param {number} index
   * @returns {(row: Row) => boolean}
   */
  sameOrigin(index) {
    const own = this.code.rows[index];
    const hasOrigin = own.line >= 0 || own.ilEnd > own.ilFirst;
    return (row) =>
      row === own ||
      (hasOrigin &&
        row.line === own.line &&
        (own.ilEnd > own.ilFirst ? row.ilFirst === own.ilFirst : row.ilEnd === row.ilFirst));
  }

  /**
   * @param {LineView | null} view
   * @param {(line: number) => (row: Row) => boolean} rowsOf
   */
  watch(view, rowsOf) {
    for (const type of ["pointermove", "pointerdown", "focusin"])
      view?.node.addEventListener(type, (event) => {
        const line = nearest(event, "[data-line]");
        if (!line || line === this.pointed) return;
        this.pointed = line;
        const index = Number(line.dataset.line);
        this.light(view, rowsOf(index));
        this.lightArrows?.(view === this.machine ? index : -1);
      });
  }

  /**
   * @param {LineView} from The other panes are scrolled to their first line.
   * @param {(row: Row) => boolean} belongs
   */
  light(from, belongs) {
    const [rows, source, il] = [new Set(), new Set(), new Set()];
    this.code.rows.forEach((row, index) => {
      if (!belongs(row)) return;
      rows.add(index);
      if (row.line >= 0) source.add(row.line);
      if (!il.has(row.ilFirst)) for (let i = row.ilFirst; i < row.ilEnd; i++) il.add(i);
    });
    for (const line of this.lit) line.classList.remove("linked");
    this.lit = [];
    /** @type {[LineView | null, Set<number>][]} */
    const views = [
      [this.machine, rows],
      [this.source, source],
      [this.il, il],
    ];
    for (const [view, lines] of views) {
      if (view && view !== from && lines.size) view.reveal([...lines][0]);
      for (const index of lines) this.lit.push(...[view?.built(index) ?? []].flat());
    }
    for (const line of this.lit) line.classList.add("linked");
  }

  /** @param {number} index */
  mark(index) {
    this.node.querySelector(".marked")?.classList.remove("marked");
    this.machine.built(index)?.classList.add("marked");
  }

  /**
   * Call it once the node is on the page.
   * @param {number | null} wanted The row to start at; else the hottest is taken.
   */
  start(wanted) {
    const { counts, most } = heatOfRows(this.code.rows);
    const index = wanted ?? Math.max(0, counts.indexOf(most));
    const row = this.code.rows[index];
    this.machine.start(index);
    this.source?.start(Math.max(0, row?.line ?? 0));
    this.il?.start(row?.ilEnd > row?.ilFirst ? row.ilFirst : 0);
    if (wanted !== null) this.point(wanted);
  }

  /** @param {number} index */
  point(index) {
    this.machine.reveal(index);
    this.mark(index);
    this.light(this.machine, this.sameOrigin(index));
  }
}
