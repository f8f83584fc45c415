"""`debug` on a process with many methods, against gdb alone."""
from typing import Iterator

from measure import Row, cost, gdb_attach, time_ratio
from workloads import METHODS, RUNTIMES, many_methods, one_name

from harness import JITGLASS


def rows() -> Iterator[Row]:
    for runtime in RUNTIMES:
        with many_methods(runtime) as pid:
            ours = cost([JITGLASS, "debug", pid, "--batch", "--ex", f"break {one_name(runtime)}",
                         "--ex", "thread apply all bt"], runs=3).wall
            gdb = cost(gdb_attach(pid, "thread apply all bt"), runs=3).wall
            yield time_ratio(f"debug, attach with {METHODS:,} methods, {runtime}", ours, "gdb", gdb,
                             5)
