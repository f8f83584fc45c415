// The tab of methods: the table beside one method, or on a narrow screen one of the two.
import { Detail } from "./detail.js";
import { element } from "./dom.js";
import { bodiesAt, report } from "./model.js";
import { amendAddress } from "./router.js";
import { parseAddress } from "./search.js";
import { splitPanes } from "./split.js";
import { MethodTable } from "./table.js";

/**
 * What the address asks for, or a sentence that says why that is not here.
 * @param {URLSearchParams} params
 * @returns {import("./detail.js").Choice | string}
 */
function choiceOf(params) {
  const [at, frame, number] = ["at", "frame", "n"].map((name) => params.get(name));
  if (at === null) {
    const share = report.shares[Number(frame || NaN)];
    return share ? { body: share.body, share, offset: 0 } : `This report has no frame ${frame}.`;
  }
  const address = parseAddress(at);
  const bodies = address === null ? [] : bodiesAt(address);
  const body = bodies.find((each) => each.number === Number(number)) ?? bodies[0];
  if (address !== null && body) return { body, share: null, offset: Number(address - body.start) };
  return `This report has no code at ${at}. The link may be for the report of another process.`;
}

/** @returns {View} */
export function methodsView() {
  const table = new MethodTable();
  const detail = new Detail();
  const node = element("div", { id: "methods-view" }, splitPanes("table", table.node, detail.node, 29));
  table.isAlone = () => !detail.node.clientHeight;
  return {
    node,
    async show(params, signal) {
      const isChosen = params.has("at") || params.has("frame");
      node.classList.toggle("chosen", isChosen);
      table.update();
      const [first] = table.found;
      if (!isChosen && (table.isAlone() || !first)) {
        table.draw();
        detail.say("Choose a method.");
        return;
      }
      if (!isChosen) {
        params = new URLSearchParams(table.addressOf(first).split("?")[1]);
        amendAddress(Object.fromEntries(params));
        node.classList.add("chosen");
      }
      const choice = choiceOf(params);
      table.choose(typeof choice === "string" ? null : (choice.body?.method ?? choice.share));
      if (typeof choice === "string") detail.say(choice);
      else await detail.show(choice, signal);
    },
  };
}
