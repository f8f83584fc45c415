// The pinned handles, and their totals by type.
import { div, element, fill } from "./dom.js";
import { grouped, plural } from "./format.js";
import { unpack } from "./packs.js";
import { figureTable } from "./summary.js";

const HANDLES_SHOWN = 5000;

/**
 * @param {string} title
 * @param {string[]} headings
 * @param {(string | number | null)[][]} rows
 */
function pinsCard(title, headings, rows) {
  /** @type {(value: string | number | null, index: number) => HTMLElement} */
  const cell = (value, index) =>
    element(
      "td",
      { class: index < headings.length - 1 ? "number" : null },
      typeof value === "number" ? grouped(value) : (value ?? "?"),
    );
  const body = element(
    "tbody",
    { class: "mono" },
    rows.map((row) => element("tr", {}, row.map(cell))),
  );
  return element(
    "section",
    { class: "card" },
    element("h2", {}, title),
    figureTable(headings, body),
  );
}

/** @returns {View} */
export function pinsView() {
  const column = div("column");
  const loaded = unpack("pins").then((/** @type {PinsPack} */ { pins, totals }) => {
    const cut = pins.length > HANDLES_SHOWN ? `, the first ${grouped(HANDLES_SHOWN)}` : "";
    fill(
      column,
      pinsCard(
        "By type",
        ["Handles", "Bytes", "Type"],
        totals.map(({ handles, size, type }) => [handles, size, type]),
      ),
      pinsCard(
        plural(pins.length, "pinned handle") + cut,
        ["Handle", "Object", "Bytes", "Type"],
        pins.slice(0, HANDLES_SHOWN).map((pin) => [pin.handle, pin.object, pin.size, pin.type]),
      ),
    );
  });
  return { node: element("div", { id: "pins-view", class: "sheet" }, column), show: () => loaded };
}
