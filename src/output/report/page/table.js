/* global index, methods, element, byId, percent, plural, swatch */
/* exported table */
// The method table. Only the rows in view exist, so that any number of methods scrolls alike.

const table = (() => {
  const ROW_HEIGHT = 22;
  const profiled = index.samples.rate > 0;
  const collator = new Intl.Collator("en", { numeric: true });
  const tierOf = (method) => (method.kind === "jit" && method.tier) || method.kind;
  const columns = [
    { title: "Method", compare: (a, b) => collator.compare(a.name, b.name) },
    { title: "Tier", compare: (a, b) => collator.compare(tierOf(a), tierOf(b)) },
    { title: "Size", numeric: true, compare: (a, b) => b.size - a.size },
  ];
  if (profiled)
    columns.push({ title: "Self", numeric: true, compare: (a, b) => b.samples - a.samples });

  const scroller = byId("scroller");
  let order = { column: columns.at(profiled ? -1 : 0), reversed: false };
  let shown = [];
  let chosen = null;

  function row(method, position) {
    return element(
      "a",
      {
        class: `method${method === chosen ? " chosen" : ""}`,
        href: `#method-${method.id}`,
        style: `top: ${position * ROW_HEIGHT}px`,
        title: method.name,
        tabindex: -1,
      },
      element("span", { class: method.fate && "dim" }, swatch(method.kind), method.name),
      element("span", { class: "dim" }, tierOf(method)),
      element("span", { class: "number" }, String(method.size)),
      profiled &&
        element(
          "span",
          { class: "number" },
          method.samples ? percent(method.samples, index.samples.total) : "",
        ),
    );
  }

  function draw() {
    const first = Math.floor(scroller.scrollTop / ROW_HEIGHT);
    const end = first + Math.ceil(innerHeight / ROW_HEIGHT);
    byId("rows").replaceChildren(...shown.slice(first, end).map((each, i) => row(each, first + i)));
  }

  function matcher(query) {
    if (/^0x[0-9a-f]+$/.test(query)) {
      const address = BigInt(query);
      return (method) =>
        address >= BigInt(method.address) && address < BigInt(method.address) + BigInt(method.size);
    }
    const words = query.split(/[\s*]+/);
    return (method) => {
      method.searchText ??=
        `${method.name} ${method.kind} ${method.tier ?? ""} ${method.module ?? ""}`.toLowerCase();
      return words.every((word) => method.searchText.includes(word));
    };
  }

  function filter() {
    shown = methods.filter(matcher(byId("search").value.trim().toLowerCase()));
    byId("count").textContent = plural(shown.length, "method");
    byId("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
    scroller.scrollTop = 0;
    draw();
  }

  function sort() {
    const { column, reversed } = order;
    methods.sort((a, b) => (reversed ? column.compare(b, a) : column.compare(a, b)) || a.id - b.id);
    byId("columns").replaceChildren(
      ...columns.map((each) =>
        element(
          "button",
          {
            class: each.numeric && "number",
            click() {
              order = { column: each, reversed: each === column && !reversed };
              sort();
            },
          },
          each.title,
          each === column && (Boolean(each.numeric) === reversed ? " \u25b4" : " \u25be"),
        ),
      ),
    );
    filter();
  }

  function choose(method) {
    chosen = method;
    const top = shown.indexOf(method) * ROW_HEIGHT;
    if (
      top >= 0 &&
      (top < scroller.scrollTop || top + ROW_HEIGHT > scroller.scrollTop + scroller.clientHeight)
    ) {
      scroller.scrollTop = top - scroller.clientHeight / 2;
    }
    draw();
  }

  byId("table").classList.toggle("profiled", profiled);
  scroller.addEventListener("scroll", draw);
  addEventListener("resize", draw);
  byId("search").addEventListener("input", filter);
  byId("table").addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.target.tagName === "BUTTON") return;
    const next = shown[Math.max(0, shown.indexOf(chosen) + step)];
    if (next) location.replace(`#method-${next.id}`);
    event.preventDefault();
  });
  sort();
  return { choose, first: () => shown[0] };
})();
