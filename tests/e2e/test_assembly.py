"""An assembly as the target: a runtime compiles its methods, and calls none."""
import shutil
import unittest

from harness import FIXTURES, built, dotnet, jitglass, jitglass_json, mono, run, scratch
from harness.report import packs, unpacked

SOURCES = FIXTURES / "launch"

# A constant of the source, which only that method's code holds.
CONSTANTS = {
    "Shop.Item.Discount(int)": 0x1111, "Shop.Book..ctor(int)": 0x2222,
    "Shop.Book.Weight()": 0x3333, "Shop.Book.Shop.IPriced.Price()": 0x4444,
    "Shop.Book.Cover.Thickness(int)": 0x5555, "Shop.Point.Sum()": 0x6666,
    "Shop.Point.Price()": 0x7777, "Shop.Point.GetHashCode()": 0x8888,
    "Shop.Unready.Guess(int)": 0xbbbb,
}


def library(flavour, compile_library):
    """Library.dll, with Dependency.dll beside it."""
    def build(folder):
        compile_library(folder / "Dependency.dll", SOURCES / "Dependency.cs")
        compile_library(folder / "Library.dll", f"-r:{folder / 'Dependency.dll'}",
                        SOURCES / "Library.cs")
    sources = [SOURCES / "Dependency.cs", SOURCES / "Library.cs"]
    return built(f"library-{flavour}", sources, build) / "Library.dll"


def dotnet_library(option="-optimize+"):
    return library(option, lambda output, *arguments: run(
        *dotnet.csc(), "-target:library", "-debug:portable", option, *dotnet.references(),
        f"-out:{output}", *arguments, timeout=600))


def code_of(method):
    return " ".join(row["text"] for row in method["instructions"])


class AnyRuntime:
    def disasm(self, *words, file=None, **options):
        return jitglass_json("disasm", file or self.library(), *words, env=self.env(), **options)

    def names(self, *words):
        return [method["name"] for method in self.disasm(*words)["methods"]]

    def test_every_shape_of_method_is_compiled_and_none_is_called(self):
        folder = scratch(self)
        result = jitglass_json("disasm", self.library(), "*", cwd=folder,
                               env={**self.env(), "TMPDIR": str(folder)})
        methods = {method["name"]: method for method in result["methods"]}
        for name, constant in CONSTANTS.items():
            self.assertIn(hex(constant), code_of(methods[name]), name)
        self.assertIn("Shop.Calc.Touch()", methods)
        self.assertEqual({(method["runtime"], method["module"]) for method in methods.values()},
                         {(self.runtime, "Library.dll")})
        self.assertFalse(result["partial"])
        self.assertIn("generic methods are left out", " ".join(result["warnings"]))
        self.assertEqual(list(folder.iterdir()), [])

    def test_callees_are_compiled_too(self):
        self.assertEqual(self.names("Outer", "--callees", "2")[-1], "Shop.Calc.Apart(int)")

    def test_generics_take_the_type_arguments_that_are_named(self):
        names = self.names("Larger<double>", "Cache<long>.Pick<Point>", "Cache<string>.Swap",
                           "Repeat<int>")
        self.assertIn("Shop.Calc.Larger<double>(double, double)", names)
        self.assertIn("Shop.Cache<long>.Pick<Shop.Point>(Shop.Point, Shop.Point)", names)
        self.assertEqual(sum(".Swap(" in name for name in names), 1)
        self.assertEqual(sum(name.endswith("<int>.MoveNext()") for name in names), 1)


class Files(unittest.TestCase):
    def test_they_hold_nothing_of_the_child_that_compiled_it(self):
        library, path = dotnet_library(), scratch(self) / "file"
        self.assertFalse(jitglass_json("report", library, "-o", path)["partial"])
        index = packs(path)["index"]
        self.assertEqual((index["threads"], index["pins"]), (0, 0))
        self.assertNotIn(b"Compile.Main", unpacked(path))
        self.assertFalse(jitglass_json("snapshot", library, "-o", path)["partial"])
        for words in (["stack", path], ["pins", path], ["export", library, "-f", "folded"]):
            self.assertIn("is an assembly", jitglass(*words, status=2).stderr)


class Dotnet10(AnyRuntime, unittest.TestCase):
    runtime, version = "dotnet", 10

    def library(self):
        return dotnet_library()

    def env(self):
        return {"DOTNET_ROOT": str(dotnet.root(self.version))}


class Dotnet9(Dotnet10):
    version = 9


class Dotnet8(Dotnet10):
    version = 8


class Mono68(AnyRuntime, unittest.TestCase):
    runtime, version = "mono", "6.8"

    def library(self):
        return library("mcs", mono.mcs)

    def env(self):
        return {"PATH": f"{mono.runtime(self.version).program.parent}:/usr/bin:/bin"}


class Mono612(Mono68):
    version = "6.12"


class Choices(unittest.TestCase):
    def disasm(self, file, *words, env=None, **options):
        return jitglass_json("disasm", file, *words,
                             env={"DOTNET_ROOT": str(dotnet.root()), **(env or {})}, **options)

    def failure(self, *words, status=1, **options):
        error = self.disasm(*words, status=status, **options)["error"]
        return f"{error['message']} {error['hint']}"

    def test_a_name_brings_its_state_machine_and_lambdas_and_nothing_else(self):
        methods = self.disasm(dotnet_library(), "Later", "Adder", "Add(int, int)")["methods"]
        code = {method["name"]: code_of(method) for method in methods}
        self.assertEqual(code["Shop.Calc.Add(int, int)"], "lea eax, [rdi+rsi] ret")
        self.assertNotIn("Shop.Calc.Add(double, double)", code)
        self.assertTrue(any("MoveNext" in name and "0x9999" in code[name] for name in code))
        self.assertTrue(any("<Adder>b__" in name for name in code))
        self.assertEqual({method["tier"] for method in methods}, {"full"})

    def test_a_debug_build_is_optimised_and_keeps_its_lines(self):
        result = self.disasm(dotnet_library("-optimize-"), "Add(int, int)")
        [method] = result["methods"]
        self.assertEqual(code_of(method), "lea eax, [rdi+rsi] ret")
        self.assertTrue(any(row["line"] for row in method["instructions"]))
        self.assertIn("debug build", result["warnings"][0])

    def test_precompiled_input_is_compiled_anew(self):
        for file, name in (("System.Linq.dll", "Enumerable.Range"),
                           ("System.Private.CoreLib.dll", "Version.CompareTo(Version)")):
            with self.subTest(file):
                [method] = self.disasm(dotnet.framework(8) / file, name)["methods"]
                self.assertEqual((method["kind"], method["tier"]), ("jit", "full"))

    def test_a_renamed_copy_of_a_framework_library(self):
        copy = scratch(self) / "Renamed.dll"
        copy.write_bytes((dotnet.framework() / "System.Web.HttpUtility.dll").read_bytes())
        self.assertEqual(len(self.disasm(copy, "HttpUtility.UrlDecode(string)")["methods"]), 1)

    def test_the_runtime_can_be_chosen(self):
        [method] = self.disasm(library("mcs", mono.mcs), "Add(int, int)", "--runtime",
                               "dotnet")["methods"]
        self.assertEqual(method["runtime"], "dotnet")

    def test_what_has_no_code_says_why(self):
        self.assertIn("Shop.Calc.Add(int, int)", self.failure(dotnet_library(), "Adds"))
        self.assertIn("1 type argument", self.failure(dotnet_library(), "Larger"))
        self.assertIn("abstract", self.failure(dotnet_library(), "Item.Weight"))
        self.assertIn("no type Nothing", self.failure(dotnet_library(), "Larger<Nothing>",
                                                      status=2))

    def test_a_missing_dependency_is_named(self):
        alone = shutil.copy(dotnet_library(), scratch(self))
        result = self.disasm(alone, "Quadruple", "Add(int, int)")
        self.assertTrue(result["partial"])
        self.assertIn("needs Dependency", result["warnings"][0])
        self.assertEqual(len(result["methods"]), 1)

    def test_a_runtime_that_cannot_be_read_is_passed_over(self):
        """An installation with .NET 9, and with a version from the future."""
        root = scratch(self)
        shutil.copy(dotnet.host(9), root)
        (root / "host").symlink_to(dotnet.root(9) / "host")
        frameworks = root / "shared" / "Microsoft.NETCore.App"
        (frameworks / "99.0.0").mkdir(parents=True)
        (frameworks / dotnet.framework(9).name).symlink_to(dotnet.framework(9))
        self.assertIn(f".NET {dotnet.framework(9).name},",
                      jitglass("disasm", dotnet_library(), "Add(int, int)",
                               env={"DOTNET_ROOT": str(root)}).stdout)
        (frameworks / dotnet.framework(9).name).unlink()
        self.assertIn(f".NET {dotnet.framework(9).name},", jitglass(
            "disasm", dotnet_library(), "Add(int, int)",
            env={"DOTNET_ROOT": str(root), "PATH": f"{dotnet.root(9)}:/usr/bin:/bin"}).stdout)

    def test_a_cut_off_file_is_refused(self):
        file = scratch(self) / "Cut.dll"
        file.write_bytes(dotnet_library().read_bytes()[:700])
        self.assertIn("Cut.dll", jitglass("disasm", file, "Add", status=2).stderr)
