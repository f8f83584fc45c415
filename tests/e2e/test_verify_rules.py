"""Every rule of `verify`, on IL that is labelled with what it must get."""
import collections
import json
import re
import unittest

from harness import ROOT, cil, dotnet, jitglass, jitglass_json, mono, scratch

# No line of IL brings these about; each has its own test here, in test_verify_causes.py or
# in the unit tests.
RULES_WITHOUT_IL = {"bad-body", "too-complex", "unreadable", "unmarked-label", "unclosed-block",
                    "unportable-branch"}


def labels():
    """For each method of rules.il: the rules that it trips, where, and those that it misses."""
    text = (cil.SOURCES / "rules.il").read_text()
    pattern = (r"(?:// trips: (.+) at (\S+)\s+|(?=// misses))(?:// misses: (.+)\s+)?"
               r"(?:\.class public (\w+)|\.method public static .*? (\w+)(?:<.*>)?\()")
    return {owner or method: (set(trips.split()), opcode, set(misses.split()))
            for trips, opcode, misses, owner, method in re.findall(pattern, text)}


def opcode_of(finding):
    opcodes = {row["offset"]: row["opcode"] for row in finding["instructions"]}
    return opcodes.get(finding["il_offset"], "-")


def by_method(findings):
    found = collections.defaultdict(list)
    for finding in findings:
        found[cil.bare_name(finding["method"])].append(finding)
    return found


class Rules(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.assembly = cil.assembled("rules")
        log = json.loads(jitglass("verify", "--sarif", cls.assembly, status=1).stdout)
        cls.rules = {rule["id"]: rule for rule in log["runs"][0]["tool"]["driver"]["rules"]}
        cls.findings = jitglass_json("verify", cls.assembly, "--yield", "Yield",
                                     status=1)["findings"]

    def test_each_method_gets_its_label(self):
        found = by_method(self.findings)
        self.assertLessEqual(set(found), set(labels()))
        for method, (trips, opcode, _) in labels().items():
            with self.subTest(method):
                messages = [finding["message"] for finding in found[method]]
                self.assertEqual({finding["rule"] for finding in found[method]}, trips, messages)
                if trips:
                    self.assertIn(opcode, map(opcode_of, found[method]), messages)

    def test_each_rule_is_tripped_and_just_missed(self):
        for column in (0, 2):
            covered = set().union(*(label[column] for label in labels().values()))
            self.assertEqual(covered, set(self.rules) - RULES_WITHOUT_IL)

    def test_the_manual_lists_every_rule(self):
        manual = (ROOT / "docs" / "verify.md").read_text()
        rows = re.findall(r"^\| `([a-z-]+)` \| (invalid|unverifiable|unchecked|hazard) \| (.+) \|$",
                          manual, re.MULTILINE)
        self.assertEqual([(rule, text) for rule, _, text in rows],
                         [(name, rule["shortDescription"]["text"])
                          for name, rule in self.rules.items()])
        self.assertLessEqual({(finding["rule"], finding["verdict"]) for finding in self.findings},
                             {row[:2] for row in rows})

    def test_a_finding_has_types_an_origin_and_a_hint(self):
        finding, = by_method(self.findings)["ElementInLong"]
        self.assertEqual((finding["expected"], finding["found"]), ("int64", "int32&"))
        self.assertEqual((finding["origin_il_offset"], finding["il_offset"]), (2, 7))
        self.assertIn("into the heap", finding["message"])
        self.assertIn("repeat ldelema", finding["hint"])

    def test_a_hint_suits_the_values_at_hand(self):
        found = by_method(self.findings)
        for method, words in (("ShapeForString", "No cast can succeed"),
                              ("HandleForType", "GetTypeFromHandle"), ("NotWrapped", "newobj"),
                              ("BoxForAddress", "`unbox Point`"),
                              ("UnboxForValue", "`unbox.any int32`")):
            self.assertIn(words, found[method][0]["hint"])

    def test_an_origin_flows_through_fields_locals_and_joins(self):
        found = by_method(self.findings)
        self.assertEqual(found["ReturnsFieldOfLocal"][0]["origin_il_offset"], 0)
        self.assertEqual(found["ReturnsLocalOnOnePath"][0]["origin_il_offset"], 11)
        self.assertIn("stack or the heap", found["ReturnsLocalOnOnePath"][0]["message"])
        self.assertIn("in local 1", found["LocalAcross"][0]["message"])

    def test_a_broken_header_is_invalid(self):
        image = self.assembly.read_bytes()
        raw_nop = b"\x0a\x00\x2a"  # a tiny header for two bytes, nop, ret
        for header, rules in ((b"\x08", ["bad-body"]), (b"\x02", ["bad-body"]), (b"\x0a", [])):
            patched = scratch(self) / "patched.dll"
            patched.write_bytes(image.replace(raw_nop, header + raw_nop[1:]))
            result = jitglass_json("verify", patched, "--method", "RawNop", status=len(rules))
            self.assertEqual([finding["rule"] for finding in result["findings"]], rules)


class Cases(unittest.TestCase):
    def check(self, *options):
        result = jitglass_json("verify", cil.cases_folder(), "--yield", "Yield", *options, status=1)
        self.assertEqual(result["summary"]["unchecked"], 0)
        for case in cil.cases():
            with self.subTest(case.name):
                expected = set()
                if case.verdict != "ok":
                    expected.add((case.method, case.verdict, case.offset))
                if case.live_at is not None:
                    expected.add((case.method, "hazard", case.live_at))
                found = {(cil.bare_name(each["method"]), each["verdict"], each["il_offset"])
                         for each in result["findings"] if each["module"] == f"{case.name}.dll"}
                self.assertEqual(found, expected)

    def test_with_the_installed_runtime(self):
        mono.runtime()
        self.check()

    def test_through_the_forwarders_of_dotnet(self):
        self.check("-r", dotnet.framework())


class Pins(unittest.TestCase):
    """Mono's ilasm drops `pinned`, so these come from compilers."""

    def test_what_compilers_pin_is_seen_as_pinned(self):
        assembly = dotnet.build(cil.SOURCES / "Pins.cs", options=("-optimize", "-target:library"))
        found = by_method(jitglass_json("verify", assembly)["findings"])
        for method in ("Field", "Array", "Text", "Nested"):
            with self.subTest(method):
                self.assertNotIn("unpinned-pointer", [each["rule"] for each in found[method]])
                self.assertIn("pinned", " ".join(each["message"] for each in found[method]))
