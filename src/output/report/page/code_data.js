// Reads one body's machine code, blocks, IL and source from its pack.
import { hex, sum } from "./format.js";
import { bodyNumbered } from "./model.js";
import { visible } from "./names.js";
import { records, unpack } from "./packs.js";

const PACKS_KEPT = 12;

/** @type {Map<number, Promise<CodePack>>} The one that was used last comes last. */
const codePacks = new Map();

/** @param {number} number */
function codePack(number) {
  const pack = codePacks.get(number) ?? unpack(`code-${number}`);
  codePacks.delete(number);
  codePacks.set(number, pack);
  if (codePacks.size > PACKS_KEPT) codePacks.delete([...codePacks.keys()][0]);
  return pack;
}

/** @type {Record<string, number>} What a letter among a template's bytes stands for. */
const HOLE_SIZES = { q: 8, r: 4, s: 1 };

/**
 * Puts the address back into a row's bytes and text.
 * @param {Row} row
 * @param {bigint} value
 * @param {bigint} next The address of the row after it.
 * @param {string | null} label Of its target.
 */
function fillTemplate(row, value, next, label) {
  const distance = BigInt.asIntN(64, value - next);
  row.bytes = row.bytes.replace(/[qrs]/, (letter) => {
    const size = HOLE_SIZES[letter];
    const digits = hex(BigInt.asUintN(8 * size, letter === "q" ? value : distance), 2 * size);
    return (digits.match(/../g) ?? []).reverse().join("");
  });
  const parts = ["", hex(value), hex(distance < 0 ? -distance : distance), label ?? ""];
  row.text = row.text.replace(/\p{Cc}/u, (sign) => parts[sign.charCodeAt(0)] ?? sign);
}

/**
 * @param {RowRecord[]} stored
 * @param {bigint} start
 */
function decodeRows(stored, start) {
  let [end, labels] = [0, 0];
  /** @type {Row[]} */
  const rows = stored.map((record, index) => {
    const { template, jump, label, reference } = record;
    const split = template.search(/[ >]/);
    const bytes = template.slice(0, split);
    const hole = HOLE_SIZES[bytes.match(/[qrs]/)?.[0] ?? ""];
    const [, number, name] = reference?.match(/ (\d+) (.*)/s) ?? [];
    const callee = bodyNumbered(Number(number));
    const offset = end;
    end += (split >> 1) + (hole ?? 0);
    labels += Number(label !== null);
    return {
      offset,
      bytes,
      text: template.slice(split + 1),
      leaves: template[split] === ">",
      label: label === "" ? `L${labels}` : label,
      target: jump ? index + jump - Number(jump > 0) : null,
      callee,
      name: name ? visible(name) : (callee?.method.name ?? null),
      variables: record.variables,
      note: record.note,
      region: record.region,
      samples: record.samples,
      caused: record.caused,
      line: -1,
      ilFirst: 0,
      ilEnd: 0,
      inlined: null,
    };
  });
  rows.forEach((row, index) => {
    const target = rows[row.target ?? -1];
    const digits = stored[index].reference?.split(" ", 1)[0] ?? "0";
    if (!target && digits === "0") return;
    const value = target ? start + BigInt(target.offset) : BigInt(`0x${digits}`);
    fillTemplate(row, value, start + BigInt(rows[index + 1]?.offset ?? end), target?.label ?? null);
  });
  return rows;
}

/**
 * @param {Row[]} rows
 * @param {PositionRecord[]} positions
 */
function placeRows(rows, positions) {
  let [first, ilEnd, line] = [0, 0, -1];
  for (const position of positions) {
    const ilFirst = ilEnd + position.ilSkip;
    ilEnd = ilFirst + position.ilCount;
    line += position.lineStep;
    rows[first].inlined = position.inlined;
    for (const row of rows.slice(first, (first += position.rows)))
      Object.assign(row, { line, ilFirst, ilEnd });
  }
}

/**
 * @param {BlockRecord[]} stored
 * @param {{ block: number }[]} cases
 * @param {Row[]} rows
 */
function decodeBlocks(stored, cases, rows) {
  let [end, nextCase] = [0, 0];
  /** @type {Block[]} */
  const blocks = stored.map((block) => {
    const first = end + block.skip;
    end = first + block.rows;
    return { first, end, exits: [] };
  });
  const startingAt = new Map(blocks.map((block, index) => [block.first, index]));
  stored.forEach((block, index) => {
    const { exits, end: after } = blocks[index];
    const target = block.branches ? startingAt.get(rows[after - 1].target ?? -1) : undefined;
    const forks = block.next && rows[after - 1].leaves && target !== undefined;
    if (block.next) exits.push({ to: index + block.next, kind: forks ? "untaken" : "always" });
    if (target !== undefined) exits.push({ to: target, kind: forks ? "taken" : "always" });
    for (const each of cases.slice(nextCase, (nextCase += block.cases)))
      exits.push({ to: index + each.block, kind: "case" });
  });
  return blocks;
}

/**
 * @param {CodeBody} body
 * @returns {Promise<Code>}
 */
export async function loadCode(body) {
  const pack = await codePack(body.method.pack);
  /** @type {CodeRecord[]} */
  const all = records(pack.bodies);
  const index = all.findIndex(({ number }) => number === body.number);
  /** @type {<T>(name: CodePart) => T[]} */
  const part = (name) =>
    records(pack[name], sum(all.slice(0, index).map((each) => each[name])), all[index][name]);

  const rows = decodeRows(part("rows"), body.start);
  placeRows(rows, part("positions"));
  /** @type {{ step: number, opcode: string, operand: string | null }[]} */
  const il = part("il");
  /** @type {{ step: number, file: string | null, text: string | null }[]} */
  const source = part("source");
  let [offset, number] = [0, 0];
  return {
    body,
    failure: all[index].failure,
    variablesMissing: all[index].variablesMissing,
    rows,
    blocks: decodeBlocks(part("blocks"), part("cases"), rows),
    il: il.map(({ step, opcode, operand }) => ({ offset: (offset += step), opcode, operand })),
    source: source.map(({ step, file, text }) => {
      number = file === null ? number + step : step;
      return { file, number, text };
    }),
    hasSourceText: source.some(({ text }) => text !== null),
    diff: part("diff"),
  };
}
