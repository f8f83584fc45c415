"""Names are printed as the source has them, and select what the source would mean."""
import re
import shutil
import unittest

from harness import (FIXTURES, Process, built, dotnet, jitglass, jitglass_json, mono, require,
                     run, scratch)

SOURCES = FIXTURES / "launch"
WAYS = "Shop.Names.Ways(ref int, out int, in int, ref readonly int)"
PAIR = "System.ValueTuple<int, int>"
NESTED = "System.ValueTuple<int, System.ValueTuple<long, Shop.Point>>"
MANY = "System.ValueTuple<int, int, int, int, int, int, int, System.ValueTuple<long, byte>>"


class CSharp:
    """For a process, and for its assembly."""

    @classmethod
    def setUpClass(cls):
        cls.process = cls.start()
        cls.addClassCleanup(cls.process.close)

    def names(self, target, *words):
        result = jitglass_json("methods", target, *words, env=self.env())
        return [method["name"] for method in result["methods"]]

    def assert_selects(self, cases):
        for target in (self.process.pid, self.assembly()):
            with self.subTest(target=target):
                self.assertEqual(sorted(self.names(target, *cases)), sorted(cases.values()))

    def test_directions_are_those_of_the_source(self):
        self.assert_selects({
            "Ways(ref int, ref int, ref int, ref int)": WAYS,
            "Marked": "Shop.Names.Marked(ref int, ref int, int[])",
            "Shop.Shelf<long>.Take(int, out long)": "Shop.Shelf<long>.Take(int, out long)"})
        self.assertIn(WAYS, jitglass("disasm", self.process.pid, "Names.Main").stdout)
        text = jitglass("il", self.assembly(), WAYS, "Pointer").stdout
        self.assertIn(WAYS, text)
        self.assertIn("Pointer(delegate*<out int, in int, ref int, void>)", text)

    def test_tuples_and_nullables_as_type_arguments(self):
        self.assert_selects({
            f"Names.Max<{typed}>": f"Shop.Names.Max<{whole}>({whole}, {whole})"
            for typed, whole in {"(int,int)": PAIR, "(int a, (long, Point p) b)": NESTED,
                                 "(int,int,int,int,int,int,int,long,byte)": MANY,
                                 "int?": "System.Nullable<int>"}.items()})

    def test_reference_types_select_the_code_that_they_share(self):
        for typed in ("Max<string>", "Max<byte[]>(byte[], byte[])"):
            [name] = self.names(self.process.pid, typed)
            self.assertRegex(name, r"Max<(System.__Canon|T_REF)>")
        [name] = self.names(self.process.pid, "Max<(int, string)>")
        self.assertRegex(name, r"Max<System.ValueTuple<int, (System.__Canon|string)>>")

    def test_tuples_and_nullables_as_parameters(self):
        self.assert_selects({
            f"Names.Sum({typed})": f"Shop.Names.Sum({whole})"
            for typed, whole in {"(int left, int right)": PAIR, "(int, (long, Point))": NESTED,
                                 "(int,int,int,int,int,int,int,long,byte)": MANY,
                                 "int?": "System.Nullable<int>",
                                 "Point?": "System.Nullable<Shop.Point>",
                                 "(int, int)?[,] grid": f"System.Nullable<{PAIR}>[,]",
                                 "Shelf<int>?": "Shop.Shelf<int>"}.items()})

    def test_the_printed_name_of_an_instance_selects_it_in_the_assembly(self):
        for typed in ("(int, int)", "(int[,], long?[][,])", "Dictionary<int, long>.Enumerator"):
            [name] = self.names(self.assembly(), f"Max<{typed}>({typed}, {typed})")
            self.assertEqual(self.names(self.assembly(), name), [name])


class Dotnet10(CSharp, unittest.TestCase):
    version = 10

    @classmethod
    def assembly(cls):
        return dotnet.build(SOURCES / "Names.cs")

    @classmethod
    def start(cls):
        return dotnet.start(cls.version, cls.assembly())

    def env(self):
        return {"DOTNET_ROOT": str(dotnet.root(self.version))}

    def test_a_call_that_precompiled_code_has_not_made_yet_has_directions(self):
        code = jitglass("disasm", self.process.pid, "System.Console.*", "System.TermInfo.*",
                        "System.IO.StdInReader.*").stdout
        calls = re.findall(r"\.(?:TryGetValue|TryParse|TryPop)\(.*\)", code)
        self.assertTrue(calls)
        self.assertEqual([call for call in calls if "out " not in call], [])


class Dotnet8(Dotnet10):
    version = 8


class Mono(CSharp, unittest.TestCase):
    @classmethod
    def assembly(cls):
        return built("names-mono", [SOURCES / "Names.cs"], lambda folder: run(
            *dotnet.csc(), "-unsafe", "-optimize", f"-out:{folder / 'Names.exe'}",
            f"-r:{mono.runtime().framework / 'mscorlib.dll'}", SOURCES / "Names.cs",
            timeout=600)) / "Names.exe"

    @classmethod
    def start(cls):
        return Process(mono.runtime().program, "--optimize=-inline", cls.assembly(), ready="READY",
                       env=mono.ENV)

    def env(self):
        return {}

    def test_a_wrapper_has_the_directions_of_what_it_wraps(self):
        self.assertEqual(self.names(self.process.pid, "Names.time"),
                         ["(managed-to-native) Shop.Names.time(out long)"])


class WithoutDirections(unittest.TestCase):
    """Older snapshots and baselines have `ref` for every direction."""

    def test_diff_pairs_the_methods_and_their_calls(self):
        folder = scratch(self)
        for direction in ("ref", "out"):
            (folder / direction).mkdir()
            (folder / "Set.cs").write_text(f"""public class Set {{
                [System.Runtime.CompilerServices.MethodImpl(8)]
                static void Clear({direction} int a) {{ a = 0; }}
                static int Call(int a) {{ Clear({direction} a); return a; }} }}""")
            mono.mcs(folder / direction / "Set.dll", folder / "Set.cs")
        result = jitglass_json("diff", folder / "ref" / "Set.dll", folder / "out" / "Set.dll")
        self.assertEqual((result["unchanged"], result["methods"]), (3, []))

    def test_a_baseline_still_passes_its_findings(self):
        folder = scratch(self)
        (folder / "Bad.il").write_text(""".assembly extern mscorlib {} .assembly Bad {}
            .class Bad { .method static void Run([out] int32& a) { pop ret } }""")
        run(require("ilasm"), "/dll", f"/output:{folder / 'Bad.dll'}", folder / "Bad.il")
        findings = jitglass("verify", "--json", folder / "Bad.dll", status=1).stdout
        self.assertIn("Bad.Run(out int)", findings)
        (folder / "known.json").write_text(findings.replace("(out int)", "(ref int)"))
        jitglass("verify", folder / "Bad.dll", "--baseline", folder / "known.json")


def shapes():
    """Shapes.fs, with all that it needs to run beside it."""
    def build(folder):
        compiler = dotnet.sdk() / "FSharp"
        framework = dotnet.framework(dotnet.VERSIONS[0])
        run(dotnet.csc()[0], compiler / "fsc.dll", "--nologo", "--optimize+", "--noframework",
            "--targetprofile:netcore", *dotnet.references(), f"-r:{framework / 'netstandard.dll'}",
            f"-r:{framework / 'mscorlib.dll'}", f"-r:{compiler / 'FSharp.Core.dll'}",
            f"-o:{folder / 'Shapes.dll'}", SOURCES / "Shapes.fs", timeout=600)
        shutil.copy(compiler / "FSharp.Core.dll", folder)
        shutil.copy(dotnet.build(SOURCES / "Names.cs").with_suffix(".runtimeconfig.json"),
                    folder / "Shapes.runtimeconfig.json")
    return built("fsharp-shapes", [SOURCES / "Shapes.fs"], build) / "Shapes.dll"


class FSharp(unittest.TestCase):
    # Each constant of the source is in the code that the compiler made out of one function.
    CONSTANTS = {"load": 0x1111, "fetch": 0x2222, "count": 0x3333, "adder": 0x4444,
                 "total": 0x5555, "Shapes.loadAll": 0x6666, "two words": 0x7777, "named": 0xaaaa,
                 "Cart.Price": 0x8888, "Cart.get_Lines": 0x9999, "Till.Price": 0xbbbb}

    @classmethod
    def setUpClass(cls):
        cls.process = dotnet.start(dotnet.NEWEST, shapes())
        cls.addClassCleanup(cls.process.close)

    def constants(self, target, *words):
        result = jitglass_json("disasm", target, *words, env={"DOTNET_ROOT": str(dotnet.root())})
        code = " ".join(row["text"] for method in result["methods"]
                        for row in method["instructions"])
        found = {int(number, 16) for number in re.findall(r"0x[0-9a-f]{4}\b", code)}
        return found & set(self.CONSTANTS.values())

    def assert_each_brings_its_own(self, target):
        for name, constant in self.CONSTANTS.items():
            with self.subTest(name):
                self.assertEqual(self.constants(target, name), {constant})

    def test_in_an_assembly(self):
        self.assert_each_brings_its_own(shapes())
        self.assertEqual(self.constants(shapes(), "Cart.Price", "--exact"), set())
        self.assertIn("<int>.GenerateNext(", jitglass("methods", shapes(), "repeat<int>").stdout)
        self.assertIn("MoveNext", jitglass("il", shapes(), "Cart.Price").stdout)

    def test_in_a_process(self):
        self.assert_each_brings_its_own(self.process.pid)

    def test_in_a_snapshot(self):
        file = scratch(self) / "shapes.jitglass"
        jitglass("snapshot", self.process.pid, "-o", file)
        self.assertEqual(self.constants(file, "Cart.Price"), {0x8888})
        self.assertEqual(self.constants(file, "fetch"), {0x2222})
