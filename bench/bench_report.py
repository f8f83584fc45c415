"""The size of a report, and how quickly Chromium shows it and answers. The CPU time is that of the
page's thread, which a busy machine changes little. For the first view it covers the whole file."""
import json
import statistics
import tempfile
import threading
from pathlib import Path
from typing import Iterator, NamedTuple

from measure import Row, duration
from workloads import METHODS, NEWEST_DOTNET, compiler, many_methods, wait_for_tiering

from harness import jitglass, jitglass_json, service
from harness.chromium import Chromium
from harness.report import packs, records

PATHS = ["/find", "/render", "/import", "/visit", "/discount"]
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
NOTE_FIRST_VIEW = f"""new MutationObserver((_, observer) => {{
    if (document.getElementById("main")?.ariaBusy !== "false") return;
    observer.disconnect();
    window.firstView = {PAINTED}.then(() => performance.now());
}}).observe(document, {{subtree: true, attributeFilter: ["aria-busy"]}})"""
QUERIES = ("s", "System.Collections", "Binder::Bind", "List.Add(", "*Many*99", "tier1 int")
CHANGES = 30


def size_row(title: str, snapshot: Path, page: Path, megabytes: int) -> Row:
    methods = jitglass_json("methods", snapshot)["methods"]
    compiled = {int(method["address"], 16) for method in methods}
    held = {int(body["address"], 16) for body in records(packs(page)["index"]["bodies"])}
    size = page.stat().st_size / 1e6
    return Row(f"report of {title}: size", f"{size:.2f} MB",
               f"its snapshot: {snapshot.stat().st_size / 1e6:.0f} MB",
               f"{len(compiled & held):,} of {len(compiled):,} compiled methods",
               f"at most {megabytes} MB, with all", size <= megabytes and compiled <= held)


class Timing(NamedTuple):
    wall: float
    cpu: float


def cpu_seconds(browser: Chromium) -> float:
    metrics = browser.call("Performance.getMetrics")["metrics"]
    return next(float(each["value"]) for each in metrics if each["name"] == "ThreadTime")


def time_first_view(browser: Chromium, page: Path) -> Timing:
    browser.navigate("about:blank")
    before = cpu_seconds(browser)
    browser.navigate(f"{page.as_uri()}#methods")
    browser.settle()
    return Timing(browser.evaluate("firstView") / 1000, cpu_seconds(browser) - before)


def time_action(browser: Chromium, action: str) -> Timing:
    """Until its result is on the screen."""
    before = cpu_seconds(browser)
    milliseconds = browser.evaluate(f"""(async () => {{
        const start = performance.now(), main = document.getElementById("main");
        {action};
        if (main.ariaBusy === "true")
            await new Promise((done) =>
                new MutationObserver(done).observe(main, {{attributes: true}}));
        await {PAINTED};
        return performance.now() - start;
    }})()""")
    timing = Timing(milliseconds / 1000, cpu_seconds(browser) - before)
    browser.settle()
    return timing


def time_row(measure: str, timings: list[Timing], at_most: float) -> Row:
    wall, cpu = zip(*timings)
    worst_wall, worst_cpu = (statistics.quantiles(seconds, n=10, method="inclusive")[-1]
                             for seconds in (wall, cpu))
    return Row(measure, f"median {duration(statistics.median(wall))}", "",
               f"9 in 10 within {duration(worst_wall)}, and {duration(worst_cpu)} of CPU time",
               f"at most {duration(at_most)}", worst_wall <= at_most)


def time_rows(title: str, page: Path) -> Iterator[Row]:
    bodies = records(packs(page)["index"]["bodies"])
    with Chromium() as browser:
        browser.call("Page.addScriptToEvaluateOnNewDocument", source=NOTE_FIRST_VIEW)
        browser.call("Performance.enable", timeDomain="threadTicks")
        first_views = [time_first_view(browser, page) for _ in range(5)]
        searches = [time_action(browser, f"""search.value = {json.dumps(text)};
                                             search.dispatchEvent(new Event("input"))""")
                    for query in QUERIES for text in (query, "")]
        # These are far apart, so nearly each has to be unpacked.
        changes = [time_action(browser, f"""const link = document.querySelector(".subtabs a");
                                            link.href = "#methods?at=0x{body['address']}";
                                            link.click()""")
                   for body in bodies[::len(bodies) // CHANGES]]
    yield time_row(f"report of {title}: first view", first_views, 1)
    yield time_row(f"report of {title}: a search", searches, 0.1)
    yield time_row(f"report of {title}: a change of method", changes, 0.1)


def profile_service(snapshot: Path) -> None:
    with service.Service() as target:
        for _ in range(3):
            target.load(PATHS, 200)
            wait_for_tiering(target.pid)
        clients = threading.Thread(target=target.load, args=(PATHS, 500))
        clients.start()
        jitglass("profile", target.pid, "-d", 5, "--save", snapshot)
        clients.join()


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        snapshot, page = Path(folder) / "snapshot", Path(folder) / "page.html"
        profile_service(snapshot)
        jitglass("report", snapshot, "-o", page)
        yield size_row("a web service under load", snapshot, page, 5)

        with compiler(NEWEST_DOTNET) as pid:
            jitglass("snapshot", pid, "-o", snapshot, timeout=900)
        jitglass("report", snapshot, "-o", page, timeout=900)
        yield size_row("the C# compiler", snapshot, page, 10)
        yield from time_rows("the C# compiler", page)

        with many_methods(NEWEST_DOTNET) as pid:
            jitglass("report", pid, "-o", page)
        yield from time_rows(f"{METHODS:,} methods", page)
