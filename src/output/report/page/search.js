// What a query means. Each of its words must be somewhere in a name, in any case, and in any of the
// spellings that the command line takes.
import { withoutArguments, withShortTypes } from "./names.js";

/** @typedef {{ text: string, spellings?: string[] }} Searchable */

/** A lambda or a state machine, with the name of the method that it was made from. */
const GENERATED = /\.(?:<>c\w*\.)?(?:<+|lambda\.)(\w+)/;

/**
 * `Type::Method`, `Outer+Inner`, `java/util/Map$Entry` and List`1 are all written with dots alone.
 * @param {string} text
 */
function normalise(text) {
  return text
    .replace(/`\d+/g, "")
    .replace(/::?|[+/$]/g, ".")
    .replaceAll(", ", ",");
}

/** @param {string} text */
export function searchable(text) {
  return { text: text.toLowerCase() };
}

/**
 * Type arguments and the namespaces of types may be left out. Few names get this far.
 * @param {Searchable} subject
 */
function spellingsOf(subject) {
  if (!subject.spellings) {
    const whole = normalise(subject.text);
    const short = withShortTypes(whole);
    subject.spellings = [whole, short, withoutArguments(whole, ""), withoutArguments(short, "")];
    subject.spellings.push(subject.spellings[2].replace(GENERATED, ".$1"));
  }
  return subject.spellings;
}

/**
 * @param {string} word
 * @returns {(subject: Searchable) => boolean}
 */
function wordTest(word) {
  const glob = normalise(word);
  const parts = glob.split(/\W+/);
  // Each is looked for after the one before, so that no query takes exponential time.
  const pieces = glob
    .split("*")
    .map((piece) => new RegExp(piece.replace(/[^\w?]/g, "\\$&").replaceAll("?", "."), "g"));
  const matches = (/** @type {string} */ text) => {
    let from = 0;
    return pieces.every((piece) => {
      piece.lastIndex = from;
      const found = piece.test(text);
      from = piece.lastIndex;
      return found;
    });
  };
  return (subject) =>
    subject.text.includes(word) ||
    subject.text.includes(glob) ||
    (parts.every((part) => subject.text.includes(part)) &&
      (matches(subject.text) || spellingsOf(subject).some(matches)));
}

/**
 * @param {string} query
 * @returns {(subject: Searchable) => boolean}
 */
export function queryTest(query) {
  const words = query.toLowerCase().replaceAll(/,\s+/g, ",").split(/\s+/).filter(Boolean);
  const tests = words.map(wordTest);
  return (subject) => tests.every((test) => test(subject));
}

/**
 * Tests whether the query is a method's whole name, or a dotted tail of it.
 * @param {string} query
 * @returns {(subject: Searchable) => boolean}
 */
export function exactTest(query) {
  const wanted = normalise(query.trim().toLowerCase());
  return ({ text }) => {
    const at = text.indexOf(wanted);
    return (
      at >= 0 &&
      ".: ".includes(text[at - 1] ?? ".") &&
      "(<\n".includes(text[at + wanted.length] ?? "(")
    );
  };
}

/**
 * With or without 0x, or with the backtick of WinDbg. null if it is none.
 * @param {string} text
 */
export function parseAddress(text) {
  const found = text
    .trim()
    .replace("`", "")
    .match(/^(?:0x([0-9a-f]+)|([0-9a-f]{5,}))$/i);
  return found && BigInt(`0x${found[1] ?? found[2]}`);
}
