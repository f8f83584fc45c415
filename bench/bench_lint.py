"""`methods` and `lint` on 10,000 registered objects, against gdb attaching to the same process."""
from typing import Iterator

from measure import Row, cost, time_ratio

from harness import JITGLASS, Process, jitglass_json, require
from harness.jits import ADDRESS, bulk_objects, host

OBJECTS = 10_000


def rows() -> Iterator[Row]:
    folder = bulk_objects(OBJECTS, 1)
    names = sorted(path.name for path in folder.glob("*.o"))
    with Process(host(), "--block", hex(ADDRESS), "code.bin", *names, ready="ready",
                 cwd=folder) as process:
        report = jitglass_json("lint", process.pid)
        if report["objects"] != OBJECTS:
            raise RuntimeError(f"lint examined {report['objects']} objects")
        ours = {command: cost([JITGLASS, command, process.pid]) for command in ("methods", "lint")}
        gdb = cost([require("gdb"), "-nx", "-batch", "-p", process.pid], runs=1)
    for command, taken in ours.items():
        yield time_ratio(f"`{command}` on {OBJECTS:,} registered objects", taken.wall,
                         "gdb attaching", gdb.wall, 1 / 30)
