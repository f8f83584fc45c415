"""The idle processes that several parts measure, each on .NET and on Mono."""
import contextlib
import tempfile
import time
from pathlib import Path
from typing import Iterator

import measure  # noqa: F401 (it puts the harness on the path)

from harness import FIXTURES, Process, dotnet, jitglass_json, mono

METHODS = 20_000
THREADS = 64
DEPTH = 10
NEWEST_DOTNET = f".NET {dotnet.NEWEST}"
SYSTEM_MONO = f"Mono {mono.VERSIONS[0]}"
RUNTIMES = (NEWEST_DOTNET, SYSTEM_MONO)
ALL_VERSIONS = (*(f".NET {version}" for version in dotnet.VERSIONS),
                *(f"Mono {version}" for version in mono.VERSIONS))


def is_mono(runtime: str) -> bool:
    return runtime.startswith("Mono")


def version_of(runtime: str) -> str:
    return runtime.split()[1]


def start(runtime: str, source: Path, *args: object,
          env: dict[str, str] | None = None) -> Process:
    if is_mono(runtime):
        return Process(mono.runtime(version_of(runtime)).program, mono.compiled(source), *args,
                       ready="READY", env=env)
    return dotnet.start(int(version_of(runtime)), dotnet.build(source), *args, env=env)


def wait_for_tiering(pid: int) -> None:
    """A runtime goes on compiling after the work ends; both tools must get the same code."""
    before, now = -1, 0
    while now != before:
        time.sleep(1)
        before, now = now, len(jitglass_json("methods", pid)["methods"])


def one_name(runtime: str) -> str:
    """Selects one of the methods of many_methods()."""
    return "Const1234" if is_mono(runtime) else "Many1234"


@contextlib.contextmanager
def many_methods(runtime: str, count: int = METHODS) -> Iterator[int]:
    """The pid of a process with so many small dynamic methods."""
    with (mono.Target(version_of(runtime)) if is_mono(runtime)
          else dotnet.start(int(version_of(runtime)), "Target", "--many", count)) as target:
        if is_mono(runtime):
            target.command(f"emit {count}")
        wait_for_tiering(target.pid)
        yield target.pid


@contextlib.contextmanager
def compiler(runtime: str, env: dict[str, str] | None = None) -> Iterator[int]:
    """The pid of a process that has run the C# compiler."""
    if is_mono(runtime):
        csc, source = mono.runtime("6.12").framework / "csc.exe", mono.SOURCES / "Target.cs"
        references = []
    else:
        csc, source = dotnet.csc()[1], FIXTURES / "dotnet" / "Target.cs"
        references = dotnet.references()
    with tempfile.TemporaryDirectory() as folder:
        with start(runtime, FIXTURES / "dotnet" / "Compiler.cs", csc, "-nologo", "-unsafe",
                   *references, f"-out:{folder}/Target.dll", source, env=env) as target:
            wait_for_tiering(target.pid)
            yield target.pid


@contextlib.contextmanager
def pool(runtime: str, threads: int = THREADS, depth: int = DEPTH) -> Iterator[int]:
    """The pid of a process whose threads wait beneath `depth` managed frames."""
    with start(runtime, FIXTURES / "stack" / "Pool.cs", threads, depth) as target:
        wait_for_tiering(target.pid)
        yield target.pid
