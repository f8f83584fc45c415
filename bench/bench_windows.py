"""`disasm` of one method from a Windows dump, against a Linux core of the same program."""
import contextlib
import shutil
import tempfile
from pathlib import Path
from typing import Iterator

from measure import Row, in_turns, peak_mb, time_ratio
from workloads import METHODS, many_methods, one_name

from harness import FIXTURES, JITGLASS, dotnet, require, run, windows

AWAITS = FIXTURES / "awaits" / "Awaits.cs"
REQUESTS = 2_000_000
ROOMY = {"DOTNET_GCHeapHardLimit": "0x80000000"}


@contextlib.contextmanager
def dump_of(version: int, assembly: Path, *words: object) -> Iterator[Path]:
    dump = windows.dump(version, assembly, *words, env=ROOMY)
    try:
        yield dump.path
    finally:
        shutil.rmtree(dump.folder)


def one_method(version: int) -> Row:
    runtime = f".NET {version}"
    with tempfile.TemporaryDirectory() as folder:
        with many_methods(runtime) as pid:
            run(require("gcore"), "-o", f"{folder}/core", pid)
        with dump_of(version, dotnet.build("Target"), "--many", METHODS) as path:
            ours, core = in_turns([JITGLASS, "disasm", path, one_name(runtime)],
                                  [JITGLASS, "disasm", f"{folder}/core.{pid}", one_name(runtime)],
                                  turns=15, runs=1)
    return time_ratio(f"disasm, one method of {METHODS:,} from a Windows dump, {runtime}",
                      ours.wall, "from a Linux core", core.wall, 2)


def memory() -> Iterator[Row]:
    assembly = dotnet.build(AWAITS, options=("-debug:portable", "-define:NET", "-optimize+"))
    commands: dict[str, list[str]] = {"disasm": ["Awaits.Main"], "stack": []}
    sizes, peaks = [], []
    for count in 10, REQUESTS:
        with dump_of(dotnet.NEWEST, assembly, count) as path:
            sizes.append(path.stat().st_size >> 20)
            peaks.append([peak_mb([JITGLASS, name, path, *rest])
                          for name, rest in commands.items()])
    for name, small, large in zip(commands, *peaks):
        yield Row(f"{name}, a Windows dump of {sizes[1]:,} MB: memory", f"{large:.0f} MB",
                  f"one of {sizes[0]} MB: {small:.0f} MB", f"{large / small:.3g}x", "at most 1.1x",
                  large <= 1.1 * small)


def rows() -> Iterator[Row]:
    for version in dotnet.VERSIONS:
        yield one_method(version)
    yield from memory()
