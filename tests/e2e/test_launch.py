"""`-- PROGRAM`: when a program is looked at, what is seen, and what is left afterwards."""
import json
import os
import signal
import subprocess
import unittest
from pathlib import Path

from harness import (FIXTURES, JITGLASS, Process, built, dotnet, jitglass, jitglass_json, mono,
                     require, run, scratch, wait_until)
from harness.stacks import is_alive

SOURCES = FIXTURES / "launch"


def native():
    source = SOURCES / "native.c"
    return built("launch-native", [source], lambda folder: run(
        require("cc"), "-O1", "-pthread", "-o", folder / "native", source, "-ldl")) / "native"


def frame_names(result):
    return [frame["name"] or "?" for frame in result["threads"][0]["frames"]]


def ending(result):
    return tuple(result["program"][key] for key in ("stopped_by", "exit_code", "signal"))


class NativePrograms(unittest.TestCase):
    def stack(self, *words, **options):
        return jitglass_json("stack", *words, **options)

    def start(self, *options):
        """jitglass, around a program that waits for input; and that program's pid."""
        self.temporary = scratch(self)
        self.output = scratch(self) / "output.json"
        tool = Process(JITGLASS, "stack", "--json", "-o", self.output, *options, "--", native(),
                       "wait", stderr=subprocess.STDOUT, ready="waiting",
                       env={"TMPDIR": str(self.temporary)}, start_new_session=True)
        self.addCleanup(tool.close)
        return tool, int(tool.facts("waiting")[0][0])

    def result(self):
        return json.loads(self.output.read_text())

    def test_a_handled_fault_is_no_crash(self):
        result = self.stack("--", native(), "handled")
        self.assertEqual(ending(result), ("exit", 0, None))
        self.assertIsNone(result["crash"])

    def test_a_fault_is_seen_on_its_thread(self):
        result = self.stack("--", native(), "fault-in-thread")
        self.assertEqual(ending(result), ("crash", None, signal.SIGSEGV))
        self.assertEqual(result["crash"]["fault_address"], "0x1230")
        self.assertNotEqual(result["crash"]["tid"], result["program"]["pid"])
        self.assertEqual(frame_names(result)[0], "write_through")
        self.assertTrue(all(thread["complete"] for thread in result["threads"]))

    def test_the_first_fault_is_the_one_that_was_never_recovered_from(self):
        result = self.stack("--", native(), "abort-in-handler")
        self.assertEqual(result["crash"]["fault_address"], "0x1230")
        result = self.stack("--", native(), "handled-then-abort")
        self.assertEqual(ending(result), ("crash", None, signal.SIGABRT))
        self.assertIsNone(result["crash"]["fault_address"])

    def test_breakpoints_lose_no_signal_and_harm_no_child(self):
        self.assertEqual(ending(self.stack("--", native(), "load")), ("exit", 0, None))

    def test_a_process_outlives_its_first_thread(self):
        result = self.stack("--", native(), "first-thread-leaves")
        self.assertEqual(ending(result), ("exit", 5, None))
        self.assertIn("exit_later", frame_names(result))

    def test_a_crash_inside_a_script_is_what_is_shown(self):
        result = self.stack("--", "sh", "-c", f"{native()} fault-in-thread; exit 9")
        self.assertEqual(ending(result), ("crash", 9, None))
        self.assertEqual(frame_names(result)[0], "write_through")

    def test_after_ends_the_program(self):
        result = self.stack("--after", "0.2", "--", "sleep", "600")
        self.assertEqual(ending(result), ("after", None, None))
        self.assertFalse(is_alive(result["program"]["pid"]))

    def test_every_descendant_is_ended(self):
        pid = scratch(self) / "pid"
        result = self.stack("--", "sh", "-c", f"sleep 600 & echo $! > {pid}; kill -TRAP $$; wait")
        self.assertEqual(ending(result), ("break", None, None))
        self.assertFalse(is_alive(int(pid.read_text())))

    def test_keep_running_really_lets_go(self):
        tool, pid = self.start("--after", "0.3", "--keep-running")
        self.assertEqual(tool.popen.wait(60), 0)
        self.assertTrue(self.result()["program"]["running"])
        self.assertIn("TracerPid:\t0\n", Path(f"/proc/{pid}/status").read_text())
        tool.send("", until="finished")  # past the place of the loader's breakpoint

    def test_ctrl_c_looks_and_then_ends_it(self):
        tool, pid = self.start()
        os.killpg(tool.pid, signal.SIGINT)
        self.assertEqual(tool.popen.wait(60), 0)
        self.assertEqual(ending(self.result()), ("interrupt", None, None))
        self.assertIn("main", frame_names(self.result()))
        self.assertFalse(is_alive(pid))

    def test_a_request_to_end_is_passed_on(self):
        tool, _ = self.start()
        tool.popen.send_signal(signal.SIGHUP)
        self.assertEqual(tool.popen.wait(60), 0)
        self.assertEqual(ending(self.result()), ("exit", 42, None))

    def test_a_stopped_program_stays_stopped_until_it_is_continued(self):
        tool, pid = self.start()
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: "stop" in Path(f"/proc/{pid}/status").read_text(), "it stopped")
        tool.send("")
        with self.assertRaises(subprocess.TimeoutExpired):
            tool.popen.wait(0.3)
        os.kill(pid, signal.SIGCONT)
        tool.read_until("finished")

    def test_nothing_is_left_when_jitglass_is_killed(self):
        tool, pid = self.start()
        self.assertTrue(list(self.temporary.iterdir()))
        tool.popen.kill()
        wait_until(lambda: not is_alive(pid), "the program ended")
        wait_until(lambda: not list(self.temporary.iterdir()), "the folder was removed")

    def test_each_failure_to_start_is_explained(self):
        self.assertIn("No such file", jitglass("methods", "--", "no-such", status=2).stderr)
        self.assertIn("dotnet App.dll", jitglass("methods", "--", "App.dll", status=2).stderr)
        self.assertEqual(jitglass_json("methods", "--", "true", status=2)["error"]["code"],
                         "no-jit")
        self.assertIn("'other'", jitglass("stack", "--process", "other", "--", "true",
                                          status=2).stderr)


class ManagedPrograms:
    """What holds for each runtime. `program(*actions)` gives the words that run Endings.cs."""

    def look(self, command, what, *actions, **options):
        return jitglass_json(command, *what, "--", *self.program(*actions), cwd=scratch(self),
                             **options)

    def test_a_dynamic_method_is_there_at_the_end_and_nothing_is_left(self):
        temporary = scratch(self)
        done = jitglass("disasm", "--json", "Add(int, int)", "--",
                        *self.program("catch-null", "echo", "return-1"), input="hello\n",
                        env={"TMPDIR": str(temporary)})
        result = json.loads(done.stdout)
        self.assertEqual(ending(result), ("exit", 1, None))
        [method] = result["methods"]
        self.assertEqual(method["pid"], result["program"]["pid"])
        self.assertEqual(method["instructions"][-1]["text"], "ret")
        self.assertIn(0, [row["il_offset"] for row in method["instructions"]])
        self.assertIn("got hello", done.stderr)
        self.assertEqual(list(temporary.iterdir()), [])

    def test_freed_code_keeps_its_name_and_bytes(self):
        result = self.look("disasm", ["Brief*"], "free", "exit-1")
        self.assertEqual(ending(result), ("exit", 1, None))
        self.assertEqual(len(result["methods"]), 30)
        self.assertGreater(sum(method["freed"] for method in result["methods"]), 10)
        methods = {method["name"].rpartition(".")[2]: method for method in result["methods"]}
        for number in range(30):
            method = methods[f"Brief{number}(int, int)"]
            self.assertTrue(method["dynamic"])
            self.assertIn(hex(0x5eed00 + number),
                          " ".join(row["text"] for row in method["instructions"]))

    def test_a_child_that_ends_first_is_not_taken_for_the_program(self):
        saved = scratch(self) / "saved"
        for words in (["snapshot", "-o", saved], ["profile", "--save", saved]):
            with self.subTest(words[0]):
                done = jitglass(*words, "--", *self.program("child"))
                self.assertIn("is left out", done.stderr)
                [method] = jitglass_json("methods", saved, "Endings.RunChild")["methods"]
                self.assertEqual(method["name"], "Endings.RunChild()")

    def test_an_unhandled_exception_is_a_crash(self):
        for action in ("throw", "throw-in-thread"):
            with self.subTest(action):
                result = self.look("methods", ["Endings.Fail"], action)
                self.assertEqual(result["program"]["stopped_by"], "crash")
                self.assertEqual(len(result["methods"]), 1)

    def test_the_thread_that_threw_is_the_crashed_one(self):
        result = self.look("stack", [], "throw-in-thread")
        self.assertNotEqual(result["crash"]["tid"], result["program"]["pid"])
        self.assertIsNone(result["crash"]["fault_address"])

    def test_a_native_crash_shows_its_first_fault(self):
        result = self.look("stack", [], "fault")
        self.assertEqual(result["program"]["stopped_by"], "crash")
        self.assertEqual(int(result["crash"]["fault_address"], 16) & ~0xff, 0x1200)
        self.assertIn("Endings.FaultInLibrary()", frame_names(result))

    def test_a_break_ends_the_program(self):
        temporary = scratch(self)
        result = self.look("stack", [], "break", env={"TMPDIR": str(temporary)})
        self.assertEqual(ending(result), ("break", None, None))
        self.assertIn("Endings.Pause()", frame_names(result))
        self.assertFalse(is_alive(result["program"]["pid"]))
        self.assertEqual(list(temporary.iterdir()), [])

    def test_a_program_that_was_let_go_passes_later_breaks(self):
        mark = scratch(self) / "went-on"
        # This returns when the program, too, has closed its output.
        result = self.look("methods", ["--keep-running", "Endings.Pause"], "break", "free",
                           "break", mark)
        self.assertEqual(result["program"]["stopped_by"], "break")
        self.assertTrue(mark.exists())


class Dotnet(ManagedPrograms, unittest.TestCase):
    def program(self, *actions, version=dotnet.NEWEST):
        return dotnet.command(version, dotnet.build(SOURCES / "Endings.cs"), *actions)

    def test_older_versions_report_freed_code_too(self):
        for version in dotnet.VERSIONS[:-1]:
            with self.subTest(version):
                result = jitglass_json("methods", "Brief*", "--",
                                       *self.program("free", "break", version=version))
                self.assertEqual(result["program"]["stopped_by"], "break")
                self.assertEqual({method["name"] for method in result["methods"]},
                                 {f"DynamicClass.Brief{n}(int, int)" for n in range(30)})

    def test_it_warns_where_freed_code_cannot_be_had(self):
        result = self.look("methods", ["DynamicClass.Add"], env={"DOTNET_PerfMapEnabled": "0"})
        self.assertIn("freed earlier is not shown", " ".join(result["warnings"]))

    def test_the_sdk_is_not_what_is_meant(self):
        words = " ".join(str(word) for word in self.program())
        result = jitglass_json("methods", "--", "sh", "-c",
                               f"{dotnet.host()} --version; {words}; true")
        self.assertEqual(len({method["pid"] for method in result["methods"]}), 1)
        self.assertIn("Endings.Main(string[])", [method["name"] for method in result["methods"]])


class Mono(ManagedPrograms, unittest.TestCase):
    version = "6.8"

    def program(self, *actions):
        return [mono.runtime(self.version).program, mono.compiled(SOURCES / "Endings.cs"),
                *actions]

    def test_an_unloaded_domain_leaves_its_code(self):
        result = self.look("methods", ["InOtherDomain"], "domain")
        self.assertEqual(ending(result), ("exit", 0, None))
        self.assertEqual({method["freed"] for method in result["methods"]}, {True})

    def test_a_host_that_loads_the_runtime_late(self):
        result = jitglass_json("methods", "Brief*", "--", mono.target_folder() / "host",
                               mono.runtime(self.version).library, self.program()[1], "free",
                               "exit-1")
        self.assertEqual(len(result["methods"]), 30)

    def test_each_process_of_a_script_is_shown_or_one_is_picked(self):
        words = " ".join(str(word) for word in self.program())
        script = ["--", "sh", "-c", f"{words}; {words} catch-null"]
        result = jitglass_json("methods", "Endings.Main", *script)
        self.assertEqual(len({method["pid"] for method in result["methods"]}), 2)
        result = jitglass_json("methods", "Endings.*", "--process", ".exe catch-null", *script)
        self.assertEqual(len({method["pid"] for method in result["methods"]}), 1)
        self.assertIn("Endings.LengthOf(string)", [method["name"] for method in result["methods"]])


class NewerMono(Mono):
    version = "6.12"
