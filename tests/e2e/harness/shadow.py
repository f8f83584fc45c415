"""Stops a busy .NET process at random moments, and checks each walk against its shadow stacks."""
import os
import random
import re
import signal
import struct
import time
from dataclasses import dataclass, field

from . import FIXTURES, dotnet, freeze, jitglass_json
from .stacks import by_tid


@dataclass
class Tally:
    stops: int = 0
    walks: int = 0
    incomplete: list = field(default_factory=list)  # threads, as jitglass gave them
    wrong: list = field(default_factory=list)  # (shadow, thread)
    places: set = field(default_factory=set)  # the innermost addresses


def _fixture_methods(thread, known):
    found = (re.match(r"Busy\.(\w+)\(", frame["name"] or "") for frame in thread["frames"][::-1])
    return [match[1] for match in found if match and match[1] in known]


def agrees(shadow, walked, complete):
    """Whether a walk, outermost first, fits a shadow. Its innermost method may be unlisted yet."""
    if walked[:1] == ["Catch"]:
        # A handler is one more frame of its method, above the frames that threw. Those stay on
        # the stack, though the first `finally` takes them off the shadow.
        shape = r"Catch( Guard( Throw| Fault)?)?( Catch| Guard)?( Recurse)*"
        if not re.fullmatch(shape, " ".join(walked)):
            return False
        shadow, walked = ([name for name in names if name == "Recurse"]
                          for names in (shadow, walked))
    candidates = (walked, walked[:-1])
    if complete:
        return shadow in candidates
    return any(shadow[len(shadow) - len(each):] == each for each in candidates)


def _check(target, memory, names, tally):
    threads = by_tid(jitglass_json("stack", "--dac", "none", target.pid))
    for _, tid, address in target.facts("thread "):
        depth, *ids = struct.unpack("128i", os.pread(memory, 512, int(address)))
        shadow = [names[each] for each in ids[:depth]]
        thread = threads[int(tid)]
        tally.walks += 1
        tally.places.add(thread["frames"][0]["address"])
        if not thread["complete"]:
            tally.incomplete.append(thread)
        if not agrees(shadow, _fixture_methods(thread, names.values()), thread["complete"]):
            tally.wrong.append((shadow, thread))


def _stop(target, delays, tally):
    """Stops the fixture after each delay, and leaves it stopped."""
    with open(f"/proc/{target.pid}/mem", "rb") as memory:
        names = {int(number): name for number, name in target.facts("method ")}
        for number, delay in enumerate(delays):
            if number:
                os.kill(target.pid, signal.SIGCONT)
            time.sleep(delay)
            freeze(target.pid)
            _check(target, memory.fileno(), names, tally)
            tally.stops += 1


def random_stops(version, stops, seed, env=None):
    """Each stop gives a walk of every busy thread.

    .NET 10 can die in its handler of null references when SIGSTOP and SIGCONT meet it, with no
    jitglass near. So a fixture that makes those is stopped once, and never continued.
    """
    moments, tally = random.Random(seed), Tally()
    program = dotnet.build(FIXTURES / "stack" / "Busy.cs")
    for _ in range(stops // 5):
        with dotnet.start(version, program, env=env) as target:
            _stop(target, [moments.uniform(0, 0.3)], tally)
    with dotnet.start(version, program, "no-faults", env=env) as target:
        _stop(target, [moments.uniform(0.002, 0.015) for _ in range(stops - tally.stops)], tally)
    return tally
