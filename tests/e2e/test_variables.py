"""`stack --vars` and `disasm --vars`, against what the fixtures say of their own variables."""
import re
import sqlite3
import unittest

from harness import (FIXTURES, Process, built, dotnet, jitglass, jitglass_json, jits, mono, require,
                     run, scratch, thread_status, wait_until)

SOURCE = FIXTURES / "variables" / "Variables.cs"
PARKED = ("chain", "funclet", "closure", "registers", "loop", "emitted")
RECORDS = "--debug=mdb-optimizations"


def method_of(frame):
    """The fixture's own name for a frame's method."""
    name = (frame["name"] or "").removeprefix("(dynamic-method) ")
    if re.search(r"<Closure>b__|Closure>c__AnonStorey", name):
        return "lambda"
    machine = re.search(r"<(\w+)>(d__|c__).*MoveNext", name)
    return machine[1] if machine else re.sub(r"<.*>$", "", name.rsplit("(")[0]).rsplit(".")[-1]


def printed(process):
    """The values by method and name."""
    found = (line.split(" ", 3) for line in process.lines if line.startswith("var "))
    return {(method, name): value for _, method, name, value in found}


def frames_of(answer):
    return [frame for thread in answer["threads"] for frame in thread["frames"]]


def shown(answer):
    """(method, name, value) for each variable of each frame."""
    return [(method_of(frame), variable["name"], variable["value"])
            for frame in frames_of(answer) for variable in frame["variables"]]


def agrees(value, expected):
    """A struct may lack some of its fields."""
    pattern = re.escape(value).replace(r"=\ \?", r"=\ .+")
    return re.fullmatch(pattern, expected) is not None


def settle(process):
    def is_parked():
        names, states = thread_status(process.pid, "Name"), thread_status(process.pid, "State")
        return all(states.get(tid) == "S" for tid, name in names.items() if name in PARKED)
    wait_until(is_parked, "the threads are parked")
    jits.await_input_read(process.pid)
    return process


class Checks:
    def check(self, process, answer, unassigned=()):
        """Asserts that no value is wrong, and gives the printed variables that have none."""
        expected, missing = printed(process), set(printed(process))
        for method, name, value in shown(answer):
            if (method, name) in expected and value is not None:
                self.assertTrue(agrees(value, expected[method, name])
                                or (method, name, value) in unassigned,
                                f"{method}: {name} = {value}, not {expected[method, name]}")
                if "?" not in value:
                    missing.discard((method, name))
        return missing
