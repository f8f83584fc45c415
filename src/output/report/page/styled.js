// Shows text that jitglass has written as for a terminal (../../out.h), with its styles and with
// links to the code that it names. A target's control characters are escapes in it already.
import { element, span, swatch } from "./dom.js";
import { linkTo, nameAddress } from "./links.js";
import { shorten } from "./names.js";
import { addressOf } from "./router.js";

/** @type {Record<string, string>} */
const STYLE_CLASSES = {
  1: "strong",
  2: "dim",
  "1;36": "name",
  33: "label",
  94: "mnemonic",
  35: "branch",
  36: "comment",
  32: "place",
  "1;33": "warning",
  "1;31": "error",
};
const FRAME_KINDS = /^(jit|precompiled|wrapper|stub|runtime|native|interpreted|unknown) +$/;
/* eslint-disable no-control-regex */
const STYLE_CODES = /\x1b\[([\d;]+)m|\x1b\]([0-9a-f]+)\x07/g;
/* eslint-enable no-control-regex */

/** @param {string} text */
export function plainText(text) {
  return text.replace(STYLE_CODES, "");
}

/**
 * @param {string} text
 * @param {"warning" | "error"} style
 */
export function hasStyle(text, style) {
  return [...text.matchAll(STYLE_CODES)].some(([, code]) => STYLE_CLASSES[code] === style);
}

/**
 * @param {string} text
 * @param {string} style
 * @param {string | undefined} at The address of its code.
 * @param {number} columns
 */
function styledPiece(text, style, at, columns) {
  const name = text.trim();
  const address = at ? addressOf("methods", { at: `0x${at}` }) : nameAddress(name);
  if (address && (style === "name" || !style)) {
    const [before, after] = text.split(name);
    return span("", before, linkTo(address, name, shorten(name, columns)), after);
  }
  const isKind = style === "label" && FRAME_KINDS.test(text);
  return isKind ? span("dim", swatch(name), text) : span(style, text);
}

/**
 * @param {string} line
 * @param {number} columns Longer names of methods are shortened.
 */
export function styledPieces(line, columns = Infinity) {
  const parts = line.split(STYLE_CODES);
  const pieces = [];
  let style = "";
  let at;
  for (let i = 0; i < parts.length; i += 3) {
    if (parts[i]) {
      pieces.push(styledPiece(parts[i], style, at, columns));
      at = undefined;
    }
    if (parts[i + 1] !== undefined) style = STYLE_CLASSES[parts[i + 1]] ?? "";
    at = parts[i + 2] ?? at;
  }
  return pieces;
}

/**
 * An element for each line. Its indentation is a margin, which also holds where it wraps.
 * @param {string} text
 */
export function styledLines(text) {
  // A narrow screen has no room for columns, so shorter names upset none.
  const columns = innerWidth > 1000 ? Infinity : 48;
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => {
      const indent = plainText(line).search(/\S|$/);
      return element(
        "div",
        { class: indent ? "text-line mono" : "text-head", style: `--indent: ${indent}ch` },
        styledPieces(indent ? line.replace(/ +/, "") : line, columns),
      );
    });
}

/**
 * Cuts it before each line that is not indented.
 * @param {string} text
 */
export function paragraphs(text) {
  /** @type {string[]} */
  const found = [];
  for (const line of text.split("\n").filter(Boolean))
    found.push(found.length && plainText(line).startsWith(" ") ? `${found.pop()}\n${line}` : line);
  return found;
}
