// Starts the page: the header, the tabs, and the view that the address asks for.
import { byId, element, fill, nearest, span } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { baseName, dotted, grouped } from "./format.js";
import { methodsView } from "./methods.js";
import { loadReport, report } from "./model.js";
import { pinsView } from "./pins.js";
import { amendAddress, navigate, route, startRouter } from "./router.js";
import { startTheme } from "./settings.js";
import { hasAnswer, loadWarnings, summaryView } from "./summary.js";
import { awaitsView, threadsView } from "./threads.js";

/** @typedef {{ id: string, title: string, count?: number, make(): View, view?: View }} Tab */

/** @returns {Tab[]} Those that have something to show. */
function listTabs() {
  const { index, profile, methods, shares } = report;
  return [
    { id: "summary", title: "Summary", make: summaryView },
    methods.length + shares.length > 0 && { id: "methods", title: "Methods", make: methodsView },
    profile.total > 0 && { id: "flame", title: "Flame graph", make: () => new FlameGraph() },
    index.threads > 0 && {
      id: "threads",
      title: "Threads",
      count: index.threads,
      make: threadsView,
    },
    index.awaits !== null && { id: "awaits", title: "Awaits", make: awaitsView },
    index.pins > 0 && { id: "pins", title: "Pins", count: index.pins, make: pinsView },
  ].filter((tab) => tab !== false);
}

/** @param {HTMLElement} node */
function showOnly(node) {
  if (!node.isConnected) byId("main").append(node);
  for (const other of byId("main").children) other.toggleAttribute("hidden", other !== node);
  return node;
}

/** @param {unknown} problem */
function showProblem(problem) {
  const text = problem instanceof Error ? problem.message : String(problem);
  return showOnly(fill(byId("loading"), text));
}

/** @param {Tab} tab */
function viewOf(tab) {
  tab.view ??= tab.make();
  const { node } = tab.view;
  if (node.matches(".sheet")) {
    Object.assign(node, { tabIndex: 0, role: "region", ariaLabel: tab.title });
    Object.assign(node.dataset, { place: tab.title, landing: "" });
  }
  return tab.view;
}

/**
 * @param {Tab[]} tabs
 * @param {AbortSignal} signal
 */
async function showRoute(tabs, signal) {
  if (!route.tab) {
    route.tab = hasAnswer() || !report.methods.length ? "summary" : "methods";
    amendAddress({});
  }
  const tab = tabs.find(({ id }) => id === route.tab);
  tabs.forEach((each, i) => (byId("tabs").children[i].ariaCurrent = each === tab ? "page" : null));
  if (!tab) return showProblem(`This report has no view "${route.tab}".`);
  try {
    const view = viewOf(tab);
    showOnly(view.node);
    await view.show(route.params, signal);
    signal.throwIfAborted();
    const subject = view.node.querySelector("#detail h2")?.textContent ?? tab.title;
    document.title = `${subject} \u2013 jitglass: ${report.index.title}`;
    return view.node;
  } catch (error) {
    return signal.aborted ? document.body : showProblem(error);
  }
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || nearest(event, "input")) return;
  event.preventDefault();
  const find = () => [...document.querySelectorAll("input")].find((box) => box.clientHeight);
  if (!find() && report.methods.length) navigate("#methods");
  find()?.focus();
  find()?.select();
}

async function start() {
  startTheme(byId("theme"));
  await loadReport();
  const { title, runtimes, command } = report.index;
  const brief = command?.split(" ").map(baseName).join(" ");
  byId("about").textContent = dotted(brief, ...runtimes, baseName(title));
  byId("about").title = dotted(command, ...runtimes, title);
  const tabs = listTabs();
  const links = tabs.map((tab) =>
    element(
      "a",
      { href: `#${tab.id}` },
      tab.title,
      !!tab.count && span("count", grouped(tab.count)),
    ),
  );
  fill(byId("tabs"), links);
  addEventListener("keydown", focusSearch);
  startRouter((signal) => showRoute(tabs, signal));
  const { title: summary, warnings } = await loadWarnings();
  fill(byId("warned"), summary).hidden = !warnings.length;
}

start().catch((error) => {
  showProblem(error);
  byId("main").ariaBusy = "false";
});
