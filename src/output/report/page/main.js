/* global index, methods, methodById, element, byId, plural, table, showMethod, showFlame,
   showThreads, showPins */
// Tabs, theme and addresses: every view has a #fragment, so links and the back button work.

(() => {
  let method = null;
  const tabs = [
    { id: "methods", title: "Methods", wanted: methods.length },
    { id: "flame", title: "Flame graph", wanted: index.samples.total, show: showFlame },
    {
      id: "threads",
      title: `Threads (${index.threads.length})`,
      wanted: index.threads.length,
      show: showThreads,
    },
    { id: "pins", title: `Pins (${index.pins.length})`, wanted: index.pins.length, show: showPins },
  ].filter((tab) => tab.wanted);

  function route() {
    const [, name, id] = location.hash.match(/^#([a-z]+)(?:-(\d+))?$/) ?? [];
    const current = tabs.find((tab) => tab.id === name) ?? tabs[0];
    for (const tab of tabs) {
      byId(tab.id).hidden = tab !== current;
      tab.link.setAttribute("aria-current", tab === current);
    }
    if (current?.id === "methods") {
      method = methodById.get(Number(id)) ?? method ?? table.first();
      table.choose(method);
      showMethod(method);
    } else {
      current?.show();
    }
  }

  for (const tab of tabs)
    byId("tabs").append((tab.link = element("a", { href: `#${tab.id}` }, tab.title)));
  document.title = `jitglass: ${index.title}`;
  byId("about").textContent = [index.title, ...index.runtimes, index.command]
    .filter(Boolean)
    .join(" \u00b7 ");
  byId("warnings").hidden = !index.warnings.length;
  byId("warnings").append(
    element(
      "summary",
      {},
      index.partial && "This report is partial: ",
      plural(index.warnings.length, "warning"),
    ),
    ...index.warnings.map((warning) => element("div", {}, warning)),
  );

  const { classList } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  classList.toggle("dark", prefersDark.matches);
  prefersDark.addEventListener("change", () => classList.toggle("dark", prefersDark.matches));
  byId("theme").addEventListener("click", () => classList.toggle("dark"));

  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.tagName === "INPUT") return;
    byId(byId("flame").hidden ? "search" : "flame-search").focus();
    event.preventDefault();
  });
  addEventListener("hashchange", route);
  route();
})();
