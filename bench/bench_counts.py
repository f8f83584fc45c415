"""The instructions and system calls of the main paths, against those in `bench/counts.json`.

Unlike times, counts hold still on a busy machine. After a change that is worth its cost, or that
saves some, record them anew: python3 bench/bench_counts.py
"""
import json
import re
import tempfile
from pathlib import Path
from typing import Iterator

from floor import on_one_core
from measure import Row
from workloads import RUNTIMES, compiler, many_methods, one_name, pool

from harness import JITGLASS, mono, require, run

RECORD = Path(__file__).with_name("counts.json")
GROWTH_MAX = 1.15


def counts_of(title: str, *words: object, per_lines: int = 0) -> Iterator[tuple[str, int]]:
    """Instructions are those of all threads, outside the kernel. With `per_lines` the counts are
    for so many lines of output, since how much a runtime compiles differs from run to run."""
    with tempfile.NamedTemporaryFile("r") as log:
        done = run(*on_one_core(), require("valgrind"), "--tool=cachegrind", "--cache-sim=no",
                   f"--cachegrind-out-file={log.name}", JITGLASS, *words, timeout=600, text=False)
        instructions = int(re.findall(r"^summary: (\d+)", log.read(), re.M)[0])
    with tempfile.NamedTemporaryFile("r") as log:
        run(*on_one_core(), require("strace"), "-f", "-c", "-U", "calls", "-o", log.name, JITGLASS,
            *words, timeout=600, text=False)
        calls = int(re.findall(r"(\d+) total", log.read())[0])
    share = per_lines / done.stdout.count(b"\n") if per_lines else 1
    title += f", for {per_lines:,} lines" if per_lines else ""
    yield f"{title}: instructions", round(instructions * share)
    yield f"{title}: system calls", round(calls * share)


def all_counts() -> Iterator[tuple[str, int]]:
    for runtime in RUNTIMES:
        with many_methods(runtime) as pid, tempfile.TemporaryDirectory() as folder:
            yield from counts_of(f"disasm of one, {runtime}", "disasm", pid, one_name(runtime))
            yield from counts_of(f"disasm of all, {runtime}", "disasm", pid, "*")
            yield from counts_of(f"snapshot, {runtime}", "snapshot", pid, "-o", f"{folder}/out")
        with compiler(runtime) as pid:
            yield from counts_of(f"disasm of the C# compiler, {runtime}", "disasm", pid, "*",
                                 per_lines=100_000)
        with pool(runtime) as pid:
            yield from counts_of(f"stack, {runtime}", "stack", pid)
    yield from counts_of("verify mscorlib", "verify", mono.runtime().framework / "mscorlib.dll")


def rows() -> Iterator[Row]:
    recorded = json.loads(RECORD.read_text())
    for title, count in all_counts():
        ratio = count / recorded[title]
        yield Row(title, f"{count:,}", f"recorded: {recorded[title]:,}", f"{ratio:.2f}x",
                  f"at most {GROWTH_MAX}x", ratio <= GROWTH_MAX)


if __name__ == "__main__":
    RECORD.write_text(json.dumps(dict(all_counts()), indent=2) + "\n")
