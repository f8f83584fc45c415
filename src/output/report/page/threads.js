/* global index, element, byId, hex, plural, swatch, methodLink */
/* exported showThreads, showPins */
// The threads, with equal stacks shown once, and the pinned handles.

function showThreads() {
  const groups = new Map();
  index.threads.forEach((thread, i) => {
    const key = `${thread.tid === index.crash?.tid} ${thread.frames.map((frame) => frame.address)}`;
    if (!groups.has(key)) groups.set(key, { threads: [], methods: index.frame_methods[i] });
    groups.get(key).threads.push(thread);
  });
  const frameRow = (frame, number, method) =>
    element(
      "div",
      { class: "frame-row" },
      element("span", { class: "dim" }, `#${number}`),
      element("span", {}, swatch(frame.kind), frame.kind),
      element("span", { class: "dim" }, frame.via),
      element(
        "span",
        { title: frame.address },
        methodLink(
          method,
          frame.name ??
            (frame.module ? `${frame.module}+0x${hex(frame.offset)}` : `? at ${frame.address}`),
        ),
      ),
      element(
        "span",
        { class: "dim" },
        frame.line ? `${frame.file.split(/[/\\]/).at(-1)}:${frame.line}` : frame.module,
      ),
    );
  byId("threads").replaceChildren(
    ...[...groups.values()].map(({ threads, methods }) => {
      const [first] = threads;
      const state =
        first.tid === index.crash?.tid
          ? `crashed with signal ${index.crash.signal}`
          : [first.state, first.syscall].filter(Boolean).join(" in ");
      return element(
        "details",
        { open: "" },
        element(
          "summary",
          {},
          threads.length > 1 ? `${threads.length} threads: ` : "Thread ",
          threads.map((thread) => `${thread.tid} ${thread.name ?? ""}`).join(", "),
          element("span", { class: "dim" }, ` ${state}`),
        ),
        first.frames.map((frame, i) => frameRow(frame, i, methods[i])),
        !first.complete &&
          element("div", { class: "empty" }, `The walk stopped early: ${first.stop_reason ?? "?"}`),
      );
    }),
  );
}

function showPins() {
  const HANDLES_SHOWN = 5000;
  const cells = (tag, values) =>
    element(
      "tr",
      {},
      values.map((value) =>
        element(
          tag,
          { class: typeof value === "number" ? "number" : null },
          value?.toLocaleString("en") ?? "?",
        ),
      ),
    );
  const grid = (headings, rows) =>
    element(
      "table",
      { class: "mono" },
      cells("th", headings),
      rows.map((row) => cells("td", row)),
    );
  byId("pins").replaceChildren(
    element("h2", {}, "By type"),
    grid(
      ["Handles", "Bytes", "Type"],
      index.pin_totals.map((total) => [total.handles, total.size, total.type]),
    ),
    element(
      "h2",
      {},
      plural(index.pins.length, "pinned handle"),
      index.pins.length > HANDLES_SHOWN && `, the first ${HANDLES_SHOWN}`,
    ),
    grid(
      ["Handle", "Object", "Bytes", "Type"],
      index.pins.slice(0, HANDLES_SHOWN).map((pin) => [pin.handle, pin.object, pin.size, pin.type]),
    ),
  );
}
