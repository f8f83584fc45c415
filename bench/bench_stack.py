"""`stack` on 64 threads against gdb and eu-stack, and how long it pauses a thread."""
import statistics
from typing import Iterator

from measure import Row, cost, duration, gdb_attach, speedup
from workloads import ALL_VERSIONS, THREADS, pool

from harness import JITGLASS, jitglass_json, require
from harness.stacks import Native

PAUSE_LIMIT = 0.0002


def against_peers(what: str, pid: int) -> Iterator[Row]:
    measure = f"stack, {THREADS} {what} threads"
    ours = cost([JITGLASS, "stack", pid], runs=15).wall
    gdb = cost(gdb_attach(pid, "thread apply all bt"), runs=3).wall
    yield speedup(measure, ours, "gdb", gdb, 20)
    # eu-stack exits with 1 where it cannot finish a walk, as in managed code.
    eu_stack = cost([require("eu-stack"), "-p", pid], statuses=(0, 1)).wall
    yield speedup(measure, ours, "eu-stack", eu_stack, 3)


def median_pause(pid: int) -> Row:
    pauses = [thread["pause_us"] / 1e6 for _ in range(5)
              for thread in jitglass_json("stack", pid)["threads"] if thread["pause_us"]]
    median = statistics.median(pauses)
    return Row(f"stack, pause of each of {THREADS} threads that need one", duration(median), "",
               "median", f"at most {duration(PAUSE_LIMIT)}", median <= PAUSE_LIMIT)


def rows() -> Iterator[Row]:
    with Native(*["pooled"] * THREADS) as target:
        yield from against_peers("native", target.settle().pid)
    with Native(*["pooled_for_pause"] * THREADS) as target:
        yield median_pause(target.settle().pid)
    for runtime in ALL_VERSIONS:
        with pool(runtime) as pid:
            yield from against_peers(runtime, pid)
