// A method's callers and callees: those that the profile saw, and those that are in the code.
import { button, div, element, span, swatch } from "./dom.js";
import { grouped, percent } from "./format.js";
import { bodyAddress, linkTo, shareAddress } from "./links.js";
import { isProfiled, report } from "./model.js";
import { shorten } from "./names.js";
import { records, unpack } from "./packs.js";

const CALLS_SHOWN = 100;

/** @type {Promise<CallRecord[][]> | undefined} */
let loadedCalls;

function loadCalls() {
  const load = async (/** @type {string} */ name) =>
    /** @type {CallRecord[]} */ (records((await unpack(name)).calls));
  return (loadedCalls ??= Promise.all([load("neighbours"), load("calls")]));
}

/**
 * @template T
 * @param {string} classes
 * @param {string} title
 * @param {T[]} items
 * @param {(item: T) => Child[]} show
 */
function callList(classes, title, items, show) {
  const made = (/** @type {T} */ item) => element("li", {}, show(item));
  const list = element("ul", { class: "mono" }, items.slice(0, CALLS_SHOWN).map(made));
  const more = button(`Show all ${grouped(items.length)}`, () => {
    for (const item of items.slice(CALLS_SHOWN)) list.append(made(item));
    list.children[CALLS_SHOWN].querySelector("a")?.focus();
    more.remove();
  });
  return element(
    "section",
    { class: `card ${classes}` },
    element("h3", {}, title),
    items.length ? list : element("p", { class: "dim" }, "None."),
    items.length > CALLS_SHOWN && more,
  );
}

/**
 * @param {CallRecord[]} calls
 * @param {Share[]} shares
 * @param {"caller" | "callee"} side
 */
function sampledCalls(calls, shares, side) {
  const own = new Set(shares.map((share) => share.number));
  const found = calls.filter((call) => own.has(side === "caller" ? call.callee : call.caller));
  found.sort((a, b) => b.samples - a.samples);
  return callList(`sampled-${side}s`, `Sampled ${side}s`, found, (call) => {
    const share = report.shares[call[side]];
    const text = shorten(share.label, 60);
    return [
      span("share", percent(call.samples, report.profile.total)),
      span(
        "",
        swatch(share.kind),
        linkTo(shareAddress(share, { view: "calls" }), share.label, text),
      ),
    ];
  });
}

/**
 * A caller's link leads to the instruction that calls.
 * @param {CallRecord[]} calls
 * @param {Method} method
 * @param {"caller" | "callee"} side
 */
function compiledCalls(calls, method, side) {
  const own = new Set(method.bodies.map((body) => body.number));
  /** @type {Map<Method, CodeBody>} */
  const found = new Map();
  for (const call of calls) {
    if (!own.has(side === "caller" ? call.callee : call.caller)) continue;
    const body = report.bodies[call[side] - 1];
    if (!found.has(body.method)) found.set(body.method, body);
  }
  const title = side === "caller" ? "Callers in the code" : "Callees in the code";
  const bodies = [...found.values()].sort((a, b) => a.number - b.number);
  return callList(`compiled-${side}s`, title, bodies, (body) => {
    const address = bodyAddress(body, { calls: side === "caller" ? method.running.number : null });
    const { name } = body.method;
    return [span("", swatch(body.kind), linkTo(address, name, shorten(name, 60)))];
  });
}

/**
 * @param {Method | null} method
 * @param {Share[]} shares
 */
export async function callsView(method, shares) {
  const [sampled, compiled] = await loadCalls();
  const sides = /** @type {const} */ (["caller", "callee"]);
  const hasSamples = shares.length > 0 && (isProfiled() || !method);
  return element(
    "div",
    { class: "calls", role: "region", tabindex: 0, "aria-label": "Calls", "data-place": "Calls" },
    div(
      "grid",
      hasSamples && sides.map((side) => sampledCalls(sampled, shares, side)),
      method && sides.map((side) => compiledCalls(compiled, method, side)),
    ),
    element(
      "p",
      { class: "dim" },
      hasSamples && "Shares are of all samples. ",
      method &&
        "The code shows the calls that name their callee, in any version that this report has.",
    ),
  );
}
