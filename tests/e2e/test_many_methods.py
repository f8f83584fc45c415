"""The short cuts for a process with many methods give the answers of the long way."""
import os
import re
import subprocess
import unittest
from pathlib import Path

from harness import JITGLASS, dotnet, jitglass, jitglass_json, missing, mono

METHODS = 1500


def on_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


class ManyMethods:
    def names(self, *words):
        found = jitglass_json("methods", self.target.pid, *words, status=(0, 1))
        return sorted(method["name"] for method in found.get("methods", []))

    def need_two_cores(self):
        if len(os.sched_getaffinity(0)) < 2:
            missing("a second core")

    def test_a_word_is_found_in_every_part_of_a_name(self):
        everything = self.names()
        for word in self.words:
            with self.subTest(word):
                wanted = [name for name in everything
                          if word in re.sub(r"\([^()]*\)$", "", name)]
                self.assertTrue(wanted)
                self.assertEqual(self.names(f"*{word}*", "--exact"), wanted)
                self.assertEqual(self.names(f"*{word.swapcase()}*", "--exact"),
                                 [name for name in everything
                                  if word.lower() in re.sub(r"\([^()]*\)$", "", name).lower()])

    def test_a_near_miss_is_still_suggested(self):
        done = jitglass("disasm", self.target.pid, "Targte.Mian", status=1)
        self.assertIn("Target.Main", done.stderr)

    def test_several_cores_print_what_one_does(self):
        self.need_two_cores()
        # With --il, the methods that have none bring a warning.
        for options in ([], ["--json"], ["--color", "always"], ["--il"]):
            with self.subTest(options):
                words = ["disasm", self.target.pid, "*", *options]
                spread, alone = jitglass(*words), jitglass(*words, preexec_fn=on_one_core)
                self.assertGreater(alone.stdout.count("\n"), 3 * METHODS)
                self.assertTrue(spread.stdout == alone.stdout)
                self.assertEqual(spread.stderr, alone.stderr)

    def test_a_copy_prints_its_share_and_ends_with_the_original(self):
        self.need_two_cores()
        with subprocess.Popen([JITGLASS, "disasm", str(self.target.pid), "*", "--json"],
                              stdout=subprocess.PIPE) as original:
            original.stdout.read(500_000)  # a copy that had given up would be gone by now
            copies = Path(f"/proc/{original.pid}/task/{original.pid}/children").read_text()
            original.kill()
            original.communicate(timeout=60)  # a copy holds the pipe open too
        self.assertTrue(copies)


class Dotnet(ManyMethods, unittest.TestCase):
    words = ["Many12", "DynamicClass", "Target", "Plain", "ILStubClass", "TypedConstant"]

    @classmethod
    def setUpClass(cls):
        cls.target = cls.enterClassContext(dotnet.start(
            dotnet.NEWEST, "Target", "--many", METHODS, env={"DOTNET_TieredCompilation": "0"}))


class Mono(ManyMethods, unittest.TestCase):
    words = ["Const12", "Object", "Target", "dynamic", "native", "trampoline", "T_REF", "ulong"]

    @classmethod
    def setUpClass(cls):
        cls.target = cls.enterClassContext(mono.Target())
        cls.target.command(f"emit {METHODS}")
