"""Which inlined call some code is from: in listings, `addr`, stacks, profiles and snapshots."""
import re
import unittest

from harness import (FIXTURES, Process, built, dotnet, jitglass, jitglass_json, line_of, require,
                     run, scratch)

SOURCE = FIXTURES / "inlining" / "Inlined.cs"
NATIVE = FIXTURES / "inlining" / "inlined.c"
OPTIMISED = {"DOTNET_TieredCompilation": "0"}
RECORDED = {**OPTIMISED, "DOTNET_RichDebugInfo": "1"}
INNER, MIDDLE = "Inlined.Inner(long)", "Inlined.Middle(long)"


def instructions(*args, **options):
    [method] = jitglass_json("disasm", *args, **options)["methods"]
    return method["instructions"]


def bare(name):
    return re.sub(r"<.*>$", "", name.split("(")[0]).rsplit(".", 1)[-1]


def saved_profile(case, command, env=None):
    path = scratch(case) / "profile.jitglass"
    jitglass("profile", "--save", path, "--", *command, env=env)
    return path


@dotnet.on_each_version
class Dotnet:
    @classmethod
    def setUpClass(cls):
        cls.assembly = dotnet.build(SOURCE)
        cls.process = dotnet.start(cls.version, cls.assembly, "events", env=RECORDED)
        cls.addClassCleanup(cls.process.close)
        cls.pid = cls.process.pid
        cls.rows = instructions(cls.pid, "Inlined.Spin")

    def row_with(self, number, rows=None):
        return next(row for row in rows or self.rows if number in row["text"])

    def test_each_marked_instruction_has_its_calls_and_its_own_line(self):
        for number, calls, comment in (("0x8484", [], "in Spin"), ("0x6262", [MIDDLE], "in Middle"),
                                       ("0x5151", [INNER, MIDDLE], "in Inner"),
                                       ("0x7373", [MIDDLE], "after Inner"),
                                       ("0xa6a6", [], "after Add")):
            row = self.row_with(number)
            self.assertEqual((row["inlined"], row["line"]),
                             (calls, line_of(SOURCE, f"// {comment}")), number)
        self.assertEqual([row["inlined"] for row in self.rows if row["text"] == "ret"][:1], [[]])

    def test_code_of_the_framework_has_the_line_that_calls_it(self):
        row = self.row_with("0x9595")
        self.assertEqual((row["inlined"], row["line"]),
                         (["System.Collections.Generic.List<int>.Add(int)"],
                          line_of(SOURCE, "// calls Add")))

    def test_the_methods_are_those_of_the_runtimes_events(self):
        self.assertEqual({bare(name) for row in self.rows for name in row["inlined"]},
                         {name for [name] in self.process.facts("inlined ")})

    def test_text_and_addr(self):
        text = jitglass("disasm", self.pid, "Inlined.Spin", "--source").stdout
        line = line_of(SOURCE, "// calls Middle")
        self.assertIn(f"; inlined at Inlined.cs:{line}: {MIDDLE} > {INNER}\n", text)
        self.assertIn("total = total * 0x5151 + i;", text)
        self.assertNotIn("inlined", jitglass("disasm", self.pid, "Spin", "--diffable").stdout)
        address = self.row_with("0x5151")["address"]
        [answer] = jitglass_json("addr", self.pid, address)["addresses"]
        self.assertEqual(answer["inlined"], [INNER, MIDDLE])
        text = jitglass("addr", self.pid, address).stdout
        self.assertEqual(re.findall(r"Inlined.cs:(\d+)", text),
                         [str(line_of(SOURCE, f"// {comment}"))
                          for comment in ("in Inner", "calls Inner", "calls Middle")])

    def test_stacks_and_snapshots(self):
        path = scratch(self) / "saved.jitglass"
        jitglass("snapshot", self.pid, "-o", path)
        self.assertEqual(instructions(path, "Inlined.Spin"), self.rows)
        for target in (self.pid, path):
            [thread] = jitglass_json("stack", target, "--thread", self.pid)["threads"]
            self.assertEqual(
                [(frame["name"], frame["inlined"], frame["line"]) for frame in thread["frames"]
                 if re.match(r"Inlined\.(Doze|Rest)", frame["name"] or "")],
                [("Inlined.Doze<int>(int[])", True, line_of(SOURCE, "// calls Block")),
                 ("Inlined.Rest()", False, line_of(SOURCE, "// calls Doze"))])

    def test_a_launch_records_it_and_has_the_same_code(self):
        command = dotnet.command(self.version, self.assembly, "once")
        on, off = (instructions("Inlined.Spin", "--diffable", "--", *command, env=env)
                   for env in (OPTIMISED, {**OPTIMISED, "DOTNET_RichDebugInfo": "0"}))
        self.assertEqual([row["text"] for row in on], [row["text"] for row in off])
        self.assertEqual(self.row_with("0x5151", on)["inlined"], [INNER, MIDDLE])
        self.assertFalse(any(row["inlined"] for row in off))


class Newest(unittest.TestCase):
    def test_an_assembly(self):
        rows = instructions(dotnet.build(SOURCE), "Inlined.Spin")
        self.assertIn([INNER, MIDDLE], [row["inlined"] for row in rows])

    def test_samples_count_for_the_inlined_method_in_profiles_and_exports(self):
        command = dotnet.command(dotnet.NEWEST, dotnet.build(SOURCE), "spin")
        path = saved_profile(self, command, OPTIMISED)
        shares = {bare(share["name"] or ""): share
                  for share in jitglass_json("profile", path)["methods"]}
        self.assertGreater(shares["Inner"]["self"], 10 * (shares["Spin"]["self"] + 1))
        self.assertGreaterEqual(shares["Middle"]["total"], shares["Inner"]["total"])
        self.assertGreaterEqual(shares["Spin"]["total"], shares["Middle"]["total"])
        self.assertRegex(jitglass("export", path, "--format", "folded").stdout,
                         rf"Inlined\.Spin\([^;]*;{re.escape(MIDDLE)};{re.escape(INNER)} \d")


class Native(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.program = built("inlined", [NATIVE], lambda folder: run(
            require("cc"), "-O2", "-g", "-no-pie", "-o", folder / "inlined", NATIVE)) / "inlined"

    def test_each_instruction_has_the_calls_that_addr2line_gives(self):
        with Process(self.program, ready="READY") as process:
            rows = instructions(process.pid, process.facts("spin ")[0][0])
        self.assertIn(["inner", "middle"], [row["inlined"] for row in rows])
        printed = run(require("addr2line"), "-afi", "-e", self.program,
                      *(row["address"] for row in rows)).stdout
        answers = [block.splitlines() for block in re.split(r"^0x\w+\n", printed, flags=re.M)[1:]]
        self.assertEqual([(row["inlined"], row["line"]) for row in rows],
                         [(lines[:-2:2], int(re.search(r":(\d+)", lines[1])[1]))
                          for lines in answers])

    def test_samples_count_for_the_inlined_function(self):
        path = saved_profile(self, [self.program, "300000000"])
        self.assertRegex(jitglass("export", path, "--format", "folded").stdout,
                         r";main;spin;middle;inner \d")
