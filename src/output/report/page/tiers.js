// Two versions of a method side by side, with their lines paired as `jitglass diff` pairs them.
import { div, element, span } from "./dom.js";
import { dotted, heat, largest, percent, plural } from "./format.js";
import { Lines } from "./lines.js";
import { instruction, namedBy } from "./listing.js";

/** @typedef {{ line: DiffRecord, row: Row, own: Row, change: string }} Cell */

/**
 * A run of removed lines stands beside the run of added ones that follows it.
 * @param {Code} before
 * @param {Code} after
 */
function pairLines(before, after) {
  /** @type {[Cell | null, Cell | null][]} */
  const pairs = [];
  let [left, right, unpaired] = [-1, -1, 0];
  for (const line of before.diff) {
    const [older, newer] = [before.rows[(left += line.before)], after.rows[(right += line.after)]];
    if (line.before && line.after) {
      const cell = { line, row: newer, own: newer, change: "same" };
      unpaired = pairs.push([{ ...cell, own: older }, cell]);
    } else if (line.before) {
      pairs.push([{ line, row: older, own: older, change: "removed" }, null]);
    } else {
      (pairs[unpaired++] ??= [null, null])[1] = { line, row: newer, own: newer, change: "added" };
    }
  }
  return pairs;
}

/**
 * @param {Cell | null} cell
 * @param {CodeBody} body
 * @param {number} most The samples of its hottest row.
 */
function diffCell(cell, body, most) {
  if (!cell) return div("side absent");
  const { line, row, own, change } = cell;
  const text = instruction(row, line.text ?? row.text);
  if (line.afterName !== null) text.append(namedBy(row) ?? "", line.afterName);
  const share = own.samples > 0 && percent(own.samples, body.samples);
  return div(
    `side ${change}`,
    line.region && div("region", line.region),
    line.label && div("label", `${line.label}:`),
    div(
      "line",
      span("sign", { removed: "\u2212", added: "+" }[change]),
      span("words", text, line.comment !== null && span("comment", line.comment || namedBy(row))),
      share && element("span", { class: "share", style: heat(own.samples, most) }, share),
    ),
  );
}

/**
 * @param {Code} before
 * @param {Code} after
 * @param {(body: CodeBody) => string} titleOf
 * @returns {{ node: HTMLElement, start(): void }}
 */
export function tiersView(before, after, titleOf) {
  if (!before.diff.length) {
    const why = before.failure ?? after.failure ?? "Their code changed while it was read.";
    return { node: div("notice", `These versions cannot be compared. ${why}`), start() {} };
  }
  const pairs = pairLines(before, after);
  const sides = [before, after].map(({ body, rows }, side) => {
    const count = pairs.filter((pair) => pair[side] && pair[side].change !== "same").length;
    const change = `${plural(count, "line")} ${side ? "added" : "removed"}`;
    const facts = span("dim", dotted(plural(body.size, "byte"), change));
    const head = div("pane-head", element("h3", {}, titleOf(body)), facts);
    return { body, head, most: largest(rows.map((row) => row.samples)) };
  });
  const lines = new Lines("Both versions", pairs.length, (index) => [
    div(
      "pair",
      sides.map(({ body, most }, side) => diffCell(pairs[index][side], body, most)),
    ),
  ]);
  return {
    node: div(
      "pane diff",
      div(
        "pair",
        sides.map(({ head }) => head),
      ),
      lines.node,
    ),
    start: () => lines.start(0),
  };
}
