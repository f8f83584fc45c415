"""32-bit x86, read by the 64-bit build: against Mono's own reports, gdb and binutils."""
import re
import shutil
import signal
import struct
import unittest

import test_arguments
import test_crashes
import test_data
import test_diff_constants
import test_hangs
import test_mono
import test_mono_il
import test_mono_stack
import test_profile
import test_unharmed
import test_variables
import test_waits
from harness import (FIXTURES, Process, built, hangs, jitglass, jitglass_json, jits, mono,
                     mono_shadow, require, run, scratch, x86)
from harness.stacks import HOST, Native, by_tid, dumping_into, gcore, gdb_frames, names, settle
from test_mono_stack import PARKED, bare_name, by_name, entered_by, managed

ADD_ANSWER = "(dynamic-method) Fixture.Target.AddAnswer(int)"


def code_of(method):
    return bytes.fromhex("".join(row["bytes"] for row in method["instructions"]))


def borrowing(source, *tests):
    """Gives a class those tests of `source` that hold for either size of pointers."""
    def add(cls):
        for name in tests:
            setattr(cls, f"test_{name}", getattr(source, f"test_{name}"))
        return cls
    return add


@borrowing(test_mono.Mono68, "ps_names_the_version", "methods_are_those_that_mono_reports",
           "bytes_are_those_at_the_reported_range", "kinds", "operands_are_named",
           "every_direct_call_is_named", "source_lines_come_from_the_mdb",
           "trampolines_lead_to_code_where_there_is_some",
           "a_function_pointer_leads_to_its_dynamic_method")
@borrowing(test_mono_il.Mono68, "a_dynamic_method", "every_wrapper_decodes_with_its_tokens")
@borrowing(test_mono_stack.Mono68, "every_walk_is_complete_without_a_guess",
           "native_frames_are_those_of_gdb", "native_frames_say_how_they_were_entered",
           "a_callback_crosses_both_ways", "each_wrapper_holds_its_record",
           "frames_have_source_lines")
class Mono(unittest.TestCase):
    emitted = test_mono.Mono68.emitted

    @classmethod
    def setUpClass(cls):
        cls.folder = scratch(cls)
        cls.target = mono.Target(mono.X86, options=["-v"], env={"MALLOC_ARENA_MAX": "1"})
        cls.addClassCleanup(cls.target.close)
        for command in ("shapes", "builder", "domain", "pin 200", "gc"):
            cls.target.command(command)
        settle(cls.target.pid)
        cls.pid = cls.target.pid
        cls.methods = test_mono.methods(cls.target)
        cls.shapes = {method["name"]: method
                      for method in test_mono.listings(cls.target, "Shop.Shapes.*", "--source")}
        cls.result = jitglass_json("stack", cls.pid)
        cls.threads = by_name(cls.result)

    def test_a_dynamic_method_by_name_and_by_pointer(self):
        [(address, size)] = [(address, size) for address, (size, name) in self.emitted().items()
                             if "(wrapper dynamic-method)" in name and ":AddAnswer " in name]
        with open(f"/proc/{self.pid}/mem", "rb") as memory:
            memory.seek(address)
            code = memory.read(size)
        [[thunk]] = self.target.facts("thunk")  # with the sign of an IntPtr that is cast to long
        for what in ("(dynamic-method) *AddAnswer*", thunk, hex(address + 1)):
            [method] = test_mono.listings(self.target, what)
            self.assertEqual((method["name"], code_of(method)), (ADD_ANSWER, code))
        self.assertEqual(method["instructions"][0]["text"], "push ebp")

    def test_managed_frames_are_those_of_stack_trace(self):
        for name in PARKED:
            traced = [(method, int(offset[7:], 16)) for _, method, offset, _ in
                      (words for words in self.target.facts("trace") if words[0] == name)]
            frames = [frame for frame in managed(self.threads[name])
                      if frame["kind"] != "wrapper" or "(managed-to-native)" in frame["name"]]
            frames = frames[[bare_name(frame) for frame in frames].index(traced[0][0]):]
            self.assertEqual([bare_name(frame) for frame in frames], [each for each, _ in traced])
            # For a wrapper Mono gives the place in the prologue that its LMF has recorded.
            for frame, (_, offset) in list(zip(frames, traced))[1:]:
                if frame["kind"] != "wrapper":
                    self.assertEqual(frame["offset"] - 1, offset)

    def test_pins_are_those_that_the_program_holds(self):
        held = {int(pin["handle"], 16): (int(pin["object"], 16), pin["type"], pin["size"])
                for pin in jitglass_json("pins", self.pid)["pins"]}
        # Where the data starts, and the object's type and size. The first byte[] is larger.
        shapes = {"System.Byte[]": (16, "byte[]", 116), "System.Int32[]": (16, "int[]", 416),
                  "System.String": (12, "string", 36)}
        expected = {}
        for handle, data, name in self.target.facts("pinned "):
            start, kind, size = shapes[name]
            expected[int(handle[7:], 16)] = (x86.pointer(data[5:]) - start, kind,
                                             size if expected else 16 + 4096)
        self.assertGreater(len(expected), 200)
        self.assertEqual({handle: held.get(handle) for handle in expected}, expected)

    def test_a_wrapper_shows_its_record_and_its_function(self):
        text = jitglass("disasm", self.pid, "(managed-to-native) Fixture.Target.read").stdout
        self.assertRegex(text, r"(?s)\], ebp +; fills the MonoLMF: ebp.*; links the MonoLMF"
                               r".*call [^\n]*; read; [^\n]*P/Invoke Fixture.Target.read"
                               r".*; unlinks the MonoLMF")

    def test_handlers_and_constants_are_marked(self):
        text = jitglass("disasm", self.pid, "Shapes.Guarded", "Shapes.Choose").stdout
        self.assertRegex(text, r"(?s)catch handler for System.DivideByZeroException.*finally")
        self.assertRegex(text, r"fld .*; 2\.5\n")

    def test_gcore_and_a_snapshot_equal_the_live_process(self):
        core, saved = gcore(self.pid, self.folder / "core"), self.folder / "saved"
        self.target.settle()
        jitglass("snapshot", core, "-o", saved)
        tids = test_mono_stack.parked_tids(self.target)
        for command, *rest in (["disasm", "AddAnswer"], ["il", "AddAnswer"], ["pins"]):
            live = jitglass_json(command, self.pid, *rest)
            self.assertEqual(jitglass_json(command, core, *rest), live)
        self.assertEqual(test_mono_stack.frames_of(jitglass_json("stack", core), tids),
                         test_mono_stack.frames_of(self.result, tids))
        for method in jitglass_json("disasm", saved, "Shop.Shapes.*")["methods"]:
            self.assertEqual([row["text"] for row in method["instructions"]],
                             [row["text"] for row in self.shapes[method["name"]]["instructions"]])

    def test_binutils_read_an_export(self):
        path = self.folder / "code.o"
        jitglass("export", self.pid, "--method", "Shapes.Guarded", "-f", "elf", "-o", path)
        shown = run(require("objdump"), "-dl", path).stdout
        self.assertIn("file format elf32-i386", shown)
        self.assertIn("Shapes.cs:", shown)
        [method] = [each for name, each in self.shapes.items() if ".Guarded(" in name]
        code = "".join(re.findall(r"^ *\w+:\t((?:\w\w )+)", shown, re.M))
        self.assertEqual(bytes.fromhex(code), code_of(method))


class MonoAtWork(unittest.TestCase):
    def start(self, *words, env=None):
        return self.enterContext(Process(mono.runtime(mono.X86).program, *words, ready="READY",
                                         env={**mono.ENV, **(env or {})}))

    def test_a_native_crash(self):
        folder = scratch(self)
        with mono.Target(mono.X86, **dumping_into(folder)) as target:
            settle(target.pid)
            live = by_name(jitglass_json("stack", target.pid))
            target.send("crash")
            self.assertEqual(target.popen.wait(120), -signal.SIGABRT)
        [core] = folder.glob("core*")
        result = jitglass_json("stack", core)
        self.assertEqual({key: result["crash"][key] for key in ("tid", "signal", "fault_address")},
                         {"tid": target.pid, "signal": signal.SIGSEGV, "fault_address": "0x8"})
        crashed = result["threads"][0]
        self.assertTrue(crashed["complete"])
        self.assertEqual([bare_name(frame) for frame in managed(crashed)][:3],
                         ["strlen", "Command", "Main"])
        self.assertEqual(entered_by(crashed), ["pinvoke", None])
        for name in PARKED:  # the crash has sent each a signal, whose handler may still run
            after = by_tid(result)[live[name]["tid"]]
            self.assertEqual([frame["address"] for frame in managed(after)][-6:],
                             [frame["address"] for frame in managed(live[name])][-6:])

    def test_calls_into_one_host_are_told_apart(self):
        with mono.Target(mono.X86, embedded=True) as host:
            host.command("host")
            self.threads = by_name(jitglass_json("stack", host.pid))
        test_mono_stack.Embedded68.test_calls_into_one_host_are_told_apart(self)

    def test_walks_agree_with_the_shadow_stack(self):
        tally = mono_shadow.compare_walks(mono.X86, stops=12, threads=6)
        self.assertEqual(tally.wrong, [])
        self.assertLessEqual(len(tally.incomplete), 1)
        self.assertGreater(len(tally.places), 5)

    def test_a_precompiled_image(self):
        test_mono.Precompiled.check(self, mono.X86)

    def test_explanations_number_arguments_as_the_source_does(self):
        process = self.start(mono.compiled(test_arguments.SOURCE, compiler=mono.csc))
        cases = jitglass_json("disasm", process.pid, "Arguments.Case*", "--explain")["methods"]
        self.assertGreaterEqual(len(cases), 26)
        for case in cases:
            said = {int(found[1]): row["explanation"].split("; ")[-1]
                    for row in case["instructions"]
                    if (found := re.match(r"mov dword ptr \[esp.*, 0x6([5-8])$", row["text"]))}
            self.assertTrue(said, case["name"])
            self.assertEqual(said, {digit: f"argument {digit - 4} of the call" for digit in said})

    def test_diff_finds_edits_and_nothing_else(self):
        def changes(before, after):
            return set(test_diff_constants.changes(before.pid, after.pid))

        programs = [test_diff_constants.for_mono(edited) for edited in (False, True)]
        before, after = map(self.start, programs)
        self.assertEqual(changes(before, after), test_diff_constants.EDITED_EVERYWHERE)
        self.assertEqual(changes(before, self.start(programs[0], "reversed")), set())
        copies = [shutil.copy(program, scratch(self)) for program in programs]
        for copy in copies:
            run(mono.runtime(mono.X86).program, "--aot", copy)
        self.assertEqual(changes(*map(self.start, copies)), test_diff_constants.EDITED_EVERYWHERE)

    def test_a_snapshot_withholds_both_halves_of_a_number(self):
        process = self.start(mono.compiled(test_data.SOURCE), env=test_data.ENV)
        saved, upper = scratch(self) / "saved", hex(test_data.NUMBERS["NUMBER_FIELD"] >> 32)
        jitglass("snapshot", process.pid, "-o", saved)
        self.assertEqual(test_data.leaks(saved), set())
        self.assertIn(upper, jitglass("disasm", process.pid, "Numbers.Folded").stdout)
        self.assertNotIn(upper, jitglass("disasm", saved, "Numbers.Folded").stdout)

    def test_a_profile_has_whole_stacks(self):
        for options in ([], ["--pause"]):
            result = jitglass_json("profile", "--rate", 499, *options, "--",
                                   mono.runtime(mono.X86).program,
                                   mono.compiled(test_profile.SPLIT), "split", 40, status=(0, 3))
            totals = {row["name"]: row["total"] for row in result["methods"]}
            self.assertGreater(totals["(dynamic-method) System.Object.Heavy(long, int)"],
                               totals["Split.Light(long, int)"])
            self.assertGreaterEqual(result["complete"], 0.95 * result["samples"])


class Hangs(test_hangs.Hangs, unittest.TestCase):
    runtime, ARCH = hangs.Runtime(True, mono.X86), "x86"


class Crashes(test_crashes.Crashes, unittest.TestCase):
    runtime = Hangs.runtime


class Variables(test_variables.Checks, unittest.TestCase):
    def test_values_are_those_that_the_program_printed(self):
        process = test_variables.Mono.start(
            self, mono.X86, mono.compiled(test_variables.SOURCE, "-optimize-"),
            test_variables.RECORDS)
        self.assertEqual(self.look(process), set())
        self.check_each_step(process)


class Jits(unittest.TestCase):
    ADDRESS = 0x20000000
    SOURCE = FIXTURES / "x86" / "jit_code.c"

    @classmethod
    def setUpClass(cls):
        def build(folder):
            x86.cc(folder / "host", "-g", "-O1", jits.SOURCES / "host.c")
            run(require("gcc"), "-m32", "-g", "-O1", "-fno-pic", "-fomit-frame-pointer", "-c",
                "-fno-toplevel-reorder", "-o", folder / "unlinked.o", cls.SOURCE)
            run(require("ld"), "-m", "elf_i386", f"-Ttext={cls.ADDRESS:#x}", "-e", "jit_outer",
                "-o", folder / "code.o", folder / "unlinked.o")
            run(require("objcopy"), "-O", "binary", folder / "code.o", folder / "code.bin")
        cls.built = built("x86-jit", [cls.SOURCE, jits.SOURCES / "host.c"], build)
        cls.command = [cls.built / "host", hex(cls.ADDRESS), cls.built / "code.bin",
                       cls.built / "code.o"]
        listed = run(require("nm"), "-S", cls.built / "code.o").stdout.splitlines()
        cls.functions = {(int(words[0], 16), int(words[1], 16), words[3])
                         for words in map(str.split, listed) if words[-1].startswith("jit_")}

    def methods(self, *target):
        return {(int(each["address"], 16), each["size"], each["name"])
                for each in jitglass_json("methods", *target)["methods"]}

    def test_a_process_and_its_core_against_gdb(self):
        folder = scratch(self)
        with Process(self.command[0], "--block", *self.command[1:], ready="ready") as host:
            settle(host.pid)
            for target in (host.pid, gcore(host.pid, folder / "core")):
                settle(host.pid)
                self.assertEqual(self.methods(target), self.functions)
                [thread] = jitglass_json("stack", target)["threads"]
                if target == host.pid:
                    seen = gdb_frames(folder, "-p", host.pid)[host.pid]
                self.assertEqual([int(frame["address"], 16) for frame in thread["frames"]],
                                 [address for address, _, _ in seen])
                self.assertEqual([(frame["line"], frame["name"]) for frame in thread["frames"]
                                  if frame["kind"] == "jit"],
                                 [each[1:] for each in seen if each[2].startswith("jit_")])
                self.assertIn("jit_inner", names(thread))

    def test_an_object_and_a_launch(self):
        self.assertEqual(self.methods(self.built / "code.o"), self.functions)
        self.assertEqual(self.methods("--", *self.command), self.functions)

    def test_lint_compares_unwind_data_with_the_code(self):
        self.assertEqual(jitglass_json("lint", self.built / "code.o")["findings"], [])
        data = bytearray((self.built / "code.o").read_bytes())
        start = data.index((self.built / "code.bin").read_bytes()[:16])
        data[data.index(b"\x83\xec", start) + 2] += 16  # in the first `sub esp, N`
        path = scratch(self) / "wrong.o"
        path.write_bytes(data)
        self.assertRegex(jitglass("lint", path, status=1).stdout, r"jit_outer \[unwind-mismatch\]")

    def test_a_jitdump(self):
        path = scratch(self) / "dump"
        data = jits.Jitdump().load("add", self.ADDRESS, b"\x55\x40\x5d\xc3").data
        path.write_bytes(data[:12] + struct.pack("<I", 3) + data[16:])
        [method] = jitglass_json("disasm", path, "add")["methods"]
        self.assertEqual([row["text"] for row in method["instructions"]],
                         ["push ebp", "inc eax", "pop ebp", "ret"])


def in_mono():
    return [mono.runtime(mono.X86).program, mono.compiled(HOST)]


@borrowing(test_unharmed.Unharmed, "killed_at_random_moments",
           "no_queued_signal_is_lost_even_if_killed", "a_stopped_process_stays_stopped")
class Unharmed(unittest.TestCase):
    KILLS = 20
    assert_running = test_unharmed.Unharmed.assert_running
    assert_none_lost = test_unharmed.Unharmed.assert_none_lost

    def start(self, *scenes):
        target = Native(*scenes, flags=["-m32"], host=in_mono)
        self.addCleanup(target.close)
        return target


class Waits(test_waits.Waits):
    FLAGS, HOSTS = ["-m32"], {"Mono": in_mono}
    # The kernel shows all the registers of a waiting thread that a walk needs.
    test_an_endless_wait_is_paused_unseen = test_a_wait_that_would_show_a_pause_is_left_alone = None

    def test_a_waiting_thread_is_walked_without_a_pause(self):
        target = self.start(3_600_000, *test_waits.CALLS).settle()
        threads = by_tid(jitglass_json("stack", target.pid))
        for call, tid in target.tids.items():
            self.assertEqual((threads[tid]["complete"], threads[tid]["pause_us"]), (True, 0), call)
            self.assertIn("wait_again_and_again", names(threads[tid]))
        self.assertEqual(set(test_waits.counts(target.settle()).values()), {(0, 0, 0)})


if __name__ == "__main__":
    unittest.main()
