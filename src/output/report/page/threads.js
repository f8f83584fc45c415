// The threads and the pending awaits, as `jitglass stack` tells them.
import { button, div, element, fill, searchBox } from "./dom.js";
import { report } from "./model.js";
import { unpack } from "./packs.js";
import { addressWith, amendAddress, navigate } from "./router.js";
import { queryTest, searchable } from "./search.js";
import { hasStyle, paragraphs, plainText, styledLines } from "./styled.js";

/** @param {string} text */
function stackCard(text) {
  const [head, ...rest] = styledLines(text);
  const classes = `card${hasStyle(text, "error") ? " alarming" : ""}`;
  if (!rest.length) return div(classes, head);
  return element("details", { class: classes, open: "" }, element("summary", {}, head), rest);
}

/**
 * A card for each paragraph, and a search among them.
 * @param {string} id
 * @param {(params: URLSearchParams) => Promise<string | null>} load
 * @param {Child} control
 * @returns {View}
 */
function stackList(id, load, control = null) {
  const cards = div("");
  /** @type {string[]} */
  let texts = [];
  const draw = (/** @type {string} */ query) => {
    const test = queryTest(query);
    const found = texts.filter((text) => test(searchable(plainText(text))));
    fill(cards, found.length ? found.map(stackCard) : div("notice", "Nothing matches."));
  };
  const search = searchBox(`Search the ${id}`, (q) => {
    amendAddress({ q });
    draw(q);
  });
  return {
    node: element(
      "div",
      { id: `${id}-view`, class: "sheet" },
      div("column wide", div("bar", search, control), cards),
    ),
    async show(params, signal) {
      const text = await load(params);
      signal.throwIfAborted();
      texts = paragraphs(text ?? "");
      draw((search.value = params.get("q") ?? ""));
    },
  };
}

export function threadsView() {
  const toggle = button("Only the program's frames", () =>
    navigate(addressWith({ frames: toggle.ariaPressed === "true" ? null : "own" })),
  );
  /** @type {Promise<{ all: string | null, own: string | null }>} */
  const loaded = unpack("threads");
  const load = async (/** @type {URLSearchParams} */ params) => {
    const isOwn = params.get("frames") === "own";
    toggle.ariaPressed = String(isOwn);
    return (await loaded)[isOwn ? "own" : "all"];
  };
  return stackList("threads", load, toggle);
}

export function awaitsView() {
  return stackList("awaits", async () => report.index.awaits);
}
