"""Every kind of .NET code, stub and operand, in one process of each version."""
import os
import re
from pathlib import Path

from harness import FIXTURES, dotnet, jitglass, jitglass_json, line_of, scratch, wait_until
from harness.dotnet_oracles import calls_of, logging_into, perf_map

SOURCES = FIXTURES / "dotnet"


@dotnet.on_each_version
class Kinds:
    @classmethod
    def setUpClass(cls):
        cls.logs = scratch(cls)
        plugin = dotnet.build("Plugin", options=("-debug:embedded", "-embed"))
        cls.target = dotnet.start(cls.version, "Kinds", plugin, env=logging_into(cls.logs))
        cls.addClassCleanup(cls.target.close)
        cls.pid = cls.target.pid
        cls.methods = jitglass_json("methods", cls.pid)["methods"]
        cls.by_name = {method["name"]: method for method in cls.methods}

    def disasm(self, *what):
        return jitglass_json("disasm", self.pid, *what)["methods"]

    def operands(self, *what):
        return [row["refers_to"] for method in self.disasm(*what) for row in method["instructions"]]

    def versions(self, name):
        return {method["tier"]: method["current"] for method in self.methods
                if method["name"] == name}

    def test_version_is_the_installed_one(self):
        runtime = jitglass_json("ps", self.pid)["processes"][0]["runtimes"][0]
        self.assertEqual((runtime["name"], runtime["version"]),
                         ("dotnet", dotnet.framework(self.version).name))

    def test_sizes_names_and_tiers_agree_with_the_perf_map(self):
        wait_until(lambda: {int(method["address"], 16) for method in self.methods}
                   <= perf_map(self.logs, self.pid).keys(), "the map has all that was listed")
        logged = perf_map(self.logs, self.pid)
        for method in self.methods:
            truth = logged[int(method["address"], 16)]
            self.assertEqual((method["runtime"], method["size"]), ("dotnet", truth.size))
            self.assertIn(re.search(r"::(.*?)\(", truth.name)[1], method["name"])
            # .NET 8's map says tier 1 also of some methods that take no part in tiering.
            if method["tier"] and (self.version, method["tier"]) != (8, "full"):
                self.assertEqual(method["tier"], truth.tier, method["name"])

    def test_tiers(self):
        self.assertEqual(self.versions("Shop.Kinds.Looping(int)"), {"tier0": True, "osr": False})
        self.assertEqual(self.versions("Shop.Kinds.Switched(int)"), {"full": True})
        self.assertEqual(self.versions("Shop.Kinds.Plodding(int)"), {"minopts": True})
        self.assertEqual(self.versions("Plugin.Halve(int)"), {"minopts": True})
        self.assertEqual(self.versions("Shop.Kinds.Hot(int)").keys(),
                         {"tier0", "tier0-instrumented", "tier1"})
        wait_until(lambda: [method["tier"] for method in self.disasm("Kinds.Hot")] == ["tier1"],
                   "calls go to tier 1")

    def test_names_are_spelled_as_in_csharp(self):
        for name in ("Shop.Cache<int>.Entry<long>.Convert<byte>(int, "
                     "System.Collections.Generic.List<long>, byte[])",
                     "Shop.Kinds.Shared<System.__Canon>(int)",
                     "Shop.Tagged<System.__Canon>.Price(int)"):
            self.assertEqual([method["name"] for method in self.disasm(name)], [name])
        spelling = next(name for name in self.by_name if ".Spelling(" in name)
        self.assertRegex(spelling,
                         r"\(ref int, out string, in long, int\[,\], byte\*, .*<string, int\[\]>\)")

    def test_kinds_and_modules(self):
        for name, expected in {"Shop.Kinds.First(int)": ("jit", False, "Kinds.dll"),
                               "Plugin.Halve(int)": ("jit", False, "Plugin"),
                               "Built.Maths.Triple(int)": ("jit", True, "Built"),
                               "Collectible.Maths.Triple(int)": ("jit", True, "Collectible"),
                               "DynamicClass.Tokens(int)": ("jit", True, None),
                               "ILStubClass.IL_STUB_PInvoke(string)": ("wrapper", False, None),
                               }.items():
            method = self.by_name[name]
            self.assertEqual((method["kind"], method["dynamic"], method["module"]), expected, name)

    def test_thunks_lead_to_their_methods(self):
        thunks = dict(self.target.facts("thunk "))
        places = dict(zip(thunks, jitglass_json("addr", self.pid, *thunks.values())["addresses"]))
        for kind, (name, *stubs) in {
                "static": ["Shop.Kinds.First(int)", "precode"],
                "instance": ["Shop.Book.Weigh(int)"],
                "virtual": ["Shop.Atlas.Price(int)"],
                "closed": ["Shop.Kinds.Closed(string, int)"],
                "multicast": ["Shop.Kinds.Second(int)", "multicast delegate Shop.Kinds.Unary",
                              "Shop.Kinds.First(int)"],
                "unboxing": ["Shop.Coin.Price(int)", "unboxing stub"],
                "unboxing-generic": ["Shop.Tagged<System.__Canon>.Price(int)", "unboxing stub"],
                "instantiating": ["Shop.Kinds.Shared<System.__Canon>(int)", "instantiating stub"],
                }.items():
            hops = [hop["what"] for hop in places[kind]["hops"]]
            self.assertEqual(places[kind]["method"]["address"], self.by_name[name]["address"], kind)
            self.assertLessEqual({"native-call thunk", "delegate Shop.Kinds.Unary", *stubs},
                                 set(hops), kind)
        self.assertEqual((places["uncalled"]["name"], places["uncalled"]["method"]),
                         ("Shop.Kinds.Uncalled(int)", None))

    def test_thunk_of_a_collected_delegate(self):
        place, = jitglass_json("addr", self.pid,
                               dict(self.target.facts("thunk "))["collected"])["addresses"]
        self.assertEqual([hop["what"] for hop in place["hops"]],
                         ["native-call thunk whose delegate was collected"])

    def test_call_counter(self):
        entry = dict(self.target.facts("entry "))["First"]

        def hops():
            place, = jitglass_json("addr", self.pid, entry)["addresses"]
            return [hop["what"] for hop in place["hops"]]
        wait_until(lambda: hops() == ["precode", "call counter", "Shop.Kinds.First(int)"],
                   "its calls are counted")

    def test_operands(self):
        self.assertLessEqual({"Shop.Kinds.counter", "Shop.Kinds.stamp", "Shop.Cache<long>.Hits",
                              '"a \\"literal\\"\\n"', "typeof(Shop.Atlas)", "Shop.Book",
                              "Shop.Coin[]", "CORINFO_HELP_NEWSFAST", "Shop.IPriced.Price(int)"},
                             set(self.operands("Operands")))
        self.assertIn('"token text"', self.operands("Tokens"))
        for caller in ("Kinds.Once", "Kinds.Often"):
            self.assertIn("Shop.IPriced.Price(int)", self.operands(caller))
        self.assertIn("System.StubHelpers.StubHelpers.SetLastError()",
                      self.operands("IL_STUB_PInvoke"))

    def test_string_literals_are_taken_for_nothing_else(self):
        source = (SOURCES / "Kinds.cs").read_text()
        body = source[source.index("static void Stubs()"):source.index("static void EmitType")]
        self.assertLessEqual(set(re.findall(r'"[\w-]+"', body)), set(self.operands("Kinds.Stubs")))

    def test_calls_are_named(self):
        for what in (("--tier", "all", "*"), ("--tier", "precompiled", "System.Text.String*")):
            calls, named = calls_of(self.disasm(*what))
            self.assertGreater(len(calls), 300)
            self.assertGreaterEqual(len(named), 0.98 * len(calls))

    def test_funclets(self):
        text = jitglass("disasm", self.pid, "Guarded").stdout
        self.assertEqual(re.findall(r"^; (.*) funclet", text, re.M),
                         ["catch (System.FormatException)", "filter", "filtered catch", "finally"])
        # Each has a frame of its own.
        self.assertEqual(len(re.findall(r"funclet.*\n(?:L\d+:\n)?.*(?:push|sub rsp)", text)), 4)

    def test_source_lines(self):
        rows = self.disasm("--source", "Operands")[0]["instructions"]
        literal = next(row for row in rows if "literal" in (row["refers_to"] or ""))
        self.assertEqual((Path(literal["file"]).name, literal["line"]),
                         ("Kinds.cs", line_of(SOURCES / "Kinds.cs", "statement: label")))
        halve = line_of(SOURCES / "Plugin.cs", "statement: halve")
        self.assertIn(f"Plugin.cs:{halve}  return x / 2;",
                      jitglass("disasm", "--source", self.pid, "Plugin.Halve").stdout)

    def test_precompiled(self):
        entry = dict(self.target.facts("entry "))["Insert"]
        insert, = self.disasm("--il", entry)
        self.assertEqual((insert["name"], insert["kind"], insert["module"]),
                         ("System.String.Insert(int, string)", "precompiled",
                          "System.Private.CoreLib.dll"))
        self.assertIn(0, [row["il_offset"] for row in insert["instructions"]])
        self.assertTrue(any("FastAllocateString" in (row["refers_to"] or "")
                            for row in insert["instructions"]))
        grow = "System.Collections.Generic.List<System.__Canon>.AddWithResize(System.__Canon)"
        self.assertEqual([method["name"] for method in self.disasm("--tier", "precompiled", grow)],
                         [grow])
        self.assertRegex(jitglass("disasm", "--tier", "precompiled", self.pid,
                                  "System.IO.File.ReadAllBytes").stdout,
                         "; (finally|fault) funclet")

    def test_a_bound_import_leads_to_a_helper_stub(self):
        slots = [int(row["address"], 16) + 6
                 + int.from_bytes(bytes.fromhex(row["bytes"])[2:], "little")
                 for method in self.disasm("--tier", "precompiled", "System.Reflection.Emit.Dyn*")
                 for row in method["instructions"]
                 if row["bytes"].startswith("ff15") and row["refers_to"].startswith("new ")]
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            bound = {hex(int.from_bytes(os.pread(memory.fileno(), 8, slot), "little"))
                     for slot in slots}
        self.assertEqual({place["hops"][0]["what"]
                          for place in jitglass_json("addr", self.pid, *bound)["addresses"]},
                         {"ReadyToRun helper stub", "thunk that binds an import"})

    def test_only_a_glob_that_names_a_type_mixes_in_precompiled_code(self):
        for what, kinds in (("Pri*", {"jit"}), ("*.Pri*", {"jit"}),
                            ("CastHelpers.*", {"jit", "precompiled"})):
            self.assertEqual({method["kind"] for method in self.disasm(what)}, kinds, what)
        self.assertIn("PadLeft(int) (and 1 more) is precompiled: --all",
                      jitglass("methods", self.pid, "String.PadLeft", status=1).stderr)

    def test_il_of_code_without_a_file(self):
        text = jitglass("disasm", "--il", self.pid, "Tokens", "Raw", "Triple", "Halve").stdout
        for operand in ("newobj instance void System.Collections.Generic.List`1<string>::.ctor()",
                        'ldstr "token text"', "call int32 Inner(int32)",
                        "call int32 Shop.Kinds::Shared<Shop.Book>(int32)", "calli int32(int32)",
                        "stsfld int32 Shop.Cache`1<string>::Hits", "isinst Shop.Coin[]",
                        "newobj instance void int32[,]::.ctor(int32, int32)",
                        "ldtoken int32 Shop.Book::Pages", "ldtoken int32*",
                        "call int32 Shop.Kinds::First(int32)", "IL_0003  div"):
            self.assertIn(operand, text)
        self.assertEqual(text.count("call int32 System.Math::Abs(int32)"), 2)

    def test_declared_without_code(self):
        for name, reason in {"Kinds.Uncalled": "it was never called.", "IPriced.Price": "abstract",
                             "Kinds.strlen": "P/Invoke", "Built.Maths.Idle": "inlined"}.items():
            self.assertIn(reason, jitglass("disasm", self.pid, name, status=1).stderr)

    def test_pins(self):
        pins = {pin["handle"]: pin for pin in jitglass_json("pins", self.pid)["pins"]}
        truth = zip(self.target.facts("pinned "), (("long[]", 824, 16), ("string", 42, 12)))
        for (handle, data), (name, size, header) in truth:
            pin = pins[handle]
            self.assertEqual((pin["type"], pin["size"], int(pin["object"], 16) + header),
                             (name, size, int(data, 16)))
        self.assertNotIn("short[]", [pin["type"] for pin in pins.values()])
