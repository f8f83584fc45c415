"""How exact a profile is, and that its memory stays flat."""
import statistics
import time
from pathlib import Path
from typing import Any, Iterator

from bench_profile import profiled_work, start_dotnet, start_mono
from measure import Row

from harness import JITGLASS, Process


def share(profile: Any, method: str) -> float:
    own = sum(row["self"] for row in profile["methods"]
              if f".{method}(" in (row["name"] or "").lower())
    return float(100 * own / profile["samples"])


def exactness(name: str, target: Process) -> Iterator[Row]:
    # Chance alone moves a share by 3 points unless there are some thousands of samples.
    _, profile = profiled_work(target, 2500, rate=999)
    heavy, light = share(profile, "heavy"), share(profile, "light")
    error = max(abs(heavy - 70), abs(light - 30))
    yield Row(f"profile: shares on {name}", f"{heavy:.1f}% and {light:.1f}%", "known: 70% and 30%",
              f"{error:.1f} points off", "at most 3", error <= 3)
    complete = profile["complete"] / profile["samples"]
    yield Row(f"profile: complete stacks on {name}", f"of {profile['samples']} samples", "",
              f"{complete:.1%}", "at least 99%", complete >= 0.99)


def peak_after(pid: int, seconds: float) -> float:
    time.sleep(seconds)
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def memory_row(target: Process) -> Row:
    """Growth with time shows in every span. A library's first sample loads its symbols in one."""
    target.send("split 100000000")
    with Process(JITGLASS, "profile", target.pid, "--rate", 999, "-d", 0) as profiler:
        peaks = [peak_after(profiler.pid, 4) for _ in range(6)]
    growth = statistics.median(after - before for before, after in zip(peaks, peaks[1:]))
    return Row("profile at 999 Hz: median growth of memory in 4 s", f"{peaks[-1]:.1f} MB at 24 s",
               f"{peaks[0]:.1f} MB at 4 s", f"{growth:+.2f} MB", "at most 0.1 MB", growth <= 0.1)


def rows() -> Iterator[Row]:
    with start_mono() as target:
        yield from exactness("Mono", target)
    with start_dotnet() as target:
        yield from exactness(".NET", target)
        yield memory_row(target)
