// The lines of a method's machine code, IL and source.
import { div, element, span } from "./dom.js";
import { baseName, heat, hex, largest, percent, sum } from "./format.js";
import { Lines } from "./lines.js";
import { bodyAddress, bodyParams, linkTo, nameAddress } from "./links.js";
import { shorten, shortenOperand } from "./names.js";
import { styledPieces } from "./styled.js";

const NAME_COLUMNS = 44;

/**
 * What a row calls or loads, as a link if that is in the report.
 * @param {Row} row
 * @param {(name: string) => string} fit
 */
export function namedBy(row, fit = (name) => shorten(name, NAME_COLUMNS)) {
  if (!row.name) return null;
  const address = row.callee ? bodyAddress(row.callee) : nameAddress(row.name);
  return linkTo(address, row.name, row.name.startsWith('"') ? row.name : fit(row.name));
}

/**
 * @param {Row} row
 * @param {string} text
 * @param {Child} operands
 */
export function instruction(row, text = row.text, operands = null) {
  const [mnemonic] = text.split(" ", 1);
  return span(
    "instruction",
    span(row.leaves ? "branch" : "mnemonic", mnemonic),
    operands || text.slice(mnemonic.length),
  );
}

/**
 * @param {Code} code
 * @param {Row} row
 */
function linkedInstruction({ body, rows }, row) {
  const { label, offset } = row.target === null ? { label: null, offset: 0 } : rows[row.target];
  const [start, end] = [row.text.indexOf(" "), label ? row.text.lastIndexOf(label) : -1];
  if (!label || end < start) return instruction(row);
  const link = element(
    "a",
    { class: "label", href: bodyAddress(body, bodyParams(body, offset)), tabindex: -1 },
    label,
  );
  const { text } = row;
  return instruction(
    row,
    text,
    span("", text.slice(start, end), link, text.slice(end + label.length)),
  );
}

/** @param {Row} row */
function commentOf(row) {
  const parts = [namedBy(row), row.variables && span("variables", row.variables), row.note];
  const shown = parts.filter(Boolean);
  return (
    shown.length > 0 &&
    span(
      "comment",
      shown.flatMap((part, i) => [i > 0 && "; ", part]),
    )
  );
}

/**
 * What the heat shows: the samples that a row has caused, where those are known, or else its own.
 * @param {Row[]} rows
 */
export function heatOfRows(rows) {
  const isCaused = sum(rows.map((row) => row.caused)) > sum(rows.map((row) => row.samples));
  const counts = rows.map((row) => (isCaused ? row.caused : row.samples));
  return { isCaused, counts, most: largest(counts), total: sum(counts) };
}

/**
 * Without the text there is no pane of source, so the rows where a line starts say which it is.
 * @param {Code} code
 */
function lineMarks({ rows, source, hasSourceText }) {
  if (hasSourceText) return [];
  let [path, last] = ["", -1];
  const places = source.map(({ file, number }) => `${baseName((path = file ?? path))}:${number}`);
  return rows.map(({ line }) => line >= 0 && line !== last && places[(last = line)]);
}

/** @param {Code} code */
export function machineLines(code) {
  const { body, rows } = code;
  const marks = lineMarks(code);
  const { isCaused, counts, most, total } = heatOfRows(rows);
  /** @type {(classes: string, part: number, whole: number) => Child} */
  const share = (classes, part, whole) =>
    whole > 0 && span(`share ${classes}`, part > 0 && percent(part, whole));
  const lines = new Lines("Machine code", rows.length, (index) => {
    const row = rows[index];
    const at = `0x${hex(body.start + BigInt(row.offset))}`;
    const mark = marks[index];
    return [
      row.region && div("region", row.region),
      row.inlined && div("inlined", styledPieces(row.inlined.trim(), NAME_COLUMNS)),
      element(
        "div",
        { class: "line", style: heat(counts[index], most) },
        total + body.samples > 0 &&
          span(
            "shares",
            isCaused && share("caused", row.caused, total),
            share("self", row.samples, body.samples),
          ),
        element("span", { class: "gutter", title: at }, hex(row.offset)),
        span("bytes", row.bytes),
        span("label", row.label && `${row.label}:`),
        span("words", linkedInstruction(code, row), commentOf(row), mark && span("origin", mark)),
      ),
    ];
  });
  const widths = {
    gutter: hex(body.size).length,
    label: largest(rows.map((row) => (row.label ? row.label.length + 1 : 0))),
  };
  for (const [name, width] of Object.entries(widths))
    lines.node.style.setProperty(`--${name}-width`, `${width}ch`);
  return lines;
}

/** @param {Code} code */
export function ilLines({ il }) {
  return new Lines("IL", il.length, (index) => {
    const { offset, opcode, operand } = il[index];
    const short = operand && shortenOperand(operand, NAME_COLUMNS);
    return [
      element(
        "div",
        { class: "line", title: short === operand ? null : operand },
        span("gutter", hex(offset, 4)),
        span("text", span("mnemonic", opcode), short && ` ${short}`),
      ),
    ];
  });
}

/** @param {Code} code */
export function sourceLines({ source, rows }) {
  const { counts } = heatOfRows(rows);
  const samples = source.map(() => 0);
  rows.forEach(({ line }, index) => line >= 0 && (samples[line] += counts[index]));
  const most = largest(samples);
  const texts = source.map(({ text }) => text?.replaceAll("\t", "    ") ?? "");
  // A preprocessor's lines start at the margin, whatever the depth.
  const margin = texts
    .filter((text) => /^\s*[^\s#]/.test(text))
    .reduce((least, text) => Math.min(least, text.search(/\S/)), Infinity);
  return new Lines("Source", source.length, (index) => {
    const { file, number } = source[index];
    const indent = Math.max(0, texts[index].search(/\S|$/) - margin);
    return [
      index > 0 && file && element("div", { class: "region", title: file }, baseName(file)),
      index > 0 && !file && number > source[index - 1].number + 1 && div("gap"),
      element(
        "div",
        { class: "line", style: heat(samples[index], most) },
        span("gutter", String(number)),
        element("span", { class: "text", style: `--indent: ${indent}ch` }, texts[index].trim()),
      ),
    ];
  });
}
