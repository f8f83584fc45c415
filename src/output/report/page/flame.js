/* global index, methodById, element, byId, percent, plural, swatch, methodLink */
/* exported showFlame */
// The flame graph, callers on top. A click zooms, and a double click opens the code.

const showFlame = (() => {
  const [ROW_HEIGHT, NARROWEST] = [20, 0.0005];
  const { samples } = index;
  const newNode = (name, kind, parent) => ({
    name,
    kind,
    parent,
    count: 0,
    children: new Map(),
    methods: new Map(),
  });
  const root = newNode("all", "unknown", null);
  let zoomed = root;

  function descend(node, name, kind, count) {
    const key = `${kind} ${name}`;
    if (!node.children.has(key)) node.children.set(key, newNode(name, kind, node));
    const child = node.children.get(key);
    child.count += count;
    return child;
  }

  function build() {
    for (const [count, complete, ...frames] of samples.stacks) {
      root.count += count;
      let node = complete ? root : descend(root, "[incomplete]", "unknown", count);
      for (const frame of frames.reverse()) {
        const [name, kind, module, method] = samples.frames[frame];
        const label = name ?? `[${module ?? "unknown"}]`;
        // A run of nameless frames in one library says no more than one does.
        if (name === null && node.name === label) continue;
        node = descend(node, label, kind, count);
        if (methodById.has(method))
          node.methods.set(method, (node.methods.get(method) ?? 0) + count);
      }
    }
    const kinds = new Set(samples.frames.map(([, kind]) => kind));
    byId("legend").append(
      ...[...kinds].sort().map((kind) => element("span", {}, swatch(kind), kind)),
    );
  }

  const busiestVersion = (node) => [...node.methods].sort((a, b) => b[1] - a[1])[0]?.[0];
  const amount = (count) => plural(count, samples.rate ? "sample" : "thread");

  function box(node, left, width, depth, kind) {
    return element(
      "div",
      {
        class: `frame ${kind}`,
        style: `left: ${100 * left}%; width: ${100 * width}%; top: ${depth * ROW_HEIGHT}px; background: var(--${node.kind})`,
        title: `${node.name}\n${node.kind}, ${amount(node.count)}, ${percent(node.count, root.count)}`,
        click(event) {
          // The first click of two has zoomed, and put another frame under the pointer.
          if (event.detail < 2) zoomed = node;
          else if (zoomed.methods.size) location.hash = `#method-${busiestVersion(zoomed)}`;
          draw();
        },
      },
      width > 0.01 && node.name,
    );
  }

  function describe() {
    const whole = samples.rate
      ? `${amount(root.count)} of ${samples.wall ? "wall" : "CPU"} time, ${samples.seconds.toFixed(1)} s at ${samples.rate} Hz, ${samples.lost} lost`
      : "No profile: each thread's stack counts once";
    byId("flame-about").replaceChildren(
      ...(zoomed === root
        ? [`${whole}. Click a frame to zoom.`]
        : [
            methodLink(busiestVersion(zoomed), zoomed.name),
            `: ${amount(zoomed.count)}, ${percent(zoomed.count, root.count)}`,
          ]),
    );
  }

  function draw() {
    const wanted = byId("flame-search").value.toLowerCase();
    const boxes = document.createDocumentFragment();
    const above = [];
    for (let node = zoomed.parent; node; node = node.parent) above.unshift(node);
    above.forEach((node, depth) => boxes.append(box(node, 0, 1, depth, "above")));
    let deepest = 0;
    for (const pending = [[zoomed, 0, above.length]]; pending.length;) {
      const [node, left, depth] = pending.pop();
      boxes.append(
        box(
          node,
          left,
          node.count / zoomed.count,
          depth,
          node.name.toLowerCase().includes(wanted) ? "" : "faded",
        ),
      );
      deepest = Math.max(deepest, depth);
      let next = left;
      for (const child of [...node.children.values()].sort((a, b) => b.count - a.count)) {
        if (child.count / zoomed.count >= NARROWEST) pending.push([child, next, depth + 1]);
        next += child.count / zoomed.count;
      }
    }
    byId("frames").style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
    byId("frames").replaceChildren(boxes);
    describe();
  }

  byId("flame-search").addEventListener("input", draw);
  return () => {
    if (!root.count) build();
    draw();
  };
})();
