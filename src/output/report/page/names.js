// Names of methods for display. One that is too long loses first the parts that many others share.

/** @type {Record<string, string>} */
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/**
 * Shows control characters as escapes, as the terminal's text does.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{Cc}\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(2, "0");
    return (
      ESCAPES[character] ??
      (code > "7f" || code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code}`)
    );
  });
}

/**
 * Replaces each outermost list of type arguments. A group that starts a name, as in <Load>d__0, is
 * part of that name.
 * @param {string} name
 * @param {string} replacement
 */
export function withoutArguments(name, replacement) {
  let result = "";
  let copied = 0;
  let depth = 0;
  for (let i = 1; i < name.length; i++) {
    if (name[i] === "<" && (depth || /\w/.test(name[i - 1]))) {
      if (!depth++) {
        result += name.slice(copied, i);
        copied = i;
      }
    } else if (name[i] === ">" && depth && !--depth) {
      result += replacement;
      copied = i + 1;
    }
  }
  return result + name.slice(copied);
}

/**
 * Drops the namespaces of parameters and of type arguments.
 * @param {string} name
 */
export function withShortTypes(name) {
  return name.replace(
    /((?:\w<|[\w>]\(|, ?)\(*(?:(?:ref|out|in) )?)(?:\w+(?:\.|::))+(?=[\w<])/g,
    "$1",
  );
}

/**
 * Keeps the method and its type, and the type around one that a compiler has made.
 * @param {string} name
 */
function withoutNamespace(name) {
  return name.replace(/^(\([\w -]+\) )?(?:\w+\.)+(?=[\w$]+[^.(]*\.(?!\w+[^.(]*\.))/, "$1");
}

/**
 * @param {string} text
 * @param {number} columns
 */
export function cutMiddle(text, columns) {
  if (text.length <= columns) return text;
  const head = Math.floor((columns - 1) / 3);
  return `${text.slice(0, head)}\u2026${text.slice(text.length - (columns - 1 - head))}`;
}

/**
 * Shortens a name as far as is needed, but cuts no word.
 * @param {string} name
 * @param {number} columns
 */
export function shorten(name, columns) {
  if (name.length > columns) name = withShortTypes(name);
  if (name.length > columns) name = withoutNamespace(name);
  return name;
}

/**
 * Makes a name fit. The method's own name is the last to go, since that is where names differ.
 * @param {string} name
 * @param {number} columns
 */
export function abbreviate(name, columns) {
  name = shorten(name, columns);
  // Nameless functions differ in their offset and their caller, and seldom in their library.
  if (name.length > columns) name = name.replace(/^\? .*?(?=\+0x\w+ under )/, "? ");
  if (name.length > columns) name = withoutArguments(name, "<\u2026>");
  if (name.length <= columns) return name;
  const [, head, parameters] = name.match(/^(.*?[\w>])\((.*)\)$/) ?? [];
  if (!head) return cutMiddle(name, columns);
  const room = columns - head.length - 2;
  if (room > 0) return `${head}(${room < 10 ? "\u2026" : cutMiddle(parameters, room)})`;
  let tail = head;
  while (tail.length > columns && tail.indexOf(".", 1) > 0)
    tail = tail.slice(tail.indexOf(".", 1) + 1);
  return cutMiddle(tail, columns);
}

/**
 * Makes names fit, and adds to those that then read alike the first word in which they differ.
 * @param {string[]} names
 * @param {number} columns
 */
export function abbreviateApart(names, columns) {
  const short = names.map((name) => abbreviate(name, columns));
  return names.map((name, index) => {
    const words = name.split(/\W+/);
    const rivals = names.filter((other, i) => short[i] === short[index] && other !== name);
    const firstDifferences = rivals.map((rival) => {
      const others = rival.split(/\W+/);
      return words.findIndex((word, i) => word !== others[i]);
    });
    const word = cutMiddle(words[Math.max(-1, ...firstDifferences)] ?? "", columns >> 1);
    return word ? `${abbreviate(name, columns - word.length - 2)} \u2026${word}` : short[index];
  });
}

/**
 * The operand of an instruction of IL. That of CIL has `::` before the member.
 * @param {string} operand
 * @param {number} columns
 */
export function shortenOperand(operand, columns) {
  if (operand.length <= columns || operand.startsWith('"')) return operand;
  if (!operand.includes("::")) return shorten(operand, columns);
  return operand.replace(/(?<![\w:.])(?:\w+\.)+(?=\w)/g, "");
}
