"""Mono: its method list against gdb, `stack` on 64 threads, and its walks at random moments."""
from typing import Iterator

from bench_stack import against_peers, shadow_rows
from measure import Row, cost, time_ratio

from harness import JITGLASS, mono, require
from harness.mono_shadow import compare_walks

THREADS = 64
FIXTURE_THREADS = 7
STOPS = 2000
BUSY_THREADS = 2
METHODS = 20000


def many_methods() -> Row:
    """Mono's own way from outside is to attach gdb, and to call mono_pmip() for each address."""
    with mono.Target() as target:
        target.command(f"emit {METHODS}")
        ours = cost([JITGLASS, "methods", target.pid]).wall
        gdb = cost([require("gdb"), "-batch", "-nx", "-iex", "set debuginfod enabled off",
                    "-p", target.pid], runs=3).wall
    return time_ratio(f"methods, {METHODS} of Mono", ours, "gdb, only attaching", gdb, 1)


def rows() -> Iterator[Row]:
    yield many_methods()
    for version in mono.VERSIONS:
        with mono.Target(version) as target:
            target.command(f"threads {THREADS - FIXTURE_THREADS}")
            yield from against_peers(f"Mono {version}", target.pid)
    tallies = [compare_walks(version, STOPS // len(mono.VERSIONS), BUSY_THREADS)
               for version in mono.VERSIONS]
    yield from shadow_rows(f"stack, busy Mono threads at {STOPS} random stops", tallies)
