"""`stack` on 64 threads against gdb and eu-stack, and how long it pauses a thread."""
import statistics
from typing import Iterator

from floor import floor_row
from measure import Row, cost, duration, gdb_attach, in_turns, speedup
from workloads import ALL_VERSIONS, RUNTIMES, THREADS, pool

from harness import JITGLASS, jitglass_json, require
from harness.stacks import Native

PAUSE_LIMIT = 0.0002


def against_peers(what: str, pid: int, in_detail: bool) -> Iterator[Row]:
    """In detail, also against an eu-stack that prints lines and inlined calls, as we do."""
    measure = f"stack, {THREADS} {what} threads"
    command: list[object] = [JITGLASS, "stack", pid]
    ours, gdb = (each.wall for each in in_turns(command, gdb_attach(pid, "thread apply all bt")))
    yield speedup(measure, ours, "gdb", gdb, 20)
    # eu-stack exits with 1 where it cannot finish a walk, as in managed code.
    ours, eu_stack = (each.wall for each in in_turns(command, [require("eu-stack"), "-p", pid],
                                                     turns=5, peer_statuses=(0, 1)))
    yield speedup(measure, ours, "eu-stack", eu_stack, 3)
    if in_detail:
        detailed = cost([require("eu-stack"), "-s", "-i", "-p", pid], runs=1, statuses=(0, 1)).wall
        yield Row(measure, duration(ours), f"eu-stack -s -i: {duration(detailed)}",
                  f"{detailed / ours:.3g}x as fast", "", True)
        yield floor_row(measure, pid, command, "eu-stack", eu_stack)


def median_pause(pid: int) -> Row:
    pauses = [thread["pause_us"] / 1e6 for _ in range(5)
              for thread in jitglass_json("stack", pid)["threads"] if thread["pause_us"]]
    median = statistics.median(pauses)
    return Row(f"stack, pause of each of {THREADS} threads that need one", duration(median), "",
               "median", f"at most {duration(PAUSE_LIMIT)}", median <= PAUSE_LIMIT)


def rows() -> Iterator[Row]:
    with Native(*["pooled"] * THREADS) as target:
        yield from against_peers("native", target.settle().pid, True)
    with Native(*["pooled_for_pause"] * THREADS) as target:
        yield median_pause(target.settle().pid)
    for runtime in ALL_VERSIONS:
        with pool(runtime) as pid:
            yield from against_peers(runtime, pid, runtime in RUNTIMES)
