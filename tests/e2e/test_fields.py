"""Fields, virtual slots and stored floats in listings, against the runtimes' own offsets."""
import re
import unittest

from harness import FIXTURES, Process, dotnet, jitglass, jitglass_json, mono, scratch

SOURCE = FIXTURES / "data" / "Fields.cs"
METHODS = ("Reads.*", "Hopper.Own", "Crate<*>.Shared", "Emitted")

# From the fixture's source: the fields and virtual methods that each method uses.
USES = {
    "Argument": "Hopper.Bushels", "Inherited": "Bin.Level", "Chain": "Bin.Next Bin.Level",
    "Nested": "Hopper.Chute.To.Y", "Store": "Hopper.Moisture Bin.Next", "Static": "Hopper.Bushels",
    "Result": "Hopper.Bushels", "AcrossCall": "Hopper.Bushels", "Allocate": "Silo.Height",
    "Byref": "Line.To.X", "ByrefToObject": "Hopper.Bushels",
    "Text": "Hopper.Name string.Length character-of-string",
    "Element": "Hopper.Loads int[].Length element-of-int[]",
    "Objects": "Hopper[].Length element-of-Hopper[] Hopper.Bushels",
    "Structs": "Point[].Length Point.Y", "Instance": "Crate<Hopper>.Content Hopper.Bushels",
    "ValueInstance": "Crate<Line>.Stamp Crate<Line>.Content.To.Y",
    "GenericStruct": "Pair<Odd>.Item.C", "SharedMethod": "Crate<T>.Stamp",
    "Shared": "Crate<T>.Stamp Crate<T>.Source Hopper.Bushels",
    "Own": "Hopper.Bushels Bin.Level", "Emitted": "Hopper.Bushels", "Virtual": "Bin.Capacity()",
    "Overridden": "Hopper.Capacity()", "VirtualResult": "Bin.Feeder() Hopper.Bushels",
    "Interface": "IWeighed.Tare()", "Cast": "Silo.Height", "Explicit": "Overlay.Alone",
    "Overlapping": "", "Loop": "Bin.Level Bin.Next", "Join": "Bin.Level",
    "Handler": "Bin.Level Hopper.Bushels Silo.Height", "LongLoop": "Cart.Axles Sack.Holes",
    "Switch": "Bin.Level Hopper.Bushels",
}
# What else may be named: a struct on the way to its field, or what only some code lets one know.
MAY_USE = {
    "Nested": "Hopper.Chute Hopper.Chute.To", "Byref": "Line.To",
    "Structs": "element-of-Point[]", "Property": "Hopper.Rate",
    "ValueInstance": "Crate<Line>.Content Crate<Line>.Content.To",
    "GenericStruct": "Pair<Odd>.Item",
    "Escaped": "Silo.Height", "Unrelated": "Cart.Axles Sack.Holes",
    "Changing": "Hopper.Bushels Silo.Height",
}
OURS = re.compile(r"(\w+-of-|int\[|string|Bin|Hopper|Silo|Cart|Sack|Crate|Pair|Line|Point|Overlay|"
                  r"IWeighed)(?!.*(ctor|get_))")
# The struct that a field holds, as the runtime's list of offsets calls it.
HOLDS = {"Chute": "Line", "To": "Point", "Content": "Line", "Item": "Odd"}


def bare_name(method):
    return re.search(r"(\w+)(<[^(]*>)?\([^()]*\)$", method["name"])[1]


def named_rows(method):
    for row in method["instructions"]:
        name = re.sub("System.__Canon|T_REF", "T", row["refers_to"] or "").replace(" ", "-")
        if re.search(r"\[(?!rip)|^add", row["text"]) and OURS.match(name):
            yield name, row["text"]


def displacement(text):
    found = re.search(r"(?:\+|^add \w+, )(0x[0-9a-f]+|\d)(?:\]|$)", text)
    return int(found[1], 0) if found else 0


class Checks:
    def check_names(self, methods):
        self.assertLessEqual(set(USES), set(map(bare_name, methods)))
        for method in methods:
            name = bare_name(method)
            needed = set(USES.get(name, "").split())
            found = {field for field, _ in named_rows(method)}
            with self.subTest(name, tier=method["tier"]):
                self.assertLessEqual(found, needed | set(MAY_USE.get(name, "").split()))
                if method["tier"] == "osr":  # it has only the loop
                    self.assertEqual(found, {"Sack.Holes"})
                else:
                    self.assertLessEqual(needed, found)
                if name == "Unrelated":  # what it reads at last may be either field
                    self.assertEqual([text for _, text in named_rows(method)
                                      if text.startswith("mov")], [])

    def check_offsets(self, methods, process):
        offsets = {(owner, re.sub("<|>.*", "", field)): int(offset)
                   for owner, field, offset in process.facts("field ")}
        checked = set()
        for method in methods:
            taken = {}  # by the path of a field: the offset of the address that was taken
            for name, text in named_rows(method):
                owner, *path = name.replace("<T>", "<Hopper>").split(".")
                if not path or (owner, path[0]) not in offsets:
                    continue
                offset, holder = 0, owner
                for field in path:
                    offset += offsets[holder, field]
                    holder = HOLDS.get(field)
                bases = {0, *(at for outer, at in taken.items() if name.startswith(outer))}
                if "*" not in text:
                    self.assertIn(offset - displacement(text), bases, f"{name}: {text}")
                    checked.add(name)
                if text.startswith("lea") or "[" not in text:
                    taken[name] = offset
        self.assertGreaterEqual(len(checked), 18)

    def check(self, process):
        methods = jitglass_json("disasm", process.pid, *METHODS, "--tier", "all")["methods"]
        self.check_names(methods)
        self.check_offsets(methods, process)
        chain = jitglass("disasm", process.pid, "Reads.Chain").stdout
        self.assertEqual(chain.count("; Bin.Next"), 2)
        self.assertIn("; 0.0625", jitglass("disasm", process.pid, "Reads.Store").stdout)
        shown = jitglass_json("disasm", process.pid, "Reads.Overridden", "--callees", "1")
        self.assertIn("Hopper.Capacity()", [method["name"] for method in shown["methods"]])
        return methods

    def check_snapshot(self, process):
        saved = scratch(self) / "saved.jitglass"
        jitglass("snapshot", process.pid, "-o", saved)
        live, kept = (jitglass("disasm", target, *METHODS, "--diffable", "--callees", "1").stdout
                      for target in (process.pid, saved))
        self.assertEqual(kept, live)
        self.assertIn("Hopper.Capacity(); virtual", kept)


@dotnet.on_each_version
class Dotnet(Checks):
    def test_unoptimised_code_and_a_running_loop(self):
        with dotnet.start(self.version, dotnet.build(SOURCE),
                          env={"DOTNET_TC_CallCounting": "0"}) as process:
            self.assertLessEqual({"tier0", "osr"}, {each["tier"] for each in self.check(process)})

    def test_optimised_code_and_its_snapshot(self):
        with dotnet.start(self.version, dotnet.build(SOURCE),
                          env={"DOTNET_TieredCompilation": "0"}) as process:
            self.check(process)
            if self.version == dotnet.NEWEST:
                self.check_snapshot(process)
                self.check_precompiled(process)

    def check_precompiled(self, process):
        listing = jitglass("disasm", process.pid, "System.Reflection.Emit.DynamicMethod.get_Name",
                           "--tier", "precompiled").stdout
        self.assertIn("; System.Reflection.Emit.DynamicMethod._name\n", listing)


class Mono(Checks, unittest.TestCase):
    def test_each_version_and_a_snapshot(self):
        for version in mono.VERSIONS:
            with Process(mono.runtime(version).program, mono.compiled(SOURCE, compiler=mono.csc),
                         ready="READY") as process:
                self.check(process)
                if version == mono.VERSIONS[0]:
                    self.check_snapshot(process)


class Diff(unittest.TestCase):
    def test_another_field_at_the_same_offset_is_a_difference(self):
        folder = scratch(self)
        for name, fields, read in (("old", "Net, Tax", "Net"), ("new", "Tax, Net", "Tax")):
            (folder / name).mkdir()
            (folder / name / "Cart.cs").write_text(
                f"public class Cart {{ public long {fields}; public long Due() => {read}; }}")
            mono.mcs(folder / name / "Cart.dll", folder / name / "Cart.cs")
        old, new = (folder / name / "Cart.dll" for name in ("old", "new"))
        jitglass("diff", old, old)
        shown = jitglass("diff", old, new, status=1).stdout
        self.assertRegex(shown, r"- +(mov .*\]) +; Cart.Net\n\+ +\1 +; Cart.Tax\n")

    def test_another_method_in_the_same_slot_is_a_difference(self):
        folder = scratch(self)
        for name, first, second in (("old", "Net", "Tax"), ("new", "Tax", "Net")):
            (folder / name).mkdir()
            (folder / name / "Cart.cs").write_text(
                f"public abstract class Cart {{ public abstract long {first}();"
                f" public abstract long {second}(); public long Due() => {first}() + 1; }}")
            mono.mcs(folder / name / "Cart.dll", folder / name / "Cart.cs")
        shown = jitglass("diff", folder / "old" / "Cart.dll", folder / "new" / "Cart.dll",
                         status=1).stdout
        self.assertRegex(shown, r"- +(call .*\]) +; Cart.Net\(\).*\n\+ +\1 +; Cart.Tax\(\)")
