"""How much `profile` slows a busy thread."""
import json
import signal
import statistics
import subprocess
import time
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


def slowdown_rows(name: str, target: Process) -> Iterator[Row]:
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


def start_mono() -> Process:
    return Process(mono.runtime().program, mono.compiled(SPLIT), ready="READY")


def start_dotnet() -> Process:
    return dotnet.start(dotnet.NEWEST, dotnet.build(SPLIT))


def rows() -> Iterator[Row]:
    with start_mono() as target:
        yield from slowdown_rows("Mono", target)
    with start_dotnet() as target:
        yield from slowdown_rows(".NET", target)
