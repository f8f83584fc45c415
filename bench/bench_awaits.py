"""`stack --async` on a heap of 2 GB of small objects, against writing a core of it."""
import tempfile
from typing import Iterator

from measure import Row, cost, peak_mb, time_ratio

from harness import FIXTURES, JITGLASS, Process, dotnet, jitglass_json, mono, require

SOURCE = FIXTURES / "awaits" / "Awaits.cs"
HEAP_MB, CHAINS, MEMORY_LIMIT_MB = 2048, 5000, 200


def against_gcore(runtime: str, process: Process) -> Iterator[Row]:
    process.send(f"fill {HEAP_MB}", until="done")
    answer = jitglass_json("stack", "--async", process.pid)
    if answer["partial"] or answer["suspended"] < 2 * CHAINS:
        raise RuntimeError(f"the scan of {runtime} missed awaits: {answer['warnings']}")
    measure = f"stack --async, {2 * CHAINS:,} awaits in a 2 GB heap of {runtime}"
    command = [JITGLASS, "stack", "--async", process.pid]
    ours, peak = cost(command, runs=3).wall, peak_mb(command)
    with tempfile.TemporaryDirectory() as folder:
        gcore = cost([require("gcore"), "-o", f"{folder}/core", process.pid], runs=1).wall
    yield time_ratio(measure, ours, "gcore", gcore, 1)
    yield Row(f"{measure}, memory", f"{peak:.0f} MB", "", "peak", f"under {MEMORY_LIMIT_MB} MB",
              peak < MEMORY_LIMIT_MB)


def rows() -> Iterator[Row]:
    assembly = dotnet.build(SOURCE, options=("-debug:portable", "-define:NET", "-optimize+"))
    # gcore would write out all the address space that the collector reserves.
    limit = {"DOTNET_GCHeapHardLimit": f"{(HEAP_MB + 512) << 20:x}",
             "DOTNET_GCRegionRange": f"{(HEAP_MB + 1024) << 20:x}"}
    with dotnet.start(dotnet.NEWEST, assembly, CHAINS, env=limit) as process:
        yield from against_gcore(f".NET {dotnet.NEWEST}", process)
    with Process(mono.runtime("6.12").program, mono.compiled(SOURCE), CHAINS, ready="READY",
                 env=mono.ENV) as process:
        yield from against_gcore("Mono 6.12", process)
