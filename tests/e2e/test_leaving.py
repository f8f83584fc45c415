"""An answer about a process that went away while it was read is never called complete."""
import json
import os
import re
import signal
import subprocess
import unittest

from harness import (FIXTURES, JITGLASS, Process, built, dotnet, jitglass_json, library, mono,
                     require, run, scratch, thread_status, wait_until)

SOURCES = FIXTURES / "leaving"
SOURCE = SOURCES / "Leaving.cs"


def hooked(stop_at):
    """The words that start jitglass, to stop before that read."""
    source = SOURCES / "stop_at_read.c"
    folder = built("stop-at-read", [source], lambda folder: run(
        require("cc"), "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", folder / "hook.so", source))
    return ["env", f"LD_PRELOAD={folder / 'hook.so'}", f"STOP_AT_READ={stop_at}",
            f"ASAN_OPTIONS={os.environ['ASAN_OPTIONS']}:verify_asan_link_order=0", JITGLASS]


def kill(process):
    os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: set(thread_status(process.pid, "State").values()) <= set("ZX"),
               "the process has ended")


class Leaves:
    wrapper = []

    def interrupted(self, leave, command, *args, at=0.9):
        """Calls leave() once `at` of the command's reads are done. Gives its status and JSON."""
        with self.start() as process:
            # Only then does it stop changing, and take the same reads each time.
            wait_until(lambda: set(thread_status(process.pid, "State").values()) == {"S"},
                       "the process waits")
            words = [command, "--json", str(process.pid), *map(str, args)]
            whole = run(*self.wrapper, *hooked(0), *words, status=(0, 1))
            reads = int(re.search(r"reads: (\d+)", whole.stderr)[1])
            self.older = args[-1].read_bytes() if "-o" in args else None
            output = scratch(self) / "output"
            with open(output, "w") as file, subprocess.Popen(
                    [*self.wrapper, *hooked(max(2, int(reads * at))), *words], stdout=file,
                    stderr=subprocess.DEVNULL) as tool:
                try:
                    event = os.waitid(os.P_PID, tool.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                    self.assertEqual(event.si_code, os.CLD_STOPPED)
                    leave(process)
                finally:
                    tool.send_signal(signal.SIGCONT)
            return tool.returncode, json.loads(output.read_text())

    def assert_incomplete(self, leave, message, *words, **options):
        with self.subTest(words, **options):
            status, answer = self.interrupted(leave, *words, **options)
            self.assertEqual((status, answer["partial"]), (2, True))
            self.assertIn(message, str([answer.get("error"), answer["warnings"]]))
            self.assertTrue(answer["warnings"])
            if self.older:
                self.assertEqual(words[-1].read_bytes(), self.older)

    def test_an_exit(self):
        for words in self.commands:
            self.assert_incomplete(kill, "exited while it was read", *words)

    def test_an_older_file_stays(self):
        path = scratch(self) / "old"
        for words in (["snapshot"], ["report", "--method", "*Main*"], ["export", "-f", "elf"]):
            self.assert_incomplete(kill, "exited while it was read", *words, "-o", path)
        self.assert_incomplete(kill, "exited while it was read", "snapshot", "-o", path, at=0.3)


class Managed(Leaves):
    commands = [["methods"], ["disasm", "*"], ["il", "Leaving.*"], ["stack"], ["pins"], ["diff"],
                ["verify"]]

    def test_an_exec(self):
        for words in (["methods"], ["snapshot", "-o", scratch(self) / "old"]):
            self.assert_incomplete(lambda process: process.send("exec", until="DONE"),
                                   "started another program", *words)

    def test_memory_that_is_closed(self):
        if os.geteuid() == 0:
            self.wrapper = [require("setpriv"), "--bounding-set=-sys_ptrace"]
        self.assert_incomplete(lambda process: process.send("hide", until="DONE"),
                               "became unreadable", "methods")


class Dotnet(Managed, unittest.TestCase):
    def start(self):
        return dotnet.DotnetProcess(*self.wrapper,
                                    *dotnet.command(dotnet.NEWEST, dotnet.build(SOURCE)),
                                    ready="READY", env={"DOTNET_TieredCompilation": "0"})


class Mono(Managed, unittest.TestCase):
    def start(self):
        return Process(*self.wrapper, mono.runtime().program, mono.compiled(SOURCE),
                       ready="READY", env=mono.ENV)

    def test_a_profile_is_kept(self):
        path = scratch(self) / "saved"
        status, answer = self.interrupted(kill, "profile", "--wall", "-d", 0.01, "--save", path,
                                          at=0)
        self.assertEqual(status, 0)
        self.assertIn("exited while it was", " ".join(answer["warnings"]))
        self.assertEqual(jitglass_json("profile", path)["samples"], answer["samples"])


class ExampleJit(Leaves, unittest.TestCase):
    commands = [["methods"], ["disasm", "*"], ["lint"]]
    start = staticmethod(library.waiting_miniil)
