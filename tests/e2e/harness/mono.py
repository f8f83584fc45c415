"""The two versions of Mono, their compilers, and the program of fixtures/mono in each setup."""
import time
from dataclasses import dataclass
from pathlib import Path

from . import CACHE, FIXTURES, SYSCALLS, Process, built, missing, require, run, x86

SOURCES = FIXTURES / "mono"
PREFIXES = {"6.8": Path("/usr"), "6.12": CACHE / "mono612"}
VERSIONS = tuple(PREFIXES)
X86 = "x86"

# A crash would otherwise start gdb, and leave reports in the working folder.
ENV = {"MONO_DEBUG": "no-gdb-backtrace", "MONO_CRASH_NOFILE": "1"}

READ, PAUSE, FUTEX, RESTARTED = map(SYSCALLS.get, ("read", "pause", "futex", "restart_syscall"))
X86_CALLS = {"3": READ, "29": PAUSE, "240": FUTEX, "422": FUTEX, "0": RESTARTED}


@dataclass(frozen=True)
class Runtime:
    version: str
    program: Path  # mono
    library: Path  # for a host to load
    framework: Path  # the folder of mscorlib.dll


def runtime(version="6.8"):
    """`version` may also be X86, for Debian's Mono of 32-bit x86."""
    prefix = x86.mono_prefix() if version == X86 else PREFIXES[version]
    if not (prefix / "bin" / "mono").exists():
        missing(f"Mono {version}")
    return Runtime(version, prefix / "bin" / "mono", prefix / "lib" / "libmonosgen-2.0.so.1",
                   prefix / "lib" / "mono" / "4.5")


def call_in(text, version):
    """The system call that a text of /proc/TID/syscall shows, by its number on x86-64."""
    return X86_CALLS.get(text.split()[0]) if version == X86 else text.split()[0]


def mcs(output, *arguments):
    """Compiles C# into `output`, an .exe or a .dll, with an .mdb beside it."""
    kind = "library" if str(output).endswith(".dll") else "exe"
    run(require("mcs"), "-unsafe", "-debug", "-optimize+", f"-target:{kind}", f"-out:{output}",
        *arguments)


def csc(output, *arguments):
    """The same with Roslyn, which writes a portable PDB."""
    kind = "library" if str(output).endswith(".dll") else "exe"
    mono = runtime("6.12")
    run(mono.program, mono.framework / "csc.exe", "-nologo", "-unsafe", "-debug:portable",
        "-optimize+", f"-target:{kind}", f"-out:{output}", *arguments)


def compiled(source, *options, suffix=".exe", compiler=mcs):
    """The assembly of one C# file. It runs on both versions, and is built once."""
    name = Path(source).stem + suffix
    return built(f"{compiler.__name__}-{name}", [source],
                 lambda folder: compiler(folder / name, *options, source)) / name


def target_folder():
    """Holds Target.exe, Shapes.dll and the embedding host."""
    def build(folder):
        mcs(folder / "Target.exe", SOURCES / "Target.cs")
        mcs(folder / "Shapes.dll", SOURCES / "Shapes.cs")
        run(require("cc"), "-O1", "-rdynamic", "-o", folder / "host", SOURCES / "host.c", "-ldl")
    return built("mono", [SOURCES / name for name in ("Target.cs", "Shapes.cs", "host.c")], build)


class Target(Process):
    """Target.exe, ready, with its threads parked. `options` are for mono, so not for a host."""

    def __init__(self, version="6.8", embedded=False, options=(), env=None, **popen):
        self.runtime = runtime(version)
        self.folder = target_folder()
        # What Mono itself prints must not be cut in two by the program's own lines.
        is_x86 = self.runtime.version == X86
        buffering = [require("stdbuf"), "-oL"] if options and not is_x86 else []
        env = {**(x86.line_buffering() if options and is_x86 else {}), **(env or {})}
        host = self.folder / "host"
        if is_x86 and embedded:
            host = self.runtime.program.with_name("host")
            env.update(MONO_CFG_DIR=str(host.parents[1] / "etc"),
                       MONO_PATH=str(self.runtime.framework))
        start = ([host, self.runtime.library] if embedded
                 else [*buffering, self.runtime.program, *options])
        super().__init__(*start, self.folder / "Target.exe", ready="ready",
                         env={**ENV, **env}, **popen)
        self.settle()

    def command(self, line):
        """Runs one of the commands of Target.cs, and returns what it printed."""
        lines = self.send(line, until=f"done {line}")
        self.settle()
        return lines

    def threads(self):
        """(tid, name) of each thread."""
        found = []
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            try:
                found.append((int(task.name), (task / "comm").read_text().strip()))
            except OSError:
                pass  # it has exited
        return found

    def settle(self, timeout=120):
        """Waits until the main thread and each parked one are in their blocking calls."""
        calls = {"pinvoke": READ, "callback": READ, "icall": FUTEX, "dynamic": FUTEX,
                 "nest": FUTEX, "host-icall": PAUSE, "host-pinvoke": PAUSE, "host-fnptr": PAUSE}
        deadline = time.monotonic() + timeout
        for tid, name in self.threads():
            call = READ if tid == self.pid else calls.get(name)
            state = Path(f"/proc/{self.pid}/task/{tid}/syscall")
            while call and call_in(state.read_text(), self.runtime.version) != call:
                if time.monotonic() > deadline:
                    self.close()
                    raise AssertionError(f"thread {name} never blocked")
                time.sleep(0.002)
