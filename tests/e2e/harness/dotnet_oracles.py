"""What the .NET runtime itself says about its code: its perf map, jitdump and JitDisasm text."""
import re
import struct
from collections import namedtuple

Logged = namedtuple("Logged", "size name tier")

# What the perf map calls each tier.
TIERS = {"MinOptJitted": "minopts", "Optimized": "full", "QuickJitted": "tier0",
         "OptimizedTier1": "tier1", "OptimizedTier1OSR": "osr",
         "InstrumentedTier": "tier0-instrumented",
         "InstrumentedTierOptimized": "tier1-instrumented"}


def logging_into(folder):
    """The environment that has a runtime write its perf map and jitdump into `folder`."""
    return {"DOTNET_PerfMapEnabled": "1", "DOTNET_PerfMapJitDumpPath": str(folder),
            "DOTNET_PerfMapShowOptimizationTiers": "1",
            "DOTNET_PerfMapStubGranularity": "2"}  # without it .NET 10 cuts its jitdump short


def _compiled(address, size, label):
    match = re.fullmatch(r"(.*::.*)\[(\w+)\]", label)
    if match and match[2] in TIERS:
        yield address, Logged(size, match[1], TIERS[match[2]])


def perf_map(folder, pid):
    """The methods that were compiled, by address."""
    methods = {}
    for line in (folder / f"perf-{pid}.map").read_text().splitlines():
        address, size, label = line.split(" ", 2)
        methods.update(_compiled(int(address, 16), int(size, 16), label))
    return methods


def jitdump(folder, pid):
    """The same from the jitdump's records of loaded code."""
    data = (folder / f"jit-{pid}.dump").read_bytes()
    methods = {}
    offset, = struct.unpack_from("<I", data, 8)
    while offset + 56 <= len(data):
        kind, length, address, size = struct.unpack_from("<II24xQQ", data, offset)
        if kind == 0:
            label = data[offset + 56:data.index(0, offset + 56)].decode()
            methods.update(_compiled(address, size, label))
        offset += length
    return methods


def disassembling_into(path, methods):
    return {"DOTNET_JitDisasm": methods, "DOTNET_JitStdOutFile": str(path),
            "DOTNET_JitDisasmWithCodeBytes": "1"}


def jit_listings(path):
    """(name, [(bytes, text)]) for each method that JitDisasm printed, once the process is over."""
    for listing in path.read_text().split("; Assembly listing for method ")[1:]:
        rows = re.findall(r"^ {7}((?:[0-9A-F]{2})+) +(\S.*)", listing, re.M)
        yield listing.split("\n")[0], [(code.lower(), text) for code, text in rows]


def calls_of(methods):
    """The direct and slot calls among the instructions of `disasm --json`, and the named ones."""
    calls = [instruction for method in methods for instruction in method["instructions"]
             if re.match(r"call (0x|.*\[rip)", instruction["text"])]
    # An offset into a library, or the kind of a stub, is no name.
    return calls, [call for call in calls if call["refers_to"]
                   and not re.search(r"\.(so|dll)\+0x|^precode$| stub$", call["refers_to"])]
