/* global data, index, methods, element, shape, byId, hex, percent, heat, plural, methodLink,
   flowGraph */
/* exported showMethod */
// One method: source, IL and machine code side by side, linked under the pointer.

const showMethod = (() => {
  const [LINE_HEIGHT, LANE_WIDTH, LANES_MAX] = [20, 6, 12];
  const view = { graph: false, bytes: false };

  function decodeRows(code) {
    let offset = 0;
    let line = 0; // on the screen, where a region's heading takes one too
    return code.rows.map(([bytes, text, extras]) => {
      line += extras.region ? 1 : 0;
      const row = { ...extras, bytes, text, offset, screenLine: line++ };
      offset += bytes.length / 2;
      return row;
    });
  }

  // Short jumps get the inner lanes.
  function jumpArrows(rows) {
    const jumps = rows
      .filter((row) => row.to !== undefined)
      .map((row) => {
        const ends = [row.screenLine, rows[row.to].screenLine];
        return { row, from: ends[0], to: ends[1], low: Math.min(...ends), high: Math.max(...ends) };
      })
      .sort((a, b) => a.high - a.low - (b.high - b.low));
    const lanes = [];
    for (const jump of jumps) {
      const fits = (lane) =>
        lane.every(
          (other) => other.to === jump.to || other.high < jump.low || other.low > jump.high,
        );
      const free = lanes.findIndex(fits);
      jump.lane = free >= 0 ? free : Math.min(lanes.length, LANES_MAX - 1);
      (lanes[jump.lane] ??= []).push(jump);
    }
    const width = lanes.length ? (lanes.length + 2) * LANE_WIDTH : 0;
    const middle = (line) => (line + 0.5) * LINE_HEIGHT + 0.5;
    for (const { row, from, to, lane } of jumps) {
      row.arrow = shape("path", {
        class: to <= from ? "loop" : null,
        d: `M${width},${middle(from)}H${width - (lane + 1.5) * LANE_WIDTH + 0.5}V${middle(to)}H${width}m-4,-3l4,3l-4,3`,
      });
    }
    const height = (rows.at(-1)?.screenLine + 1 || 0) * LINE_HEIGHT;
    return {
      width,
      picture: shape(
        "svg",
        { class: "arrows", width: width + 2, height },
        jumps.map(({ row }) => row.arrow),
      ),
    };
  }

  function codeLine(row, method, most) {
    const mnemonic = row.text.split(" ", 1)[0];
    const leaves = /^\(?(j|call|ret|loop)/.test(mnemonic);
    const hot = heat(row.samples, most);
    return element(
      "div",
      { class: "line", style: hot && `background: ${hot}` },
      most > 0 &&
        element(
          "span",
          { class: "share number" },
          row.samples ? percent(row.samples, method.samples) : "",
        ),
      element(
        "span",
        { class: "gutter", title: `0x${hex(BigInt(method.address) + BigInt(row.offset))}` },
        hex(row.offset),
      ),
      element("span", { class: "bytes" }, row.bytes),
      element("span", { class: "label" }, row.label ? `${row.label}:` : ""),
      element(
        "span",
        { class: "instruction" },
        element("span", { class: leaves ? "branch" : "mnemonic" }, mnemonic),
        row.text.slice(mnemonic.length),
      ),
      element(
        "span",
        { class: "comment" },
        row.name && methodLink(row.callee, row.name),
        row.name && row.note && "; ",
        row.note,
      ),
    );
  }

  function pane(title, body, kind = "") {
    return element("div", { class: `pane ${kind}` }, element("h3", { title }, title), body);
  }

  function lines(children, style = null) {
    return element(
      "div",
      { class: `lines${view.bytes ? " with-bytes" : ""}` },
      element("div", { style }, children),
    );
  }

  function scrollTo(line) {
    const holder = line.closest(".lines");
    if (
      line.offsetTop < holder.scrollTop ||
      line.offsetTop + LINE_HEIGHT > holder.scrollTop + holder.clientHeight
    ) {
      holder.scrollTop = line.offsetTop - holder.clientHeight / 3;
    }
  }

  // Each line of each pane stands for the instructions that pass its test.
  function link(rows, sourceLines, ilLines) {
    let lit = [];
    function light(from, test) {
      const group = rows.filter(test);
      const panes = [
        group.map((row) => row.element),
        group.flatMap((row) => sourceLines[row.line] ?? []),
        group.flatMap((row) => (row.il ? ilLines.slice(...row.il) : [])),
      ].map((found) => found.filter((line) => line?.isConnected));
      lit.forEach((each) => each.classList.remove("linked"));
      lit = [
        ...panes.flat(),
        from,
        ...rows
          .filter((row) => row.arrow && (row.element === from || rows[row.to].element === from))
          .map((row) => row.arrow),
      ];
      lit.forEach((each) => each.classList.add("linked"));
      for (const [first] of panes)
        if (first && first.parentNode !== from.parentNode) scrollTo(first);
    }
    const watch = (line, test) => line?.addEventListener("mouseenter", () => light(line, test));
    sourceLines.forEach((line, i) => watch(line, (row) => row.line === i));
    ilLines.forEach((line, i) => watch(line, (row) => row.il && row.il[0] <= i && i < row.il[1]));
    for (const own of rows) {
      watch(
        own.element,
        (row) =>
          row === own ||
          (own.il ? row.il?.[0] === own.il[0] : own.line !== undefined && row.line === own.line),
      );
      if (own.to !== undefined)
        own.element?.addEventListener("click", () => scrollTo(rows[own.to].element));
    }
  }

  function sourcePane(source, rows) {
    const samples = source.map(() => 0);
    for (const row of rows) if (row.line !== undefined) samples[row.line] += row.samples ?? 0;
    const most = samples.reduce((a, b) => Math.max(a, b), 0);
    // A preprocessor's lines start at the margin, whatever the depth.
    const indent = source.reduce(
      (least, [, text]) =>
        /^\s*[^\s#]/.test(text ?? "") ? Math.min(least, text.search(/\S/)) : least,
      Infinity,
    );
    const shown = source.map(([number, text], i) =>
      element(
        "div",
        { class: "line", style: samples[i] ? `background: ${heat(samples[i], most)}` : null },
        element("span", { class: "gutter" }, String(number)),
        text?.slice(Math.min(indent, text.search(/\S|$/))),
      ),
    );
    const baseName = (file) => file.split(/[/\\]/).at(-1);
    const body = source.flatMap(([, , file], i) =>
      file && i ? [element("div", { class: "line region" }, baseName(file)), shown[i]] : shown[i],
    );
    return { shown, pane: source.length > 0 && pane(baseName(source[0][2]), lines(body)) };
  }

  function graphOf(method, rows, blocks) {
    const layout = data("layout", method.id);
    if (layout) return flowGraph(layout, rows, blocks);
    return element(
      "div",
      { class: "empty" },
      index.graphviz
        ? "This graph was not laid out: a report has up to 1,000, of up to 200 blocks. Make one with --method."
        : "Graphs need Graphviz on the machine that makes the report.",
    );
  }

  function panes(method, code) {
    const rows = decodeRows(code);
    const most = rows.reduce((max, row) => Math.max(max, row.samples ?? 0), 0);
    const source = sourcePane(code.source, rows);
    const ilLines = code.il.map(([offset, opcode, operand]) =>
      element(
        "div",
        { class: "line" },
        element("span", { class: "gutter" }, hex(offset, 4)),
        element("span", { class: "mnemonic" }, opcode),
        operand && ` ${operand}`,
      ),
    );
    let machine;
    if (view.graph && code.blocks.length) {
      machine = pane("Control flow", graphOf(method, rows, code.blocks), "wide");
    } else {
      const arrows = jumpArrows(rows);
      const body = rows.flatMap((row) => [
        row.region && element("div", { class: "line region" }, row.region),
        (row.element = codeLine(row, method, most)),
      ]);
      machine = pane(
        "Machine code",
        lines([...body, arrows.picture], `padding-left: ${arrows.width}px`),
        "wide",
      );
    }
    link(rows, source.shown, ilLines);
    const mapped = rows.some((row) => row.il);
    const hottest = most ? rows.find((row) => row.samples === most).element : null;
    return {
      hottest,
      node: element(
        "div",
        { class: "panes" },
        source.pane,
        ilLines.length > 0 &&
          pane(mapped ? "IL" : "IL (the runtime keeps no map to the code)", lines(ilLines)),
        machine,
      ),
    };
  }

  function heading(method, code) {
    const toggle = (key, text) =>
      element(
        "button",
        {
          id: `show-${key}`,
          "aria-pressed": view[key],
          click() {
            view[key] = !view[key];
            show(method);
          },
        },
        text,
      );
    const facts = [
      method.module,
      method.kind,
      method.tier !== method.kind && method.tier,
      method.fate,
      `${plural(method.size, "byte")} at ${method.address}`,
      method.samples && index.samples.rate && plural(method.samples, "sample"),
    ];
    const versions = methods
      .filter((other) => other.name === method.name && other.tier !== method.tier)
      .sort((a, b) => a.id - b.id);
    return element(
      "div",
      { class: "title" },
      element("h2", {}, method.name),
      element(
        "div",
        { class: "bar" },
        element("span", { class: "dim" }, facts.filter(Boolean).join(" \u00b7 ")),
        versions
          .slice(0, 8)
          .map((other) => methodLink(other.id, `also ${other.tier ?? other.address}`)),
        element("span", { style: "flex: 1" }),
        code && toggle("bytes", "bytes"),
        code?.blocks.length > 0 && toggle("graph", "control flow"),
      ),
    );
  }

  function show(method) {
    const code = data("code", method.id);
    const body = code
      ? panes(method, code)
      : { node: element("div", { class: "empty" }, data("failure", method.id)) };
    byId("detail").replaceChildren(heading(method, code), body.node);
    if (body.hottest) scrollTo(body.hottest);
  }

  return show;
})();
