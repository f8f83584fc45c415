"""Stops a busy .NET process at random moments, and checks each walk against its shadow stacks."""
import os
import random
import re
import signal
import struct
import subprocess
import sys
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


def _stop_until_done(target, stops, moments, tally):
    with open(f"/proc/{target.pid}/mem", "rb") as memory:
        names = {int(number): name for number, name in target.facts("method ")}
        while tally.stops < stops:
            time.sleep(moments.uniform(0.002, 0.015))
            freeze(target.pid)
            _check(target, memory.fileno(), names, tally)
            tally.stops += 1
            os.kill(target.pid, signal.SIGCONT)


def _exit_status(target):
    try:
        return target.popen.wait(10)
    except subprocess.TimeoutExpired:
        return None


def random_stops(version, stops, seed, env=None):
    """Each stop gives a walk of every busy thread.

    .NET 10 dies of a SIGSEGV once in some thousands of stops of this fixture, under SIGSTOP
    and SIGCONT alone, with no jitglass. So such a death starts the fixture again.
    """
    moments, tally = random.Random(seed), Tally()
    program = dotnet.build(FIXTURES / "stack" / "Busy.cs")
    for restarts_left in (3, 2, 1, 0):
        with dotnet.start(version, program, env=env) as target:
            try:
                _stop_until_done(target, stops, moments, tally)
                return tally
            except (AssertionError, LookupError, OSError, struct.error):
                status = _exit_status(target)
                print(f".NET {version}, stop {tally.stops}: exit status {status}", file=sys.stderr)
                if not restarts_left or status != -signal.SIGSEGV:
                    raise
