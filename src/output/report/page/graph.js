/* global element, shape, hex, heat */
/* exported flowGraph */
// Draws a control-flow graph from the layout that Graphviz made. The measures are layout.c's.

function flowGraph(layout, rows, blocks) {
  const [POINTS, LINE_HEIGHT, COLUMNS_MAX] = [72, 14, 72];
  const records = layout.split("\n").map((line) => line.split(" "));
  const [width, height] = records[0].slice(2).map((inches) => inches * POINTS);
  const most = rows.reduce((max, row) => Math.max(max, row.samples ?? 0), 0);

  function box(number, x, y, boxWidth, boxHeight) {
    const inside = rows.slice(blocks[number][0], blocks[number][1]);
    const left = x - boxWidth / 2;
    const top = height - y - boxHeight / 2;
    const at = (line) => top + 4 + line * LINE_HEIGHT;
    const text = (line, words, kind) =>
      shape(
        "text",
        { x: left + 6, y: at(line) + 12, class: kind },
        words.length > COLUMNS_MAX ? `${words.slice(0, COLUMNS_MAX - 1)}\u2026` : words,
      );
    return shape(
      "g",
      {},
      shape("rect", { x: left, y: top, width: boxWidth, height: boxHeight, rx: 3 }),
      text(
        0,
        `${inside[0].label ? `${inside[0].label}: ` : ""}+0x${hex(inside[0].offset)}`,
        "heading",
      ),
      inside.flatMap((row, i) => [
        row.samples &&
          shape("rect", {
            x: left,
            y: at(i + 1) + 1,
            width: boxWidth,
            height: LINE_HEIGHT,
            style: `fill: ${heat(row.samples, most)}; stroke: none`,
          }),
        text(i + 1, row.name ? `${row.text}  ${row.name}` : row.text),
      ]),
    );
  }

  function edge(from, to, coordinates) {
    const points = [];
    for (let i = 0; i < coordinates.length; i += 2)
      points.push([coordinates[i], height - coordinates[i + 1]]);
    const [, , next, target] = blocks[from];
    const kind = next < 0 || target < 0 ? "" : to === target ? "taken" : "not-taken";
    const [x, y] = points.at(-1);
    const angle = Math.atan2(y - points.at(-2)[1], x - points.at(-2)[0]);
    const barb = (turn) => `${x - 7 * Math.cos(angle + turn)},${y - 7 * Math.sin(angle + turn)}`;
    return shape("path", {
      class: `edge ${kind}`,
      d: `M${points[0]}C${points.slice(1).join(" ")}M${barb(0.45)}L${x},${y}L${barb(-0.45)}`,
    });
  }

  const inPoints = (words) => words.map((inches) => inches * POINTS);
  return element(
    "div",
    { class: "graph" },
    shape(
      "svg",
      { width: width + 4, height: height + 4, viewBox: `-2 -2 ${width + 4} ${height + 4}` },
      records.map(([type, ...words]) => {
        if (type === "node") return box(Number(words[0]), ...inPoints(words.slice(1, 5)));
        return (
          type === "edge" &&
          edge(Number(words[0]), Number(words[1]), inPoints(words.slice(3, 3 + 2 * words[2])))
        );
      }),
    ),
  );
}
