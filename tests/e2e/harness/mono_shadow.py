"""Stops fixtures/mono/Shadow.cs at random moments, and compares each walk with its own record."""
import os
import random
import re
import signal
import struct
import time

from . import Process, freeze, jitglass_json, mono, x86
from .shadow import Tally

RECORD_WORDS = 16


def agrees(thread, steps, record):
    count, unwinding, *numbers = record
    names = [re.match(r"Walker\.(\w+)", frame["name"] or "") for frame in thread["frames"][::-1]]
    walked = [name[1] for name in names if name and name[1] in steps]
    kept = [steps[number % len(steps)] for number in numbers[:count + 1]]
    if not thread["complete"]:  # its outer frames are missing
        return " ".join(walked) in " ".join(kept)
    return walked == kept[:len(walked)] and (unwinding or len(walked) >= count)


def compare_walks(version, stops, threads, seed=1):
    tally = Tally()
    pauses = random.Random(seed)
    program = mono.compiled(mono.SOURCES / "Shadow.cs")
    with Process(mono.runtime(version).program, program, threads, ready="ready",
                 env=mono.ENV) as target, open(f"/proc/{target.pid}/mem", "rb", 0) as memory:
        steps = target.facts("steps")[0]
        pointer = x86.pointer if version == mono.X86 else int
        records = {name: pointer(address) for name, address in target.facts("shadow")}
        for _ in range(stops):
            os.kill(target.pid, signal.SIGCONT)
            time.sleep(pauses.uniform(0.001, 0.006))
            freeze(target.pid)
            for thread in jitglass_json("stack", target.pid)["threads"]:
                if thread["name"] not in records:
                    continue
                data = os.pread(memory.fileno(), 4 * RECORD_WORDS, records[thread["name"]])
                record = struct.unpack(f"{RECORD_WORDS}i", data)
                tally.walks += 1
                tally.places.add(thread["frames"][0]["address"])
                if not thread["complete"]:
                    tally.incomplete.append(thread)
                if not agrees(thread, steps, record):
                    tally.wrong.append((record, thread))
    return tally
