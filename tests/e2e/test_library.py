"""libjitglass and the example JIT, judged by gdb, lldb, perf, libgcc and ThreadSanitizer."""
import re
import unittest
from pathlib import Path

from harness import (BUILD, CACHE, ROOT, Process, built, jitglass_json, library, require, run,
                     scratch)
from harness.jits import await_input_read
from harness.library import FIBONACCI

# From the innermost of the example's own frames outwards, while it waits.
WAITING_STACK = ["checkpoint", "pinvoke_checkpoint", "Term", "callback_Term", "sum_over",
                 "pinvoke_sum_over", "Main", "callback_Main", "main"]


def line_of(text):
    return next(number for number, line in enumerate(FIBONACCI.read_text().splitlines(), 1)
                if line.strip() == text)


CHECKPOINT = line_of("call checkpoint")


def gdb(commands, *args):
    options = [word for command in commands for word in ("-ex", command)]
    return run(require("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off",
               "-iex", "set debug-file-directory", "-ex", "set breakpoint pending on", *options,
               *args).stdout


def lldb(commands, *args):
    options = [word for command in commands for word in ("-o", command)]
    return run(require("lldb"), "-x", "-b", "-O", "settings set symbols.enable-external-lookup 0",
               "-O", "settings set target.disable-aslr false", *options, *args).stdout


def gdb_frames(output):
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+) \(", output, re.M)


def lldb_frames(output):
    return re.findall(r"frame #\d+: .*?`(\w+)", output)


def random_functions():
    return library.program("random", "random.c", static=True)


class Case(unittest.TestCase):
    def assert_run(self, run_of_items, items):
        self.assertIn(" ".join(run_of_items), " ".join(items))

    def assert_in_order(self, texts, output):
        self.assertRegex(output, "(?s)" + ".*".join(map(re.escape, texts)))


class Example(Case):
    def run_program(self, text, *args, **options):
        path = scratch(self) / "program.il"
        path.write_text(text.replace(";", "\n"))
        return run(BUILD / "examples" / "miniil", path, *args, **options)

    def test_backtrace_crosses_generated_frames(self):
        output = run(BUILD / "examples" / "miniil", "--trace", FIBONACCI).stdout.splitlines()
        self.assertEqual(output, [
            "at pinvoke_checkpoint", f"at Term ({FIBONACCI}:{CHECKPOINT})", "at callback_Term",
            "at pinvoke_sum_over", f"at Main ({FIBONACCI}:{line_of('call sum_over')})",
            "at callback_Main", "143"])

    def test_arithmetic_and_branches(self):
        text, expected = ".pinvoke print(x);.method Main(n);", []
        for opcode, result in dict(add=-12, sub=-22, mul=-85, div=-3, rem=-2).items():
            text += f"ldarg n;neg;ldc.i8 5;{opcode};call print;pop;"
            expected.append(result)
        branches = {"beq": 0, "bne.un": 1, "blt": 1, "bge": 0, "ble": 1, "bgt": 0}
        for opcode, taken in branches.items():
            text += (f"ldc.i8 1;ldc.i8 -1;ldarg n;{opcode} to_{opcode};dup;sub;"
                     f"to_{opcode}: call print;pop;")
            expected.append(taken)
        output = self.run_program(text + "ldc.i8 0;ret", 17).stdout
        self.assertEqual(list(map(int, output.split())), expected)

    def test_wrong_programs_are_refused(self):
        for text, message in [
                (".method Main();add;ret", ":2: add lacks an operand"),
                (".method Main();br nowhere", ":2: there is no label 'nowhere'"),
                (".method Main();jump", ":2: unknown opcode 'jump'"),
                (".method Main();top: ldc.i8 1;br top", ":3: paths meet"),
                (".method Main()", ":1: Main does not end with ret"),
                (".pinvoke puts(s);.method Main()", ":1: C has no puts"),
                ("", "there is no method 'Main'")]:
            self.assertIn(message, self.run_program(text, status=2).stderr)


class RunningUnderDebuggers(Case):
    def test_gdb(self):
        output = gdb([f"break fibonacci.il:{CHECKPOINT}", "run", "bt", "info locals", "next",
                      "break Fibonacci", "continue", "delete", "step", "finish"],
                     "--args", library.miniil(), FIBONACCI)
        self.assertEqual(gdb_frames(output), WAITING_STACK[2:])
        self.assert_in_order([f"Term (index=7) at {FIBONACCI}:{CHECKPOINT}", "Main (count=10)",
                              "value = 13", f"\n{CHECKPOINT + 1}\t",
                              f"Fibonacci (n=8) at {FIBONACCI}:{line_of('ldarg n')}",
                              f"\n{line_of('ldc.i8 2')}\t", "Value returned is $1 = 21"], output)

    def test_lldb(self):
        output = lldb([f"b fibonacci.il:{CHECKPOINT}", "run", "bt", "frame variable", "next",
                       "b Fibonacci", "continue", "step"], "--", library.miniil(), FIBONACCI)
        self.assert_run(WAITING_STACK[2:], lldb_frames(output))
        self.assert_in_order([f"Term(index=7) at fibonacci.il:{CHECKPOINT}", "Main(count=10)",
                              "(long) value = 13", f"fibonacci.il:{CHECKPOINT + 1}",
                              f"Fibonacci(n=8) at fibonacci.il:{line_of('ldarg n')}",
                              f"fibonacci.il:{line_of('ldc.i8 2')}"], output)

    def test_the_manuals_first_program(self):
        source = re.search(r"```c\n(.*?)```", (ROOT / "docs" / "library.md").read_text(), re.S)[1]
        self.assertLess(len(source.splitlines()), 20)
        folder = scratch(self)
        (folder / "jit.c").write_text(source)
        run("cc", "-g", "-Wall", "-Wextra", "-Werror", "jit.c", "-o", "jit", "-I", ROOT / "include",
            library.prefix() / "lib" / "libjitglass.a", cwd=folder)
        self.assertEqual(jitglass_json("lint", "--strict", "--", folder / "jit")["findings"], [])
        output = gdb(["break square.toy:2", "run", "bt", "continue"], folder / "jit")
        self.assert_in_order(["#0  square (n=7) at square.toy:2", "in main () at jit.c:18",
                              "exited normally"], output)

    def test_breakpoints_survive_the_merging_of_interleaved_objects(self):
        command = ["--args", library.program("many", "many.c"), 100, 1, 0, "scattered"]
        hits = [0, 7, 63, 99, 0]  # 7 and 63 set off merges
        lines = [f"callers.toy:{10 * number + 2}" for number in hits]
        output = gdb([f"break {line}" for line in lines[:-1]] + ["run"] + ["bt", "continue"] * 5,
                     *command)
        self.assertEqual(gdb_frames(output), [name for n in hits for name in (f"f{n}", "main")])
        self.assert_in_order([f"#0  f{n} (n={n}) at {line}" for n, line in zip(hits, lines)]
                             + ["exited normally"], output)
        output = lldb([f"b {line}" for line in lines[:-1]] + ["run"] + ["continue"] * 5,
                      "--", *command[1:])
        self.assert_in_order([f"`f{n}(n={n}) at {line}" for n, line in zip(hits, lines)]
                             + ["exited with status = 0"], output)

    def test_reused_addresses_beside_another_jit(self):
        for static in (False, True):
            program = library.program(f"reuse-{static}", "reuse.c", static=static)
            output = gdb(["break stop_here", "run"] + ["bt", "continue"] * 4, program)
            self.assert_in_order([f"f{n} (n={n}) at callers.toy:{n}2\n#2 " for n in (1, 3, 2, 7)]
                                 + ["exited normally"], output)
        output = lldb(["b stop_here", "run"] + ["bt", "continue"] * 4, "--", program)
        self.assert_in_order([f"f{n}(n={n}) at callers.toy:{n}2" for n in (1, 3, 2, 7)], output)


class BesideLlvm(Case):
    def test_gdb_sees_both_jits_however_they_are_linked(self):
        llvm = re.search(r"=> (\S*libLLVM\S*)", run("ldd", require("lli")).stdout)[1]
        for name, static, first in (("static", True, []), ("before", False, library.flags()),
                                    ("after", False, [])):
            with self.subTest(name):
                program = library.program(f"llvm-{name}", "with_llvm.c", static=static,
                                          options=["-rdynamic", *first, llvm])
                self.assertEqual(gdb_frames(gdb(["break stop_here", "run", "bt"], program)),
                                 ["stop_here", "from_llvm", "f1", "main"])


class Waiting(Case):
    @classmethod
    def setUpClass(cls):
        cls.process = cls.enterClassContext(library.waiting_miniil())
        await_input_read(cls.process.pid)
        cls.core = scratch(cls) / "core"
        gdb([f"gcore {cls.core}"], "-p", cls.process.pid)

    def test_gdb_attached_and_on_a_core(self):
        for target in (["-p", self.process.pid], [library.miniil(), self.core]):
            output = gdb(["bt -full"], *target)
            self.assert_run(WAITING_STACK, gdb_frames(output))
            self.assert_in_order([f"Term (index=7) at {FIBONACCI}:{CHECKPOINT}", "value = 13",
                                  "Main (count=10)"], output)

    def test_lldb_attached_and_on_a_core(self):
        for target in (["-p", self.process.pid], [library.miniil(), "-c", self.core]):
            output = lldb(["bt"], *target)
            self.assert_run(WAITING_STACK, lldb_frames(output))
            self.assert_in_order([f"Term(index=7) at fibonacci.il:{CHECKPOINT}", "Main(count=10)"],
                                 output)

    def test_breakpoints_after_attaching(self):
        newline = scratch(self) / "newline"
        newline.write_text("\n")
        for debugger, hit in ((gdb, "Fibonacci (n=8)"), (lldb, "Fibonacci(n=8)")):
            with library.waiting_miniil() as process:
                # The debugger lets it go on, so that it cannot finish beforehand.
                shell = "shell" if debugger is gdb else "platform shell"
                output = debugger([f"b fibonacci.il:{line_of('bge recurse')}",
                                   f"{shell} cp {newline} /proc/{process.pid}/fd/0", "continue"],
                                  "-p", process.pid)
                self.assertIn(hit, output)

    def test_stack_shows_wrappers(self):
        frames = jitglass_json("stack", self.process.pid)["threads"][0]["frames"]
        self.assertEqual([(frame["kind"], frame["name"], frame["line"]) for frame in frames
                          if frame["kind"] != "native"],
                         [("wrapper", "pinvoke_checkpoint", None), ("jit", "Term", CHECKPOINT),
                          ("wrapper", "callback_Term", None), ("wrapper", "pinvoke_sum_over", None),
                          ("jit", "Main", line_of("call sum_over")),
                          ("wrapper", "callback_Main", None)])

    def test_lint_finds_nothing(self):
        self.assertEqual(jitglass_json("lint", "--strict", self.process.pid)["findings"], [])


class Perf(Case):
    def perf(self, folder, *args):
        # Its cache of build ids would land in the user's home.
        return run(require("perf"), *args, cwd=folder,
                   env={"HOME": str(folder), "JITDUMPDIR": str(folder)}).stdout

    def record(self, option):
        folder = scratch(self)
        record = ["record", "-e", "cpu-clock:u", "-k", "mono", "-N", "-o", "perf.data"]
        if run(require("perf"), *record, "true", cwd=folder, status=None).returncode != 0:
            self.skipTest("perf events are denied here")
        self.perf(folder, *record, library.miniil(), option, FIBONACCI, 35)
        return folder

    def test_jitdump_gives_names_and_lines(self):
        folder = self.record("--jitdump")
        self.perf(folder, "inject", "-j", "-i", "perf.data", "-o", "jitted.data")
        report = self.perf(folder, "report", "-i", "jitted.data", "--stdio", "-q",
                           "--sort", "symbol,srcline")
        shares = re.findall(r"([\d.]+)% +\[\.\] Fibonacci +fibonacci\.il:(\d+)", report)
        self.assertGreater(sum(float(share) for share, _ in shares), 80)
        lines = {int(line) for _, line in shares}
        self.assertGreater(len(lines), 4)
        self.assertLessEqual(lines, set(range(line_of(".method Fibonacci(n)"),
                                              line_of(".method Term(index)"))))

    def test_jitdump_alone_gives_stacks(self):
        with Process(library.program("jitdump-only", "jitdump_only.c"), ready="ready",
                     env={"JITDUMPDIR": str(scratch(self))}) as process:
            await_input_read(process.pid)
            thread, = jitglass_json("stack", process.pid)["threads"]
        self.assert_run(["wait_for_input", "f2", "call_second", "f1", "main"],
                        [frame["name"] or "?" for frame in thread["frames"]])

    def test_map_gives_names(self):
        folder = self.record("--perf-map")
        pid = self.perf(folder, "script", "-F", "pid").split()[0]
        self.addCleanup(Path(f"/tmp/perf-{pid}.map").unlink)
        report = self.perf(folder, "report", "--stdio", "-q", "--sort", "symbol")
        self.assertEqual(report.split()[2], "Fibonacci")


class InProcess(Case):
    def test_exceptions_cross_generated_frames(self):
        warnings = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
        program = library.program("exception", "exception.cpp", options=warnings)
        self.assertEqual(run(program).stdout, "caught\n")
        # The runtimes bring a libgcc of the generation that keeps its tables in a tree.
        for libgcc in sorted(CACHE.glob("*/lib/libgcc_s.so.1"))[:1]:
            self.assertEqual(run(program, env={"LD_PRELOAD": str(libgcc)}).stdout, "caught\n")

    def test_exceptions_with_a_static_unwinder(self):
        program = library.program("exception-static", "exception.cpp", static=True,
                                  options=["-static-libgcc", "-static-libstdc++"])
        self.assertEqual(run(program).stdout, "caught\n")

    def test_threads_and_signal_handlers_under_thread_sanitizer(self):
        source = library.SOURCES / "threads.c"
        folder = built("threads", [source, library.SOURCES / "caller.h", *library.LIBRARY_FILES],
                       lambda folder: run("cc", "-g", "-fsanitize=thread", "-D_GNU_SOURCE", "-I",
                                          ROOT / "include", "-I", ROOT / "lib", source,
                                          *(ROOT / "lib").rglob("*.c"),
                                          "-o", folder / "threads"))
        # ThreadSanitizer's fixed layout does not survive the widest address randomisation.
        allowed = run("setarch", "-R", "true", status=None).returncode == 0
        fixed = ["setarch", "-R"] if allowed else []
        done = run(*fixed, folder / "threads", env={"JITDUMPDIR": str(scratch(self))})
        self.assertEqual((done.stdout, done.stderr), ("0 wrong answers\n", ""))

    def test_random_functions_unwind_at_every_instruction_and_lint_clean(self):
        for seed in range(1, 5):
            folder = scratch(self)
            with self.subTest(seed), Process(random_functions(), seed, ready="ready",
                                             env={"JITDUMPDIR": str(folder)}) as process:
                self.assertGreater(int(process.facts("ready")[0][0]), 1000)
                for target in (process.pid, folder / f"jit-{process.pid}.dump"):
                    report = jitglass_json("lint", "--strict", target, status=None)
                    self.assertEqual(report["findings"], [])


class Installed(Case):
    def test_exports_and_dependencies(self):
        shared = library.prefix() / "lib" / "libjitglass.so"
        header = (library.prefix() / "include" / "jitglass" / "jitglass.h").read_text()
        declared = re.findall(r"^\w.*\b(jitglass_\w+)\(", header, re.M)
        exported = run("nm", "-Dj", "--defined-only", shared).stdout
        self.assertCountEqual(re.findall(r"^(\w+)@@JITGLASS_0$", exported, re.M),
                              declared + ["__jit_debug_descriptor", "__jit_debug_register_code"])
        needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", shared).stdout)
        self.assertLessEqual(set(needed), {"libc.so.6", "ld-linux-x86-64.so.2"})
        for name in run("nm", "-gj", "--defined-only", shared.with_suffix(".a")).stdout.split():
            self.assertRegex(name, r"^(jitglass_|jg_|__jit_debug_)")

    def test_cmake_package(self):
        folder = scratch(self)
        (folder / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.18)
            project(user C)
            find_package(jitglass 0.1 REQUIRED)
            foreach(kind jitglass static)
              add_executable(with_${{kind}} {library.SOURCES / "many.c"})
              target_link_libraries(with_${{kind}} jitglass::${{kind}})
            endforeach()""")
        run("cmake", ".", f"-DCMAKE_PREFIX_PATH={library.prefix()}", cwd=folder)
        run("cmake", "--build", folder)
        for kind in ("jitglass", "static"):
            self.assertIn("seconds", run(folder / f"with_{kind}", 10, 3).stdout)
        self.assertIn("__jit_debug_descriptor", run("nm", "-D", folder / "with_static").stdout)
