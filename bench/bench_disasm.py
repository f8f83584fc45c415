"""`disasm` of one method against gdb, and of every method against objdump."""
import tempfile
from pathlib import Path
from typing import Iterator

from floor import floor_row
from measure import Row, gdb_attach, in_turns, peak_mb, speedup
from workloads import ALL_VERSIONS, METHODS, RUNTIMES, compiler, is_mono, many_methods, one_name

from harness import JITGLASS, jitglass_json, require
from harness.dotnet_oracles import calls_of


def memory(measure: str, pid: int, name: str, limit_mb: int) -> Row:
    peak = peak_mb([JITGLASS, "disasm", pid, name])
    return Row(f"{measure}: memory", f"{peak:.0f} MB", "", f"{peak:.0f} MB",
               f"at most {limit_mb} MB", peak <= limit_mb)


def one_method(runtime: str, pid: int) -> Iterator[Row]:
    measure, name = f"disasm, one method of {METHODS:,}, {runtime}", one_name(runtime)
    [method] = jitglass_json("disasm", pid, name)["methods"]
    peer = gdb_attach(pid, f"x/3i {method['address']}", debug_files=False)
    ours, gdb = (each.wall for each in in_turns([JITGLASS, "disasm", pid, name], peer, turns=5))
    yield speedup(measure, ours, "gdb", gdb, 15)
    if runtime in RUNTIMES:
        yield floor_row(measure, pid, [JITGLASS, "disasm", pid, name], "gdb", gdb)
    yield memory(measure, pid, name, 30)


def all_methods(runtime: str, what: str, pid: int, at_least: float) -> Iterator[Row]:
    methods = jitglass_json("disasm", pid, "*")["methods"]
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder) / "code"
        code.write_bytes(bytes.fromhex("".join(row["bytes"] for method in methods
                                               for row in method["instructions"])))
        objdump = [require("objdump"), "-D", "-b", "binary", "-mi386:x86-64", code]
        ours, peer = (each.wall
                      for each in in_turns([JITGLASS, "disasm", pid, "*"], objdump, runs=1))
    measure = f"disasm, all {len(methods):,} methods of {what}, {runtime}"
    yield speedup(measure, ours, "objdump", peer, at_least)
    yield floor_row(measure, pid, [JITGLASS, "disasm", pid, "*"], "objdump", peer)
    if not is_mono(runtime):
        calls, named = calls_of(methods)
        yield Row(f"{measure}: direct and slot calls named", f"{len(named)} of {len(calls)}", "",
                  f"{len(named) / len(calls):.2%}", "at least 98%",
                  len(named) >= 0.98 * len(calls))


def rows() -> Iterator[Row]:
    for runtime in ALL_VERSIONS:
        with many_methods(runtime) as pid:
            yield from one_method(runtime, pid)
            if runtime in RUNTIMES:
                yield from all_methods(runtime, "that process", pid, 2)
                yield memory(f"disasm, all methods of that process, {runtime}", pid, "*", 100)
    for runtime in RUNTIMES:
        with compiler(runtime) as pid:
            yield from all_methods(runtime, "the C# compiler", pid, 4)
