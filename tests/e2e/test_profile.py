"""`profile`, against fixtures whose shares are known."""
import json
import os
import subprocess
import unittest

from harness import (FIXTURES, JITGLASS, Process, dotnet, jitglass, jitglass_json, mono, require,
                     run, scratch, thread_status, wait_until)
from harness.sampling import Profiling, is_idle, without_perf
from harness.stacks import settle

SPLIT = FIXTURES / "profile" / "Split.cs"
STARTUP = FIXTURES / "profile" / "Startup.cs"
RATE = ("--rate", "999")


def own_samples(result, method):
    return sum(row["self"] for row in result["methods"] if f".{method}(" in (row["name"] or ""))


def workers(result, lines):
    """The samples of each thread that the fixture has started, in order."""
    samples = {thread["tid"]: thread["samples"] for thread in result["threads"]}
    return [samples.get(int(line.split()[1]), 0) for line in lines if line.startswith("worker")]


class AnyRuntime:
    @classmethod
    def setUpClass(cls):
        cls.target = cls.start()
        cls.addClassCleanup(cls.target.close)

    def profile(self, *steps):
        """The result, and what the fixture printed. jitglass catches up after each step."""
        lines = []
        with Profiling(self.target.pid, *RATE) as profiling:
            for step in steps:
                lines += self.target.send(step, until="OK")
                profiling.catch_up()
        return profiling.result, lines

    def assert_split(self, result, points=2):
        heavy, light = own_samples(result, "Heavy"), own_samples(result, "Light")
        deviation = 46 / (heavy + light) ** 0.5
        self.assertAlmostEqual(100 * heavy / (heavy + light), 70, delta=points + 4 * deviation)

    def test_shares_stacks_and_instructions(self):
        result, _ = self.profile(*["split 50"] * 14)
        self.assert_split(result)
        # The runtime compiles on other threads meanwhile.
        [main] = [row["samples"] for row in result["threads"] if row["tid"] == self.target.pid]
        self.assertGreater(own_samples(result, "Heavy") + own_samples(result, "Light"), 0.8 * main)
        self.assertGreaterEqual(result["complete"], 0.99 * result["samples"])
        [caller] = [row for row in result["methods"] if row["name"] == "Split.Run(string[])"]
        self.assertGreater(caller["total"], 0.8 * main)

        rows = result["hottest"]["instructions"]
        last = max(i for i, row in enumerate(rows) if row["text"].startswith("j"))
        first = [row.get("label") for row in rows].index(rows[last]["text"].split()[1])
        self.assertGreater(sum(row["samples"] for row in rows[first:last + 1]),
                           0.97 * own_samples(result, "Heavy"))

    def test_samples_never_go_to_code_that_took_the_place_of_theirs(self):
        result, lines = self.profile("churn 12")
        # Each ran on a thread of its own. What could not be confirmed is unknown.
        self.assertEqual(len(workers(result, lines)), 12)
        for number, most in enumerate(workers(result, lines)):
            self.assertLessEqual(own_samples(result, f"Brief{number}"), most)

    def test_samples_stay_with_code_that_is_freed_and_replaced(self):
        result, lines = self.profile(*["keep 1", "keep 1", "free 1"] * 4)
        threads = workers(result, lines)
        for number in range(4):
            first, second = threads[2 * number:2 * number + 2]
            self.assertIn(own_samples(result, f"Kept{number}"),
                          range(second // 2 + 1, first + second + 1))

    def test_new_threads_are_followed(self):
        result, lines = self.profile(*["threads 1"] * 5)
        self.assertEqual([count > 0 for count in workers(result, lines)], [True] * 5)
        self.assertGreater(own_samples(result, "Light"), 0.6 * sum(workers(result, lines)))

    def test_wall_time_finds_the_waiting_thread(self):
        settle(self.target.pid)
        result = jitglass_json("profile", self.target.pid, "--wall", "-d", "0.2")
        self.assertGreater(result["waiting"], 0)
        [main] = [row for row in result["methods"] if row["name"] == "Split.Main(string[])"]
        [thread] = [row for row in result["threads"] if row["tid"] == self.target.pid]
        self.assertEqual(main["total"], thread["samples"])

    def test_pauses_find_the_same_methods(self):
        def sleeps():
            return int(thread_status(self.target.pid, "voluntary_ctxt_switches")[self.target.pid])

        # The thread sleeps once for each pause, and for each command.
        with Profiling(self.target.pid, "--pause", "--rate", "199") as profiling:
            enough = sleeps() + 150
            while sleeps() < enough:
                self.target.send("split 50", until="OK")
                enough += 1
        self.assertEqual(profiling.result["sampler"], "pause")
        self.assertEqual(profiling.result["waiting"], 0)
        # A thread that gets no CPU is found in one place several times.
        self.assert_split(profiling.result, points=10)

    def launch(self, *words, source=SPLIT):
        done = jitglass("profile", "--json", *RATE, "--", *self.command(*words, source=source))
        result = json.loads(done.stdout)
        self.assertEqual(result["program"]["exit_code"], 0)
        self.assertFalse(result["partial"], result["warnings"])
        return result, done.stderr

    def test_a_launched_program(self):
        # Samples in a dynamic method count only once jitglass has seen it; Light has no such rule.
        result, _ = self.launch("threads", "10")
        self.assertGreater(own_samples(result, "Light"), 0)
        self.assertEqual(own_samples(result, "Heavy"), 0)

    def test_a_launched_program_has_only_its_inlining_recorded(self):
        _, printed = self.launch("compile", "10", source=STARTUP)
        self.assertEqual({line.split()[1] for line in printed.splitlines() if "setting" in line},
                         {name for name in os.environ if name.startswith("DOTNET_")}
                         | {"DOTNET_RichDebugInfo"})

    def test_a_thread_that_keeps_stopping_is_let_loose(self):
        for work in ("faults", "threads"):
            _, printed = self.launch(work, "2000", source=STARTUP)
            self.assertIn("TracerPid:\t0\n", printed)

    def test_an_exit_keeps_what_was_gathered(self):
        saved = scratch(self) / "saved.jitglass"
        with self.start() as target, Profiling(target.pid, *RATE, "--save", saved) as profiling:
            for _ in range(3):
                target.send("split 40", until="OK")
                profiling.catch_up()
            target.finish()
            os.waitid(os.P_PID, profiling.popen.pid, os.WEXITED | os.WNOWAIT)
        heavy = own_samples(profiling.result, "Heavy")
        self.assertGreater(heavy, 0)
        self.assertEqual(jitglass_json("profile", saved)["methods"], profiling.result["methods"])
        [method] = jitglass_json("disasm", saved, "Heavy")["methods"]
        self.assertEqual(sum(row["samples"] for row in method["instructions"]), heavy)
        self.assertRegex(jitglass("disasm", saved, "Heavy").stdout, r"\d\.\d% +\+0x")


class Dotnet(AnyRuntime, unittest.TestCase):
    @staticmethod
    def command(*args, source=SPLIT):
        return dotnet.command(dotnet.NEWEST, dotnet.build(source), *args)

    @classmethod
    def start(cls):
        return dotnet.DotnetProcess(*cls.command(), ready="READY")


class Mono(AnyRuntime, unittest.TestCase):
    @staticmethod
    def command(*args, source=SPLIT):
        return [mono.runtime().program, mono.compiled(source), *args]

    @classmethod
    def start(cls):
        return Process(*cls.command(), ready="READY")


class OtherJits(unittest.TestCase):
    def test_code_that_is_withdrawn_before_the_exit_keeps_its_samples(self):
        # It works until jitglass has seen it do so, and tells gdb's interface of its code.
        script = scratch(self) / "hot.php"
        script.write_text("<?php function hot() { for ($i = 0; $i < 50000000; $i++); }\n"
                          "while (fgets(STDIN)) { hot(); echo \"OK\\n\"; }")
        settings = ("enable_cli=1", "jit_buffer_size=16M", "jit=function", "jit_debug=256",
                    "file_update_protection=0")
        output = scratch(self) / "output.json"
        with Process(JITGLASS, "profile", "--json", "-o", output, *RATE, "--", "sh", "-c",
                     '"$0" "$@"; true', require("php"), *[f"-dopcache.{each}" for each in settings],
                     script, stderr=subprocess.STDOUT) as tool:
            for _ in range(3):
                tool.send("", until="OK")
                wait_until(lambda: is_idle(tool.pid), "it has taken in each sample")
            self.assertEqual(tool.finish(), 0)
        result = json.loads(output.read_text())
        self.assertNotEqual(result["pid"], result["program"]["pid"])
        self.assertIn("JIT$hot", [row["name"] for row in result["methods"] if row["self"]])


class Refusals(unittest.TestCase):
    def test_it_falls_back_to_pauses_where_perf_events_are_denied(self):
        with Process("sh", "-c", "echo ready; while :; do :; done", ready="ready") as busy:
            result = json.loads(run(without_perf(), JITGLASS, "profile", "--json", "-d", "0.2",
                                    busy.pid).stdout)
        self.assertEqual(result["sampler"], "pause")
        self.assertGreater(result["complete"], 0)
        self.assertIn("brief pauses", result["warnings"][0])

    def test_an_idle_process_gets_advice(self):
        with Process("sh", "-c", "echo ready; read line", ready="ready") as idle:
            settle(idle.pid)
            done = jitglass("profile", idle.pid, "-d", "0.1")
        self.assertIn("--wall", done.stderr)

    def test_bad_options(self):
        self.assertIn("--rate", jitglass("profile", os.getpid(), "--rate", "0", status=2).stderr)
        self.assertIn("'Add'", jitglass("profile", os.getpid(), "Add", status=2).stderr)
