"""A command's floor: what starting jitglass and its reads of the target take, with no work on them.

The reads are traced on one core, and made again into one buffer.
"""
import ctypes
import os
import re
import statistics
import tempfile
import time
from typing import Sequence

from measure import Row, cost, duration

from harness import JITGLASS, require, run

RUNS = 5


class Span(ctypes.Structure):
    """A struct iovec."""
    _fields_ = [("base", ctypes.c_size_t), ("len", ctypes.c_size_t)]


def on_one_core() -> list[object]:
    """Goes before a command, which then shares no work."""
    return [require("taskset"), "-c", min(os.sched_getaffinity(0))]


def reads_of(command: Sequence[object]) -> list[Span]:
    with tempfile.NamedTemporaryFile("r") as log:
        run(*on_one_core(), require("strace"), "-e", "trace=process_vm_readv", "-o", log.name,
            *command, text=False)
        return [Span(int(address, 16), int(size)) for address, size
                in re.findall(r"iov_base=0x(\w+), iov_len=(\d+)}\], 1, 0\)", log.read())]


def replay(pid: int, reads: Sequence[Span]) -> float:
    read = ctypes.CDLL(None).process_vm_readv
    buffer = ctypes.create_string_buffer(max(span.len for span in reads))
    local = ctypes.byref(Span(ctypes.addressof(buffer), len(buffer)))
    remotes = [ctypes.byref(span) for span in reads]
    one, flags = ctypes.c_ulong(1), ctypes.c_ulong(0)
    start = time.perf_counter()
    for remote in remotes:
        read(pid, local, one, remote, one, flags)
    return time.perf_counter() - start


def floor_row(measure: str, pid: int, command: Sequence[object], peer_name: str,
              peer: float) -> Row:
    reads = reads_of(command)
    floor = cost([JITGLASS, "--version"]).wall + statistics.median(
        replay(pid, reads) for _ in range(RUNS))
    megabytes = sum(span.len for span in reads) / 1e6
    return Row(f"{measure}: floor, with {len(reads):,} reads of {megabytes:.0f} MB",
               duration(floor), f"{peer_name}: {duration(peer)}", f"{peer / floor:.3g}x as fast",
               "", True)
