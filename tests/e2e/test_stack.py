"""`stack` on native programs, against gdb and against the fixture's source."""
import shutil
import unittest

from harness import IS_AARCH64, Process, jitglass, jitglass_json, library, require, run, scratch
from harness.stacks import Native, SOURCE, by_tid, gdb, gdb_frames, names, native_program, settle

WALKABLE = ("inlined", "signalled", "deep", "sized_at_run_time", "polling", "pooled")
HARD = ("generated_with_frame", "generated_without_frame", "smashed")


def marked_line(mark):
    lines = SOURCE.read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith(f"// line: {mark}"))


class NativeStacks(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.target = Native(*WALKABLE, "pooled", "pooled", *HARD).settle()
        cls.addClassCleanup(cls.target.close)
        cls.result = jitglass_json("stack", cls.target.pid)
        cls.text = jitglass("stack", cls.target.pid).stdout
        cls.interruptions = cls.target.counts()["interruptions"]

    def thread(self, scene):
        return by_tid(self.result)[self.target.tids[scene]]

    def test_addresses_and_lines_agree_with_gdb(self):
        expected = gdb_frames(scratch(self), "-p", self.target.pid)
        for scene in WALKABLE:
            with self.subTest(scene):
                thread = self.thread(scene)
                self.assertTrue(thread["complete"], thread["stop_reason"])
                theirs = expected[thread["tid"]]
                if IS_AARCH64 and scene == "polling":  # gdb's stop ends the call, past its svc
                    theirs[0] = (theirs[0][0] - 4, *theirs[0][1:])
                ours = thread["frames"][:200]
                self.assertEqual([int(frame["address"], 16) for frame in ours],
                                 [address for address, _, _ in theirs])
                for frame, (_, line, name) in zip(ours, theirs):
                    self.assertEqual(frame["kind"], "native")
                    if frame["module"] == "native":
                        self.assertEqual((frame["name"], frame["line"]), (name, line))

    def test_inlined_calls_are_frames(self):
        frames = self.thread("inlined")["frames"][-6:-3]
        self.assertEqual([(frame["name"], frame["line"], frame["inlined"]) for frame in frames],
                         [(name, marked_line(name), name != "inlined")
                          for name in ("inner_inline", "outer_inline", "inlined")])

    def test_a_handler_on_its_own_stack_leads_to_what_it_interrupted(self):
        thread = self.thread("signalled")
        found_by = [frame["found_by"] for frame in thread["frames"]]
        self.assertLess(names(thread).index("on_user_signal"), found_by.index("signal"))
        self.assertLess(found_by.index("signal"), names(thread).index("signalled"))

    def test_a_deep_stack_is_whole_and_folded(self):
        frames = [frame for frame in self.thread("deep")["frames"] if frame["name"] == "recurse"]
        self.assertEqual(len(frames), 3000)
        self.assertEqual(int(frames[1]["sp"], 16) - int(frames[0]["sp"], 16),
                         frames[0]["frame_size"])
        self.assertIn("the last 1 frame, 2998 more times", self.text)

    def test_waiting_threads_are_paused_only_where_need_be(self):
        self.assertEqual(self.interruptions, 0)
        self.assertEqual((self.thread("polling")["state"], self.thread("polling")["syscall"]),
                         ("sleeping", "epoll_pwait" if IS_AARCH64 else "epoll_wait"))
        self.assertEqual(self.thread("pooled")["pause_us"], 0)
        self.assertGreater(self.thread("sized_at_run_time")["pause_us"], 0)
        self.assertEqual(self.result["longest_pause_us"],
                         max(thread["pause_us"] for thread in self.result["threads"]))

    def test_code_without_unwind_data_is_crossed_by_its_frame_pointer(self):
        thread = self.thread("generated_with_frame")
        self.assertTrue(thread["complete"])
        at = [frame["kind"] for frame in thread["frames"]].index("unknown")
        self.assertEqual(thread["frames"][at + 1]["found_by"], "frame-pointer")
        self.assertIn("generated_with_frame", names(thread)[at + 1:at + 3])
        self.assertIn("(guessed from the frame pointer)", self.text)

    def test_a_walk_that_stops_says_why_and_invents_nothing(self):
        self.assertTrue(self.result["partial"])
        for scene, last, reason in (("generated_without_frame", None, "no unwind data"),
                                    ("smashed", "smashed", "not in any code")):
            thread = self.thread(scene)
            self.assertFalse(thread["complete"])
            self.assertEqual(names(thread)[-1], last)
            self.assertIn(reason, thread["stop_reason"])
            self.assertIn(thread["stop_reason"], self.text)

    def test_equal_stacks_are_grouped_unless_verbose(self):
        self.assertIn("3 threads, sleeping in read:", self.text)
        verbose = jitglass("stack", "-v", self.target.pid).stdout
        self.assertEqual(verbose.count('"pooled"'), 3)
        self.assertRegex(verbose, r"sp 0x\w+ +\d+ bytes +native +recurse\+0x")

    def test_one_thread(self):
        tid = self.target.tids["inlined"]
        result = jitglass_json("stack", "--thread", tid, self.target.pid)
        self.assertEqual([thread["tid"] for thread in result["threads"]], [tid])
        self.assertFalse(result["partial"])
        self.assertIsNone(result["crash"])
        self.assertIn("has no thread 1",
                      jitglass("stack", "--thread", 1, self.target.pid, status=1).stderr)
        self.assertIn("has no thread named 'nobody'",
                      jitglass("stack", "--thread", "nobody", self.target.pid, status=1).stderr)
        self.assertIn(f"is a thread of process {self.target.pid}",
                      jitglass("stack", tid, status=2).stderr)

    def test_pins_need_a_runtime(self):
        self.assertEqual(jitglass_json("pins", self.target.pid, status=2)["error"]["code"],
                         "no-jit")


class WaysToBuild(unittest.TestCase):
    def check(self, program, expected=("inner_inline", "outer_inline", "inlined")):
        with Native("inlined", program=program) as target:
            thread = by_tid(jitglass_json("stack", target.settle().pid))[target.tids["inlined"]]
        self.assertTrue(thread["complete"], thread["stop_reason"])
        self.assertEqual([name for name in names(thread) if name and "inline" in name],
                         list(expected))

    def test_static_with_only_compressed_debug_frame(self):
        self.check(native_program("-static", "-gz", "-fno-asynchronous-unwind-tables"))

    def test_without_unwind_data_or_frame_pointers_the_code_shows_the_callers(self):
        program = library.program("miniil-bare", *library.EXAMPLES.glob("*.c"), static=True,
                                  options=["-O1", "-g0", "-fno-asynchronous-unwind-tables"])
        with Process(program, "--wait", library.FIBONACCI, ready="ready") as jit:
            settle(jit.pid)
            [thread] = jitglass_json("stack", jit.pid)["threads"]
        at = names(thread).index("checkpoint")
        self.assertEqual(names(thread)[at + 1:at + 9],
                         ["pinvoke_checkpoint", "Term", "callback_Term", "sum_over",
                          "pinvoke_sum_over", "Main", "callback_Main", "main"])
        self.assertEqual(thread["frames"][at + 5]["found_by"], "epilogue")

    def test_separate_debug_file(self):
        program = shutil.copy(native_program(), scratch(self))
        run(require("objcopy"), "--only-keep-debug", program, f"{program}.debug")
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
        self.check(program)
        shutil.copy(native_program("-static", "-gz", "-fno-asynchronous-unwind-tables"),
                    f"{program}.debug")
        self.check(program, expected=())

    def test_a_thread_that_has_just_been_made(self):
        core = scratch(self) / "core"
        stop_after_call = """python
frame = gdb.newest_frame()
address = frame.architecture().disassemble(frame.pc(), count=2)[1]["addr"]
gdb.Breakpoint(f"*{address}").condition = "$_thread == 2"
"""
        gdb("-ex", "catch syscall clone clone3", "-ex", "run", "-ex", "delete",
            "-ex", stop_after_call, "-ex", "continue", "-ex", f"gcore {core}",
            "--args", native_program(), "inlined")
        new, = (thread for thread in jitglass_json("stack", core)["threads"]
                if len(thread["frames"]) == 1)
        self.assertEqual(("clone" in names(new)[0], new["complete"]), (True, True))

    def test_first_thread_has_exited(self):
        with Native("inlined") as target:
            target.send("end main", until="OK")
            threads = jitglass_json("stack", target.settle().pid)["threads"]
        self.assertEqual([(thread["name"], thread["complete"]) for thread in threads],
                         [("inlined", True)])


if __name__ == "__main__":
    unittest.main()
