// The arrows of jumps, in the margin of a listing.
import { fill, shape } from "./dom.js";
import { LINE_HEIGHT } from "./lines.js";

/** @import { Lines } from "./lines.js" */
/** @typedef {{ from: number, to: number, low: number, high: number, lane: number }} Jump */

const LANE_WIDTH = 5;

/**
 * Short jumps get the inner lanes, and those for which none is free share the outermost.
 * @param {Row[]} rows
 * @param {number} lanesMax
 */
function assignLanes(rows, lanesMax) {
  /** @type {Jump[]} */
  const jumps = rows.flatMap(({ target: to }, from) =>
    to === null ? [] : { from, to, low: Math.min(from, to), high: Math.max(from, to), lane: 0 },
  );
  /** @type {Jump[][]} */
  const lanes = Array.from({ length: lanesMax - 1 }, () => []);
  for (const jump of jumps.sort((a, b) => a.high - a.low - (b.high - b.low))) {
    const free = lanes.findIndex((lane) =>
      lane.every((other) => other.to === jump.to || other.high < jump.low || other.low > jump.high),
    );
    jump.lane = free < 0 ? lanes.length : free;
    lanes[free]?.push(jump);
  }
  return jumps;
}

/**
 * Gives a function that lights the arrows from and to one row.
 * @param {Lines} lines
 * @param {Row[]} rows
 */
export function addArrows(lines, rows) {
  const jumps = assignLanes(rows, innerWidth < 640 ? 4 : 9);
  const width = jumps.reduce((most, { lane }) => Math.max(most, (lane + 3) * LANE_WIDTH), 0);
  const picture = shape("svg", { class: "arrows", width, "aria-hidden": true });
  const middle = (/** @type {number} */ row) => lines.topOf(row) + LINE_HEIGHT / 2;
  let drawnWidth = 0;

  lines.onBuilt = () => {
    drawnWidth = lines.content.clientWidth;
    const paths = jumps.map(({ from, to, lane }) => {
      const x = width - (lane + 2) * LANE_WIDTH + 0.5;
      const d = `M${width},${middle(from)}H${x}V${middle(to)}H${width - 1}m-4,-3l4,3l-4,3`;
      return shape("path", { class: to <= from ? "loop" : null, d });
    });
    fill(picture, paths);
  };
  // Lines wrap otherwise at another width.
  new ResizeObserver(() => {
    if (lines.content.clientWidth && lines.content.clientWidth !== drawnWidth) lines.onBuilt();
  }).observe(lines.content);
  lines.content.style.paddingLeft = `${width}px`;
  lines.content.append(picture);

  return (/** @type {number} */ row) =>
    jumps.forEach(({ from, to }, i) =>
      picture.children[i]?.classList.toggle("linked", from === row || to === row),
    );
}
