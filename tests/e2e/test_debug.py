"""`debug`, with the real gdb. The oracles are gdb's own output and what the program prints."""
import functools
import os
import pty
import re
import select
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from harness import (FIXTURES, JITGLASS, Process, dotnet, jitglass, jitglass_json, jits, library,
                     line_of, mono, require, run, scratch, thread_status, wait_until)

SOURCE = FIXTURES / "debug" / "Debugged.cs"
METHODS = ("python import subprocess; print('== methods', subprocess.run("
           f"[{JITGLASS!r}, 'methods', str(gdb.selected_inferior().pid)], "
           "capture_output=True).stdout)")


@functools.cache
def on_dotnet(version=dotnet.NEWEST):
    return dotnet.command(version, dotnet.build(SOURCE, options=("-debug:portable",)))


@functools.cache
def on_mono(version="6.8"):
    return [mono.runtime(version).program, mono.compiled(SOURCE, "-optimize-")]


def at(text):
    return f"Debugged.cs:{line_of(SOURCE, text)}"


def options_of(commands):
    require("gdb")
    return ["--batch", *(word for command in commands for word in ("--ex", command))]


def launched(program, what, *commands, **options):
    return jitglass("debug", *what, *options_of(commands), "--", *program, **options).stdout


def hits(output):
    """The method of each stop at a breakpoint."""
    return re.findall(r"Breakpoint [\d.]+, (?:0x\w+ in )?(?:\(.*?\) )?([\w.]+)\(", output)


def values(output):
    return re.findall(r"\$\d+ = (.*)", output)


def frames(backtrace):
    return re.findall(r"(?m)^#\d+ +(?:0x\w+ in )?(.*?) \(", backtrace)


def code_of(pid, *names):
    return [row["bytes"] for method in jitglass_json("disasm", pid, *names)["methods"]
            for row in method["instructions"]]


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def gdb_of(process):
    return next(child for child in children_of(process.pid)
                if Path(f"/proc/{child}/comm").read_text() == "gdb\n")


class Fixtures:
    def serve(self, program, *first, **options):
        return self.enterContext(dotnet.DotnetProcess(*program, *first, "serve", ready="READY",
                                                      **options))

    def attach(self, target, what, *commands, until="Waiting for"):
        """It has got as far as `until`."""
        debugger = self.enterContext(Process(JITGLASS, "debug", target.pid, *what,
                                             *options_of(commands), stderr=subprocess.STDOUT))
        debugger.read_until(until)
        return debugger

    def output_of(self, debugger):
        debugger.read_until("[Inferior 1")
        self.assertEqual(debugger.finish(), 0)
        return "\n".join(debugger.lines)

    def assert_runs_on(self, target):
        wait_until(lambda: set(thread_status(target.pid, "TracerPid").values()) == {"0"},
                   "gdb has let go")
        self.assertEqual(target.send("once", until="OK")[-2], "sum 42")
        target.send("stages", until="OK")
        self.assertEqual(target.finish(), 0)


class Everywhere(Fixtures):
    """On each runtime. `program` is its command line."""

    ONCE = ("p $edi", "p $esi", "info symbol $pc", "bt", "finish")

    def check_once(self, output):
        self.assertRegex(hits(output)[0], r"\.Add$")
        self.assertEqual(values(output), ["40", "2", "42"])
        self.assertRegex(output, r"(?m)Add\(int, int\) in section")  # with no offset
        names = [name for name in frames(output) if name.startswith("Debugged.")]
        self.assertEqual([names[0].split("(")[0], names[-1]],
                         ["Debugged.CallOnce", "Debugged.Main(string[])"])

    def test_it_stops_in_a_dynamic_method_that_is_called_once(self):
        output = launched([*self.program, "faults", "once"], ["Add"], *self.ONCE, "continue")
        self.check_once(output)
        self.assertRegex(output, rf"(?m)^#\d .*CallOnce.* at {at('calls the dynamic method')}$")
        self.assertRegex(output, r"(?m)^#\d+.*( main| __libc_start\w+) \(")
        self.assertNotIn("SIG", output)
        for line in ("caught null", "caught zero", "sum 42", "ended", "exited normally"):
            self.assertIn(line, output)

    def test_the_same_in_a_busy_process_which_runs_on(self):
        target = self.serve(self.program, "work")
        debugger = self.attach(target, ["Add"], *self.ONCE)
        target.send("faults")
        target.send("once")
        self.check_once(self.output_of(debugger))
        target.read_until("sum 42")
        target.read_until("OK")
        self.assert_runs_on(target)


class ThroughHandlers:
    def test_next_and_finish_follow_an_exception(self):
        output = launched([*self.program, "guard", "guard"], [at("handles its own")], "disable 1",
                          *["next", "p depth"] * 11, "tbreak CountOf", "continue", "finish",
                          "bt 1")
        stepped = output.partition("Temporary breakpoint")[0]
        self.assertEqual(list(dict.fromkeys(re.findall(r"(?m)^\d+\t.*// (.*)", stepped)))[:5],
                         ["handles its own", "throws", "in catch", "in finally",
                          "after the handlers"])
        self.assertEqual(set(values(output)), {"0"})
        self.assertRegex(output, r"(?m)^#0 .*Guard\(int\) \(depth=1\)")


class EachFamily(Fixtures):
    """On one version of .NET and one of Mono."""

    def test_stepping_and_variables(self):
        output = launched([*self.program, "price"], [at("first line of Price")], "info args",
                          "p order.Count", "p *order", "next", "info locals", "step", "bt 2",
                          "finish", "next", "p total", "list")
        self.assertRegex(output, r'order = 0x\w+ <Debugged.Order>\neach = 7\nnote = "net"\n')
        self.assertEqual(values(output),
                         ["3", '{Name = "spelt", Count = 3, Place = {X = 4, Y = 2.5}}', "42", "42"])
        self.assertRegex(output, r"(?m)^total = 21$")
        # Twice had no code before that step.
        self.assertRegex(output, r"(?m)^Debugged.Twice\(int\) \(number=21\) at Debugged.cs")
        self.assertEqual([name.split("(")[0] for name in frames(output)],
                         ["Debugged.Twice", "Debugged.Price"])
        self.assertIn("static int Price(Order order", output)

    def test_step_enters_a_delegate_and_stepi_names_each_stub(self):
        place = at("calls the dynamic method")
        output = launched([*self.program, "once", "once"], [place], "step", "bt 1", "finish")
        self.assertRegex(frames(output)[0], r"\.Add\(int, int\)$")
        self.assertEqual(values(output), ["42"])
        output = launched([*self.program, "price", "price"], [at("calls Twice")], "continue",
                          *["stepi", "bt"] * 8)
        traces = [frames("#0" + text) for text in output.split("\n#0")[1:]]
        self.assertEqual(len(traces), 8)
        for trace in traces:
            self.assertNotIn("??", trace[:3])
            self.assertIn("Debugged.Main(string[])", trace)
        self.assertIn("Debugged.Twice(int)", [trace[0] for trace in traces])

    def test_results_generics_and_types_that_are_loaded_later(self):
        output = launched([*self.program, "types"],
                          [at("before List<short>"), "Bin<string>.Put", "Take(int[],uint)",
                           "Give*"], "continue", "up", "p bin.Items._size", "continue",
                          *["continue", "finish"] * 5)
        self.assertIn("Take(int[], uint) (numbers=null, count=1)", output)
        self.assertEqual(values(output)[:5], ["1", "{X = 1.5, Y = 2.5}", "{X = 4, Y = 2.5}",
                                              "{hasValue = true, value = 5}", "120 u'x'"])
        # Mono leaves no trace of where it has put this one.
        self.assertEqual(values(output)[5:],
                         [] if self.program[0].name == "mono" else ['{A = "a", B = "b", C = "c"}'])

    def test_freed_code_is_forgotten_and_its_successor_is_caught(self):
        output = launched([*self.program, "churn", "once", "stages"], ["Multiply"],
                          "ignore 1 100", "break Stage1", "continue", "info breakpoints",
                          r"info functions \.Multiply(", METHODS)
        self.assertIn("already hit 20 times", output)
        self.assertEqual(output.count("product 80"), 20)
        self.assertIn("sum 42", output)
        self.assertEqual([name.split(".")[-1] for name in hits(output)], ["Multiply", "Stage1"])
        known, _, there = output.partition("All functions")[2].partition("== methods")
        self.assertEqual(known.count("Multiply(int, int)"), there.count("Multiply(int, int)"))

    def test_a_crash_stops_it_even_after_delete(self):
        output = launched([*self.program, "price", "faults", "crash"], ["Price"], "delete",
                          "continue", "p $_siginfo._sifields._sigfault.si_addr", "bt", env=mono.ENV)
        self.assertIn("caught null", output)
        self.assertRegex(output, r"Catchpoint \d+ \(signal SIGSEGV\)")
        self.assertRegex(values(output)[0], r"\(void \*\) 0x[08]$")
        self.assertIn("Debugged.Main(string[])", frames(output))

    def test_six_breakpoints_in_an_attached_process_leave_no_trace(self):
        target = self.serve(self.program, "stages")
        stages = [f"Stage{number}" for number in range(1, 7)]
        before = code_of(target.pid, *stages), writable_code(target.pid)
        debugger = self.attach(target, [], *(f"break {stage}" for stage in stages),
                               r"echo set\n", *["continue"] * 6, until="set")
        target.send("stages")
        self.assertEqual(hits(self.output_of(debugger)), [f"Debugged.{name}" for name in stages])
        target.read_until("OK")
        self.assertEqual((code_of(target.pid, *stages), writable_code(target.pid)), before)
        self.assert_runs_on(target)

    def test_a_packed_core(self):
        target = self.serve(self.program, "work")
        core = scratch(self) / "core"
        self.write_core(target.pid, core)
        run(require("zstd"), "-1", "--rm", "-q", core)
        output = jitglass("debug", f"{core}.zst", "Work",
                          *options_of(["thread apply all bt"])).stdout
        self.assertEqual(frames(output)[0], "Debugged.Work()")
        ours = jitglass_json("stack", f"{core}.zst")["threads"]
        theirs = dict(re.findall(r"(?ms)^Thread \d+ \(.*?LWP (\d+)\)+:$(.*?)(?=^Thread|\Z)",
                                 output))
        self.assertEqual(len(theirs), len(ours))
        for thread in ours:
            names = [frame["name"] for frame in thread["frames"]
                     if frame["kind"] in ("jit", "precompiled", "wrapper")]
            self.assertEqual([name for name in frames(theirs[str(thread["tid"])]) if name in names],
                             names)


def writable_code(pid):
    return [line for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
            if "doublemapper" in line and "rwx" in line]


def runtime_case(name, program, *mixins, **members):
    members.update(program=property(lambda _: program()), __module__=__name__)
    setattr(sys.modules[__name__], name, type(name, (*mixins, unittest.TestCase), members))


runtime_case("Dotnet8", lambda: on_dotnet(8), Everywhere, ThroughHandlers)
runtime_case("Dotnet9", lambda: on_dotnet(9), Everywhere)
runtime_case("Dotnet10", on_dotnet, Everywhere, EachFamily, ThroughHandlers,
             write_core=lambda _, pid, path: run(dotnet.framework() / "createdump", "-h", "-f",
                                                 path, pid))
runtime_case("Mono68", on_mono, Everywhere, EachFamily, ThroughHandlers,
             write_core=lambda _, pid, path: run(
                 "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-p", pid, "-ex",
                 f"gcore {path}"))
runtime_case("Mono612", lambda: on_mono("6.12"), Everywhere)


class Versions(Fixtures, unittest.TestCase):
    def test_each_tier_stops_at_its_first_instruction(self):
        program = dotnet.command(dotnet.NEWEST, dotnet.build(SOURCE))
        output = launched([*program, "loop"], ["Loop"], "p/x $pc", "continue", "p/x $pc", "bt",
                          "info symbol $pc", "finish")
        self.assertEqual(hits(output), ["Debugged.Loop"] * 2)  # the second is OSR
        first, second, result = values(output)
        self.assertNotEqual(first, second)
        self.assertRegex(output, r"Loop\(int\) in section")
        self.assertEqual(frames(output)[1], "Debugged.Run(string)")
        self.assertEqual(result, "499999500000")

    def test_precompiled_code_of_the_framework_needs_its_type(self):
        for program in (on_dotnet(), on_mono()):
            with self.subTest(program[0].name):
                target = self.serve(program)
                debugger = self.attach(target, [], "break Console.WriteLine(string)",
                                       r"echo set\n", "continue", "bt 2", "info args", until="set")
                target.send("once")
                output = self.output_of(debugger)
                self.assertEqual(frames(output)[-2:],
                                 ["System.Console.WriteLine(string)", "Debugged.Run(string)"])
                self.assertRegex(output, r'(?m)^value = ("sum 42"|<optimized out>)$')
                self.assertNotIn("warning: location", output)
        done = jitglass("debug", "WriteLine", *options_of(["bt"]), "--", *on_dotnet(), status=1)
        self.assertRegex(done.stderr, r"ended without reaching WriteLine\n.*give its type too")

    def test_gdb_keeps_its_state_while_code_comes_and_goes(self):
        output = launched([*on_dotnet(), "price", "churn"], [at("first line of Price")],
                          "display each", "watch total", "continue", "continue", "delete",
                          "display/i $pc", "break Multiply", "ignore $bpnum 2", "continue", "list",
                          "info display")
        self.assertEqual(re.findall(r"New value = (\d+)", output), ["21", "42"])
        self.assertEqual(output.count("each = 7"), 2)
        self.assertEqual(len(re.findall(r"(?m)^=> .*Multiply", output)), 1)
        self.assertRegex(output, r"(?m)^4\t +IL_0002: mul$")

    def test_a_misspelt_name(self):
        done = jitglass("debug", "Twicee", *options_of(["bt"]), "--", *on_mono(), "price", status=1)
        self.assertIn("Did you mean Debugged.Twice(int)?", done.stderr)

    def test_names_stay_text(self):
        folder = scratch(self)
        output = launched([*on_dotnet(), "odd"], ["a'b\"c*", "x,y:z if ("], "bt 1", "list",
                          "finish", "continue", "finish", cwd=folder)
        self.assertEqual(values(output), ["42", "80"])
        self.assertIn(r"shell touch pwned\n", frames(output)[0])
        self.assertNotIn("\x1b", output)
        self.assertEqual(list(folder.iterdir()), [])


class Leaving(Fixtures, unittest.TestCase):
    def test_whichever_is_killed_the_process_runs_on(self):
        for victim in ("gdb", "jitglass", "both"):
            with self.subTest(victim):
                target = self.serve(on_dotnet(), "stages")
                before = code_of(target.pid, "Stage1")
                debugger = self.attach(target, ["Stage1", "Add"])
                wait_until(lambda: code_of(target.pid, "Stage1")[0] == "cc"
                           and "t" not in thread_status(target.pid, "State").values(),
                           "it runs with the breakpoint")
                pids = {"gdb": [gdb_of(debugger)], "jitglass": [debugger.pid]}
                for pid in pids.get(victim) or pids["gdb"] + pids["jitglass"]:
                    os.kill(pid, signal.SIGKILL)
                debugger.popen.wait()
                wait_until(lambda: code_of(target.pid, "Stage1") == before, "its code is as it was")
                self.assert_runs_on(target)

    def test_a_request_to_end_comes_while_gdb_is_busy(self):
        target = self.serve(on_mono(), "storm", env=mono.ENV)
        # The second is sent from inside a breakpoint's condition, where gdb itself cannot quit.
        for command in ("python os.kill(gdb.selected_inferior().pid, 2)",
                        "condition 1 $_ask_to_end()"):
            script = scratch(self) / "script.py"
            script.write_text(
                "class Ask(gdb.Function):\n"
                "    def invoke(self):\n"
                "        os.kill(os.getpid(), 15)\n"
                "        return int(gdb.parse_and_eval('1 - 1'))\n"
                "Ask('_ask_to_end')\n")
            ends = "condition" in command
            done = jitglass("debug", target.pid, "Spin",
                            *options_of([f"source {script}", command, *["continue"] * ends]),
                            status=2 * ends)
            self.assertIn("detached]", done.stdout)
        self.assert_runs_on(target)

    def test_after_limits_the_wait_and_a_batch_ends_its_program(self):
        output = jitglass("debug", "Add", "--after", "0.1", *options_of(["p 7"]), "--", "sleep",
                          "600").stdout
        self.assertEqual(values(output), ["7"])
        self.assertIn("terminated with signal SIGTERM", output)

    def test_ctrl_c_and_ctrl_d_in_a_terminal(self):
        target = self.serve(on_dotnet())
        pid, terminal = pty.fork()
        if not pid:
            os.execve(JITGLASS, [JITGLASS, "debug", str(target.pid), "Add"],
                      {**os.environ, "TERM": "dumb", "HOME": "/nonexistent"})
        self.addCleanup(os.close, terminal)

        def type_and_read(keys, until):
            os.write(terminal, keys)
            seen = b""
            while until not in seen:
                self.assertTrue(select.select([terminal], [], [], 120)[0], seen)
                seen += os.read(terminal, 4096)
            return seen.decode()

        type_and_read(b"", b"Waiting for")
        wait_until(lambda: "t" not in thread_status(target.pid, "State").values(), "it runs")
        self.assertIn("SIGINT", type_and_read(b"\x03", b"(gdb) "))
        type_and_read(b"continue\n", b"Continuing")
        target.send("once")
        self.assertRegex(type_and_read(b"", b"(gdb) "), r"Breakpoint 1, .*DynamicClass.Add")
        type_and_read(b"\x04", b"(y or n)")
        type_and_read(b"y\n", b"detached")
        self.assertEqual(os.waitpid(pid, 0)[1], 0)
        target.read_until("OK")
        self.assert_runs_on(target)


class OtherJits(Fixtures, unittest.TestCase):
    def test_gdb_sees_the_frames_that_stack_sees(self):
        for output in ("gdb", "jitdump", "perfmap"):
            with self.subTest(output), Process(
                    library.program("one_output", "one_output.c", static=True), output,
                    ready="ready") as target:
                self.addCleanup(jits.remove_perf_files, target.pid)
                jits.await_input_read(target.pid)
                ours = [frame["name"] for frame in
                        jitglass_json("stack", target.pid)["threads"][0]["frames"]]
                theirs = frames(jitglass("debug", target.pid, *options_of(["bt"])).stdout)
                self.assertEqual(theirs[-2:], ours[ours.index("main") - 1:ours.index("main") + 1])


class Surroundings(unittest.TestCase):
    def test_the_program_gets_its_words_and_its_environment(self):
        words = ["a b", "$HOME", "*", "'\"", ""]
        script = scratch(self) / "script"
        script.write_text('#!/bin/sh\nprintf "<%s>" "$@" "$DEBUGINFOD_URLS" "$SHELL"; env\n')
        script.chmod(0o755)
        output = launched([script, *words], [], "show debuginfod enabled", "continue",
                          env={"DEBUGINFOD_URLS": "file:///none", "SHELL": "/no/shell"})
        self.assertIn("".join(f"<{word}>" for word in [*words, "file:///none", "/no/shell"]),
                      output)
        self.assertIn('"off"', output)
        self.assertNotRegex(output, "JITGLASS_(FOLDER|PATCHES)|LD_PRELOAD")

    def test_the_last_command_gives_the_exit_code(self):
        launched(["true"], [], "nonsense", "p 1")
        launched(["true"], [], "p 1", "nonsense", status=2)

    def test_without_a_fit_gdb(self):
        folder = scratch(self)
        done = jitglass("debug", os.getpid(), env={"PATH": str(folder)}, status=2)
        self.assertIn("there is no `gdb` in PATH", done.stderr)
        # To jitglass, a Python that cannot start is the same as none.
        done = jitglass("debug", "--", "true", env={"PYTHONHOME": str(folder)}, status=2)
        self.assertIn("has no Python 3", done.stderr)

    def test_what_is_no_target(self):
        self.assertIn("neither a process nor a core", jitglass("debug", SOURCE, status=2).stderr)
        self.assertIn("cannot run nowhere", jitglass("debug", "--", "nowhere", status=2).stderr)
