"""`stack` on 64 threads against gdb and eu-stack, and its walks at random moments."""
import statistics
from typing import Iterator

from measure import Row, cost, duration, time_ratio

from harness import FIXTURES, JITGLASS, dotnet, jitglass_json, require
from harness.shadow import Tally, random_stops
from harness.stacks import Native

THREADS = 64
STOPS = 2000
PAUSE_LIMIT = 0.0002


def against_peers(what: str, pid: int) -> Iterator[Row]:
    measure = f"stack, {THREADS} {what} threads"
    ours = cost([JITGLASS, "stack", pid], runs=9).wall
    gdb = cost([require("gdb"), "-batch", "-nx", "-iex", "set debuginfod enabled off", "-p", pid,
                "-ex", "thread apply all bt"], runs=3).wall
    yield time_ratio(measure, ours, "gdb", gdb, 0.1)
    # eu-stack exits with 1 where it cannot finish a walk, as in managed code.
    eu_stack = cost([require("eu-stack"), "-p", pid], statuses=(0, 1)).wall
    yield time_ratio(measure, ours, "eu-stack", eu_stack, 1)


def median_pause(pid: int) -> Row:
    pauses = [thread["pause_us"] / 1e6 for _ in range(5)
              for thread in jitglass_json("stack", pid)["threads"] if thread["pause_us"]]
    median = statistics.median(pauses)
    return Row(f"stack, pause of each of {THREADS} threads that need one", duration(median), "",
               "median", f"at most {duration(PAUSE_LIMIT)}", median <= PAUSE_LIMIT)


def shadow_rows(measure: str, tallies: list[Tally]) -> Iterator[Row]:
    walks = sum(tally.walks for tally in tallies)
    complete = walks - sum(len(tally.incomplete) for tally in tallies)
    wrong = sum(len(tally.wrong) for tally in tallies)
    yield Row(f"{measure}: complete walks", f"{complete} of {walks}", "",
              f"{complete / walks:.2%}", "at least 99%", complete >= 0.99 * walks)
    yield Row(f"{measure}: wrong walks", f"{wrong} of {walks}", "shadow stack", str(wrong), "0",
              wrong == 0)


def rows() -> Iterator[Row]:
    with Native(*["pooled"] * THREADS) as target:
        yield from against_peers("native", target.settle().pid)
    with Native(*["pooled_for_pause"] * THREADS) as target:
        yield median_pause(target.settle().pid)
    pool = dotnet.build(FIXTURES / "stack" / "Pool.cs")
    with dotnet.start(dotnet.NEWEST, pool, THREADS) as target:
        yield from against_peers(".NET", target.pid)
    tallies = [random_stops(version, -(-STOPS // len(dotnet.VERSIONS)), seed=1)
               for version in dotnet.VERSIONS]
    yield from shadow_rows(f"stack, busy .NET threads at {STOPS} random stops", tallies)
