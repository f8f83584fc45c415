"""What `profile -- PROGRAM` adds to the CPU time of a program that mostly starts up."""
import statistics
from typing import Iterator, Sequence

from measure import Row, duration

from harness import FIXTURES, JITGLASS, dotnet, mono, run

STARTUP = FIXTURES / "profile" / "Startup.cs"
PAIRS = 100


def cpu_time(*command: object) -> float:
    """As the program itself reads it, at its end."""
    done = run(*command)
    [line] = [line for line in (done.stdout + done.stderr).splitlines() if line.startswith("cpu ")]
    return int(line.split()[1]) / 1e9


def pair(command: Sequence[object], alone_first: bool) -> tuple[float, float]:
    before = cpu_time(*command) if alone_first else None
    profiled = cpu_time(JITGLASS, "profile", "--", *command)
    return profiled, cpu_time(*command) if before is None else before


def overhead(measure: str, command: Sequence[object], count: int) -> Row:
    # In pairs and in either order, so that a change in the machine's speed touches both alike.
    pairs = [pair(command, number % 2 == 0) for number in range(count)]
    profiled, alone = (statistics.median(times) for times in zip(*pairs))
    more = statistics.median(ours / peer for ours, peer in pairs) - 1
    return Row(measure, duration(profiled), f"alone: {duration(alone)}", f"{more:+.1%}",
               "at most +5%", more <= 0.05)


def overheads(what: str, arguments: Sequence[object], count: int) -> Iterator[Row]:
    runtimes = {".NET": dotnet.command(dotnet.NEWEST, dotnet.build(STARTUP)),
                "Mono": [mono.runtime().program, mono.compiled(STARTUP)]}
    for name, command in runtimes.items():
        yield overhead(f"profile --: CPU time of a {name} program that {what}",
                       [*command, *arguments], count)


def rows() -> Iterator[Row]:
    yield from overheads("starts up and compiles", ["compile", 500], PAIRS)
