// Lays out a control-flow graph in layers, in the manner of Sugiyama. Each box is put below all
// that lead to it, except by a loop. An edge that passes a layer takes a slot in it, so no edge
// crosses a box. All such edges to one box share their slots, which keeps large graphs narrow. One
// pass down and one up place everything, so the time is nearly linear.
import { largest } from "./format.js";

/**
 * @typedef {object} Slot A box, or the place of some edges in a layer.
 * @property {number} layer
 * @property {number} width
 * @property {number} height
 * @property {number} x Of its middle.
 * @property {boolean} isBox
 * @property {Slot[]} above
 * @property {Slot | null} below For edges: their slot in the next layer.
 * @property {Slot | null} beside For the top of a loop: the box that it returns to.
 * @property {number} wanted Where it would best be, while its layer is placed.
 * @property {number} weight How much that matters.
 *
 * @typedef {{ from: number, to: number, isLoop: boolean, slots: Slot[] }} Edge
 * @typedef {{ width: number, height: number }} Size
 */

const [BOX_GAP, EDGE_GAP, LAYER_GAP, LAYER_GAP_MAX, GRAPH_MARGIN] = [28, 10, 36, 120, 28];

/**
 * Marks the edges that close a loop, and gives the boxes in an order in which no other leads back.
 * @param {Edge[][]} exits
 */
function findLoops(exits) {
  const [NEW, OPEN, DONE] = [0, 1, 2];
  const states = exits.map(() => NEW);
  const finished = [];
  for (let root = 0; root < exits.length; root++) {
    const path = states[root] === NEW ? [{ box: root, next: 0 }] : [];
    for (let top; (top = path.at(-1));) {
      states[top.box] = OPEN;
      const edge = exits[top.box][top.next++];
      if (!edge) {
        states[top.box] = DONE;
        finished.push(top.box);
        path.pop();
      } else if (states[edge.to] === NEW) {
        path.push({ box: edge.to, next: 0 });
      } else {
        edge.isLoop = states[edge.to] === OPEN;
      }
    }
  }
  return finished.reverse();
}

/**
 * @param {number} layer
 * @param {Size} [size] Only a box has one.
 * @returns {Slot}
 */
function newSlot(layer, size) {
  const { width, height } = size ?? { width: 0, height: 0 };
  const isBox = size !== undefined;
  return {
    layer,
    width,
    height,
    x: 0,
    isBox,
    above: [],
    below: null,
    beside: null,
    wanted: 0,
    weight: 1,
  };
}

/**
 * Gives each edge its slots, from its start up to the first that it shares with a longer edge.
 * @param {Slot[]} boxes
 * @param {Edge[]} edges
 * @param {Slot[][]} layers
 */
function addEdgeSlots(boxes, edges, layers) {
  const length = (/** @type {Edge} */ edge) =>
    Math.abs(boxes[edge.to].layer - boxes[edge.from].layer);
  /** @type {Map<number, Slot[]>} The slots of the longest edge to each box, forwards and back. */
  const trunks = new Map();
  for (const edge of [...edges].sort((a, b) => length(b) - length(a))) {
    const [from, to] = [boxes[edge.from], boxes[edge.to]];
    const count = edge.isLoop ? length(edge) + 1 : length(edge) - 1;
    const key = 2 * edge.to + Number(edge.isLoop);
    const trunk = trunks.get(key);
    if (trunk && count) {
      edge.slots = [trunk[trunk.length - count]];
      if (!edge.isLoop) edge.slots[0].above.push(from);
      continue;
    }
    const down = Array.from({ length: count }, (_, i) =>
      newSlot(edge.isLoop ? to.layer + i : from.layer + 1 + i),
    );
    down.forEach((slot, i) => {
      layers[slot.layer].push(slot);
      slot.below = down[i + 1] ?? null;
      slot.below?.above.push(slot);
    });
    if (edge.isLoop) {
      down[0].beside = to;
    } else {
      down[0]?.above.push(from);
      to.above.push(down.at(-1) ?? from);
    }
    edge.slots = [...(edge.isLoop ? down.reverse() : down), to];
    if (count) trunks.set(key, down);
  }
}

/**
 * Puts the slots, in their order, as near to where they are wanted as they can be without overlap.
 * This is isotonic regression, by pooling adjacent violators.
 * @param {Slot[]} layer
 */
function spread(layer) {
  /** @type {{ first: number, weight: number, start: number }[]} */
  const pools = [];
  let offset = 0;
  layer.forEach((slot, i) => {
    const left = layer[i - 1];
    if (left)
      offset += (left.width + slot.width) / 2 + (left.isBox || slot.isBox ? BOX_GAP : EDGE_GAP);
    slot.x = offset;
    let pool = { first: i, weight: slot.weight, start: slot.wanted - offset };
    for (let last; (last = pools.at(-1)) && last.start > pool.start; pools.pop()) {
      const weight = last.weight + pool.weight;
      const start = (last.start * last.weight + pool.start * pool.weight) / weight;
      pool = { first: last.first, weight, start };
    }
    pools.push(pool);
  });
  pools.forEach(({ first, start }, p) => {
    for (let i = first; i < (pools[p + 1]?.first ?? layer.length); i++) layer[i].x += start;
  });
}

/**
 * A box goes below the boxes that lead to it, and edges give way: forward ones to the right, and
 * loops to the left.
 * @param {Slot[]} layer
 */
function placeBelow(layer) {
  const [BOX_WEIGHT, NUDGE] = [1000, 0.01];
  for (const slot of layer) {
    const alike = slot.above.filter((other) => other.isBox === slot.isBox);
    const leading = alike.length ? alike : slot.above;
    slot.wanted = leading.reduce((mean, other) => mean + other.x / leading.length, 0);
    slot.weight = slot.isBox && alike.length ? BOX_WEIGHT : 1;
    if (!slot.isBox && !alike.length) slot.wanted += NUDGE;
    if (slot.beside) slot.wanted = slot.beside.wanted - NUDGE;
  }
  spread(layer.sort((a, b) => a.wanted - b.wanted));
}

/**
 * On the way down, edges were pushed further and further out. This makes them straight.
 * @param {Slot[]} layer
 */
function straighten(layer) {
  for (const slot of layer) {
    slot.wanted = slot.below?.x ?? slot.x;
    slot.weight = slot.isBox ? 1e6 : 1;
  }
  spread(layer);
}

/**
 * Where the edges of each box meet it: side by side, in the order of where they go.
 * @param {Slot[]} boxes
 * @param {Edge[]} edges
 * @param {(edge: Edge) => number} boxOf
 * @param {(edge: Edge) => number} towards
 */
function findPorts(boxes, edges, boxOf, towards) {
  /** @type {Edge[][]} */
  const byBox = boxes.map(() => []);
  for (const edge of edges) byBox[boxOf(edge)].push(edge);
  /** @type {Map<Edge, number>} */
  const ports = new Map();
  byBox.forEach((own, index) => {
    const { x, width } = boxes[index];
    const step = Math.min(24, width / own.length);
    own.sort((a, b) => towards(a) - towards(b));
    own.forEach((edge, i) => ports.set(edge, x + step * (i - (own.length - 1) / 2)));
  });
  return ports;
}

/**
 * The SVG path of each edge. It ends where it joins a longer edge, or else at its box.
 * @param {Slot[]} boxes
 * @param {Edge[]} edges
 * @param {{ top: number, bottom: number }[]} bands Of the layers.
 */
function traceEdges(boxes, edges, bands) {
  const TURN = 26;
  const arrives = (/** @type {Edge} */ edge) => edge.slots.at(-1) === boxes[edge.to];
  const last = (/** @type {Edge} */ edge) => (edge.slots.at(-2) ?? boxes[edge.from]).x;
  const starts = findPorts(
    boxes,
    edges,
    (edge) => edge.from,
    (edge) => edge.slots[0].x,
  );
  const ends = findPorts(boxes, edges.filter(arrives), (edge) => edge.to, last);
  return edges.map((edge) => {
    const from = boxes[edge.from];
    let x = Math.round(starts.get(edge) ?? 0);
    let y = bands[from.layer].bottom;
    let path = `M${x},${bands[from.layer].top + from.height}`;
    edge.slots.forEach((slot, i) => {
      const { top, bottom } = bands[slot.layer];
      const nextX = Math.round(slot.isBox ? (ends.get(edge) ?? 0) : slot.x);
      const goesUp = edge.isLoop && !slot.isBox;
      const nextY = goesUp ? bottom : top;
      const turn = !edge.isLoop ? 0 : i === 0 ? TURN : slot.isBox ? -TURN : 0;
      const middle = (y + nextY) / 2 + turn;
      if (nextX !== x) path += `V${y}C${x},${middle} ${nextX},${middle} ${nextX},${nextY}`;
      if (i === edge.slots.length - 1) path += `V${nextY}`;
      [x, y] = [nextX, goesUp ? top : bottom];
    });
    const tip = arrives(edge) ? `M${x},${bands[boxes[edge.to].layer].top}l-4,-8h8z` : null;
    return { path, tip, isLoop: edge.isLoop };
  });
}

/**
 * @param {Size[]} sizes Of the boxes, of which the first is the entry.
 * @param {number[][]} targets For each box. The edges of the result are in this order.
 */
export function layOut(sizes, targets) {
  /** @type {Edge[][]} */
  const exits = targets.map((own, from) =>
    own.map((to) => ({ from, to, isLoop: false, slots: [] })),
  );
  const boxes = sizes.map((size) => newSlot(0, size));
  for (const from of findLoops(exits))
    for (const { to, isLoop } of exits[from])
      if (!isLoop) boxes[to].layer = Math.max(boxes[to].layer, boxes[from].layer + 1);

  /** @type {Slot[][]} */
  const layers = Array.from({ length: largest(boxes.map((box) => box.layer)) + 1 }, () => []);
  for (const box of boxes) layers[box.layer].push(box);
  addEdgeSlots(boxes, exits.flat(), layers);
  layers.forEach(placeBelow);
  [...layers].reverse().forEach(straighten);

  let [left, right, bottom] = [Infinity, -Infinity, 0];
  const bands = layers.map((layer) => {
    let slant = 0;
    for (const slot of layer) {
      left = Math.min(left, slot.x - slot.width / 2);
      right = Math.max(right, slot.x + slot.width / 2);
      for (const other of slot.above) slant = Math.max(slant, Math.abs(other.x - slot.x));
    }
    const top = bottom + Math.round(Math.min(LAYER_GAP + slant / 14, LAYER_GAP_MAX));
    bottom = top + largest(layer.map((slot) => slot.height));
    return { top, bottom };
  });
  for (const layer of layers) for (const slot of layer) slot.x += GRAPH_MARGIN - left;
  return {
    width: right - left + 2 * GRAPH_MARGIN,
    height: bottom + GRAPH_MARGIN,
    boxes: boxes.map(({ x, layer, width, height }) => {
      return { left: Math.round(x - width / 2), top: bands[layer].top, width, height };
    }),
    edges: traceEdges(boxes, exits.flat(), bands),
  };
}
