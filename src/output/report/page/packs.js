// Unpacks the parts of the page's data, and reads their tables (../pack.h).

/** @returns {Promise<unknown>} */
function fileLoaded() {
  return new Promise((resolve) => {
    if (document.readyState !== "loading") resolve(null);
    else document.addEventListener("DOMContentLoaded", resolve);
  });
}

/** @param {string} text */
function fromBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

/**
 * @param {string} name
 * @returns {Promise<any>}
 */
export async function unpack(name) {
  const find = () => document.getElementById(`pack-${name}`);
  // Until something follows it, the browser may have read only a part of it.
  if (!find()?.nextSibling) await fileLoaded();
  try {
    const packed = new Response(fromBase64(find()?.textContent ?? "")).body;
    return await new Response(packed?.pipeThrough(new DecompressionStream("gzip"))).json();
  } catch (cause) {
    throw new Error("This file is cut off or damaged, so a part of the report is missing.", {
      cause,
    });
  }
}

/** @type {WeakMap<Table, [string, unknown[]][]>} */
const decodedTables = new WeakMap();

/** @param {Table[string]} column */
function decodeColumn({ texts, values }) {
  const [NULL, NEXT, KNOWN] = [0, 1, 2];
  let next = 0;
  if (!texts) return values;
  return values.map((value) =>
    value === NULL ? null : texts[value === NEXT ? next++ : value - KNOWN],
  );
}

/**
 * Some records of a table, or all.
 * @template T
 * @param {Table} table
 * @returns {T[]}
 */
export function records(table, first = 0, count = Infinity) {
  const columns =
    decodedTables.get(table) ??
    Object.entries(table).map(([name, column]) => [name, decodeColumn(column)]);
  decodedTables.set(table, columns);
  const end = Math.min(first + count, columns[0]?.[1].length ?? 0);
  const result = [];
  for (let i = first; i < end; i++) {
    /** @type {Record<string, unknown>} */
    const record = {};
    for (const [name, values] of columns) record[name] = values[i];
    result.push(/** @type {T} */ (record));
  }
  return result;
}
