"""Calls through a delegate in a static readonly field."""
import shutil
import unittest

from harness import FIXTURES, Process, dotnet, jitglass, jitglass_json, mono, run, scratch
from harness import wait_until

CASE = FIXTURES / "diff" / "delegate-field-not-followed.cs"
SOURCE = FIXTURES / "diff" / "Delegates.cs"

# From the fixture's source. None: it is not certain what the delegate is, or it has two targets.
TARGETS = {
    "Static": "Targets.Double(int)", "Tail": "Targets.Triple(int)", "Instance": "Counter.Add(int)",
    "Lambda": "<.cctor>", "Cold": "Targets.NeverRun(int)", "Generic": "Targets.Triple(int)",
    "Across": "Targets.Double(int)", "Loop": "Targets.Triple(int)",
    "Changing": None, "Either": None, "Multicast": None, "Replaced": None, "Reassigned": None,
    "Open": None,
}


def delegate_calls(method):
    """What the calls and jumps through a register are said to reach."""
    return {row["refers_to"] for row in method["instructions"]
            if row["text"].startswith(("call", "jmp"))
            and ("+0x18]" in row["text"] or row["text"] == "jmp rax")}


class Checks:
    def check(self, target, lambda_name="<.cctor>"):
        """Returns the tiers that were seen."""
        methods = jitglass_json("disasm", target, "Calls.*", "--tier", "all")["methods"]
        seen = set()
        for method in methods:
            name = method["name"].removeprefix("Calls.").split("(")[0]
            found = delegate_calls(method)
            with self.subTest(name, tier=method["tier"]):
                if name == "Lambda":
                    self.assertEqual([lambda_name in str(text) for text in found], [True])
                elif name == "Overridden":
                    self.assertLessEqual(found, {"Square.Sides(int)", None})
                elif name in TARGETS:
                    self.assertEqual(found, {TARGETS[name]})
            seen.add(name)
        self.assertLessEqual(set(TARGETS), seen)
        shown = jitglass_json("disasm", target, "Calls.Instance", "--callees", "1")["methods"]
        self.assertIn("Counter.Add(int)", [method["name"] for method in shown])
        return {method["tier"] for method in methods}

    def check_case(self, *command):
        methods = jitglass_json("disasm", "Program.Run", "--callees", "1", "--",
                                *command)["methods"]
        self.assertEqual(delegate_calls(methods[0]), {"Program.Answer()"})
        self.assertIn("Program.Answer()", [method["name"] for method in methods])


@dotnet.on_each_version
class Dotnet(Checks):
    def test_the_reported_case(self):
        self.check_case(*dotnet.command(self.version, dotnet.build(CASE)))

    def test_each_tier_and_a_snapshot(self):
        def optimised():
            methods = jitglass_json("methods", process.pid, "Calls.*")["methods"]
            names = {method["name"] for method in methods if method["tier"] == "tier1"}
            return all(f"Calls.{name}(int)" in names for name in TARGETS)

        with dotnet.start(self.version, dotnet.build(SOURCE), "hot") as process:
            wait_until(optimised, "the callers have reached their last tier")
            self.assertLessEqual({"tier0", "tier0-instrumented", "tier1"}, self.check(process.pid))
            saved = scratch(self) / "saved.jitglass"
            jitglass("snapshot", process.pid, "-o", saved)
        self.check(saved)


class ReadyToRun(unittest.TestCase):
    def test_a_delegate_of_the_csharp_compiler(self):
        """Its UICultureUtilities keeps the setter of a property in a static readonly field."""
        methods = jitglass_json(
            "disasm", "Roslyn.Utilities.UICultureUtilities.*", "--tier", "precompiled", "--",
            *dotnet.csc(), f"-r:{dotnet.framework()}/System.Private.CoreLib.dll",
            f"-out:{scratch(self)}/case.dll", CASE)["methods"]
        self.assertIn(
            "System.Globalization.CultureInfo.set_CurrentUICulture"
            "(System.Globalization.CultureInfo)", set().union(*map(delegate_calls, methods)))


class Mono(Checks, unittest.TestCase):
    def test_the_reported_case(self):
        for version in mono.VERSIONS:
            self.check_case(mono.runtime(version).program, mono.compiled(CASE))

    def test_compiled_at_run_time(self):
        for version in mono.VERSIONS:
            with Process(mono.runtime(version).program, mono.compiled(SOURCE), ready="READY",
                         env=mono.ENV) as process:
                self.check(process.pid, lambda_name="<lambda>")

    def test_precompiled(self):
        program = shutil.copy(mono.compiled(SOURCE), scratch(self))
        run(mono.runtime().program, "--aot", program)
        with Process(mono.runtime().program, program, ready="READY", env=mono.ENV) as process:
            self.assertEqual(self.check(process.pid, lambda_name="<lambda>"), {"precompiled"})
