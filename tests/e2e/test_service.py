"""An ASP.NET Core service with planted faults: one command's first screen names the method."""
import re
import unittest

from harness import JITGLASS, jitglass, scratch, service, wait_until
from harness.sampling import SCREEN, Profiling, first_blamed


class Slow(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.service = service.Service()
        cls.addClassCleanup(cls.service.close)

    def assert_blames(self, path, rounds, row):
        saved = scratch(self) / "saved"
        self.service.load(["/find", path], 1)
        with Profiling(self.service.pid, "--rate", 299, "--save", saved) as profiling:
            self.service.load(["/find"] * 4 + [path], rounds)
        text = jitglass("profile", saved).stdout
        self.assertRegex(first_blamed(text), row)
        self.assertLessEqual(len(text.splitlines()), SCREEN)
        self.assertLessEqual({row["module"] for row in profiling.result["methods"] if row["own"]},
                             {"Service.dll", None})

    def test_allocation(self):
        self.assert_blames("/render", 5, r"Store\.Catalogue\.Render\(\) +allocating")

    def test_exceptions(self):
        self.assert_blames("/import", 50, r"Store\.Orders\.Quantity\(string\) +throwing")

    def test_contention(self):
        self.assert_blames("/visit", 20, r"Store\.Visits\.Record\(\) +locking")

    def test_compiling(self):
        self.assert_blames("/discount", 40, r"Store\.Prices\.Discount\(double\) +compiling")


class Stuck(unittest.TestCase):
    def assert_names(self, text, pattern):
        self.assertRegex("\n".join(text.splitlines()[:SCREEN]), re.compile(pattern, re.DOTALL))

    def stack_after(self, paths, state, *options):
        """The text of `stack`, once these requests have led to `state`."""
        with service.Service() as stuck:
            stuck.load(["/find"], 2)
            for path in paths:
                stuck.ask(path)
            wait_until(lambda: state in jitglass("stack", stuck.pid, *options).stdout, state)
            return jitglass("stack", stuck.pid, *options).stdout

    def test_a_deadlock(self):
        text = self.stack_after(["/transfer", "/audit"], "Deadlock")
        self.assert_names(text, r"Store\.Bank\.Transfer\(\)")
        self.assert_names(text, r"Store\.Bank\.Audit\(\)")

    def test_a_starved_pool(self):
        self.assert_names(self.stack_after(["/quote"] * 12, "starved"),
                          r"starved.*Store\.Shipping\.Quote\(\)")

    def test_a_crash(self):
        output = scratch(self) / "stack.txt"
        with service.Service(JITGLASS, "stack", "-o", output, "--") as tool:
            tool.load(["/find"], 2)
            tool.ask("/notify")
            tool.popen.wait(120)
        self.assert_names(output.read_text(), r"KeyNotFoundException.*Store\.Mail\.Send\(string\)")
