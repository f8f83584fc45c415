"""The time and size of a snapshot of 20,000 small methods, beside gcore's."""
import tempfile
from pathlib import Path
from typing import Iterator

from floor import floor_row
from measure import Row, in_turns, speedup
from workloads import METHODS, RUNTIMES, many_methods

from harness import JITGLASS, require

BYTES_EACH_MAX = 300


def compare(runtime: str, pid: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        snapshot = Path(folder) / "snapshot"
        command: list[object] = [JITGLASS, "snapshot", pid, "-o", snapshot]
        ours, peer = in_turns(command, [require("gcore"), "-o", Path(folder) / "core", pid])
        floor = floor_row(f"snapshot of 20,000 methods, {runtime}", pid, command, "gcore",
                          peer.wall)
        size, core_size = snapshot.stat().st_size, (Path(folder) / f"core.{pid}").stat().st_size
    yield speedup(f"snapshot of 20,000 methods, {runtime}", ours.wall, "gcore", peer.wall, 4)
    yield floor
    yield Row(f"snapshot of 20,000 methods, {runtime}: size", f"{size / 1e6:.2f} MB",
              f"gcore: {core_size / 1e6:.0f} MB",
              f"{size / METHODS:.0f} bytes a method", f"at most {BYTES_EACH_MAX}",
              size / METHODS <= BYTES_EACH_MAX)


def rows() -> Iterator[Row]:
    for runtime in RUNTIMES:
        with many_methods(runtime) as pid:
            yield from compare(runtime, pid)
