"""The native fixture for stacks, cores of any process, and gdb's view of its threads."""
import re
import resource
import unittest
from pathlib import Path

from . import (FIXTURES, built, dotnet, java, mono, require, run, sbcl, thread_status, wait_until,
               x86)

SOURCE = FIXTURES / "stack" / "native.c"
HOST = FIXTURES / "stack" / "Host.cs"
# What a native fixture can be run in. Each but the first gives the words that start a runtime.
HOSTS = {"native": None,
         ".NET": lambda: dotnet.command(dotnet.NEWEST, dotnet.build(HOST)),
         "Mono": lambda: [mono.runtime().program, mono.compiled(HOST)],
         "Java": lambda: java.host_command(native_program(
             "-shared", "-fPIC", source=FIXTURES / "stack" / "jni_host.c")),
         "SBCL": lambda: sbcl.command("newest", "host")}


def native_program(*flags, source=SOURCE):
    def build(folder):
        arguments = ["-D_GNU_SOURCE", "-O2", "-g", "-pthread", *flags, source]
        if "-m32" in flags:
            x86.cc(folder / source.stem, *arguments)
        else:
            run(require("gcc"), *arguments, "-o", folder / source.stem)
    name = f"stack-{source.stem}" + re.sub(r"\W", "_", "".join(flags))
    return built(name, [source], build) / source.stem


def is_alive(pid):
    try:
        return set(thread_status(pid, "State").values()) - set("ZX") != set()
    except OSError:
        return False


def settle(pid):
    """Waits until every thread waits in a system call, and so not for a page or another thread."""
    def calls():
        return [Path(f"/proc/{pid}/task/{tid}/syscall").read_text()
                for tid, state in thread_status(pid, "State").items() if state != "Z"]

    def is_settled():
        try:
            first = calls()
            return all(call[0].isdigit() for call in first) and calls() == first
        except OSError:  # a thread has just exited
            return False

    wait_until(is_settled, "the threads wait")


class Native(dotnet.DotnetProcess):
    """tests/fixtures/stack/native.c, with each of its scenes under way, perhaps in one of HOSTS."""

    def __init__(self, *scenes, program=None, prefix=(), host=None, source=SOURCE, flags=(),
                 **options):
        words = ([*host(), native_program("-shared", "-fPIC", *flags, source=source)] if host
                 else [program or native_program(*flags, source=source)])
        super().__init__(*prefix, *words, *scenes, ready="READY", **options)
        self.tids = {name: int(tid) for name, tid in self.facts("thread ")}

    def settle(self, pid=None):
        settle(pid or self.pid)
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
