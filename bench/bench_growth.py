"""Ten times the methods, threads or stack depth may cost ten times the time and memory, no more."""
import tempfile
from typing import Callable, ContextManager, Iterator, Sequence

from measure import Row, cost, peak_mb, time_ratio
from workloads import METHODS, RUNTIMES, THREADS, many_methods, one_name, pool

from harness import JITGLASS

DEPTH = 100
Commands = dict[str, Sequence[object]]  # by title: the command's name, and what follows the target


def costs(workload: ContextManager[int], commands: Commands) -> list[tuple[float, float]]:
    with workload as pid:
        whole = [[JITGLASS, name, pid, *rest] for name, *rest in commands.values()]
        return [(cost(command, runs=3).wall, peak_mb(command)) for command in whole]


def growth(what: str, workload: Callable[[int], ContextManager[int]],
           commands: Commands) -> Iterator[Row]:
    for title, (small_time, small_mb), (time, mb) in zip(commands, costs(workload(1), commands),
                                                         costs(workload(10), commands)):
        measure = f"{title}, ten times the {what}"
        yield time_ratio(measure, time, "a tenth", small_time, 10)
        yield Row(f"{measure}: memory", f"{mb:.0f} MB", f"a tenth: {small_mb:.0f} MB",
                  f"{mb / small_mb:.3g}x", "at most 10x", mb <= 10 * small_mb)


def rows() -> Iterator[Row]:
    for runtime in RUNTIMES:
        with tempfile.TemporaryDirectory() as folder:
            yield from growth(f"methods, {runtime}",
                              lambda times: many_methods(runtime, times * METHODS),
                              {"disasm of one": ["disasm", one_name(runtime)],
                               "disasm of all": ["disasm", "*"],
                               "snapshot": ["snapshot", "-o", f"{folder}/snapshot"]})
        yield from growth(f"threads, {runtime}", lambda times: pool(runtime, times * THREADS),
                          {"stack": ["stack"]})
        yield from growth(f"depth, {runtime}", lambda times: pool(runtime, depth=times * DEPTH),
                          {"stack": ["stack"]})
