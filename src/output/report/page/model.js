// What every view needs: the methods, their bodies of code, and the shares of the profile.
import { hex } from "./format.js";
import { visible } from "./names.js";
import { records, unpack } from "./packs.js";

/** loadReport() fills it. */
export const report = {
  index: /** @type {IndexPack} */ ({}),
  profile: /** @type {ProfilePack} */ ({}),
  /** @type {Method[]} By name. */
  methods: [],
  /** @type {CodeBody[]} */
  bodies: [],
  /** @type {Share[]} */
  shares: [],
  /** @type {Map<string, Method[]>} */
  named: new Map(),
};

/**
 * @param {number} number From 1.
 * @returns {CodeBody | null}
 */
export function bodyNumbered(number) {
  return report.bodies[number - 1] ?? null;
}

/**
 * Code that is still there comes first.
 * @param {bigint} address
 */
export function bodiesAt(address) {
  return report.bodies
    .filter(({ start, size }) => start <= address && address - start < (size || 1))
    .sort((a, b) => Number(a.fate === "freed") - Number(b.fate === "freed"));
}

/** @param {CodeBody} body */
export function tierOf(body) {
  return body.kind === "jit" || body.kind === body.tier ? (body.tier ?? body.kind) : body.kind;
}

export function isProfiled() {
  return report.profile.rate > 0;
}

function loadMethods() {
  report.bodies = records(report.index.bodies);
  let next = 0;
  for (const record of /** @type {MethodRecord[]} */ (records(report.index.methods))) {
    const bodies = report.bodies.slice(next, next + record.count);
    /** @type {Method} */
    const method = {
      name: visible(record.name ?? `? at 0x${bodies[0].address}`),
      module: record.module,
      own: record.own > 0,
      pack: record.pack,
      bodies,
      running: bodies[record.running],
      shares: [],
    };
    for (const body of bodies) {
      body.number = ++next;
      body.start = BigInt(`0x${body.address}`);
      body.method = method;
      body.overlaps = false;
    }
    report.methods.push(method);
    const namesakes = report.named.get(method.name);
    if (namesakes) namesakes.push(method);
    else report.named.set(method.name, [method]);
  }
}

function findOverlaps() {
  let reach = { end: -1n, body: report.bodies[0] };
  for (const body of [...report.bodies].sort((a, b) => (a.start < b.start ? -1 : 1))) {
    const end = body.start + BigInt(body.size || 1);
    if (body.start < reach.end) body.overlaps = reach.body.overlaps = true;
    if (end > reach.end) reach = { end, body };
  }
}

/** @param {ShareRecord} record */
function namelessLabel({ module, start, under }) {
  const place = module && ` ${module}${start ? `+0x${hex(start)}` : ""}`;
  return `?${place ?? ""}${under ? ` under ${under}` : ""}`;
}

/**
 * A method that only ran inlined may still have code of its own.
 * @param {ShareRecord} record
 */
function unsampledBody({ name, module, host }) {
  const [method, rival] = (host && name && report.named.get(visible(name))) || [];
  return method && !rival && method.module === (module ?? method.module) ? method.running : null;
}

function loadShares() {
  /** @type {ShareRecord[]} */
  const stored = records(report.profile.shares);
  report.shares = stored.map((record, number) => {
    const body = bodyNumbered(record.body) ?? unsampledBody(record);
    const name = body?.method.name ?? record.name;
    const label = visible(name ?? namelessLabel(record));
    const share = { ...record, number, name, label, body, host: bodyNumbered(record.host) };
    body?.method.shares.push(share);
    return share;
  });
}

export async function loadReport() {
  [report.index, report.profile] = await Promise.all([unpack("index"), unpack("profile")]);
  loadMethods();
  findOverlaps();
  loadShares();
}
