"""What profiling costs its target, how exact it is, and that its memory stays flat."""
import json
import signal
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any, Iterator

from measure import Row, duration

from harness import FIXTURES, JITGLASS, Process, dotnet, mono

SPLIT = FIXTURES / "profile" / "Split.cs"
PAIRS = 41


def work(target: Process, rounds: int) -> float:
    """The seconds that the target itself says it took."""
    return int(target.send(f"split {rounds}", until="OK")[-1].split()[1]) / 1e6


def profiled_work(target: Process, rounds: int, rate: int) -> tuple[float, Any]:
    profiler = subprocess.Popen([JITGLASS, "profile", "--json", "-d", "0", "--rate", str(rate),
                                 str(target.pid)], stdout=subprocess.PIPE)
    time.sleep(0.2)
    seconds = work(target, rounds)
    profiler.send_signal(signal.SIGINT)
    return seconds, json.loads(profiler.communicate()[0])


def share(profile: Any, method: str) -> float:
    own = sum(row["self"] for row in profile["methods"]
              if f".{method}(" in (row["name"] or "").lower())
    return float(100 * own / profile["samples"])


def runtime_rows(name: str, target: Process) -> Iterator[Row]:
    rounds = int(0.4 * 200 / work(target, 200))  # for about 0.4 s
    alone, sampled = [], []
    # In pairs, so that a change in the machine's speed touches both alike.
    for _ in range(PAIRS):
        alone.append(work(target, rounds))
        sampled.append(profiled_work(target, rounds, rate=99)[0])
    slowdown = statistics.median(ours / peer for ours, peer in zip(sampled, alone)) - 1
    yield Row(f"profile at 99 Hz: a busy {name} thread", duration(statistics.median(sampled)),
              f"not profiled: {duration(statistics.median(alone))}", f"{slowdown:+.2%}",
              "at most +1%", slowdown <= 0.01)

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
    with Process(mono.runtime().program, mono.compiled(SPLIT), ready="READY") as target:
        yield from runtime_rows("Mono", target)
    with dotnet.start(dotnet.NEWEST, dotnet.build(SPLIT)) as target:
        yield from runtime_rows(".NET", target)
        yield memory_row(target)
