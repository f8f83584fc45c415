"""What publishing with libjitglass costs, with and without gdb."""
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from measure import Row, cost, time_ratio
from harness import library, require, run

DEFAULT_OUTPUTS, ALL_OUTPUTS = 3, 15
FUNCTIONS = 100_000


def many() -> Path:
    return library.program("many-optimised", "many.c", options=["-O2"])


def under_gdb(count: int, batch: int, runs: int) -> float:
    return cost([require("gdb"), "-nx", "-batch", "-ex", "run", "--args", many(), count, batch],
                runs=runs).wall


def seconds_alone(batch: int, outputs: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        child = subprocess.Popen([many(), str(FUNCTIONS), str(batch), str(outputs)], text=True,
                                 stdout=subprocess.PIPE, env={**os.environ, "JITDUMPDIR": folder})
        output = child.communicate()[0]
        Path(f"/tmp/perf-{child.pid}.map").unlink(missing_ok=True)
    return float(output.split()[1])


def publishing(how: str, batch: int, outputs: int) -> Row:
    micros = statistics.median(seconds_alone(batch, outputs) for _ in range(5)) / FUNCTIONS * 1e6
    return Row(f"libjitglass: publishing {how}", f"{micros:.2f} µs a function", "",
               f"{micros:.2f} µs", "at most 5 µs", micros <= 5)


def fresh_breakpoint() -> Row:
    output = run(require("gdb"), "-nx", "-batch", "-ex", "set breakpoint pending on", "-ex",
                 "break callers.toy:9992", "-ex", "run", "--args", many(), 1000, 1).stdout
    hit = "Breakpoint 1, f999 (n=999)" in output
    result = "hit" if hit else "missed"
    return Row("libjitglass: a breakpoint in the last of 1,000 single flushes", result, "", result,
               "hit", hit)


def rows() -> Iterator[Row]:
    yield publishing("in batches of 100", 100, DEFAULT_OUTPUTS)
    yield publishing("one by one", 1, DEFAULT_OUTPUTS)
    yield publishing("in batches of 100, to all four outputs", 100, ALL_OUTPUTS)
    yield time_ratio("libjitglass under gdb: 10,000 functions in batches of 100",
                     under_gdb(10_000, 100, runs=3), "2,000 at one object each",
                     under_gdb(2000, 0, runs=1), at_most=0.1)
    yield time_ratio("libjitglass under gdb: 10,000 functions one by one",
                     under_gdb(10_000, 1, runs=1), "1,000 one by one", under_gdb(1000, 1, runs=3),
                     at_most=15)
    yield fresh_breakpoint()
