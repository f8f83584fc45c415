"""The native fixture for stacks, cores of any process, and gdb's view of its threads."""
import re
import resource
import unittest
from pathlib import Path

from . import FIXTURES, Process, built, require, run, thread_status, wait_until

SOURCE = FIXTURES / "stack" / "native.c"


def native_program(*flags):
    def build(folder):
        run(require("gcc"), "-D_GNU_SOURCE", "-O2", "-g", "-pthread", *flags, SOURCE,
            "-o", folder / "native")
    return built("stack-native" + re.sub(r"\W", "_", "".join(flags)), [SOURCE], build) / "native"


class Native(Process):
    """tests/fixtures/stack/native.c, with each of its scenes under way."""

    def __init__(self, *scenes, program=None, prefix=(), **options):
        super().__init__(*prefix, program or native_program(), *scenes, ready="READY", **options)
        self.tids = {name: int(tid) for name, tid in self.facts("thread ")}

    def settle(self, pid=None):
        """Waits until every thread waits."""
        wait_until(lambda: "R" not in thread_status(pid or self.pid, "State").values(),
                   "the threads wait")
        return self

    def counts(self):
        words = self.send("counts", until="OK")[0].split()[1:]
        return dict(zip(("signals", "interruptions", "heartbeat"), map(int, words)))


def dumping_into(folder):
    """Options for a Process whose crash is to leave a kernel core in `folder`."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    hard_limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if pattern.startswith("|") or "/" in pattern or hard_limit == 0:
        raise unittest.SkipTest("this machine does not write cores into the working folder")
    return {"cwd": folder, "preexec_fn":
            lambda: resource.setrlimit(resource.RLIMIT_CORE, (hard_limit, hard_limit))}


def gdb(*arguments):
    return run(require("gdb"), "-batch", "-nx", "-iex", "set debuginfod enabled off", *arguments)


def gcore(pid, path):
    gdb("--readnever", "-p", pid, "-ex", f"gcore {path}")
    return path


_GDB_FRAMES = """python
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame = gdb.newest_frame()
    while frame is not None and frame.level() < 200:
        if frame.type() != gdb.TAILCALL_FRAME:
            print("frame", thread.ptid[1], frame.pc(), frame.find_sal().line, frame.name())
        frame = frame.older()
"""


def gdb_frames(folder, *target):
    """(address, line, name) of each frame by thread id, without those of finished tail calls."""
    script = folder / "frames.gdb"
    script.write_text(f"set backtrace past-main on\n{_GDB_FRAMES}end\n")
    frames = {}
    for line in gdb(*target, "-x", script).stdout.splitlines():
        if line.startswith("frame "):
            tid, address, number, name = line.split(maxsplit=4)[1:]
            frames.setdefault(int(tid), []).append((int(address), int(number), name))
    return frames


def by_tid(result):
    return {thread["tid"]: thread for thread in result["threads"]}


def names(thread):
    return [frame["name"] for frame in thread["frames"]]
