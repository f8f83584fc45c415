"""`stack` on .NET, against the runtime's own StackTrace, gdb, and a shadow stack."""
import itertools
import re
import signal
import unittest

from harness import (FIXTURES, dotnet, jitglass, jitglass_json, run, scratch, thread_status,
                     wait_until)
from harness.shadow import agrees, random_stops
from harness.stacks import by_tid, dumping_into, gdb_frames, names

MANAGED = ("jit", "precompiled", "wrapper")


def folded(methods):
    """A handler is a frame of its own to us; the runtime lists a P/Invoke as one or two."""
    return [name for name, _ in itertools.groupby(methods) if name != "qsort"]


def managed_methods(thread):
    """Without the runtime's own dispatch of exceptions, which its StackTrace hides."""
    return [re.search(r"(\w+)(<.*>)?\(", frame["name"])[1] for frame in thread["frames"]
            if frame["kind"] in ("jit", "precompiled")
            and not frame["name"].startswith("System.Runtime.EH.")]


def unnamed_runtime(thread):
    """createdump leaves out the tables from which the runtime's own functions are named."""
    return [{**frame, "name": None, "offset": None} if frame["kind"] == "runtime" else frame
            for frame in thread["frames"]]


def above_managed(thread):
    return list(itertools.takewhile(lambda frame: frame["kind"] not in MANAGED, thread["frames"]))


class Stacks:
    """The tests, which a class for each version inherits."""

    version = None

    @classmethod
    def setUpClass(cls):
        cls.target = dotnet.start(cls.version)
        cls.addClassCleanup(cls.target.close)
        cls.tids = {name: int(tid) for name, tid in cls.target.facts("thread ")}

        def is_parked():
            cls.result = jitglass_json("stack", cls.target.pid)
            threads = by_tid(cls.result)
            cls.sorter, cls.sleeper = threads[cls.tids["sorter"]], threads[cls.tids["sleeper"]]
            return (cls.sorter["syscall"] == "read" and cls.sleeper["syscall"] == "futex"
                    and managed_methods(cls.sleeper)[0] == "Sleep"
                    and set(thread_status(cls.target.pid, "State").values()) == {"S"})

        wait_until(is_parked, "the fixture's threads wait")

    def test_managed_frames_equal_the_runtimes_own(self):
        self.assertEqual(folded(managed_methods(self.sorter)),
                         folded(name for name, in self.target.facts("frame ")))
        self.assertEqual([thread["stop_reason"] for thread in self.result["threads"]
                          if thread["frames"] and not thread["complete"]], [])

    def test_native_frames_agree_with_gdb(self):
        theirs = gdb_frames(scratch(self), "-iex", "set debug-file-directory",
                            "-p", self.target.pid)
        for thread in (self.sorter, self.sleeper):
            ours = [int(frame["address"], 16) for frame in above_managed(thread)
                    if not frame["inlined"]]
            self.assertEqual(ours, [address for address, _, _ in theirs[thread["tid"]][:len(ours)]])

    def test_each_frame_has_its_kind_and_via(self):
        self.assertEqual({(frame["kind"], frame["via"]) for frame in above_managed(self.sorter)},
                         {("native", "pinvoke")})
        self.assertEqual({frame["via"] for frame in self.sorter["frames"]
                          if "sort" in (frame["name"] or "") and frame["kind"] == "native"},
                         {"pinvoke"})
        entered = above_managed(self.sleeper)
        self.assertEqual({frame["via"] for frame in entered}, {"icall"})
        self.assertEqual(entered[-1]["kind"], "runtime")
        self.assertIn("Sleep", entered[-1]["name"])
        self.assertIsNone(self.sleeper["frames"][-1]["via"])

    def test_a_method_that_calls_out_holds_a_record_and_has_its_line(self):
        block = self.sorter["frames"][names(self.sorter).index("Target.Block()")]
        self.assertIn(int(block["lmf"], 16) - int(block["sp"], 16), range(block["frame_size"]))
        source = (FIXTURES / "dotnet" / "Target.cs").read_text().splitlines()
        self.assertIn("read(", source[block["line"] - 1])
        self.assertIn(f"transition record at {block['lmf']}",
                      jitglass("stack", "-v", "-t", self.tids["sorter"], self.target.pid).stdout)

    def test_createdump_equals_the_live_process(self):
        core = scratch(self) / "core"
        run(dotnet.framework(self.version) / "createdump", "--withheap", "-f", core,
            self.target.pid)
        result = jitglass_json("stack", core)
        self.assertIsNone(result["crash"])
        for thread in (self.sorter, self.sleeper):
            self.assertEqual(unnamed_runtime(by_tid(result)[thread["tid"]]),
                             unnamed_runtime(thread))

    def test_random_stops(self):
        tally = random_stops(self.version, stops=20, seed=self.version)
        self.assertEqual(tally.wrong, [])
        self.assertLessEqual(len(tally.incomplete), 2, tally.incomplete)


class Dotnet8(Stacks, unittest.TestCase):
    version = 8


class Dotnet9(Stacks, unittest.TestCase):
    version = 9


class Dotnet10(Stacks, unittest.TestCase):
    version = 10


class Crashes(unittest.TestCase):
    def core_of(self, how):
        folder = scratch(self)
        program = dotnet.build(FIXTURES / "stack" / "Crash.cs")
        run(*dotnet.command(dotnet.NEWEST, program, how), status=None, **dumping_into(folder),
            env={"DOTNET_EnableDiagnostics": "0"})
        return next(folder.iterdir())

    def test_a_fault_in_native_code(self):
        result = jitglass_json("stack", self.core_of("fault"))
        self.assertEqual(result["crash"]["signal"], signal.SIGSEGV)
        self.assertEqual(int(result["crash"]["fault_address"], 16) >> 8, 0x1234)
        thread = result["threads"][0]
        self.assertEqual(folded(managed_methods(thread))[-2:], ["Measure", "Main"])
        self.assertEqual(above_managed(thread)[-1]["via"], "pinvoke")

    def test_an_unhandled_null_reference_is_a_fault(self):
        result = jitglass_json("stack", self.core_of("null"))
        self.assertEqual((result["crash"]["signal"], result["crash"]["fault_address"]),
                         (signal.SIGSEGV, "0x8"))
        self.assertEqual(managed_methods(result["threads"][0])[-2:], ["Length", "Main"])

    def test_a_stack_overflow_is_walked_whole(self):
        text = jitglass("stack", self.core_of("overflow")).stdout.split("\n\n")[1]
        self.assertRegex(text, r"crashed with SIGSEGV at (?s:.*)Crash\.Overflow(?s:.*)"
                               r"\d{5} more times\n.*Crash\.Main")
        self.assertNotIn("stops early", text)


class ShadowCheck(unittest.TestCase):
    def test_it_can_fail(self):
        self.assertTrue(agrees(["Loop"], ["Loop", "Sum"], complete=True))
        self.assertFalse(agrees(["Loop", "Sum"], ["Loop"], complete=True))
        self.assertFalse(agrees(["Loop", "Sum"], ["Loop", "Loop", "Sum"], complete=True))
        self.assertFalse(agrees(["Loop", "Sum"], ["Grow", "Sum"], complete=False))
        self.assertFalse(agrees(["Catch", "Guard", "Throw"], ["Catch", "Throw"], complete=True))


if __name__ == "__main__":
    unittest.main()
