"""`verify` names the cause of a fault, once, with advice that suits how the IL was made."""
import collections
import unittest

from harness import cil, dotnet, jitglass_json, mono, run, scratch

SOURCE = cil.SOURCES / "Slips.cs"


def wrong_size(opcode, own, written, operand):
    return None, f"The operand of {opcode} at", "wrong size", f"takes {own} byte", \
        f"correct if {written} ", f"Emit {operand}"


# For each method, the rule of its one invalid finding (None for any), and words of that.
EMITTED = {
    "Cut": ("bad-opcode", "ldc.i8 takes an operand of 8 bytes", "only 6", "Emit a long"),
    "Swallows": wrong_size("ldc.i4", 4, 1, "an int") + ("after it: ldarg.0, add, ldarg.0.",),
    "FloatForDouble": wrong_size("ldc.r8", 8, 4, "a double"),
    "DoubleForFloat": wrong_size("ldc.r4", 4, 8, "a float"),
    "IntForSbyte": wrong_size("ldc.i4.s", 1, 4, "an sbyte"),
    "LongForInt": wrong_size("ldc.i4", 4, 8, "an int"),
    "ByteForShort": wrong_size("ldarg", 2, 1, "a short"),
    "NoOperand": wrong_size("ldarg.s", 1, "none", "a byte"),
    "NoToken": wrong_size("box", 4, "none", "a Type"),
    "NeedlessOperand": wrong_size("ldc.i4.1", 0, 4, "no operand"),
    "NeedlessToken": wrong_size("ldelem.i4", 0, 4, "no operand"),
    "Twice": wrong_size("ldc.i4.s", 1, 4, "an sbyte") + ("each later one",),
    "JustUnderflows": ("stack-underflow", "Push the missing value first."),
    "JustLeftOver": ("stack-not-empty", "Pop each value"),
    "LoadStatic": ("bad-field", "total is static", "Use ldsfld."),
    "AddressOfStatic": ("bad-field", "total is static", "Use ldsflda."),
    "StoreStatic": ("bad-field", "total is static", "Use stsfld."),
    "StaticEats": ("stack-underflow", "total is static", "use ldsfld."),
    "LoadOwn": ("bad-field", "own is an instance field", "Use ldfld,"),
    "StoreOwn": ("bad-field", "own is an instance field", "Use stfld,"),
    "ObjectForStatic": ("stack-not-empty", "total, do not load it: that is static"),
    "ObjectForCall": ("stack-not-empty", "Shared, do not load it: that is static"),
    "VirtualStatic": ("bad-call", "static method", "Use call"),
    "NoObject": ("stack-underflow", "Own is an instance method"),
    "OtherForObject": (None, "Slips"),
    "CallForNew": ("stack-underflow", "use newobj"),
    "TryWithStack": ("try-with-stack",),
    "NoRetAfterTry": ("bad-branch-target", "emit ret there"),
    "Undeclared": ("bad-variable", "DeclareLocal"),
    "Unmarked": ("unmarked-label", "brtrue leads", "never completed", "MarkLabel"),
    "UnmarkedCase": ("unmarked-label", "switch leads"),
    "Unclosed": ("unclosed-block", "EndExceptionBlock"),
    "TooFar": ("bad-branch-target", "long form", "Br_S"),
}

IN_A_FILE = {
    "Drain": ("backward-branch-stack", "III.1.7.5"),
    "ResultBack": ("backward-branch-stack", "an int32"),
    "Shared": ("bad-region",),
    "CasesAtEnd": ("bad-branch-target",),
    "BothUnboxed": ("missing-box",),
    "Read": ("bad-field", "total is static", "Use ldsfld."),
    "SaysInstance": ("bad-call", "Abs is a static method"),
    "SaysStatic": ("bad-call", "get_Length is an instance method"),
    "VirtualPointer": ("bad-call", "Read is static", "Use ldftn."),
    "Swallows": wrong_size("ldc.i4", 4, 1, "an int"),
    "Cut": ("bad-opcode", "ldc.i8 takes an operand of 8 bytes, but the body has only 1 left"),
}


def invalid(result):
    found = collections.defaultdict(list)
    for finding in result["findings"]:
        if finding["verdict"] == "invalid":
            found[cil.bare_name(finding["method"])].append(finding)
    return found


class Case(unittest.TestCase):
    def check(self, found, expected):
        for method, (rule, *words) in expected.items():
            with self.subTest(method):
                texts = [f"{each['message']} {each['hint']}" for each in found.pop(method, [])]
                self.assertEqual(len(texts), 1, texts)
                self.assertNotIn(".maxstack", texts[0])
                for word in words:
                    self.assertIn(word, texts[0])
        self.assertEqual(list(found), [])

    def check_rules(self, found, expected):
        ruled = {method: rule for method, (rule, *_) in expected.items() if rule}
        self.assertEqual({method: each[0]["rule"] for method, each in found.items()
                          if method in ruled}, ruled)


class Files(Case):
    def test_each_fault_has_one_finding(self):
        found = invalid(jitglass_json("verify", cil.assembled("slips"), status=1))
        self.check_rules(found, IN_A_FILE)
        self.assertEqual(found["Drain"][0]["il_offset"], 2)
        self.assertEqual([row["opcode"] for row in found["Cut"][0]["instructions"]], ["ldc.i8"])
        # A fault of its own is not taken for a consequence.
        self.assertEqual([each["rule"] for each in found.pop("TwoFaults")],
                         ["try-with-stack", "missing-box"])
        self.check(found, IN_A_FILE)

    def test_mono_refuses_values_at_a_backward_branch(self):
        program = scratch(self) / "Use.cs"
        for name, arguments in (("Drain", "new object[] { false }"), ("ResultBack", "null")):
            program.write_text("class Use { static void Main() { typeof(Slips)"
                               f'.GetMethod("{name}").Invoke(null, {arguments}); }} }}')
            mono.mcs(program.with_suffix(".exe"), program, f"-r:{cil.assembled('slips')}")
            done = run(mono.runtime().program, program.with_suffix(".exe"), status=1,
                       env={**mono.ENV, "MONO_PATH": str(cil.assembled("slips").parent)})
            self.assertIn("InvalidProgramException", done.stderr)

    def test_dotnet_allows_values_at_a_backward_branch(self):
        result = jitglass_json("verify", cil.assembled("slips"), "--method", "Drain",
                               "-r", dotnet.framework())
        self.assertEqual([each["rule"] for each in result["findings"]], ["unportable-branch"])


class Emitted:
    """A subclass gives command(*args), which runs Slips.cs."""

    def check_kind(self, kind, owner):
        result = jitglass_json("verify", "--", *self.command(kind), env=mono.ENV, status=1)
        found = invalid(result)
        self.assertEqual([(each["method"], each["il_offset"]) for each in found["Unmarked"]],
                         [(f"{owner}.Unmarked(int, Slips)", 1)])
        self.assertEqual([each["il_offset"] for each in found["Unclosed"]], [1])
        self.check_rules(found, self.expected)
        self.check(found, self.expected)
        self.assertEqual([cil.bare_name(warning) for warning in result["warnings"]
                          if "never completed" in warning], ["GivenUp"])

    def test_dynamic_methods(self):
        self.check_kind("dynamic", self.dynamic_owner)

    def test_type_builders(self):
        self.check_kind("builder", "Built.ForUnmarked")

    def test_method_selects_one_that_was_never_completed(self):
        result = jitglass_json("verify", "Unclosed", "--", *self.command("dynamic"), env=mono.ENV,
                               status=1)
        self.assertEqual([each["rule"] for each in result["findings"]], ["unclosed-block"])


class Dotnet(Emitted, Case):
    version = dotnet.NEWEST
    dynamic_owner = "DynamicClass"
    expected = EMITTED

    def command(self, *args):
        return dotnet.command(self.version, dotnet.build(SOURCE), *args)


class OldestDotnet(Dotnet):
    version = dotnet.VERSIONS[0]


class Mono(Emitted, Case):
    version = "6.8"
    dynamic_owner = "(dynamic-method) System.Object"
    expected = {**EMITTED, "Backward": ("backward-branch-stack",)}

    def command(self, *args):
        return [mono.runtime(self.version).program, mono.compiled(SOURCE), *args]


class NewestMono(Mono):
    version = "6.12"
