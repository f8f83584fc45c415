"""`profile`, against fixtures whose shares are known."""
import json
import os
import signal
import subprocess
import unittest
from pathlib import Path

from harness import (FIXTURES, JITGLASS, Process, built, dotnet, jitglass, jitglass_json, mono,
                     require, run, scratch, wait_until)

SPLIT = FIXTURES / "profile" / "Split.cs"
RATE = ("--rate", "999")


def own_samples(result, method):
    return sum(row["self"] for row in result["methods"] if f".{method}(" in (row["name"] or ""))


class Profiling:
    """jitglass, sampling a process from before the block until Ctrl-C after it."""

    def __init__(self, pid, *options):
        self.popen = subprocess.Popen(
            [JITGLASS, "profile", "--json", "-d", "0", str(pid), *map(str, options)],
            stdout=subprocess.PIPE)
        self.result = None

    def __enter__(self):
        # It waits in ppoll only once it is sampling.
        call = Path(f"/proc/{self.popen.pid}/syscall")
        wait_until(lambda: self.popen.poll() is not None or call.read_text().startswith("271 "),
                   "it samples")
        return self

    def __exit__(self, *exception):
        self.popen.send_signal(signal.SIGINT)
        self.result = json.loads(self.popen.communicate(timeout=120)[0])


class AnyRuntime:
    @classmethod
    def setUpClass(cls):
        cls.target = cls.start()
        cls.addClassCleanup(cls.target.close)

    def profile(self, work, *options):
        with Profiling(self.target.pid, *options) as profiling:
            self.target.send(work, until="OK")
        return profiling.result

    def assert_split(self, result, points=3):
        heavy, light = own_samples(result, "Heavy"), own_samples(result, "Light")
        self.assertAlmostEqual(100 * heavy / (heavy + light), 70, delta=points)
        self.assertGreater(heavy + light, 0.9 * (result["samples"] - result["waiting"]))

    def test_shares_stacks_and_instructions(self):
        result = self.profile("split 700", *RATE)
        self.assert_split(result)
        self.assertGreaterEqual(result["complete"], 0.99 * result["samples"])
        [caller] = [row for row in result["methods"] if row["name"] == "Split.Run(string[])"]
        self.assertGreater(caller["total"], 0.9 * result["samples"])

        rows = result["hottest"]["instructions"]
        last = max(i for i, row in enumerate(rows) if row["text"].startswith("j"))
        first = [row.get("label") for row in rows].index(rows[last]["text"].split()[1])
        self.assertGreater(sum(row["samples"] for row in rows[first:last + 1]),
                           0.97 * own_samples(result, "Heavy"))

    def test_samples_stay_with_code_that_is_freed_and_replaced(self):
        result = self.profile("churn 12", *RATE)
        counts = [own_samples(result, f"Brief{number}") for number in range(12)]
        # All do the same work. What could not be confirmed is unknown, never another's.
        fair = (sum(counts) + result["unknown"] + result["lost"]) / len(counts)
        self.assertLess(max(counts), 1.6 * fair, counts)
        self.assertGreater(sum(count > 0 for count in counts), len(counts) / 2, counts)

    def test_new_threads_are_followed(self):
        result = self.profile("threads 5", *RATE)
        busy = [thread for thread in result["threads"] if thread["samples"] >= 10]
        # A loaded machine may keep jitglass away from its buffers for a whole thread's life.
        self.assertGreaterEqual(len(busy), 5 - result["lost"] // 10, result["threads"])
        self.assertGreater(own_samples(result, "Light"), 0.6 * result["samples"])

    def test_wall_time_finds_the_waiting_thread(self):
        result = jitglass_json("profile", self.target.pid, "--wall", "-d", "0.2")
        self.assertGreater(result["waiting"], 0)
        [main] = [row for row in result["methods"] if row["name"] == "Split.Main(string[])"]
        [thread] = [row for row in result["threads"] if row["tid"] == self.target.pid]
        self.assertEqual(main["total"], thread["samples"])

    def test_pauses_find_the_same_methods(self):
        result = self.profile("split 400", "--pause", "--rate", "499")
        self.assertEqual(result["sampler"], "pause")
        self.assertEqual(result["waiting"], 0)
        # Three standard deviations: on a loaded machine there are few samples.
        self.assert_split(result, points=3 + 3 * 46 / result["samples"] ** 0.5)

    def test_a_launched_program(self):
        result = jitglass_json("profile", *RATE, "--", *self.command("split", "400"))
        self.assertEqual(result["program"]["exit_code"], 0)
        self.assertFalse(result["partial"], result["warnings"])
        heavy, light = own_samples(result, "Heavy"), own_samples(result, "Light")
        self.assertAlmostEqual(100 * heavy / (heavy + light), 70, delta=5)

    def test_an_exit_keeps_what_was_gathered(self):
        saved = scratch(self) / "saved.jitglass"
        with self.start() as target, Profiling(target.pid, *RATE, "--save", saved) as profiling:
            target.send("split 100", until="OK")
            target.finish()
            os.waitid(os.P_PID, profiling.popen.pid, os.WEXITED | os.WNOWAIT)
        heavy = own_samples(profiling.result, "Heavy")
        self.assertGreater(heavy, 20)
        self.assertEqual(jitglass_json("profile", saved)["methods"], profiling.result["methods"])
        [method] = jitglass_json("disasm", saved, "Heavy")["methods"]
        self.assertEqual(sum(row["samples"] for row in method["instructions"]), heavy)
        self.assertRegex(jitglass("disasm", saved, "Heavy").stdout, r"\d\.\d% +\+0x")


class Dotnet(AnyRuntime, unittest.TestCase):
    @staticmethod
    def command(*args):
        return dotnet.command(dotnet.NEWEST, dotnet.build(SPLIT), *args)

    @classmethod
    def start(cls):
        return dotnet.DotnetProcess(*cls.command(), ready="READY")


class Mono(AnyRuntime, unittest.TestCase):
    @staticmethod
    def command(*args):
        return [mono.runtime().program, mono.compiled(SPLIT), *args]

    @classmethod
    def start(cls):
        return Process(*cls.command(), ready="READY")


class Refusals(unittest.TestCase):
    def test_it_falls_back_to_pauses_where_perf_events_are_denied(self):
        source = FIXTURES / "profile" / "deny_perf.c"
        deny = built("deny-perf", [source], lambda folder: run(
            require("cc"), "-o", folder / "deny", source)) / "deny"
        with Process("sh", "-c", "echo ready; while :; do :; done", ready="ready") as busy:
            result = json.loads(run(deny, JITGLASS, "profile", "--json", "-d", "0.2",
                                    busy.pid).stdout)
        self.assertEqual(result["sampler"], "pause")
        self.assertGreater(result["complete"], 0)
        self.assertIn("brief pauses", result["warnings"][0])

    def test_an_idle_process_gets_advice(self):
        with Process("sh", "-c", "echo ready; read line", ready="ready") as idle:
            done = jitglass("profile", idle.pid, "-d", "0.1")
        self.assertIn("--wall", done.stderr)

    def test_bad_options(self):
        self.assertIn("--rate", jitglass("profile", os.getpid(), "--rate", "0", status=2).stderr)
        self.assertIn("'Add'", jitglass("profile", os.getpid(), "Add", status=2).stderr)
