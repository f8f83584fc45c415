"""What `profile -- PROGRAM` adds to the CPU time of a program that often stops for its tracer."""
from typing import Iterator

from bench_launch import overheads
from measure import Row

PAIRS = 60


def rows() -> Iterator[Row]:
    yield from overheads("catches null references", ["faults", 10000], PAIRS)
    yield from overheads("starts threads", ["threads", 2000], PAIRS)
