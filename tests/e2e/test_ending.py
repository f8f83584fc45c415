"""How `-- PROGRAM` is ended, and that a request to end always reaches jitglass."""
import fcntl
import json
import os
import signal
import subprocess
import termios
import unittest

from harness import (FIXTURES, JITGLASS, Process, built, dotnet, mono, require, run, scratch,
                     thread_status, wait_until)
from harness.sampling import takes_signals, without_perf
from harness.stacks import Native, is_alive, native_program

SOURCES = FIXTURES / "launch"


def tidy():
    source = SOURCES / "tidy.c"
    return built("launch-tidy", [source], lambda folder: run(
        require("cc"), "-O1", "-pthread", "-o", folder / "tidy", source, "-ldl")) / "tidy"


class AnyProgram:
    """`program()` gives the words that run a program which writes its log as it exits."""

    def start(self, command, *actions, script=None, prefix=(), **options):
        self.log, self.output = scratch(self) / "log", scratch(self) / "output.json"
        words = [*self.program(), self.log, *actions]
        self.tool = Process(*prefix, JITGLASS, *command, "--json", "-o", self.output, "--",
                            *(["sh", "-c", script] if script else []), *words, ready="ready",
                            stderr=subprocess.STDOUT, start_new_session=True, **options)
        self.addCleanup(self.tool.close)
        self.pid = int(self.tool.facts("ready")[0][0])

    def finish(self, stopped_by):
        """The warnings."""
        self.assertEqual(self.tool.popen.wait(120), 0)
        result = json.loads(self.output.read_text())
        self.assertIn(result["program"]["stopped_by"], stopped_by.split())
        return " ".join(result["warnings"])

    def assert_tidy(self, number):
        self.assertFalse(is_alive(self.pid))
        self.assertRegex(self.log.read_text(), rf"^signal {number:d},( 1 in all)?\n$")

    def test_ctrl_c_at_the_terminal(self):
        master, terminal = os.openpty()
        for fd in (master, terminal):
            self.addCleanup(os.close, fd)
        self.start(["stack"], preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0))
        os.write(master, b"\x03")
        self.finish("interrupt")
        self.assert_tidy(signal.SIGINT)

    def test_sigint_for_jitglass_alone(self):
        self.start(["profile"])
        self.tool.popen.send_signal(signal.SIGINT)
        self.finish("interrupt")
        self.assert_tidy(signal.SIGINT)

    def test_a_break(self):
        self.start(["stack"], "break")
        self.finish("break")
        self.assert_tidy(signal.SIGTERM)

    def test_sigterm_reaches_what_a_script_has_started(self):
        self.start(["profile"], script='"$0" "$@"; true')
        self.tool.popen.terminate()
        self.finish("interrupt")
        self.assert_tidy(signal.SIGTERM)

    def test_jitglass_is_killed(self):
        self.start(["stack"])
        self.tool.popen.kill()
        wait_until(lambda: not is_alive(self.pid), "the program has ended")
        self.assert_tidy(signal.SIGTERM)


class NativeProgram(AnyProgram, unittest.TestCase):
    def program(self):
        return [tidy()]

    def test_the_end_of_the_duration(self):
        # Its parent's mask keeps the signal waiting until the program is ready for it.
        log = scratch(self) / "log"
        done = run(JITGLASS, "profile", "--json", "-d", "0.5", "--", tidy(), log,
                   preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]))
        self.assertEqual(json.loads(done.stdout)["program"]["stopped_by"], "after")
        self.assertEqual(log.read_text(), "signal 15, 1 in all\n")
        self.assertIn("was ended with SIGTERM as its time was up", done.stderr)

    def test_many_threads_that_die_at_once_need_no_force(self):
        for _ in range(5):
            done = run(JITGLASS, "stack", "--after", "0.2", "--", "sh", "-c",
                       'sleep 60 | exec "$@"', "sh", native_program(), *["pooled"] * 64)
            self.assertNotIn("was killed", done.stderr)

    def test_force_comes_last_and_is_told(self):
        self.start(["stack"], "stubborn", "break")
        self.assertIn(f"process {self.pid} (tidy) did not end after SIGTERM, and was killed",
                      self.finish("break"))
        self.assertFalse(is_alive(self.pid))

    def test_another_ctrl_c_ends_the_wait(self):
        self.start(["stack"], "stubborn")
        self.tool.popen.send_signal(signal.SIGINT)
        wait_until(lambda: thread_status(self.pid, "TracerPid") == {self.pid: "0"}, "it is let go")
        self.tool.popen.send_signal(signal.SIGINT)
        self.assertIn("was killed, since jitglass was interrupted", self.finish("interrupt"))
        self.assertFalse(is_alive(self.pid))

    def test_a_detached_process_runs_on(self):
        self.start(["stack"], "detach", script='"$0" "$@" & wait')
        self.addCleanup(lambda: is_alive(self.pid) and os.kill(self.pid, signal.SIGKILL))
        os.killpg(self.tool.pid, signal.SIGINT)
        self.assertIn(f"process {self.pid} (tidy) has detached itself with setsid, and runs on",
                      self.finish("interrupt"))
        os.kill(self.pid, signal.SIGTERM)
        wait_until(lambda: not is_alive(self.pid), "the program has ended")
        self.assert_tidy(signal.SIGTERM)

    def test_pauses_of_a_launched_program_hide_no_request(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.start(["profile", "--rate", "10000"], "spin", prefix=[without_perf()])
            self.tool.popen.send_signal(number)
            self.finish("interrupt exit")
            self.assert_tidy(number)

    def test_pauses_of_a_running_process_hide_no_request(self):
        with Native(*["spinning"] * 16) as target:
            for number in (signal.SIGINT, signal.SIGTERM):
                with Process(without_perf(), JITGLASS, "profile", "--json", "-d", "0", "--rate",
                             "10000", target.pid) as tool:
                    wait_until(lambda: takes_signals(tool.pid), "it samples")
                    tool.popen.send_signal(number)
                    self.assertEqual(tool.popen.wait(60), 0)


class Dotnet(AnyProgram, unittest.TestCase):
    def program(self):
        return dotnet.command(dotnet.NEWEST, dotnet.build(SOURCES / "Tidy.cs"))


class Mono(AnyProgram, unittest.TestCase):
    def program(self):
        return [mono.runtime().program, mono.compiled(SOURCES / "Tidy.cs", "-r:Mono.Posix")]


if __name__ == "__main__":
    unittest.main()
