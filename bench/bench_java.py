"""HotSpot: `stack` against jstack and jhsdb, and what profiling costs."""
from typing import Iterator

from bench_profile import slowdown_rows
from bench_sampling import exactness
from measure import Row, cost, speedup
from workloads import THREADS

from harness import JITGLASS, java, jitglass_json, wait_until


def stack_rows(version: int) -> Iterator[Row]:
    with java.shop(version, *["pooled"] * THREADS) as jvm:
        wait_until(lambda: THREADS == sum(
            thread["managed_name"] == "pooled" and thread["waits_for"] is not None
            for thread in jitglass_json("stack", jvm.pid)["threads"]), "the threads are parked")
        measure = f"stack, {THREADS} Java {version} threads"
        ours = cost([JITGLASS, "stack", jvm.pid], runs=15).wall
        jstack = [java.tool(version, "jstack"), jvm.pid]
        yield speedup(measure, ours, "jstack", cost(jstack).wall, 5)
        if version == java.NEWEST:  # its jhsdb fails on these threads
            return
        jhsdb = [java.tool(version, "jhsdb"), "jstack", "--mixed", "--pid", jvm.pid]
        yield speedup(measure, ours, "jhsdb jstack --mixed", cost(jhsdb, runs=1).wall, 20)


def rows() -> Iterator[Row]:
    for version in (17, java.NEWEST):
        yield from stack_rows(version)
    with java.Jvm(java.NEWEST, "Split", flags=("-Xbatch",)) as jvm:
        yield from slowdown_rows("Java", jvm)
        yield from exactness("Java", jvm)
