// One method: its heading, its versions, and the view of it that the address asks for.
import { callsView } from "./calls.js";
import { loadCode } from "./code_data.js";
import { div, element, fill, span } from "./dom.js";
import { dotted, percent, plural } from "./format.js";
import { bodyAddress, linkTo } from "./links.js";
import { isProfiled, report, tierOf } from "./model.js";
import { shorten } from "./names.js";
import { Panes, partToggle } from "./panes.js";
import { restorePlaces, savePlaces } from "./places.js";
import { route } from "./router.js";
import { tiersView } from "./tiers.js";

/**
 * @typedef {object} Choice What the address asks for.
 * @property {CodeBody | null} body
 * @property {Share | null} share Of something that has no code in the report.
 * @property {number} offset
 */

const DETAIL_VIEWS = { code: "Code", graph: "Flow graph", diff: "Compare tiers", calls: "Calls" };

/**
 * Versions of one tier are numbered.
 * @param {CodeBody} body
 */
function versionTitle(body) {
  const titleOf = (/** @type {CodeBody} */ each) => each.tier ?? tierOf(each);
  const alike = body.method.bodies.filter((other) => titleOf(other) === titleOf(body));
  return alike.length > 1 ? `${titleOf(body)} #${alike.indexOf(body) + 1}` : titleOf(body);
}

/**
 * @param {string} address
 * @param {boolean} isCurrent
 * @param {Child[]} children
 */
function choiceLink(address, isCurrent, ...children) {
  return element("a", { href: address, "aria-current": isCurrent ? "true" : null }, children);
}

/**
 * @param {CodeBody} body
 * @param {string | null} view
 */
function versionLinks(body, view) {
  const { bodies, running } = body.method;
  if (bodies.length < 2) return null;
  const links = bodies.map((each) => {
    const share = each.samples > 0 && isProfiled() && percent(each.samples, report.profile.total);
    const note = dotted(each === running && !each.fate && "runs", share);
    const link = choiceLink(bodyAddress(each, { view }), each === body, versionTitle(each));
    if (note) link.append(" ", span("dim", note));
    link.title = dotted(each.fate, `${plural(each.size, "byte")} at 0x${each.address}`);
    return link;
  });
  return element("nav", { class: "versions", "aria-label": "Versions" }, links);
}

/** @param {Share} share */
function shareFacts(share) {
  if (!isProfiled()) return null;
  const of = (/** @type {number} */ samples) =>
    element("b", {}, percent(samples, report.profile.total));
  const { host, body } = share;
  const namesakes = report.named.get(share.label)?.length ?? 0;
  return div(
    "facts",
    body && body.method.shares.length > 1 && `As ${share.kind} code: `,
    [
      of(share.self),
      " self \u00b7 ",
      of(share.total),
      " total \u00b7 ",
      of(share.caused),
      " caused",
    ],
    namesakes > 1 && `, with the other methods of this name`,
    host && " \u00b7 also counts where it is inlined, mostly in ",
    host && linkTo(bodyAddress(host), host.method.name, shorten(host.method.name, 40)),
  );
}

/**
 * @param {string} name
 * @param {string} facts
 * @param {(Child | Child[])[]} more
 */
function detailHead(name, facts, ...more) {
  const back = element("a", { class: "to-list", href: "#methods" }, "\u2039 All methods");
  const heading = element("h2", { class: "mono", tabindex: 0, "data-landing": "" }, name);
  return div("detail-head", back, heading, div("facts dim", facts), ...more);
}

/** @param {Share} share */
function whyNoCode({ name, kind, host }) {
  if (host) return "It has no code of its own in this report.";
  if (kind === "interpreted") return "An interpreter ran it, so it has no machine code.";
  if (name) return "Its code is not in this report.";
  return "No symbol names this code, so it is known by its library and by what called it.";
}

/**
 * The row that the address points at, if any.
 * @param {Code} code
 * @param {number} offset
 */
function wantedRow({ rows }, offset) {
  const callee = report.bodies[Number(route.params.get("calls")) - 1]?.method;
  if (offset) return rows.findLastIndex((row) => row.offset <= offset);
  const index = callee ? rows.findIndex((row) => row.leaves && row.callee?.method === callee) : -1;
  return index < 0 ? null : index;
}

export class Detail {
  constructor() {
    this.node = element("section", { id: "detail", "aria-label": "Method" });
    /** @type {Panes | null} */
    this.panes = null;
    this.view = "";
  }

  /** @param {string} text */
  say(text) {
    this.panes = null;
    const notice = element("p", { class: "notice", role: "status" }, text);
    const back = element("a", { class: "to-list", href: "#methods" }, "\u2039 All methods");
    fill(this.node, div("detail-head bare", back), notice);
  }

  /**
   * @param {CodeBody} body
   * @param {string} view
   * @param {Code | null} code If it is shown in panes.
   */
  headOf(body, view, code) {
    const { name, module, bodies, shares } = body.method;
    const facts = dotted(
      module,
      body.kind,
      body.tier !== body.kind && body.tier,
      body.fate,
      `${plural(body.size, "byte")} at 0x${body.address}`,
      isProfiled() && body.samples > 0 && plural(body.samples, "sample"),
    );
    const inAddress = (/** @type {string} */ id) => (id === "code" ? null : id);
    const views = Object.entries(DETAIL_VIEWS)
      .filter(([id]) => id !== "diff" || bodies.length > 1)
      .map(([id, title]) =>
        choiceLink(bodyAddress(body, { view: inAddress(id) }), id === view, title),
      );
    const changed = () => code && this.rebuild(code);
    const toggles = code && [
      code.hasSourceText && partToggle("source", "Source", changed),
      code.il.length > 0 && partToggle("il", "IL", changed),
      view === "code" && partToggle("bytes", "Bytes", changed),
    ];
    return detailHead(
      name,
      facts,
      shares.map(shareFacts),
      versionLinks(body, inAddress(view)),
      div(
        "bar",
        element("nav", { class: "subtabs", "aria-label": "Views of the method" }, views),
        span("controls", toggles),
      ),
    );
  }

  /**
   * @param {Code} code
   * @param {number | null} row
   */
  showPanes(code, row) {
    this.panes = new Panes(code, this.view === "graph" && code.blocks.length > 0);
    fill(this.node, this.headOf(code.body, this.view, code), this.panes.node);
    this.panes.start(row);
  }

  /**
   * After a pane was switched on or off.
   * @param {Code} code
   */
  rebuild(code) {
    const places = savePlaces(this.node, null);
    const toggle = document.activeElement?.id;
    this.showPanes(code, null);
    restorePlaces(this.node, { ...places, focus: toggle ? `#${toggle}` : null });
  }

  /**
   * @param {Share} share
   * @param {AbortSignal} signal
   */
  async showShare(share, signal) {
    const calls = await callsView(null, [share]);
    signal.throwIfAborted();
    this.panes = null;
    const facts = dotted(share.module, share.kind, whyNoCode(share));
    fill(this.node, detailHead(share.label, facts, shareFacts(share)), calls);
  }

  /**
   * @param {CodeBody} body
   * @returns {Promise<{ node: HTMLElement, start?(): void }>}
   */
  async otherView(body) {
    const { bodies, running, shares } = body.method;
    if (this.view === "calls") return { node: await callsView(body.method, shares) };
    const older = body === running ? bodies[Number(bodies[0] === running)] : body;
    return tiersView(await loadCode(older), await loadCode(running), versionTitle);
  }

  /**
   * @param {Choice} choice
   * @param {AbortSignal} signal
   */
  async show({ body, share, offset }, signal) {
    if (!body) return share ? this.showShare(share, signal) : undefined;
    const asked = route.params.get("view") ?? "code";
    const isOffered =
      Object.hasOwn(DETAIL_VIEWS, asked) && (asked !== "diff" || body.method.bodies[1]);
    const view = isOffered ? asked : "code";
    if (this.panes?.code.body === body && view === "code" && this.view === view) {
      const row = wantedRow(this.panes.code, offset);
      if (row !== null) return this.panes.point(row);
    }
    this.panes = null;
    this.view = view;
    const shown = await (view === "code" || view === "graph"
      ? loadCode(body)
      : this.otherView(body));
    signal.throwIfAborted();
    if ("node" in shown) {
      fill(this.node, this.headOf(body, view, null), shown.node);
      shown.start?.();
    } else if (shown.failure) {
      const notice = div("notice", `Its code cannot be read: ${shown.failure}`);
      fill(this.node, this.headOf(body, view, null), notice);
    } else {
      this.showPanes(shown, wantedRow(shown, offset));
    }
    return undefined;
  }
}
