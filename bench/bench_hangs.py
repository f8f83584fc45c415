"""That `stack` reports no deadlock in a busy program, and pauses its threads only briefly."""
import statistics
from typing import Iterator

from bench_stack import PAUSE_LIMIT
from measure import Row, duration

from harness.hangs import RUNTIMES, busy_looks

LOOKS = 500


def rows() -> Iterator[Row]:
    for runtime in (RUNTIMES[2], RUNTIMES[3]):
        results = busy_looks(runtime, LOOKS)
        threads = [thread for result in results for thread in result["threads"]]
        found = sum(len(result["deadlocks"]) for result in results)
        waits = sum(bool((thread["waits_for"] or {}).get("owner_tid")) for thread in threads)
        yield Row(f"stack, false deadlocks in {LOOKS} looks at short locks on {runtime}",
                  f"{found}, among {waits} waits for a held lock", "", str(found), "0",
                  found == 0 and waits >= LOOKS)
        pause = statistics.median([thread["pause_us"] / 1e6 for thread in threads
                                   if thread["pause_us"]] or [0])
        yield Row(f"stack, pause of a busy thread on {runtime}", duration(pause), "", "median",
                  f"at most {duration(PAUSE_LIMIT)}", pause <= PAUSE_LIMIT)
