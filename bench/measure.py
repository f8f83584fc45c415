"""Timing for the benchmarks. Import it first: it puts the tests' harness on the path."""
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))


@dataclass
class Row:
    measure: str
    ours: str
    peer: str
    result: str
    target: str  # empty for a figure that only informs
    met: bool


@dataclass
class Cost:
    wall: float  # seconds
    cpu: float


def cost(command: Sequence[object], runs: int = 5, statuses: Sequence[int] = (0,)) -> Cost:
    """The median of several runs, with the output thrown away."""
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            raise RuntimeError(f"{command} exited with {child.returncode}")
        costs.append(Cost(wall, usage.ru_utime + usage.ru_stime))
    return Cost(statistics.median(each.wall for each in costs),
                statistics.median(each.cpu for each in costs))


def in_turns(ours: Sequence[object], peer: Sequence[object], turns: int = 3, runs: int = 3,
             peer_statuses: Sequence[int] = (0,)) -> tuple[Cost, Cost]:
    """Each turn runs ours several times and the peer once, so that a change in the machine's speed
    touches both alike. Gives the turn with the median ratio."""
    pairs = [(cost(ours, runs), cost(peer, 1, peer_statuses)) for _ in range(turns)]
    return sorted(pairs, key=lambda pair: pair[0].wall / pair[1].wall)[turns // 2]


def peak_mb(command: Sequence[object]) -> float:
    """Through GNU time, because a child of this process starts out with our own peak."""
    done = subprocess.run(["time", "-f", "%M", *map(str, command)], stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr.split()[-1]) / 1024


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def time_ratio(measure: str, ours: float, peer_name: str, peer: float, at_most: float) -> Row:
    """A row whose target is a bound on our time divided by the peer's."""
    return Row(measure, duration(ours), f"{peer_name}: {duration(peer)}", f"{ours / peer:.3g}x",
               f"at most {at_most:.3g}x", ours / peer <= at_most)


def speedup(measure: str, ours: float, peer_name: str, peer: float, at_least: float) -> Row:
    """A row whose target is how many times as fast as the peer we are."""
    return Row(measure, duration(ours), f"{peer_name}: {duration(peer)}",
               f"{peer / ours:.3g}x as fast", f"at least {at_least}x", peer / ours >= at_least)


def gdb_attach(pid: int, command: str, debug_files: bool = True) -> list[object]:
    """Without its folder of debug files, gdb spends no time on libc's."""
    settings = [] if debug_files else ["-iex", "set debug-file-directory /nonexistent"]
    return ["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", *settings, "-p", pid,
            "-ex", command]
