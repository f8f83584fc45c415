"""`verify` against pedump, on growing methods, and for false alarms in whole class libraries."""
import os
import tempfile
from pathlib import Path
from typing import Iterator, Sequence

from measure import Row, cost, duration, in_turns, speedup, time_ratio

from harness import JITGLASS, cil, dotnet, jitglass_json, mono, require, run

# mcs put a localloc over another value in each; docs/verify.md shows why that is invalid.
REALLY_INVALID = {"ComputeHash", "GetNamedBitListValue"}
SMALL_METHOD = 2000  # repeats of the piece below
PIECE = """ldarg.0 ldc.i4.0 ldelema int32 stloc.0
    A{0}: ldloc.0 ldind.i4 brtrue B{0} ldstr "a" br C{0} B{0}: ldarg.0
    C{0}: callvirt instance int32 [mscorlib]System.Object::GetHashCode() brtrue A{0}
"""
COPIES = 20  # the file is given this often, so that start-up does not count


def against_pedump() -> Iterator[Row]:
    mscorlib = mono.runtime().framework / "mscorlib.dll"
    pedump = [require("pedump"), "--verify", "code", mscorlib]
    own, peer = in_turns([JITGLASS, "verify", mscorlib], pedump, turns=7, peer_statuses=(2, 3))
    yield speedup("verify, Mono's mscorlib, CPU time", own.cpu, "pedump", peer.cpu, 5)
    ours = jitglass_json("verify", mscorlib)["summary"]["unverifiable"]
    theirs = run(*pedump, status=None).stdout.count("In method:")
    yield Row("verify, unverifiable methods in mscorlib", str(ours), f"pedump: {theirs}",
              f"{ours / theirs:.3g}x", "within 5%", abs(ours / theirs - 1) <= 0.05)


def sweep(what: str, targets: Sequence[Path]) -> Row:
    result = jitglass_json("verify", *targets, status=(0, 1, 2))
    alarms = {found["method"] for found in result["findings"]
              if found["verdict"] in ("invalid", "unchecked")
              and not any(f".{name}(" in found["method"] for name in REALLY_INVALID)}
    return Row(f"verify, false alarms in {what}", str(len(alarms)), "",
               f"of {result['summary']['methods']:,} bodies", "none", not alarms)


def cores_used() -> Row:
    cores = min(len(os.sched_getaffinity(0)), 4)  # the core library is a fifth of the work
    run_cost = cost([JITGLASS, "verify", dotnet.framework()])
    busy = run_cost.cpu / run_cost.wall
    return Row("verify, cores at work on the .NET framework", duration(run_cost.wall), "",
               f"{busy:.2g}", f"at least {0.75 * cores:.2g}", busy >= 0.75 * cores)


def time_for_size(folder: Path, repeats: int) -> float:
    source = folder / f"size{repeats}.il"
    body = "".join(PIECE.format(number) for number in range(repeats))
    source.write_text(".assembly extern mscorlib {} .assembly size {}\n"
                      ".method public static void Long(int32[] a) {\n"
                      f".maxstack 2 .locals init (int32& p)\n{body} ret }}")
    assembly = cil.ilasm(source, source.with_suffix(".dll"))
    return cost([JITGLASS, "verify", "--jobs", 1, *[assembly] * COPIES], runs=3).cpu


def growth() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (time_for_size(Path(folder), SMALL_METHOD * times) for times in (1, 10))
    return time_ratio("verify, a method ten times the size", large, "the small one", small, 12)


def rows() -> Iterator[Row]:
    yield from against_pedump()
    yield sweep("the .NET framework", [dotnet.framework()])
    yield sweep("the C# and F# compilers",
                [dotnet.sdk() / "Roslyn" / "bincore", dotnet.sdk() / "FSharp"])
    yield sweep("Mono's class library", sorted(mono.runtime().framework.glob("*.dll")))
    yield cores_used()
    yield growth()
