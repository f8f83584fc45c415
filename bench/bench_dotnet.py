"""One method and all methods of a .NET process with 20,000, against gdb and objdump."""
import tempfile
import time
from pathlib import Path
from typing import Iterator

from measure import Row, cost, duration, peak_mb, time_ratio

from harness import FIXTURES, JITGLASS, dotnet, jitglass_json, require
from harness.dotnet_oracles import calls_of

METHODS = 20_000
MEMORY_LIMIT_MB = 100


def one_method(version: int, pid: int) -> Row:
    address = jitglass_json("disasm", pid, "DynamicClass.Add")["methods"][0]["address"]
    ours = cost([JITGLASS, "disasm", pid, "Add"], runs=9).wall
    # With no folder of debug files, gdb does not spend time on libc's.
    gdb = cost([require("gdb"), "-batch", "-nx", "-iex", "set debuginfod enabled off",
                "-iex", "set debug-file-directory /nonexistent", "-p", pid,
                "-ex", f"x/2i {address}"], runs=3).wall
    return time_ratio(f"disasm, one method of {METHODS} on .NET {version}", ours, "gdb", gdb, 0.2)


def wait_for_tiering(pid: int) -> None:
    """The runtime goes on compiling after the work ends; both tools must get the same code."""
    before, now = -1, 0
    while now != before:
        time.sleep(1)
        before, now = now, len(jitglass_json("methods", pid)["methods"])


def all_methods(what: str, pid: int) -> Iterator[Row]:
    wait_for_tiering(pid)
    methods = jitglass_json("disasm", pid, "*")["methods"]
    rows = [row for method in methods for row in method["instructions"]]
    ours = cost([JITGLASS, "disasm", pid, "*"])
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder) / "code"
        code.write_bytes(bytes.fromhex("".join(row["bytes"] for row in rows)))
        peer = cost([require("objdump"), "-D", "-b", "binary", "-mi386:x86-64", code], runs=3)
    measure = f"disasm, all {len(methods)} methods of {what}"
    yield Row(f"{measure}: instructions a second", f"{len(rows) / ours.wall:,.0f}",
              f"objdump: {len(rows) / peer.wall:,.0f}", f"{peer.wall / ours.wall:.3g}x",
              "at least 3x", peer.wall / ours.wall >= 3)
    calls, named = calls_of(methods)
    yield Row(f"{measure}: direct and slot calls named", f"{len(named)} of {len(calls)}", "",
              f"{len(named) / len(calls):.2%}", "at least 98%", len(named) >= 0.98 * len(calls))


def growth(pid: int, few: float) -> Iterator[Row]:
    many = cost([JITGLASS, "disasm", pid, "*"])
    yield Row("disasm, ten times the methods", duration(many.wall), f"a tenth: {duration(few)}",
              f"{many.wall / few:.3g}x", "at most 12x", many.wall / few <= 12)


def memory(pid: int) -> Row:
    peak = peak_mb([JITGLASS, "disasm", pid, "*"])
    return Row(f"disasm, all of {METHODS} methods: memory", f"{peak:.0f} MB", "", f"{peak:.0f} MB",
               f"under {MEMORY_LIMIT_MB} MB", peak < MEMORY_LIMIT_MB)


def rows() -> Iterator[Row]:
    for version in dotnet.VERSIONS:
        with dotnet.start(version, "Target", "--many", METHODS) as target:
            yield one_method(version, target.pid)
            if version == dotnet.NEWEST:
                yield memory(target.pid)
                yield from all_methods("that process", target.pid)
                few = cost([JITGLASS, "disasm", target.pid, "*"]).wall
                target.send(f"more {9 * METHODS}", until="OK")
                yield from growth(target.pid, few)
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["-nologo", "-unsafe", *dotnet.references(), f"-out:{folder}/Target.dll",
                     FIXTURES / "dotnet" / "Target.cs"]
        with dotnet.start(dotnet.NEWEST, "Compiler", dotnet.csc()[1], *arguments) as target:
            yield from all_methods("the C# compiler", target.pid)
