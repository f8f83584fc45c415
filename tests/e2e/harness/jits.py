"""JITs that publish their code for debuggers and perf: a host for made-up objects, and lli."""
import csv
import functools
import struct
import sys
from pathlib import Path

from . import FIXTURES, SYSCALLS, Process, built, require, run, wait_until

SOURCES = FIXTURES / "jits"
ADDRESS = 0x200000000
EVERYTHING = {"name", "line", "vars", "stack", "breakpoints"}


@functools.cache
def objects():
    """The folder with an object for each case, and code.bin, which they all describe."""
    maker = SOURCES / "make_objects.py"
    return built("jit-objects", [maker],
                 lambda folder: run(sys.executable, maker, folder, hex(ADDRESS)))


def bulk_objects(functions, per_object):
    maker = SOURCES / "make_objects.py"
    return built(f"jit-bulk-{functions}-{per_object}", [maker],
                 lambda folder: run(sys.executable, maker, folder, hex(ADDRESS), "--bulk",
                                    functions, per_object))


def host(name="host", *options):
    source = SOURCES / "host.c"
    return built(f"jit-{name}", [source],
                 lambda folder: run(require("cc"), "-g", "-O1", *options, "-o", folder / name,
                                    source)) / name


def case_files(case):
    """A case named pre_* is an object that misleads gdb about the healthy one after it."""
    return [objects() / f"{name}.o" for name in [case] + ["ok"] * case.startswith("pre_")]


def host_command(*files, options=(), program=None):
    return [program or host(), *options, hex(ADDRESS), objects() / "code.bin", *files]


def waiting_host(*files, options=(), program=None):
    """It waits in host_callback under jit_inner and jit_outer."""
    return Process(*host_command(*files, options=["--block", *options], program=program),
                   ready="ready")


def await_input_read(pid):
    """Waits until a thread is blocked in reading the process's input, and so stands still."""
    def is_reading(task):
        try:
            number, descriptor, *_, sp, _ = (task / "syscall").read_text().split()
            # 32-bit x86 has numbers of its own.
            read = "3" if int(sp, 16) < 1 << 32 else SYSCALLS["read"]
            return number == read and (task / f"fd/{int(descriptor, 16)}").samefile(task / "fd/0")
        except (OSError, ValueError):  # it has ended, or runs
            return False
    wait_until(lambda: any(map(is_reading, Path(f"/proc/{pid}/task").iterdir())),
               "the process reads its input")


def observed():
    """For each case, what gdb 13 and lldb 14 were seen to lose, in lint's terms."""
    def losses(text):
        if text == "CRASH":
            return EVERYTHING
        return {"breakpoints" if word.startswith("b-") else word
                for word in text.split()} - {"-", "code"}
    with open(SOURCES / "observed.tsv") as table:
        return {row["name"]: (losses(row["gdb_loses"]), losses(row["lldb_loses"]))
                for row in csv.DictReader(table, delimiter="\t")}


def claimed(report, tool):
    return {loss for finding in report["findings"] if tool in finding["affects"]
            for loss in finding["loses"]}


def rules(report, severity=None):
    return {finding["rule"] for finding in report["findings"]
            if severity in (None, finding["severity"])}


def chain_ir(*options):
    source = SOURCES / "chain.c"
    return built("jit-chain" + "".join(options), [source],
                 lambda folder: run(require("clang"), *options, "-S", "-emit-llvm", "-o",
                                    folder / "chain.ll", source)) / "chain.ll"


def remove_perf_files(pid):
    for name in (f"perf-{pid}.map", f"jit-{pid}.dump"):
        Path("/tmp", name).unlink(missing_ok=True)


class Jitdump:
    """Builds a jitdump's bytes."""

    def __init__(self, version=1, flags=0):
        self.data = struct.pack("<6I2Q", 0x4A695444, version, 40, 62, 0, 77, 1, flags)
        self.time = 1000

    def record(self, kind, body):
        self.time += 1000
        self.data += struct.pack("<IIQ", kind, 16 + len(body), self.time) + body
        return self

    def load(self, name, address, code=b"\x90\x90\x90\xc3", index=None):
        head = struct.pack("<2I4Q", 77, 77, address, address, len(code),
                           self.time if index is None else index)
        return self.record(0, head + name.encode() + b"\0" + code)

    def move(self, old, new, size=4):
        return self.record(1, struct.pack("<2I5Q", 77, 77, new, old, new, size, 0))

    def lines(self, address, rows, count=None):
        """`rows` are pairs of an offset and a line."""
        body = b"".join(struct.pack("<QII", address + offset, line, 0) + b"a.toy\0"
                        for offset, line in rows)
        return self.record(2, struct.pack("<2Q", address, count or len(rows)) + body)
