"""No system call of a target fails, returns early or waits for ever because of jitglass."""
import json
import subprocess
import unittest

from harness import FIXTURES, JITGLASS, Process, jitglass_json, scratch, wait_until
from harness.sampling import Profiling
from harness.stacks import HOSTS, Native, by_tid, names, native_program

SOURCE = FIXTURES / "stack" / "waits.c"
CALLS = ("epoll_wait", "epoll_pwait", "epoll_pwait2", "sigtimedwait", "semtimedop", "io_getevents",
         "io_uring_enter", "recvfrom", "read", "accept", "connect")


def counts(target):
    """(interrupted, timed out, odd) by call."""
    rows = (line.split() for line in target.send("counts", until="OK"))
    return {row[1]: tuple(map(int, row[2:])) for row in rows if row[:1] == ["counts"]}


class Waits(unittest.TestCase):
    FLAGS, HOSTS = (), HOSTS

    def start(self, timeout_ms, *calls, host=None):
        target = Native(timeout_ms, *calls, host=host, source=SOURCE, flags=self.FLAGS)
        self.addCleanup(target.close)
        self.addCleanup(target.finish)
        return target

    def launch(self, command, timeout_ms, *calls):
        self.output = scratch(self) / "output.json"
        tool = Process(JITGLASS, *command, "--json", "-o", self.output, "--",
                       native_program(*self.FLAGS, source=SOURCE), timeout_ms, *calls,
                       ready="READY", stderr=subprocess.STDOUT)
        self.addCleanup(tool.close)
        self.addCleanup(tool.finish)
        return tool

    def await_timeouts(self, target, more):
        before = counts(target)
        wait_until(lambda: all(now[1] >= before[call][1] + more
                               for call, now in counts(target).items()), "each call times out")

    def assert_undisturbed(self, target):
        disturbed = {call: row for call, row in counts(target).items() if row[0] or row[2]}
        self.assertEqual(disturbed, {})

    def test_a_pause_fails_no_call(self):
        for name, host in self.HOSTS.items():
            with self.subTest(name):
                target = self.start(2, *CALLS, host=host)
                for _ in range(3):
                    jitglass_json("stack", target.pid)
                with Profiling(target.pid, "--pause", "--wall"):
                    self.await_timeouts(target, 30)
                self.assert_undisturbed(target)

    def test_an_endless_wait_is_paused_unseen(self):
        target = self.start(0, *CALLS[:-1]).settle()
        threads = by_tid(jitglass_json("stack", target.pid))
        for call, tid in target.tids.items():
            self.assertTrue(threads[tid]["complete"], call)
            self.assertGreater(threads[tid]["pause_us"], 0, call)
            self.assertIn("wait_again_and_again", names(threads[tid]))
        self.assertEqual(set(counts(target.settle()).values()), {(0, 0, 0)})

    def test_a_wait_that_would_show_a_pause_is_left_alone(self):
        target = self.start(3_600_000, "epoll_wait", "sigtimedwait", "connect", "write",
                            "recvfrom", "read", "accept").settle()
        threads = by_tid(jitglass_json("stack", target.pid))
        for tid in target.tids.values():
            self.assertEqual(threads[tid]["pause_us"], 0)
            self.assertIn("would disturb", threads[tid]["stop_reason"])
            self.assertIn("wait_again_and_again", names(threads[tid]))
        self.assertEqual(set(counts(target.settle()).values()), {(0, 0, 0)})

    def test_timeouts_end_under_profile(self):
        target = self.start(90, *CALLS)
        with Profiling(target.pid, "--wall", "--rate", 999) as profiling:
            self.await_timeouts(target, 3)
        self.assertGreater(profiling.result["waiting"], 0)
        self.assert_undisturbed(target)

    def test_a_launched_program_sees_neither_pauses_nor_ignored_signals(self):
        for command in (["stack"], ["profile", "--pause", "--wall"]):
            with self.subTest(command[0]):
                tool = self.launch(command, 90, *CALLS)
                tool.send("ignored", until="OK")
                self.await_timeouts(tool, 3)
                self.assert_undisturbed(tool)
                self.assertEqual(tool.finish(), 0)
                self.assertEqual(json.loads(self.output.read_text())["program"]["exit_code"], 0)

    def test_a_handler_still_interrupts(self):
        tool = self.launch(["profile", "--pause", "--wall"], 3_600_000, *CALLS)

        def each_was_interrupted():
            tool.send("handled", until="OK")
            return all(row[0] for row in counts(tool).values())

        wait_until(each_was_interrupted, "each call has failed with EINTR")
        self.assertEqual({row[1:] for row in counts(tool).values()}, {(0, 0)})


if __name__ == "__main__":
    unittest.main()
