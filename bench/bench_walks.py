"""Stack walks of busy threads at random moments, against the program's own record of its calls."""
from typing import Iterator

from measure import Row

from harness import dotnet, mono
from harness.mono_shadow import compare_walks
from harness.shadow import Tally, random_stops

STOPS = 2000
BUSY_THREADS = 2


def shadow_rows(measure: str, tallies: list[Tally]) -> Iterator[Row]:
    walks = sum(tally.walks for tally in tallies)
    complete = walks - sum(len(tally.incomplete) for tally in tallies)
    wrong = sum(len(tally.wrong) for tally in tallies)
    yield Row(f"{measure}: complete walks", f"{complete} of {walks}", "",
              f"{complete / walks:.2%}", "at least 99%", complete >= 0.99 * walks)
    yield Row(f"{measure}: wrong walks", f"{wrong} of {walks}", "shadow stack", str(wrong), "0",
              wrong == 0)


def rows() -> Iterator[Row]:
    tallies = [random_stops(version, -(-STOPS // len(dotnet.VERSIONS)), seed=1)
               for version in dotnet.VERSIONS]
    yield from shadow_rows(f"stack, busy .NET threads at {STOPS} random stops", tallies)
    tallies = [compare_walks(version, STOPS // len(mono.VERSIONS), BUSY_THREADS)
               for version in mono.VERSIONS]
    yield from shadow_rows(f"stack, busy Mono threads at {STOPS} random stops", tallies)
