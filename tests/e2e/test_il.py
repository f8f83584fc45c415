"""`il` on an assembly's file."""
import re
import unittest

from harness import cil, jitglass, jitglass_json, mono, require, run


class Listing(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.assembly = mono.compiled(cil.SOURCES / "Lines.cs", suffix=".dll")

    def method(self, name, *options):
        method, = jitglass_json("il", self.assembly, name, *options)["methods"]
        return method

    def test_offsets_and_opcodes_agree_with_monodis(self):
        library = mono.runtime().framework / "System.Numerics.dll"
        listing = run(require("monodis"), library).stdout
        theirs = re.findall(r"^\s*IL_([0-9a-f]{4}):  (\S+)", listing, re.MULTILINE)
        ours = [(f"{row['offset']:04x}", row["opcode"])
                for method in jitglass_json("il", library, "*")["methods"]
                for row in method["instructions"]]
        self.assertGreater(len(ours), 10000)
        self.assertEqual(sorted(ours), sorted(theirs))

    def test_names_are_spelled_as_in_csharp_and_select_their_method(self):
        name = ("Shop.Cache<T>.Entry.Convert<U>(ref T, System.Collections.Generic.List<U>, "
                "decimal)")
        self.assertEqual(self.method("Convert")["name"], name)
        self.assertEqual(self.method(name)["name"], name)

    def test_operands_and_handlers(self):
        self.assertEqual([row["operand"] for row in self.method("Read")["instructions"][:2]],
                         [r'"reading \"now\""', "void System.Console::WriteLine(string)"])
        guarded = self.method("Guarded")
        self.assertEqual([row["operand"] for row in guarded["instructions"]
                          if row["opcode"] == "ldc.r8"], ["2.5", "1e+300", "0.10000000149011612"])
        self.assertEqual([(row["kind"], row["type"]) for row in guarded["handlers"]],
                         [("catch", "System.ArgumentException")])
        self.assertEqual(guarded["locals"], ["float64"])

    def test_the_stack_at_each_instruction(self):
        assembly = cil.cases_folder() / "stack-join-common-base.dll"
        method, = jitglass_json("il", assembly, "Pick", "--stack")["methods"]
        self.assertEqual([row["stack"] for row in method["instructions"]],
                         [[], ["int32"], [], ["Square"], [], ["Shape"]])
        text = jitglass("il", cil.cases_folder() / "ptrlocal-ldflda-int32.dll", "Spill*", "--stack")
        self.assertRegex(text.stdout, r"ldflda +int32 Script::counter +\[int32&\]\n"
                                      r".*stloc.0 +\[\]\n +\^ invalid: .*\[pointer-in-integer\]")

    def test_bytes_that_do_not_decode_are_shown(self):
        method, = jitglass_json("il", cil.assembled("rules"), "BadOpcode", "--stack")["methods"]
        self.assertEqual([(row["opcode"], row["operand"]) for row in method["instructions"]],
                         [("nop", None), (".emitbyte", "0x24"), ("ret", None)])

    def test_no_match_says_why(self):
        self.assertIn("Guarded", jitglass("il", self.assembly, "Gaurded", status=1).stderr)
        done = jitglass("il", cil.assembled("rules"), "IDrawn.Draw", status=1)
        self.assertIn("abstract", done.stderr)
