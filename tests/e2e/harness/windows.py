"""Dumps of Microsoft's Windows build of .NET, which runs under Wine. Each is made once and kept."""
import contextlib
import fcntl
import functools
import json
import os
import re
import shutil
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import CACHE, FIXTURES, Process, built, dotnet, missing, require, run, wait_until

SOURCES = FIXTURES / "windows"
FULL = 0x1826  # the MINIDUMP_TYPE that Task Manager asks for
MEMORY, MEMORY_64, REGIONS = 5, 9, 16  # kinds of stream
ENV = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "winedbg.exe=d;winemenubuilder.exe=d",
       "DOTNET_GCHeapHardLimit": "0x4000000", "DOTNET_EnableDiagnostics": "0", "DISPLAY": "",
       "LC_ALL": "C.UTF-8"}


def _program(name):
    path = Path("/usr/lib/wine") / name
    return path if path.exists() else require(name.removesuffix("64"))


@functools.cache
def framework(version):
    """The folder of coreclr.dll and the class library."""
    found = sorted(CACHE.glob(f"dotnet{version}-windows/dotnet/shared/Microsoft.NETCore.App/*"))
    return found[-1] if found else missing(f".NET {version} for Windows")


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def tools():
    """The folder of dotnet.exe, dumper.exe, steps.exe and libc.dll."""
    def build(folder):
        declared = re.findall(r"(\w+)\(", (SOURCES / "windows.h").read_text())
        of_writer = {"MiniDumpWriteDump", "SymInitialize"}
        for library, names in (("kernel32", set(declared) - of_writer), ("dbghelp", of_writer)):
            (folder / "names.def").write_text("\n".join(["EXPORTS", *sorted(names)]))
            run(require("lld-link"), "/def:names.def", "/machine:x64", f"/out:{library}.lib",
                cwd=folder)
        compiler = [require("clang"), "--target=x86_64-windows-msvc", "-c"]
        run(*compiler, SOURCES / "frames.s", "-o", folder / "frames.obj")
        program = ["/entry:start", "/subsystem:console"]
        for name, options in (("dumper.exe", program), ("dotnet.exe", [*program, "/stack:1572864"]),
                              ("steps.exe", [*program, "frames.obj"]),
                              ("libc.dll", ["/dll", "/noentry"])):
            run(*compiler, "-ffreestanding", "-O1", "-funwind-tables",
                SOURCES / Path(name).with_suffix(".c"), "-o", folder / "part.obj")
            run("lld-link", *options, f"/out:{name}", "part.obj", "kernel32.lib", "dbghelp.lib",
                cwd=folder)

    return built("windows-tools", sorted(SOURCES.glob("*.[chs]")), build)


@contextlib.contextmanager
def wine(version):
    """Gives the environment of a Wine prefix of our own, in which nothing else runs."""
    prefix = CACHE / "wine"
    prefix.mkdir(parents=True, exist_ok=True)
    root = framework(version).parents[2]
    paths = {"WINEPATH": tools(), "HOST_LIBRARY": max(root.glob("host/fxr/*/hostfxr.dll")),
             "HOST": root / "dotnet.exe", "HOST_ROOT": root, "HOST_MAIN": root / "dotnet.dll"}
    env = {**ENV, "WINEPREFIX": str(prefix),
           **{name: windows_path(path) for name, path in paths.items()}}
    with open(prefix / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            if not (prefix / ".done").exists():
                # Or it would offer to download Mono and Gecko.
                run(_program("wine64"), "wineboot", "-i", timeout=900,
                    env={**env, "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe="})
                (prefix / ".done").touch()
            yield env
        finally:
            run(_program("wineserver"), "-k", env=env, status=None)  # that of this prefix alone
            run(_program("wineserver"), "-w", env=env, status=None)


def _command(assembly, words):
    return [windows_path(word) if isinstance(word, Path) else word
            for word in (tools() / "dotnet.exe", assembly, *words)]


def _settle(pid):
    """Waits until no thread runs: one that spins for a lock keeps waking."""
    def states():
        with contextlib.suppress(OSError):  # a thread has ended
            return [re.findall(r"State:\s*(.)|ctxt_switches:\s*(\d+)", status.read_text())
                    for status in sorted(Path(f"/proc/{pid}/task").glob("*/status"))]

    def is_settled():
        before = states()
        run("sleep", "0.25")  # longer than the delay before tiering
        return before and states() == before and all(task[0][0] == "S" for task in before)

    wait_until(is_settled, "the threads wait", timeout=300)


@dataclass
class Dump:
    """Its folder also has the JIT's own `listing`, if that was asked for."""
    folder: Path

    @property
    def path(self):
        return self.folder / "full.dmp"

    pid = path  # for the tests that are written for a process

    @property
    def lines(self):
        return json.loads((self.folder / "lines.json").read_text())

    def facts(self, prefix):
        return [line[len(prefix):].split() for line in self.lines if line.startswith(prefix)]


def _kept(version, assembly, words, env, make):
    recipe = built("windows-recipes", [], lambda folder: None) / "-".join(
        Path(str(word)).stem for word in [assembly, version, *words[:3]])
    recipe.write_text(repr((str(framework(version)), words, env)))
    sources = [recipe, assembly, *sorted(SOURCES.glob("*.[chs]"))]
    return Dump(built(f"windows-{assembly.stem}{version}", sources, make))


def dump(version, assembly, *words, env=None, with_listing=False, ready="READY"):
    """Of a fixture that has printed `ready`, and waits."""
    def make(folder):
        listing = {"DOTNET_JitDisasm": "*", "DOTNET_JitDisasmWithCodeBytes": "1",
                   "DOTNET_JitStdOutFile": windows_path(folder / "listing")}
        (folder / "listing").unlink(missing_ok=True)
        with wine(version) as base, Process(
                _program("wine64"), *_command(assembly, words), ready=ready,
                env={**base, **(env or {}), **(listing if with_listing else {})}) as target:
            _settle(target.pid)
            run(_program("wine64"), tools() / "dumper.exe", FULL,
                windows_path(folder / "full.dmp"), env=base, timeout=600)
            if with_listing:
                target.finish()  # the JIT flushes its file only then
        (folder / "lines.json").write_text(json.dumps([line.rstrip() for line in target.lines]))

    return _kept(version, assembly, words, env, make)


def crash(version, assembly, *words):
    """Of a fixture at an exception that it does not handle."""
    def make(folder):
        with wine(version) as base:
            run(_program("wine64"), tools() / "dumper.exe", FULL,
                windows_path(folder / "full.dmp"), *_command(assembly, words), env=base,
                timeout=600)

    return _kept(version, assembly, words, None, make)


def steps():
    """Of steps.exe."""
    def make(folder):
        with wine(dotnet.NEWEST) as base:
            run(_program("wine64"), tools() / "dumper.exe", FULL, windows_path(folder / "full.dmp"),
                windows_path(tools() / "steps.exe"), env=base, timeout=600)

    return Dump(built("windows-steps", sorted(SOURCES.glob("*.[chs]")), make))


def crash_by_runtime(version, assembly, *words):
    """As DOTNET_DbgEnableMiniDump=1 has it written: with no record of the exception."""
    def make(folder):
        with tempfile.TemporaryDirectory() as root, wine(version) as base:
            copy = Path(root) / framework(version).relative_to(framework(version).parents[2])
            shutil.copytree(framework(version), copy, copy_function=os.symlink)
            (copy / "createdump.exe").unlink()
            shutil.copy(tools() / "dumper.exe", copy / "createdump.exe")
            run(_program("wine64"), *_command(assembly, words), status=None, timeout=600,
                env={**base, "HOST_ROOT": windows_path(root), "DOTNET_DbgEnableMiniDump": "1",
                     "DOTNET_DbgMiniDumpName": windows_path(folder / "full.dmp")})
        (folder / "full.dmp").stat()

    return _kept(version, assembly, words, "createdump", make)


def streams(data):
    """Where each stream's entry of the directory is, and where the stream itself."""
    count, start = struct.unpack_from("<II", data, 8)
    entries = ((at, *struct.unpack_from("<I4xI", data, at))
               for at in range(start, start + 12 * count, 12))
    return {kind: (at, place) for at, kind, place in entries}


def reduced(full, path, keeps, without=()):
    """Writes a dump of another type, with the 32-bit list of the regions that keeps(start, end,
    protection, is_image) chooses, and without the streams of those kinds."""
    data = bytearray(full.read_bytes())
    found = streams(data)
    regions = found[REGIONS][1]
    kinds = {start: (protection, kind == 0x1000000) for start, protection, kind in (
        struct.unpack_from("<Q28xII", data, regions + 16 + 48 * i)
        for i in range(struct.unpack_from("<Q", data, regions + 8)[0]))}
    entry, place = found[MEMORY_64]
    count, offset = struct.unpack_from("<QQ", data, place)
    head, kept = offset, []
    for start, size in struct.iter_unpack("<QQ", data[place + 16:place + 16 + 16 * count]):
        if keeps(start, start + size, *kinds.get(start, (0, False))):
            kept.append((start, data[offset:offset + size]))
        offset += size
    del data[head:]
    listed = [struct.pack("<I", len(kept))]
    for start, memory in kept:
        listed.append(struct.pack("<QII", start, len(memory), len(data)))
        data += memory
    struct.pack_into("<III", data, entry, MEMORY, 4 + 16 * len(kept), len(data))
    for kind in without:
        struct.pack_into("<III", data, found[kind][0], 0, 0, 0)
    if len(kept) < count:
        struct.pack_into("<Q", data, 24, 0)
    path.write_bytes(data + b"".join(listed))
    return path
