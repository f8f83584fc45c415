"""The programs of fixtures/hangs, on each version of .NET and Mono."""
import sys
import unittest
from dataclasses import dataclass
from pathlib import Path

from . import FIXTURES, dotnet, jitglass_json, mono, wait_until

HANGS, CRASHES = FIXTURES / "hangs" / "Hangs.cs", FIXTURES / "hangs" / "Crashes.cs"
ENV = {**mono.ENV, "DOTNET_EnableDiagnostics": "0"}


@dataclass(frozen=True)
class Runtime:
    is_mono: bool
    version: object

    def __str__(self):
        return f"{'Mono' if self.is_mono else '.NET'} {self.version}"

    @property
    def has_lock_type(self):
        return not self.is_mono and self.version >= 9

    def command(self, source, *words):
        if self.is_mono:
            return [mono.runtime(self.version).program, "--debug", mono.compiled(source), *words]
        return dotnet.command(self.version, dotnet.build(source), *words)


RUNTIMES = ([Runtime(False, version) for version in dotnet.VERSIONS] +
            [Runtime(True, version) for version in mono.VERSIONS])


def on_each_runtime(mixin):
    """A decorator that makes a test case of `mixin` for each runtime, beside it in its module."""
    for runtime in RUNTIMES:
        name = mixin.__name__ + "".join(filter(str.isalnum, str(runtime)))
        members = {"runtime": runtime, "__module__": mixin.__module__}
        setattr(sys.modules[mixin.__module__], name,
                type(name, (mixin, unittest.TestCase), members))
    return mixin


class Scenes(dotnet.DotnetProcess):
    """One of the programs, with its scenes under way. It knows the threads that Hangs.cs names."""

    def __init__(self, runtime, *scenes, source=HANGS, env=None, **options):
        super().__init__(*runtime.command(source, *scenes), ready="READY",
                         env={**ENV, **(env or {})}, **options)
        self.version = runtime.version
        facts = [(" ".join(name), int(tid), int(number))
                 for tid, number, *name in self.facts("thread ")
                 if name not in (["brief"], ["quitter"])]
        self.tids = {name: tid for name, tid, _ in facts}
        self.managed_ids = {name: number for name, _, number in facts}

    def settle(self):
        """Waits until each named thread is in a long wait: a spinning lock sleeps briefly too."""
        def states():
            return [Path(f"/proc/{self.pid}/task/{tid}/{file}").read_text()
                    for tid in self.tids.values() for file in ("syscall", "schedstat")]

        def is_settled():
            before = states()
            jitglass_json("ps", self.pid)  # lets time pass, the more so on a loaded machine
            return states() == before and all(
                mono.call_in(call, self.version) in (mono.READ, mono.FUTEX, mono.RESTARTED)
                for call in before[::2])

        wait_until(is_settled, "the threads wait")
        return self


def busy_looks(runtime, count):
    """The results of `stack` on threads that take turns at locks, and never hold two."""
    with Scenes(runtime, "busy") as target:
        return [jitglass_json("stack", target.pid) for _ in range(count)]
