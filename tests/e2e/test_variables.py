"""`stack --vars` and `disasm --vars`, against what the fixtures say of their own variables."""
import json
import re
import unittest

from harness import (FIXTURES, Process, built, dotnet, jitglass, jitglass_json, jits, mono, require,
                     run, scratch, thread_status, wait_until)
from harness.stacks import gdb

SOURCE = FIXTURES / "variables" / "Variables.cs"
STRUCTS = FIXTURES / "variables" / "Structs.cs"
PARKED = ("chain", "funclet", "closure", "registers", "loop", "emitted")
RECORDS = "--debug=mdb-optimizations"


def method_of(frame):
    """The fixture's own name for a frame's method."""
    name = (frame["name"] or "").removeprefix("(dynamic-method) ")
    if re.search(r"<Closure>b__|Closure>c__AnonStorey", name):
        return "lambda"
    machine = re.search(r"<(\w+)>(d__|c__).*MoveNext", name)
    return machine[1] if machine else re.sub(r"<.*>$", "", name.rsplit("(")[0]).rsplit(".")[-1]


def printed(process):
    """The values by method and name."""
    found = (line.split(" ", 3) for line in process.lines if line.startswith("var "))
    return {(method, name): value for _, method, name, value in found}


def frames_of(answer):
    return [frame for thread in answer["threads"] for frame in thread["frames"]]


def shown(answer):
    """(method, name, value) for each variable of each frame."""
    return [(method_of(frame), variable["name"], variable["value"])
            for frame in frames_of(answer) for variable in frame["variables"]]


def agrees(value, expected):
    """A struct may lack some of its fields."""
    pattern = re.escape(value).replace(r"=\ \?", r"=\ .+")
    return re.fullmatch(pattern, expected) is not None


def settle(process):
    def is_parked():
        names, states = thread_status(process.pid, "Name"), thread_status(process.pid, "State")
        return all(states.get(tid) == "S" for tid, name in names.items() if name in PARKED)
    wait_until(is_parked, "the threads are parked")
    jits.await_input_read(process.pid)
    return process


class Checks:
    def check(self, process, answer, unassigned=()):
        """Asserts that no value is wrong, and gives the printed variables that have none."""
        expected, missing = printed(process), set(printed(process))
        for method, name, value in shown(answer):
            if (method, name) in expected and value is not None:
                self.assertTrue(agrees(value, expected[method, name])
                                or (method, name, value) in unassigned,
                                f"{method}: {name} = {value}, not {expected[method, name]}")
                if "?" not in value:
                    missing.discard((method, name))
        return missing

    def look(self, process, *words, **options):
        return self.check(process, jitglass_json("stack", "--vars", *words or [process.pid]),
                          **options)

    def thread(self, process, name):
        return next(tid for tid, found in thread_status(process.pid, "Name").items()
                    if found == name)

    def check_each_step(self, process):
        """gdb steps through a loop and its call, and reads each place on the way."""
        process.send("spin", until="OK")
        tid = self.thread(process, "spin")
        wait_until(lambda: jitglass("methods", process.pid, "Variables.Leaf", status=None)
                   .returncode == 0, "Leaf is compiled")
        methods = jitglass_json("disasm", "--vars", process.pid, "Variables.Leaf", "--tier", "all")
        request = scratch(self) / "request.json"
        request.write_text(json.dumps({"tid": tid, "methods": methods["methods"]}))
        steps = gdb("--readnever", "-p", process.pid, "-ex", f"python request = '{request}'",
                    "-x", FIXTURES / "variables" / "step.py").stdout
        expected, seen = printed(process), set()
        for offset, name, value in re.findall(r"^place (\d+) (\w+) (.*)$", steps, re.M):
            if (name, value) != ("local", "0"):
                self.assertEqual(value, expected["Leaf", name], f"{name} at +{offset}")
                seen.add((int(offset) == 0, name))
        self.assertLessEqual({(True, "first"), (True, "second"), (True, "h"), (False, "first"),
                              (False, "second"), (False, "h")}, seen)
        for _ in range(5):
            self.look(process, "--thread", tid, process.pid, unassigned=[("Leaf", "local", "0")])

    def check_while_collecting(self, process):
        process.send("churn", until="OK")
        for _ in range(8):
            self.look(process, unassigned=[("Leaf", "local", "0")])


def unoptimised():
    return dotnet.build(SOURCE, options=("-debug:portable",))


def reasons(answer):
    return {frame["variables_missing"] for frame in frames_of(answer)} - {None}


# The DynamicMethod assigns this one, so the calling convention does not tell where it is.
ASSIGNED = {("Made", "arg2")}


@dotnet.on_each_version
class DotNet(Checks):
    def start(self, assembly, **env):
        process = dotnet.start(self.version, assembly, env=env)
        self.addCleanup(process.close)
        return settle(process)

    def test_unoptimised_code_lacks_no_value(self):
        process = self.start(unoptimised())
        process.send("gc", until="OK")
        answer = jitglass_json("stack", "--vars", process.pid)
        self.assertEqual(self.check(process, answer), ASSIGNED)
        self.assertNotIn(("Scopes", "gone"), [found[:2] for found in shown(answer)])
        self.assertEqual(shown(answer).count(("Funclet", "stage", "42")), 2)
        self.assertTrue(any("TrackDynamicMethodDebugInfo" in why for why in reasons(answer)))
        self.check_each_step(process)

    def test_optimised_code_shows_no_wrong_value(self):
        process = self.start(dotnet.build(SOURCE), DOTNET_TieredCompilation="0")
        process.send("gc", until="OK")
        missing = self.look(process)
        # What is missing is a struct or has its address taken, or is in a closure.
        self.assertLessEqual(missing, ASSIGNED | {
            ("Closure", "level"), ("Closure", "note"), ("Numbers", "none"), ("Numbers", "price"),
            ("Numbers", "some"), ("Objects", "counter"), ("Structs", "copy"),
            ("Structs", "mixed"), ("Structs", "sack")})
        self.check_each_step(process)
        self.check_while_collecting(process)

    def test_a_struct_that_was_taken_apart_shows_no_stale_field(self):
        with dotnet.start(self.version, dotnet.build(STRUCTS),
                          env={"DOTNET_TieredCompilation": "0"}) as process:
            jits.await_input_read(process.pid)
            answer = jitglass_json("stack", "--vars", process.pid)
            self.check(process, answer)
        self.assertIn(("Moved", "untouched", printed(process)["Moved", "untouched"]), shown(answer))
        labelled, = (value for _, name, value in shown(answer) if name == "labelled")
        self.assertEqual(labelled, '{First = ?, Count = 7, Last = "last"}')

    def test_tiered_code_with_a_frame_that_was_replaced(self):
        process = self.start(dotnet.build(SOURCE))
        process.send("gc", until="OK")
        answer = jitglass_json("stack", "--vars", process.pid)
        self.assertEqual(self.check(process, answer),
                         ASSIGNED | {("Closure", "level"), ("Closure", "note")})
        tiers = jitglass_json("methods", process.pid, "Variables.Loop")["methods"]
        self.assertIn("osr", [method["tier"] for method in tiers])
        self.assertIn(("ReadLine", "this", "System.IO.StreamReader"), shown(answer))
        method, = jitglass_json("disasm", "--vars", process.pid, "System.IO.StreamReader.ReadLine",
                                "--tier", "precompiled")["methods"]
        self.assertIn(("local", "string"), [(found["kind"], found["type"])
                                            for found in method["variables"] if found["places"]])


class OneDotNet(Checks, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.process = dotnet.start(dotnet.NEWEST, dotnet.build(SOURCE),
                                   env={"DOTNET_TieredCompilation": "0"})
        cls.addClassCleanup(cls.process.close)
        settle(cls.process)

    def snapshot(self, target, *options):
        path = scratch(self) / "saved.jitglass"
        jitglass("snapshot", target, "-o", path, *options)
        return path

    def test_a_float_in_the_innermost_frame_live_and_in_a_core(self):
        with dotnet.start(dotnet.NEWEST, dotnet.build(SOURCE),
                          env={"DOTNET_TieredCompilation": "0"}) as process:
            settle(process).send("floats", until="OK")
            tid = self.thread(process, "floats")

            def innermost(target):
                return frames_of(jitglass_json("stack", "--vars", "-t", tid, target))[0]
            wait_until(lambda: any((found["location"] or "").startswith("xmm")
                                   for found in innermost(process.pid)["variables"]),
                       "the loop runs")
            core = scratch(self) / "core"
            run(dotnet.framework() / "createdump", "-f", core, process.pid)
            for target in (process.pid, core):
                factor = innermost(target)["variables"][0]
                self.assertEqual((factor["name"], factor["value"]), ("factor", "1.25"))
            self.assertEqual(self.look(process, core), self.look(process))

    def test_elements_of_inline_arrays_and_vectors(self):
        with dotnet.start(dotnet.NEWEST,
                          dotnet.build(STRUCTS, options=("-debug:portable", "-d:NET"))) as process:
            jits.await_input_read(process.pid)
            self.assertEqual(self.look(process), set())
            last, = jitglass_json("disasm", process.pid, "Structs.Last")["methods"]
        self.assertEqual({row["refers_to"] for row in last["instructions"]
                          if row["text"].startswith("movsx")} - {None}, {"Packet.Words[]"})

    def test_an_iterator_shows_no_local_that_it_has_lost_or_replaced(self):
        for options in (("-optimize", "-debug:portable"), ("-optimize",)):
            with dotnet.start(dotnet.NEWEST, dotnet.build(STRUCTS, options=options)) as process:
                jits.await_input_read(process.pid)
                answer = jitglass_json("stack", "--vars", process.pid)
            self.check(process, answer)
            values = {name: value for method, name, value in shown(answer) if method == "Resumed"}
            self.assertNotIn("first", values)
            self.assertLessEqual(({"early": None} if len(options) > 1
                                  else {"<first>5__2": "22"}).items(), values.items())

    def test_text_says_each_reason_once(self):
        text = jitglass("stack", "--vars", self.process.pid).stdout
        self.assertRegex(text, r'\n +arg +string +name = "spelt\\nflour"\n')
        self.assertEqual(text.count("DOTNET_TrackDynamicMethodDebugInfo=1"), 1)

    def test_without_the_option_there_are_none(self):
        for frame in frames_of(jitglass_json("stack", self.process.pid)):
            self.assertNotIn("variables", frame)

    def test_listings_name_variables_and_their_fields(self):
        for target in (self.process.pid, self.snapshot(self.process.pid)):
            tax, = jitglass_json("disasm", "--vars", target, "Variables.Tax")["methods"]
            self.assertEqual({name for row in tax["instructions"] for name in row["variables"]},
                             {"rate", "this.Net"})
            self.assertRegex(jitglass("disasm", "--vars", target, "Made").stdout,
                             r"mov \w+, edi +; arg0\n")

    def test_a_snapshot_has_values_only_with_data(self):
        live = jitglass_json("stack", "--vars", self.process.pid)
        with_data = self.snapshot(self.process.pid, "--with-data")
        self.assertEqual(shown(jitglass_json("stack", "--vars", with_data)), shown(live))
        for path in (self.snapshot(self.process.pid), self.snapshot(with_data)):
            answer = jitglass_json("stack", "--vars", path)
            self.assertEqual(shown(answer), [(*found[:2], None) for found in shown(live)])
            self.assertTrue(any("--with-data" in why for why in reasons(answer)))
            self.assertNotIn(printed(self.process)["Loop", "sum"].encode(), path.read_bytes())

    def test_format_1_opens(self):
        answer = jitglass_json("stack", "--vars", FIXTURES / "snapshot" / "format-1.jitglass")
        self.assertTrue(frames_of(answer))
        self.assertEqual(shown(answer), [])

    def test_a_launched_program_that_crashes(self):
        answer = jitglass_json("stack", "--vars", "--",
                               *dotnet.command(dotnet.NEWEST, unoptimised(), "throw"), status=None)
        self.assertLessEqual({("Fail", "code", "5"), ("Main", "args", "string[1]")},
                             set(shown(answer)))


class Mono(Checks, unittest.TestCase):
    def start(self, version, assembly, *options):
        process = Process(mono.runtime(version).program, *options, assembly, ready="READY",
                          env=mono.ENV)
        self.addCleanup(process.close)
        settle(process).send("gc", until="OK")
        return process

    def test_recorded_variables_lack_no_value(self):
        for version, compiler in zip(mono.VERSIONS, (mono.mcs, mono.csc)):
            with self.subTest(version=version):
                assembly = mono.compiled(SOURCE, "-optimize-", compiler=compiler)
                process = self.start(version, assembly, RECORDS)
                self.assertEqual(self.look(process), set())
                self.check_each_step(process)
                process.close()

    def test_generic_structs_without_a_vtable_and_a_fixed_buffer(self):
        for version in mono.VERSIONS:
            with Process(mono.runtime(version).program, RECORDS,
                         mono.compiled(STRUCTS, "-optimize-"), ready="READY") as process:
                jits.await_input_read(process.pid)
                self.assertEqual(self.look(process), set())

    def test_without_a_record_arguments_are_followed(self):
        process = self.start("6.12", mono.compiled(SOURCE, "-optimize-"), "--debug")
        answer = jitglass_json("stack", "--vars", process.pid)
        missing = self.check(process, answer)
        self.assertFalse(missing & {("Made", "arg1"), ("Structs", "sack"), ("Numbers", "ratio")})
        self.assertIn(("Numbers", "half"), missing)
        self.assertTrue(any(RECORDS in why for why in reasons(answer)))
        self.check_each_step(process)
        self.check_while_collecting(process)

    def test_a_launch_switches_the_record_on(self):
        answer = jitglass_json("stack", "--vars", "--", mono.runtime().program,
                               mono.compiled(SOURCE, "-optimize-"), "break", status=None)
        self.assertIn(("Stop", "length", "5"), shown(answer))


class JitObjects(unittest.TestCase):
    def start(self, *options):
        source = FIXTURES / "variables" / "locals.c"
        folder = built("jit-locals" + "".join(options), [source], lambda folder: run(
            require("clang"), *options, "-S", "-emit-llvm", "-o", folder / "locals.ll", source))
        process = Process(require("lli"), "-jit-kind=mcjit", options[0], folder / "locals.ll",
                          ready="READY")
        self.addCleanup(process.close)
        jits.await_input_read(process.pid)
        return process

    def test_values_equal_gdbs(self):
        for options in (("-O0", "-gdwarf-4"), ("-O2", "-gdwarf-4"), ("-O2", "-gdwarf-5")):
            with self.subTest(options=options):
                process = self.start(*options)
                ours = set(shown(jitglass_json("stack", "--vars", process.pid)))
                text = gdb("-p", process.pid, "-x", FIXTURES / "variables" / "frames.py").stdout
                theirs = set(map(tuple, json.loads(re.search("^values (.*)", text, re.M)[1])))
                self.assertEqual({found[:2] for found in ours}, {found[:2] for found in theirs})
                # gdb does not cut a bool to the one bit that DWARF 5's DW_OP_convert names.
                self.assertLessEqual(ours - theirs, {("outer", "open", None)}
                                     if "-gdwarf-5" in options else set())
                self.assertLessEqual({("inner", "scaled", "8000"), ("outer", "index", "7")}, ours)
