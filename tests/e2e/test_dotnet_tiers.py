"""Whether .NET code is said to be optimised, against the JIT's own summary of what it did."""
import re
from collections import defaultdict
from pathlib import Path

from harness import built, dotnet, jitglass, jitglass_json, scratch, wait_until
from test_dotnet_cores import createdump

RELEASE, DEBUG = ("-optimize", "-debug:portable"), ("-debug:portable",)


def write_large(folder):
    def method(name, steps, attribute="NoInlining", first=""):
        return (f"[MethodImpl(MethodImplOptions.{attribute})] public static int {name}(int x) {{ "
                f"{first} {'x = x * 3 + 1; ' * steps} return x; }}\n")
    loop = "for (int i = 0; i < x; i++) Limits.sink += i;"
    allocating = "for (int i = 0; i < 2; i++) { int* p = stackalloc int[x]; p[0] = i; }"
    (folder / "Large.cs").write_text(
        "using System.Runtime.CompilerServices;\npublic static unsafe class Large {\n"
        + method("Hot", 4100) + method("Fits", 500) + method("Generic<T>", 4100)
        + method("Looping", 4100, first=loop) + method("Allocating", 4100, first=allocating)
        + method("Aggressive", 4100, "AggressiveOptimization") + "}\n")


def program(options=RELEASE):
    large = built("dotnet-large", [Path(__file__)], write_large) / "Large.cs"
    return dotnet.build("Limits", large, options=options)


def summarising_into(path):
    return {"DOTNET_JitDisasmSummary": "1", "DOTNET_JitStdOutFile": str(path)}


def tier_of_summary(words):
    """Our names for what the JIT says that it did.

    The runtime's tier 0 counts in loops too, and .NET 8 asks for "Tier1" of some methods that take
    no part in tiering.
    """
    if "MinOpts" in words:
        return {"osr-minopts" if "@0x" in words else "minopts"}
    for word, tiers in (("OSR", {"osr"}), ("FullOpts", {"full"}),
                        ("Instrumented Tier0", {"tier0", "tier0-instrumented"}),
                        ("Instrumented Tier1", {"tier1-instrumented"}),
                        ("Tier0", {"tier0"}), ("Tier1", {"tier1", "full"})):
        if word in words:
            return tiers
    raise AssertionError(words)


def summary(path):
    """The tiers that the JIT gave, by bare name and size of code, once the process is over."""
    tiers = defaultdict(set)
    for name, words, size in re.findall(r"JIT compiled .*?:([^(\[\n]+).* \[(.*), IL size=\d+, "
                                        r"code size=(\d+)", path.read_text()):
        tiers[name, int(size)] |= tier_of_summary(words)
    return tiers


def bare(method):
    return re.search(r"\.(\.?[^.<(]+)(<[^(]*>)?\(", method["name"])


@dotnet.on_each_version
class Tiers:
    def check(self, methods, printed):
        """Compares each method, and gives the tiers by bare name."""
        truth, ours = summary(printed), defaultdict(list)
        for method in methods:
            key = (bare(method)[1] if bare(method) else None, method["size"])
            if key in truth:
                ours[key[0]].append(method["tier"])
                if method["tier"] is not None:
                    self.assertIn(method["tier"], truth[key], method["name"])
        # So near the limit, the variables that the JIT adds decide.
        self.assertLessEqual({name for name, tiers in ours.items() if None in tiers},
                             {"Locals1998"})
        self.assertLessEqual({"Hot", "Aggressive", "NotOptimised"}, ours.keys())
        return ours

    def launch(self, env, options=RELEASE):
        printed = scratch(self) / "summary"
        result = jitglass_json("methods", "--", *dotnet.command(self.version, program(options),
                                                                "leave"),
                               env={**env, **summarising_into(printed)})
        return self.check(result["methods"], printed)

    def test_live_in_a_core_and_in_a_snapshot(self):
        folder = scratch(self)
        env = {**summarising_into(folder / "summary"), "DOTNET_GCHeapHardLimit": "0x4000000"}
        with dotnet.start(self.version, program(), "promote", env=env) as target:
            wait_until(lambda: all(method["tier"] for method in
                                   jitglass_json("methods", target.pid, "Large.*")["methods"]),
                       "the runtime has recorded the last versions")
            createdump(self.version, target.pid, folder / "core", "--withheap")
            jitglass("snapshot", target.pid, "-o", folder / "snapshot")
            live = jitglass_json("methods", target.pid)["methods"]
            text = jitglass("disasm", target.pid, "Large.Aggressive").stdout
            self.assertIn("not optimised (minopts)", text.split("\n")[0])
            target.finish()
        for methods in live, jitglass_json("methods", folder / "core")["methods"]:
            ours = self.check(methods, folder / "summary")
            self.assertCountEqual(ours["Hot"], ["tier0", "tier0-instrumented", "minopts"])
            self.assertCountEqual(ours["Looping"], ["tier0", "osr-minopts"])
            self.assertCountEqual(ours["Fits"], ["tier0", "tier0-instrumented", "tier1"])
            self.assertEqual(ours["Allocating"] + ours["Tail9000"], ["full"] * 3)
            for name in "Bytes60001", "Instructions20001", "Uses8001", "Locals1999", "Blocks2001":
                self.assertEqual(ours[name], ["minopts"])
            for name in "Bytes60000", "Instructions20000", "Uses8000", "Locals1988", "Blocks2000":
                self.assertEqual(ours[name], ["full"])
        saved = jitglass_json("methods", folder / "snapshot", "Large.*")["methods"]
        self.assertCountEqual([(method["address"], method["tier"]) for method in saved],
                              [(method["address"], method["tier"]) for method in live
                               if method["name"].startswith("Large.")])

    def test_without_tiering(self):
        ours = self.launch({"DOTNET_TieredCompilation": "0"})
        self.assertEqual((ours["Hot"], ours["Generic"], ours["Fits"], ours["NotInlined"]),
                         (["minopts"], ["minopts"], ["full"], ["full"]))

    def test_without_quick_jit(self):
        for setting in "DOTNET_TC_QuickJit", "DOTNET_TC_QuickJitForLoops":
            self.launch({setting: "0"})

    def test_told_not_to_optimise(self):
        for setting in "DOTNET_JITMinOpts", "COMPlus_JITMinOpts":
            ours = self.launch({setting: "1"})
            self.assertEqual({tier for tiers in ours.values() for tier in tiers}, {"minopts"})

    def test_debug_build(self):
        ours = self.launch({}, DEBUG)
        self.assertEqual((ours["Anonymous"], ours["Owned"], ours["Aggressive"]),
                         (["full"], ["minopts"], ["minopts", "minopts"]))

    def test_assembly(self):
        result = jitglass_json("disasm", program(), "Large.Hot", "Large.Fits",
                               env={"DOTNET_ROOT": str(dotnet.root(self.version))})
        self.assertEqual({method["name"]: method["tier"] for method in result["methods"]},
                         {"Large.Hot(int)": "minopts", "Large.Fits(int)": "full"})
