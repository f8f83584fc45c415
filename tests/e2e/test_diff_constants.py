"""`diff` finds a change that is only in data, and none where a value is new in each process."""
import re
import shutil
import sqlite3
import struct
import unittest
from contextlib import closing

from harness import FIXTURES, Process, built, dotnet, jitglass, jitglass_json, mono, require, run
from harness import scratch

SOURCE = FIXTURES / "diff" / "Edits.cs"
SELECTED = ("--method", "Edited.*", "--method", "Kept.*", "--method", "Person.*")
EDITED_EVERYWHERE = {
    "Double", "LastBit", "Float", "Compared", "Integer", "Wide", "LikeAnAddress", "Mixed",
    "Decimal", "Text", "LongText", "AddressInText", "get_Bytes", "Array", "ShortArray", "Utf8",
    "Switch", "Caught", "Floats", "Pinned"}
EDITED_ON_DOTNET = EDITED_EVERYWHERE | {"Table", "Vector", "Broadcast", "WideTable", "Unrolled",
                                        "get_Digits", "Digit", "Sliced", "OtherSlice", "LongSpan",
                                        "Find"}
OPTIMISED = {"DOTNET_TieredCompilation": "0"}


def for_dotnet(edited):
    return dotnet.build(SOURCE, options=("-optimize", *["-define:EDITED"] * edited))


def for_mono(edited):
    framework = mono.runtime().framework
    return built(f"mono-Edits-{edited}", [SOURCE], lambda folder: run(
        *dotnet.csc(), "-unsafe", "-optimize", "-define:MONO", *["-define:EDITED"] * edited,
        f"-r:{framework}/mscorlib.dll", f"-r:{framework}/System.Numerics.dll",
        f"-out:{folder}/Edits.exe", SOURCE)) / "Edits.exe"


def changes(before, after, selected=SELECTED, same=5):
    """The removed and added lines of each method that differs, by its bare name."""
    answer = jitglass_json("diff", before, after, *selected, status=(0, 1))
    assert not answer["partial"], answer["warnings"]
    assert answer["unchanged"] >= same, answer
    return {method["name"].split("(")[0].removeprefix("Edited."):
            {change: "\n".join(" ".join(filter(None, map(line.get, ("region", "text", "comment"))))
                               for line in method["lines"] if line["change"] == change)
             for change in ("removed", "added")} for method in answer["methods"]}


def snapshot_of(case, process):
    path = scratch(case) / "saved.jitglass"
    jitglass("snapshot", process.pid, "-o", path)
    return path


class Checks:
    def check_values(self, found, values):
        for name, (before, after) in values.items():
            with self.subTest(name):
                self.assertIn(before, found[name]["removed"])
                self.assertIn(after, found[name]["added"])

    def check_edits(self, before, after, edited):
        found = changes(before, after)
        self.assertEqual(set(found), edited)
        self.check_values(found, {
            "Double": ("0.0625", "0.1875"), "Float": ("1.5", "2.5"),
            "LastBit": ("<0.3>", "<0.30000000000000004>"), "LongText": ('789a"', '789b"'),
            "get_Bytes": ("46 47 48", "46 ab 48"), "Utf8": ("text/yaml", "text/html"),
            "Array": (struct.pack("<i", 690).hex(" "), struct.pack("<i", 691).hex(" ")),
            "Caught": ("OverflowException", "FormatException")})
        return found

    def check_cases(self, found):
        """Keys 4 and 5 have changed places."""
        before, after = (re.search("cases: (.*)", found["Switch"][change])[1].split(", ")
                         for change in ("removed", "added"))
        self.assertEqual(before[4:], before[:4])
        self.assertEqual(after, before[:4] + [before[i] for i in (1, 0, 2, 3)])


class Assemblies(Checks, unittest.TestCase):
    def test_each_edit_is_found_on_dotnet(self):
        found = self.check_edits(for_dotnet(False), for_dotnet(True), EDITED_ON_DOTNET)
        self.check_cases(found)
        self.check_values(found, {"Vector": ("{1, 2, 3, 4}", "{1, 2, 3, 5}"),
                                  "Digit": ('"0123456789a"[0..]', '"0123456789b"[0..]'),
                                  "LongSpan": ('789a"', '789b"'),
                                  "Floats": ("{1, 2, 3, 4.5}", "{1, 2, 4, 4.5}")})

    def test_each_edit_is_found_on_mono(self):
        self.check_cases(self.check_edits(for_mono(False), for_mono(True), EDITED_EVERYWHERE))

    def test_an_assembly_equals_itself(self):
        for assembly, selected in (
                (for_dotnet(False), SELECTED), (for_mono(False), SELECTED),
                (dotnet.framework() / "System.Net.Primitives.dll", ("--method", "*GetHashCode")),
                (mono.runtime().framework / "mscorlib.dll",
                 ("--method", "System.HashCode.*", "--method", "System.ValueTuple.*",
                  "--method", "System.Char.*", "--method", "System.Version.*",
                  "--method", "DecCalc.VarDecFromR*"))):
            with self.subTest(assembly.name):
                self.assertEqual(changes(assembly, assembly, selected), {})

    def test_listings_give_the_values(self):
        for assembly in for_dotnet(False), for_mono(False):
            methods = jitglass_json("disasm", assembly, "Kept.*")["methods"]
            said = {method["name"].split("(")[0]:
                    [row["refers_to"] for row in method["instructions"] if row["refers_to"]]
                    for method in methods}
            self.assertEqual(said["Kept.Double"], ["0.19"])
            self.assertIn("9 bytes: 09 08 07 06 05 04 03 02 01", said["Kept.get_Bytes"])
            self.assertEqual([text for text in said["Kept.Variable"] if text[0].isdigit()], [])


@dotnet.on_each_version
class Dotnet(Checks):
    def start(self, edited, *args, env=OPTIMISED):
        return self.enterContext(dotnet.start(self.version, for_dotnet(edited), *args, env=env))

    def test_processes_and_snapshots(self):
        before, after = self.start(False), self.start(True)
        self.check_cases(self.check_edits(before.pid, after.pid, EDITED_ON_DOTNET))
        saved = snapshot_of(self, before)
        self.check_cases(self.check_edits(saved, after.pid, EDITED_ON_DOTNET))
        # In another order, thread statics get other indexes and offsets.
        self.assertEqual(changes(saved, self.start(False, "reversed").pid), {})

    def test_code_that_is_not_optimised(self):
        before, after = self.start(False, env={}), self.start(True, env={})
        # Some call get_Bytes() or get_Digits() now.
        self.check_edits(before.pid, after.pid, EDITED_ON_DOTNET - {"Table", "Digit", "Sliced"})
        self.assertEqual(changes(before.pid, self.start(False, "reversed", env={}).pid), {})


class Files(Checks, unittest.TestCase):
    def start(self, edited):
        return self.enterContext(dotnet.start(dotnet.NEWEST, for_dotnet(edited), env=OPTIMISED))

    def test_a_core(self):
        core = scratch(self) / "core"
        run(dotnet.framework() / "createdump", "--withheap", "-f", core, self.start(False).pid)
        self.check_cases(self.check_edits(core, self.start(True).pid, EDITED_ON_DOTNET))

    def test_a_snapshot_of_format_1_is_said_to_lack_constants(self):
        old = snapshot_of(self, self.start(False))
        with closing(sqlite3.connect(old)) as db:
            db.executescript("DROP TABLE constants; DROP TABLE table_checksums; "
                             "PRAGMA user_version = 1")
        answer = jitglass_json("diff", old, self.start(False).pid, *SELECTED)
        self.assertTrue(answer["partial"])
        self.assertIn("not compared", " ".join(answer["warnings"]))
        methods = jitglass_json("diff", old, self.start(True).pid, *SELECTED, status=1)["methods"]
        names = {method["name"] for method in methods}
        self.assertIn("Edited.Integer(int)", names)
        self.assertEqual([name for name in names if not name.startswith("Edited.")], [])


class ReadyToRun(unittest.TestCase):
    """No compiler of ReadyToRun is at hand, so a library of the framework is edited in a copy."""

    def test_an_edited_constant_and_table(self):
        folder = scratch(self)
        copy = folder / "shared" / "Microsoft.NETCore.App" / dotnet.framework().name
        copy.mkdir(parents=True)
        for file in dotnet.framework().iterdir():
            (copy / file.name).symlink_to(file)
        shutil.copy(dotnet.host(), folder)
        (folder / "host").symlink_to(dotnet.root() / "host")
        library = copy / "System.Runtime.Numerics.dll"
        image = library.read_bytes()
        library.unlink()
        # Complex.Log10() has 1 / ln(10), and the formatter has the powers of ten.
        for old, new in ((struct.pack("<d", 0.43429448190325), struct.pack("<d", 0.4375)),
                         (struct.pack("<3I", 10**6, 10**7, 10**8), struct.pack("<3I", 1, 2, 3))):
            self.assertIn(old, image)
            image = image.replace(old, new)
        library.write_bytes(image)
        command = dotnet.command(dotnet.NEWEST, for_dotnet(False))
        before, after = (self.enterContext(dotnet.DotnetProcess(host, *command[1:], ready="READY"))
                         for host in (command[0], folder / "dotnet"))
        found = changes(before.pid, after.pid,
                        ("--method", "System.Numerics.Complex.*", "--method", "System.Number.*"))
        self.assertIn("0.4375", found["System.Numerics.Complex.Log10"]["added"])
        self.assertIn("01 00 00 00 02 00", "".join(lines["added"] for lines in found.values()))


class Mono(Checks, unittest.TestCase):
    def start(self, program, *args, version="6.8"):
        return self.enterContext(Process(mono.runtime(version).program, program, *args,
                                         ready="READY", env=mono.ENV))

    def test_processes_and_snapshots(self):
        for version in mono.VERSIONS:
            saved = snapshot_of(self, self.start(for_mono(False), version=version))
            after = self.start(for_mono(True), version=version)
            self.check_cases(self.check_edits(saved, after.pid, EDITED_EVERYWHERE))
            # In another order, interfaces get other ids, and thread statics other offsets.
            again = self.start(for_mono(False), "reversed", version=version)
            self.assertEqual(changes(saved, again.pid), {})

    def test_precompiled(self):
        pids = []
        for edited in False, True:
            program = shutil.copy(for_mono(edited), scratch(self))
            run(mono.runtime().program, "--aot", program)
            pids.append(self.start(program).pid)
        self.check_cases(self.check_edits(*pids, EDITED_EVERYWHERE))


class Llvm(Checks, unittest.TestCase):
    def start(self, kind, step):
        ir = scratch(self) / "edits.ll"
        run(require("clang"), "-O1", "-g", "-S", "-emit-llvm", f"-DSTEP={step}", "-o", ir,
            SOURCE.with_name("edits.c"))
        return self.enterContext(Process(require("lli"), f"-jit-kind={kind}", ir, ready="READY"))

    def test_constants_differ_and_variables_do_not(self):
        for kind in "mcjit", "orc":
            with self.subTest(kind):
                found = changes(self.start(kind, 0).pid, self.start(kind, 1).pid, (), same=2)
                self.assertEqual(set(found), {"scaled", "shifted", "chosen"})
                self.check_values(found, {"scaled": ("0.0625", "1.0625"),
                                          "shifted": ("{1, 2, 3, 4}", "{1, 2, 3, 5}")})
                self.check_cases({"Switch": found["chosen"]})

    def test_a_string_is_shown_and_counts_as_data(self):
        for kind in "mcjit", "orc":
            with self.subTest(kind):
                process = self.start(kind, 0)
                self.assertIn('; "READY"\n', jitglass("disasm", process.pid, "main").stdout)
                saved = scratch(self) / "saved.jitglass"
                jitglass("snapshot", process.pid, "-o", saved)
                self.assertIn("; (string withheld)\n", jitglass("disasm", saved, "main").stdout)


class Generated:
    SOURCE = SOURCE.with_name("Generated.cs")

    @classmethod
    def setUpClass(cls):
        cls.first, cls.reversed, cls.edited = (
            cls.enterClassContext(cls.start(*args)).pid
            for args in ([], ["reversed"], ["reversed", "edited"]))

    def test_namesakes_are_paired_by_their_code(self):
        self.assertEqual(changes(self.first, self.reversed, ("--method", "*Twin*"), same=3), {})
        [lines] = changes(self.first, self.edited, ("--method", "*Twin*"), same=2).values()
        self.assertEqual((lines["removed"][-4:], lines["added"][-4:]), (hex(33), hex(44)))

    def test_emitted_data_is_compared(self):
        selected = ("--method", "Tables.*")
        self.assertEqual(changes(self.first, self.reversed, selected, same=3), {})
        found = changes(self.first, self.edited, selected, same=1)
        self.assertEqual(set(found), {"Tables.Indexed", "Tables.Copied"})
        self.check_values(found, {name: (" dd ", " ee ") for name in found})

    def test_a_snapshot_says_that_it_lacks_emitted_data(self):
        saved = scratch(self) / "saved"
        jitglass("snapshot", self.first, "-o", saved)
        self.assertNotIn(bytes(range(27, 130, 7)), saved.read_bytes())
        answer = jitglass_json("diff", saved, self.edited, "--method", "Tables.*")
        self.assertIn("3 methods are unreadable or withheld", " ".join(answer["warnings"]))


@dotnet.on_each_version
class GeneratedOnDotnet(Generated, Checks):
    @classmethod
    def start(cls, *args):
        return dotnet.start(cls.version, dotnet.build(cls.SOURCE), *args)


class GeneratedOnMono68(Generated, Checks, unittest.TestCase):
    version = "6.8"

    @classmethod
    def start(cls, *args):
        return Process(mono.runtime(cls.version).program, mono.compiled(cls.SOURCE), *args,
                       ready="READY", env=mono.ENV)


class GeneratedOnMono612(GeneratedOnMono68):
    version = "6.12"
