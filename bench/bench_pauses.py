"""Whether a .NET thread that keeps faulting survives a great many pauses."""
import os
from typing import Iterator

from measure import Row

from harness import BUILD, FIXTURES, dotnet, run

PAUSES = 200_000


def rows() -> Iterator[Row]:
    run("cmake", "--build", BUILD, "--target", "bench_pauses", timeout=None)
    with dotnet.start(dotnet.NEWEST, dotnet.build(FIXTURES / "stack" / "Busy.cs")) as target:
        tids = {name: int(tid) for name, tid, _ in target.facts("thread ")}
        # A pause begins only when the thread has a CPU. Collections still interrupt it.
        for name in ("Dispatch", "Sort", "Generate", "Loop"):
            os.setpriority(os.PRIO_PROCESS, tids[name], 15)
        made, places = map(int, run(BUILD / "bench_pauses", target.pid, tids["Catch"], PAUSES,
                                    timeout=None).stdout.split())
        status = target.popen.poll()
    yield Row("pauses of a .NET thread that keeps faulting", f"{made:,}, at {places:,} addresses",
              "", "it runs on" if status is None else f"it ended with {status}",
              f"it outlives {PAUSES:,}", status is None and made == PAUSES)
