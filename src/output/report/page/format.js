// Numbers and paths as text.

/** @param {number | bigint} number */
export function hex(number, digits = 1) {
  return number.toString(16).padStart(digits, "0");
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return part && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/** @param {number} number */
export function grouped(number) {
  return String(number).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} path */
export function baseName(path) {
  return path.replace(/^.*[/\\]/s, "");
}

/** @param {(string | false | null | undefined)[]} facts */
export function dotted(...facts) {
  return facts.filter(Boolean).join(" \u00b7 ");
}

/**
 * The style of a line that has `samples`, where the hottest has `most`.
 * @param {number} samples
 * @param {number} most
 */
export function heat(samples, most) {
  return samples ? `--heat: ${(0.15 + (0.85 * samples) / most).toFixed(2)}` : null;
}

/** @param {number[]} numbers */
export function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

/**
 * Math.max() takes only so many arguments. This gives 0 for none.
 * @param {number[]} numbers
 */
export function largest(numbers) {
  return numbers.reduce((most, number) => Math.max(most, number), 0);
}
