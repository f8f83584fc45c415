"""`verify` and `il` on IL that has no file, on both runtimes."""
import collections
import unittest

from harness import Process, cil, dotnet, jitglass, jitglass_json, mono, require, run, scratch
from harness.jits import await_input_read

SOURCE = cil.SOURCES / "Emit.cs"
# ILGenerator works .maxstack out itself, and no runtime loads a class with a byref field.
NOT_EMITTED = {"MulAdd", "SaveTyped"}


def verdicts(findings):
    """By the bare name of each method: its findings' verdicts and offsets."""
    found = collections.defaultdict(set)
    for finding in findings:
        found[cil.bare_name(finding["method"])].add((finding["verdict"], finding["il_offset"]))
    return found


class Live:
    """A subclass gives command(*args), which runs Emit.cs, and `dynamic_owner`."""

    @classmethod
    def setUpClass(cls):
        cls.process = Process(*cls.command("dynamic", "builder", "generated", "bytes",
                                           cil.cases_folder(), "wait"),
                              ready="READY", env={**mono.ENV, "DOTNET_EnableDiagnostics": "0"})
        cls.addClassCleanup(cls.process.close)
        await_input_read(cls.process.pid)
        cls.result = jitglass_json("verify", cls.process.pid, "--yield", "Yield", status=1)

    def findings(self, owner):
        return [found for found in self.result["findings"] if found["method"].startswith(owner)]

    def check_cases(self, owner, left_out):
        found = verdicts(self.findings(owner))
        for case in cil.cases():
            if case.method not in left_out:
                expected = set() if case.verdict == "ok" else {(case.verdict, case.offset)}
                if case.live_at is not None:
                    expected.add(("hazard", case.live_at))
                with self.subTest(case.name):
                    self.assertEqual(found[case.method], expected)

    def test_dynamic_methods_get_the_verdicts_of_the_files(self):
        self.check_cases(self.dynamic_owner, NOT_EMITTED | {"AddressOfTemp"})

    def test_an_assembly_builder_gets_the_verdicts_of_the_files(self):
        self.check_cases("Built.Cases.", NOT_EMITTED)

    def test_assemblies_from_bytes_get_the_verdicts_of_the_files(self):
        self.check_cases("Cases.", set())

    def test_what_the_runtime_refused_is_invalid(self):
        refused = {name for name, in self.process.facts("refused ")}
        invalid = {cil.bare_name(found["method"]) for found in self.findings(self.dynamic_owner)
                   if found["verdict"] == "invalid"}
        self.assertIn("Tick", refused)
        self.assertLessEqual(refused, invalid)

    def test_generated_code_raises_no_alarm(self):
        self.assertEqual(self.result["summary"]["unchecked"], 0)
        lambdas = jitglass_json("verify", self.process.pid, "--method", "lambda_method*")
        self.assertGreaterEqual(lambdas["summary"]["methods"], 7)
        labelled = {case.method for case in cil.cases()}
        self.assertEqual([found for found in self.result["findings"]
                          if found["verdict"] == "invalid"
                          and cil.bare_name(found["method"]) not in labelled], [])

    def test_il_shows_a_method_that_did_not_compile(self):
        method, = jitglass_json("il", self.process.pid, f"{self.dynamic_owner}Check(int)",
                                "--stack")["methods"]
        self.assertEqual([(row["opcode"], row["operand"], row["stack"])
                          for row in method["instructions"][:4]],
                         [("ldarg.0", None, []), ("brfalse.s", "IL_0008", ["int32"]),
                          ("ldstr", '"expected zero"', []),
                          ("call", "void Host::Show(string)", None)])

    def test_the_only_method_of_a_program_that_dies_of_it(self):
        result = jitglass_json("verify", "--", *self.command("only-broken"), env=mono.ENV, status=1)
        finding, = result["findings"]
        self.assertEqual((finding["method"], finding["il_offset"], finding["rule"]),
                         (f"{self.dynamic_owner}Broken()", 1, "stack-underflow"))
        self.assertEqual(finding["pid"], result["processes"][0]["pid"])

    def test_refused_methods_that_became_garbage_are_each_reported_once(self):
        result = jitglass_json("verify", "--", *self.command("garbage"), env=mono.ENV, status=1)
        self.assertCountEqual([cil.bare_name(found["method"]) for found in result["findings"]],
                              ["First", "Second"])
        self.assertEqual((result["summary"]["methods"], len(result["processes"])), (2, 1))

    def test_a_program_with_no_such_il_is_no_pass(self):
        done = jitglass("verify", "--", *self.command(), env=mono.ENV, status=2)
        self.assertIn("no IL to check", done.stderr)


class Dotnet(Live, unittest.TestCase):
    version = dotnet.NEWEST
    dynamic_owner = "DynamicClass."

    @classmethod
    def command(cls, *args):
        return dotnet.command(cls.version, dotnet.build(SOURCE), *args)

    # Mono itself ignores `pinned` in code that it builds at run time.
    def test_a_pin_holds_for_its_object_until_it_is_overwritten(self):
        rules = collections.defaultdict(list)
        for found in self.findings(self.dynamic_owner):
            rules[cil.bare_name(found["method"])].append(found["rule"])
        self.assertEqual(rules["LendPinned"], ["pointer-to-native"])
        self.assertEqual(rules["KeepUnpinned"], ["unpinned-pointer"])
        self.assertEqual(rules["AfterUnpinning"], ["pointer-to-native", "unpinned-pointer"])
        self.assertEqual(rules["PinsAnother"], ["unpinned-pointer"])


class OldestDotnet(Dotnet):
    version = dotnet.VERSIONS[0]


class Mono(Live, unittest.TestCase):
    dynamic_owner = "(dynamic-method) System.Object."

    @classmethod
    def command(cls, *args):
        return [mono.runtime().program, mono.compiled(SOURCE), *args]

    def test_a_core_gives_the_same(self):
        prefix = scratch(self) / "core"
        run(require("gcore"), "-o", prefix, self.process.pid)
        result = jitglass_json("verify", f"{prefix}.{self.process.pid}", "--yield", "Yield",
                               status=1)
        self.assertEqual(result["summary"], self.result["summary"])
        self.assertEqual(verdicts(result["findings"]), verdicts(self.result["findings"]))
