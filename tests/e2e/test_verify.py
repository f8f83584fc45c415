"""`verify` on files and folders: references, exit codes, CI options, bad input, real libraries."""
import json
import shutil
import struct
import unittest

from harness import cil, dotnet, jitglass, jitglass_json, mono, require, run, sarif, scratch

LINES = cil.SOURCES / "Lines.cs"


def case(name):
    return cil.cases_folder() / f"{name}.dll"


def without_cli_header(image):
    """The same PE file as a native library."""
    directories = struct.unpack_from("<I", image, 0x3c)[0] + 24 + 96
    return image[:directories + 14 * 8] + bytes(8) + image[directories + 15 * 8:]


class Answers(unittest.TestCase):
    def test_exit_codes(self):
        jitglass("verify", case("stack-join-common-base"))
        jitglass("verify", case("operand-castclass-missing"))
        jitglass("verify", case("operand-castclass-missing"), "--strict", status=1)
        jitglass("verify", case("operand-box-missing"), status=1)
        jitglass("verify", case("yield-pointer-on-stack"))
        jitglass("verify", case("yield-pointer-on-stack"), "--yield", "Cases::Yield", status=1)

    def test_the_text_of_a_finding(self):
        done = jitglass("verify", "ptrfield-ldflda-int32.dll", cwd=cil.cases_folder(), status=1)
        self.assertEqual(done.stdout.splitlines()[:4], [
            "ptrfield-ldflda-int32.dll: Cases.SaveToFrame(Frame, Script) IL_0007: invalid: a "
            "managed pointer into the heap is stored in an int32 field [pointer-in-integer]",
            "    IL_0002  ldflda  int32 Script::counter   makes an int32& into the heap",
            "    IL_0007  stfld   int32 Frame::slot0      needs an int32",
            "  Keep the pointer in a local of type int32&, or store the object and repeat ldflda "
            "later."])
        self.assertIn("3 methods: 2 ok, 0 unverifiable, 1 invalid, 0 unchecked", done.stdout)

    def test_method_selects(self):
        result = jitglass_json("verify", case("operand-box-missing"), "--method", "Store")
        self.assertEqual(result["summary"]["methods"], 1)
        done = jitglass("verify", case("operand-box-missing"), "--method", "Recrod", status=1)
        self.assertIn("Cases.Record(int)", done.stderr)

    def test_a_yield_that_is_never_called_is_pointed_out(self):
        result = jitglass_json("verify", case("yield-pointer-on-stack"), "--yield", "Yeild")
        self.assertIn("no call matches --yield", result["warnings"][0])

    def test_ignore(self):
        result = jitglass_json("verify", case("operand-box-missing"), "--ignore", "missing-box")
        self.assertEqual([found["suppressed_by"] for found in result["findings"]], ["ignore"])
        jitglass("verify", case("operand-box-missing"), "--ignore", "missing-cast", status=1)
        done = jitglass("verify", case("operand-box-missing"), "--ignore", "box", status=2)
        self.assertIn("no rule 'box'", done.stderr)

    def test_a_baseline_passes_old_findings_where_they_have_moved_but_no_new_ones(self):
        folder = scratch(self)
        source = (cil.SOURCES / "cases" / "operand-box-missing.il").read_text()
        call = "call void Cases::Store(object)"

        def verify(text, *options, status):
            (folder / "a.il").write_text(text)
            assembly = cil.ilasm(folder / "a.il", folder / "a.dll")
            return jitglass("verify", assembly, *options, status=status)
        verify(source, "--json", "-o", folder / "known.json", status=1)
        known = ("--baseline", folder / "known.json")
        verify(source.replace(call, f"nop {call}"), *known, status=0)
        done = verify(source.replace(call, f"{call} ldarg.0 {call}"), *known, status=1)
        self.assertEqual(done.stdout.count("[missing-box]"), 1)
        self.assertIn("not JSON", verify(source, "--baseline", folder / "a.il", status=2).stderr)

    def test_sarif_follows_the_schema(self):
        log = jitglass("verify", "--sarif", "--ignore", "missing-box", cil.assembled("rules"),
                       mono.compiled(LINES, suffix=".dll"), status=1).stdout
        self.assertEqual(sarif.faults(log), [])
        self.assertNotEqual(sarif.faults(log.replace('"error"', '"fatal"')), [])
        levels = {result["ruleId"]: result["level"]
                  for result in json.loads(log)["runs"][0]["results"]}
        self.assertEqual((levels["stack-underflow"], levels["missing-cast"]), ("error", "note"))


class SourceLines(unittest.TestCase):
    def line_of_read(self, assembly):
        result = jitglass_json("verify", assembly, "--method", "Read")
        return result["findings"][0]["file"], result["findings"][0]["line"], result["warnings"]

    def test_each_kind_of_symbol_file(self):
        line = 1 + next(number for number, text in enumerate(LINES.read_text().splitlines())
                        if "the unverifiable line" in text)
        for assembly in (mono.compiled(LINES, suffix=".dll"),
                         dotnet.build(LINES, options=("-target:library", "-debug:portable")),
                         dotnet.build(LINES, options=("-target:library", "-debug:embedded"))):
            with self.subTest(assembly):
                self.assertEqual(self.line_of_read(assembly), (str(LINES), line, []))

    def test_a_pdb_of_another_build_is_not_believed(self):
        assembly = dotnet.build(LINES, options=("-target:library", "-debug:portable"))
        copy = scratch(self) / assembly.name
        # Where the compiler wrote the right one must not be found either.
        copy.write_bytes(assembly.read_bytes().replace(b"Lines.pdb", b"Other.pdb"))
        pdb = bytearray(assembly.with_suffix(".pdb").read_bytes())
        header = pdb.index(b"#Pdb")
        pdb[struct.unpack_from("<I", pdb, header - 8)[0]] ^= 1
        copy.with_suffix(".pdb").write_bytes(pdb)
        file, _, warnings = self.line_of_read(copy)
        self.assertIsNone(file)
        self.assertIn("another build", warnings[0])


class References(unittest.TestCase):
    LIBRARY = """.assembly extern mscorlib {} .assembly Tools {}
        .class public Tool extends [mscorlib]System.Object
        { .method public static void Run(string s) { ret } }"""
    USER = """.assembly extern mscorlib {} .assembly extern Tools {} .assembly User {}
        .class public User extends [mscorlib]System.Object
        { .method public static void Main() { ldnull call void [Tools]Tool::Run(string) ret } }"""

    def test_a_missing_one_is_named_until_it_is_found(self):
        folder = scratch(self)
        (folder / "lib").mkdir()
        for path, text in (("lib/renamed", self.LIBRARY), ("User", self.USER)):
            (folder / f"{path}.il").write_text(text)
            cil.ilasm(folder / f"{path}.il", folder / f"{path}.dll")
        user = folder / "User.dll"
        result = jitglass_json("verify", user, status=2)
        self.assertEqual((result["summary"]["unchecked"], result["summary"]["ok"]), (1, 0))
        self.assertIn("Tools", result["findings"][0]["message"])
        jitglass("verify", user, "--allow-unchecked")
        jitglass("verify", user, "-r", folder / "lib" / "renamed.dll")
        (folder / "lib" / "renamed.dll").rename(folder / "lib" / "Tools.dll")
        jitglass("verify", user, "-r", folder / "lib")
        shutil.copy(folder / "lib" / "Tools.dll", folder)
        jitglass("verify", user)
        self.assertIn("nowhere", jitglass("verify", user, "-r", "nowhere", status=2).stderr)


class BadInput(unittest.TestCase):
    def setUp(self):
        self.folder = scratch(self)
        image = case("stack-join-common-base").read_bytes()
        self.bad = {"empty.dll": (b"", "empty"), "cut.dll": (image[:700], "cut off"),
                    "native.dll": (without_cli_header(image), "native"),
                    "text.dll": (b"hello", "not a .NET assembly"),
                    "scrambled.dll": (image.replace(b"BSJB", b"XXXX"), "metadata")}

    def test_each_gets_its_own_message(self):
        for name, (content, words) in self.bad.items():
            (self.folder / name).write_bytes(content)
            with self.subTest(name):
                message = jitglass("verify", self.folder / name, status=2).stderr
                self.assertIn(name, message)
                self.assertIn(words, message)

    def test_one_bad_file_does_not_stop_a_folder(self):
        shutil.copy(case("stack-join-common-base"), self.folder)
        (self.folder / "native.dll").write_bytes(self.bad["native.dll"][0])
        self.assertFalse(jitglass_json("verify", self.folder)["partial"])
        (self.folder / "cut.dll").write_bytes(self.bad["cut.dll"][0])
        result = jitglass_json("verify", self.folder, status=2)
        self.assertEqual((result["summary"]["ok"], result["partial"]), (4, True))
        self.assertIn("cut.dll", " ".join(result["warnings"]))

    def test_nothing_to_examine_is_no_pass(self):
        (self.folder / "below").mkdir()
        shutil.copy(case("stack-join-common-base"), self.folder / "below")
        self.assertIn("no assembly", jitglass("verify", self.folder, status=2).stderr)
        jitglass("verify", self.folder, "--recursive")

    def test_the_number_of_jobs_changes_nothing(self):
        one, many = (jitglass("verify", cil.cases_folder(), "--jobs", jobs, status=1).stdout
                     for jobs in (1, 4))
        self.assertEqual(one, many)


class RealLibraries(unittest.TestCase):
    """A part of what bench/bench_verify.py sweeps."""

    def test_no_false_alarm(self):
        for assembly in (dotnet.framework() / "System.Private.CoreLib.dll",
                         dotnet.framework() / "System.Text.Json.dll",
                         dotnet.sdk() / "FSharp" / "FSharp.Core.dll",
                         dotnet.sdk() / "Roslyn" / "bincore" / "Microsoft.CodeAnalysis.dll",
                         mono.runtime().framework / "System.Xml.dll"):
            with self.subTest(assembly.name):
                self.assertRegex(jitglass("verify", assembly).stdout,
                                 r"^\d{4,} methods: .* 0 invalid, 0 unchecked")

    def test_mscorlib_is_about_as_unverifiable_as_pedump_says(self):
        mscorlib = mono.runtime().framework / "mscorlib.dll"
        theirs = run(require("pedump"), "--verify", "code", mscorlib, status=None).stdout
        summary = jitglass_json("verify", mscorlib)["summary"]
        self.assertAlmostEqual(summary["unverifiable"] / theirs.count("In method:"), 1, delta=0.05)
