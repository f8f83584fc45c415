"""Whatever happens to jitglass or to the target's threads, the target runs on as it would have."""
import ctypes
import errno
import os
import random
import shutil
import signal
import threading
import time
import unittest
from pathlib import Path

from harness import (JITGLASS, SYSCALLS, Process, jitglass, jitglass_json, require, run, scratch,
                     thread_status, wait_until)
from harness.stacks import HOSTS, Native, by_tid, names, native_program

LIBC = ctypes.CDLL(None, use_errno=True)
PTRACE_SEIZE = 0x4206
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
NEEDS_PAUSE = ("sized_at_run_time",) * 48


def kill_while_pausing(pid, delay):
    """Kills jitglass `delay` seconds after it starts the thread that pauses others.

    It samples without end, so that thread comes again however late we look.
    """
    with Process(JITGLASS, "profile", "--pause", "--wall", "--rate", 10000, "-d", 0, pid) as tool:
        wait_until(lambda: len(os.listdir(f"/proc/{tool.pid}/task")) > 1, "it pauses a thread")
        time.sleep(delay)


class SignalFlood(threading.Thread):
    """Queues real-time signals for a process, at a pace that lets them meet many pauses."""

    def __init__(self, pid):
        super().__init__()
        self.pid, self.sent, self.wanted = pid, 0, True

    def run(self):
        while self.wanted or self.sent < 10_000:
            for _ in range(20):
                if LIBC.sigqueue(self.pid, signal.SIGRTMAX, ctypes.c_void_p()) == 0:
                    self.sent += 1
                elif ctypes.get_errno() != errno.EAGAIN:
                    return
            time.sleep(0.0001)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.wanted = False
        self.join()


class Unharmed(unittest.TestCase):
    HOST, KILLS = "native", 100

    def start(self, *scenes):
        target = Native(*scenes, host=HOSTS[self.HOST])
        self.addCleanup(target.close)
        # It is ready before its threads have begun their scenes. These need a pause only in read().
        calls = [Path(f"/proc/{target.pid}/task/{tid}/syscall")
                 for name, tid in target.facts("thread ") if name == "sized_at_run_time"]
        wait_until(lambda: all(call.read_text().split()[0] == SYSCALLS["read"] for call in calls),
                   "the threads read")
        return target

    def assert_running(self, target):
        self.assertEqual(set(thread_status(target.pid, "TracerPid").values()), {"0"})
        self.assertFalse({"T", "t"} & set(thread_status(target.pid, "State").values()))

    def assert_none_lost(self, target, flood):
        self.assertGreaterEqual(flood.sent, 10_000)
        wait_until(lambda: target.counts()["signals"] >= flood.sent, "every signal has come")
        self.assertEqual(target.counts()["signals"], flood.sent)

    def test_killed_at_random_moments(self):
        moments = random.Random(1)
        with self.start("spinning", "ticking", *NEEDS_PAUSE) as target:
            for _ in range(self.KILLS):
                kill_while_pausing(target.pid, moments.uniform(0, 0.001))
                self.assert_running(target)
            before = target.counts()["heartbeat"]
            wait_until(lambda: target.counts()["heartbeat"] > before, "the target works on")

    def test_no_queued_signal_is_lost_even_if_killed(self):
        moments = random.Random(2)
        with self.start("spinning", *NEEDS_PAUSE) as target:
            with SignalFlood(target.pid) as flood:
                for _ in range(self.KILLS // 10):
                    result = jitglass_json("stack", target.pid)
                    self.assertGreater(result["longest_pause_us"], 0)
                    kill_while_pausing(target.pid, moments.uniform(0, 0.001))
            self.assert_none_lost(target, flood)

    def test_a_stopped_process_stays_stopped(self):
        with self.start("spinning", "sized_at_run_time") as target:
            def all_stopped():
                return set(thread_status(target.pid, "State").values()) == {"T"}

            os.kill(target.pid, signal.SIGSTOP)
            wait_until(all_stopped, "it has stopped")
            first = jitglass_json("stack", target.pid)
            wait_until(all_stopped, "it is stopped again")
            self.assertGreater(first["longest_pause_us"], 0)
            self.assertEqual({(thread["state"], thread["complete"]) for thread in first["threads"]},
                             {("stopped", True)})
            again = jitglass_json("stack", target.pid)
            self.assertEqual([thread["frames"] for thread in again["threads"]],
                             [thread["frames"] for thread in first["threads"]])
            os.kill(target.pid, signal.SIGCONT)
            wait_until(lambda: target.counts()["heartbeat"] > 0, "the target works on")

    def test_threads_that_start_and_exit(self):
        with self.start("churning", "inlined") as target:
            for _ in range(self.KILLS // 8):
                threads = by_tid(jitglass_json("stack", target.pid))
                self.assertIn("inlined", names(threads[target.tids["inlined"]]))
                self.assertIn("churning", names(threads[target.tids["churning"]]))
            self.assert_running(target)

    def test_a_thread_that_cannot_be_stopped(self):
        with self.start("unstoppable", "sized_at_run_time") as target:
            result = jitglass_json("stack", target.settle().pid)
            self.assert_running(target)
        stuck = by_tid(result)[target.tids["unstoppable"]]
        self.assertEqual((stuck["state"], stuck["complete"]), ("uninterruptible", False))
        self.assertIn("could not be paused in time", stuck["stop_reason"])
        self.assertTrue(stuck["frames"])
        self.assertTrue(result["partial"])
        self.assertTrue(by_tid(result)[target.tids["sized_at_run_time"]]["complete"])

    def test_another_tracer(self):
        with self.start("sized_at_run_time", "inlined") as target:
            traced = target.settle().tids["sized_at_run_time"]
            results = []

            def trace_meanwhile():
                results.append(LIBC.ptrace(PTRACE_SEIZE, traced, None, None))
                results.append(jitglass_json("stack", target.pid))

            tracer = threading.Thread(target=trace_meanwhile)
            tracer.start()
            tracer.join()
        seized, result = results
        self.assertEqual(seized, 0)
        self.assertIn(f"process {os.getpid()} (", result["warnings"][0])
        self.assertIn("is tracing it. Detach that first", result["warnings"][0])
        self.assertEqual(names(by_tid(result)[traced])[-1], "sized_at_run_time")
        self.assertTrue(by_tid(result)[target.tids["inlined"]]["complete"])

    def test_a_process_that_is_gone(self):
        with self.start() as target:
            target.popen.kill()
            wait_until(lambda: thread_status(target.pid, "State") == {target.pid: "Z"}, "it ends")
            self.assertIn("has exited", jitglass("stack", target.pid, status=2).stderr)
        self.assertIn("there is no process", jitglass("stack", target.pid, status=2).stderr)


class UnharmedDotnet(Unharmed):
    HOST, KILLS = ".NET", 20


class UnharmedMono(Unharmed):
    HOST, KILLS = "Mono", 20


class UnharmedJava(Unharmed):
    HOST, KILLS = "Java", 20


class UnharmedSbcl(Unharmed):
    HOST, KILLS = "SBCL", 20


@unittest.skipUnless(os.geteuid() == 0, "it takes root to act as another user")
class Permissions(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch(cls)
        cls.folder.chmod(0o755)
        cls.tool = shutil.copy(JITGLASS, cls.folder)

    def as_nobody(self, pid, status=0):
        return run(self.tool, "stack", pid, status=status, **NOBODY)

    def test_own_processes_work_even_when_their_files_are_replaced(self):
        program = Path(shutil.copy(native_program(), self.folder))
        libc = Path(shutil.copy(run("gcc", "-print-file-name=libc.so.6").stdout.strip(),
                                self.folder))
        with Native("sized_at_run_time", program=program, **NOBODY,
                    env={"LD_LIBRARY_PATH": str(self.folder)}) as target:
            for path in (program, libc):
                path.unlink()
                shutil.copy(require("true"), path)
            text = self.as_nobody(target.settle().pid).stdout
            self.assertRegex(text, r"read\b.*libc\.so\.6\n.*sized_at_run_time")
            self.assertIn("Paused 1 of 2 threads", text)
            self.assertNotIn("stops early", text)
            target.send("hide", until="OK")
            self.assertIn("it is not dumpable", self.as_nobody(target.pid, status=2).stderr)

    def test_another_users_process_is_refused_with_the_cause(self):
        with Native() as target:
            message = self.as_nobody(target.pid, status=2).stderr
        self.assertIn("it belongs to another user (uid 0)", message)
        self.assertIn("sudo", message)

    def test_from_the_host_into_mount_and_pid_namespaces(self):
        unshare = (require("unshare"), "--mount", "--pid", "--kill-child")
        if run(*unshare, "true", status=None).returncode != 0:
            self.skipTest("this machine allows no namespaces")
        hidden = scratch(self)
        script = (f"mount -t tmpfs none {hidden} && cp {native_program()} {hidden} && "
                  f"cd {hidden} && objcopy --only-keep-debug native native.debug && "
                  'objcopy -S --add-gnu-debuglink=native.debug native && exec "$0" "$@"')
        with Native("inlined", program=hidden / "native",
                    prefix=(*unshare, "sh", "-c", script)) as outer:
            pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
            outer.settle(pid)
            result = jitglass_json("stack", pid)
        self.assertEqual(list(hidden.iterdir()), [])
        self.assertNotIn(outer.tids["inlined"], by_tid(result))
        self.assertIn("inner_inline", names(result["threads"][1]))
        self.assertFalse(result["partial"])


if __name__ == "__main__":
    unittest.main()
