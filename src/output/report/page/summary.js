// The first view: what is wrong, where the time went and which methods are to blame.
import { button, div, element, span, swatch } from "./dom.js";
import { dotted, grouped, percent, plural, sum } from "./format.js";
import { bodyAddress, linkTo, nameAddress, shareAddress } from "./links.js";
import { bodyNumbered, isProfiled, report, tierOf } from "./model.js";
import { shorten, visible } from "./names.js";
import { unpack } from "./packs.js";
import { addressOf } from "./router.js";
import { hasStyle, paragraphs, styledLines } from "./styled.js";

const [SUMMARY_ROWS, SUMMARY_REASONS, SUMMARY_FINDINGS] = [8, 3, 6];

/** What `stack` finds, and the awaits that can never go on. */
function findings() {
  const cycles = paragraphs(report.index.awaits ?? "").filter((text) => hasStyle(text, "error"));
  const all = [...paragraphs(report.index.findings ?? ""), ...cycles];
  return {
    alarms: all.filter((text) => hasStyle(text, "error")),
    remarks: all.filter((text) => !hasStyle(text, "error")),
  };
}

/** Whether the summary tells more than the table of methods would. */
export function hasAnswer() {
  const { alarms, remarks } = findings();
  return isProfiled() || alarms.length > 0 || remarks.some((text) => hasStyle(text, "warning"));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
function card(id, title, ...children) {
  return element("section", { id, class: "card" }, element("h2", {}, title), ...children);
}

/**
 * The first items, and a button for the rest.
 * @template T
 * @param {HTMLElement} holder
 * @param {T[]} items
 * @param {number} count
 * @param {(item: T) => HTMLElement} show
 */
function firstOf(holder, items, count, show) {
  holder.append(...items.slice(0, count).map(show));
  const more = button(`Show ${grouped(items.length - count)} more`, () => {
    for (const item of items.slice(count)) holder.append(show(item));
    holder.children[count].querySelector("a")?.focus();
    more.remove();
  });
  return items.length > count && more;
}

/**
 * @param {string} id
 * @param {string} title
 * @param {string[]} texts
 */
function findingsCard(id, title, texts) {
  if (!texts.length) return null;
  const holder = div("");
  const more = firstOf(holder, texts, SUMMARY_FINDINGS, (text) =>
    div("finding", styledLines(text)),
  );
  const link = element("a", { href: "#threads" }, "See every thread's stack");
  return card(id, title, holder, div("bar", link, more));
}

function timeCard() {
  const { total, categories, seconds, rate, wall, complete, lost, idleThreads } = report.profile;
  const used = categories.filter(({ samples }) => samples).sort((a, b) => b.samples - a.samples);
  const parts = used.map(({ name, samples }) =>
    element("span", { class: `is-${name}`, style: `flex: ${samples}`, title: name }),
  );
  const legend = used.map(({ name, samples }) =>
    element("li", {}, swatch(name), `${name} `, element("b", {}, percent(samples, total))),
  );
  const facts = dotted(
    `${plural(total, "sample")} of ${wall ? "wall" : "CPU"} time`,
    `${seconds.toFixed(1)} s at ${rate} Hz`,
    total > 0 && `${percent(complete, total)} with complete stacks`,
    `${grouped(lost)} lost`,
    idleThreads > 0 && `${plural(idleThreads, "idle thread")} set aside`,
  );
  return card(
    "time",
    "Where the time went",
    total > 0 && element("div", { class: "stacked", "aria-hidden": true }, parts),
    element("ul", { class: "legend" }, legend),
    element("p", { class: "dim" }, facts),
  );
}

/** @param {number} samples */
function shareCell(samples) {
  const { total } = report.profile;
  const style = `--part: ${(100 * samples) / total}%`;
  return element("td", { class: "number meter", style }, percent(samples, total));
}

/** @param {Blame} blame */
function reasonsOf({ reasons, file, line }) {
  const noticeable = reasons.filter(({ samples }) => samples >= report.profile.total / 200);
  const shown = noticeable.slice(0, SUMMARY_REASONS).map(({ activity, callee, samples }) => {
    const name = visible(callee ?? "");
    const short = shorten(name, 0).replace(/(?<=[\w>])\(.*\)$/, "");
    return span(
      "reason",
      activity && span("warning", `${activity} `),
      name && ["in ", linkTo(nameAddress(name), name, short), " "],
      percent(samples, report.profile.total),
    );
  });
  return div("reasons", file && span("place", `${file}:${line}`), shown);
}

/** @param {Blame} blame */
function blameRow(blame) {
  const share = blame.share === null ? null : report.shares[blame.share];
  const body = bodyNumbered(blame.body);
  const address = body ? bodyAddress(body) : share && shareAddress(share);
  const name = share
    ? div("mono", linkTo(address, share.label, shorten(share.label, 80)))
    : div("dim", "Outside the program's methods");
  return element(
    "tr",
    {},
    shareCell(blame.caused),
    element("td", { class: "number" }, share && percent(share.self, report.profile.total)),
    element("td", {}, name, reasonsOf(blame)),
  );
}

/** @param {Share} share */
function hottestRow(share) {
  const link = linkTo(shareAddress(share), share.label, shorten(share.label, 80));
  return element(
    "tr",
    {},
    shareCell(share.self),
    element("td", { class: "number" }, percent(share.total, report.profile.total)),
    element("td", { class: "mono" }, swatch(share.kind), link),
  );
}

/**
 * @param {string[]} headings All but the last are of numbers.
 * @param {HTMLElement} body
 */
export function figureTable(headings, body) {
  const cells = headings.map((text, i) =>
    element("th", { class: i < headings.length - 1 ? "number" : null, scope: "col" }, text),
  );
  return element("table", {}, element("thead", {}, element("tr", {}, cells)), body);
}

function blameCard() {
  const { blames } = report.profile;
  const culprits = blames.filter(({ share }) => share !== null);
  if (!culprits.length) return null;
  const body = element("tbody", {});
  const more = firstOf(body, culprits, SUMMARY_ROWS, blameRow);
  const table = figureTable(["Caused", "Self", "Method"], body);
  table.append(element("tfoot", {}, blames.filter(({ share }) => share === null).map(blameRow)));
  const meaning =
    "A method of the program causes its own time, and that of the runtime and the framework" +
    " on its behalf.";
  return card("blame", "Methods to blame", element("p", { class: "dim" }, meaning), table, more);
}

function hottestCard() {
  const hottest = report.shares.filter(({ self }) => self).sort((a, b) => b.self - a.self);
  if (!hottest.length) return null;
  const body = element("tbody", {}, hottest.slice(0, SUMMARY_ROWS).map(hottestRow));
  const link = element("a", { href: addressOf("methods", { sort: "self" }) }, "See all methods");
  return card(
    "hottest",
    "Hottest code",
    figureTable(["Self", "Total", "Method"], body),
    div("bar", link),
  );
}

function codeCard() {
  /** @type {Map<string, number[]>} */
  const sizes = new Map();
  for (const body of report.bodies) {
    if (!sizes.has(tierOf(body))) sizes.set(tierOf(body), []);
    sizes.get(tierOf(body))?.push(body.size);
  }
  const rows = [...sizes]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([tier, each]) =>
      element(
        "tr",
        {},
        [each.length, sum(each)].map((figure) =>
          element("td", { class: "number" }, grouped(figure)),
        ),
        element("td", {}, linkTo(addressOf("methods", { q: tier }), tier)),
      ),
    );
  const { title, command, runtimes, records, arch, withData } = report.index;
  const from = runtimes.length ? runtimes : records.map((record) => `read from its ${record}`);
  return card(
    "contents",
    "In this report",
    element("p", {}, dotted(title, ...from, arch, command)),
    withData
      ? element("p", { class: "warning" }, "It was made with --with-data, so it may hold secrets.")
      : element(
          "p",
          { class: "dim" },
          "Arguments, messages and values are withheld. To see them, make it with --with-data.",
        ),
    rows.length > 0 && figureTable(["Bodies", "Bytes", "Tier or kind"], element("tbody", {}, rows)),
  );
}

/** @type {Promise<{ title: string, warnings: string[] }> | undefined} */
let loadedWarnings;

/** They are the last thing in the file, so they also tell whether that is whole. */
export function loadWarnings() {
  return (loadedWarnings ??= unpack("warnings").then(
    (/** @type {{ partial: boolean, warnings: string[] }} */ { partial, warnings }) => {
      return {
        title: `${partial ? "Partial: " : ""}${plural(warnings.length, "warning")}`,
        warnings,
      };
    },
    (error) => ({ title: "Partial: cut off", warnings: [error.message] }),
  ));
}

/** @returns {View} */
export function summaryView() {
  const { alarms, remarks } = findings();
  const column = div(
    "column",
    findingsCard("alarms", "What is wrong", alarms),
    isProfiled() && [timeCard(), blameCard(), hottestCard()],
    findingsCard("remarks", "What threads wait for", remarks),
    codeCard(),
  );
  const warned = loadWarnings().then(({ title, warnings }) => {
    const items = warnings.map((warning) => element("li", {}, warning));
    return items.length
      ? column.appendChild(card("warnings", title, element("ul", {}, items)))
      : null;
  });
  return {
    node: element("div", { id: "summary-view", class: "sheet" }, column),
    async show(params) {
      if (params.get("show") === "warnings") (await warned)?.scrollIntoView();
    },
  };
}
