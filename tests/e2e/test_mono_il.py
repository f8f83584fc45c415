"""The IL that Mono keeps in memory, against what the fixtures emitted."""
import unittest

from harness import Process, jitglass_json, mono


def instructions(pid, *what):
    return {method["name"]: [(row["opcode"], row["operand"]) for row in method["instructions"]]
            for method in jitglass_json("il", pid, *what)["methods"]}


class Mono68(unittest.TestCase):
    VERSION = "6.8"

    @classmethod
    def setUpClass(cls):
        cls.target = mono.Target(cls.VERSION)
        cls.addClassCleanup(cls.target.close)
        cls.builders = Process(cls.target.runtime.program,
                               mono.compiled(mono.SOURCES / "Builders.cs"), ready="ready")
        cls.addClassCleanup(cls.builders.close)

    def operands(self, name):
        [code] = instructions(self.builders.pid, name).values()
        return [f"{opcode} {operand}" for opcode, operand in code if operand]

    def test_a_dynamic_method(self):
        name = "(dynamic-method) Fixture.Target.AddAnswer(int)"
        self.assertEqual(instructions(self.target.pid, name)[name], [
            ("ldstr", '"from emitted code"'), ("ldarg.0", None),
            ("call", "int32 Fixture.Target::Park<string>(string, int32)"),
            ("ldc.i4", "42"), ("add", None), ("ret", None)])

    def test_the_tokens_of_a_dynamic_method(self):
        self.assertEqual(self.operands("Builders.Outer"), [
            "newobj instance void System.Collections.Generic.List`1<int32>::.ctor()",
            "call int32 Inner()",
            "callvirt instance void System.Collections.Generic.List`1<int32>::Add(int32)",
            "ldtoken System.Collections.Generic.Dictionary`2<string, int64[]>",
            "ldsfld int32 Builders::counter"])

    def test_the_tokens_of_an_assembly_builder(self):
        self.assertEqual([each for each in self.operands("Made.User.Use") if "leave" not in each], [
            "newobj instance void Made.Box`1<int32>::.ctor()",
            "callvirt instance int32 Made.Box`1<int32>::Get()",
            "newobj instance void System.IO.MemoryStream::.ctor()",
            "call void Made.User::Close<System.IO.MemoryStream>(System.IO.MemoryStream)",
            "newarr Made.User[]",
            "call instance int32 int32[,]::Get(int32, int32)",
            "stsfld int32 Builders::counter"])

    def test_all_that_was_emitted_verifies(self):
        summary = jitglass_json("verify", self.builders.pid, "--strict")["summary"]
        # Outer, Inner, Get, Close, Use and two constructors.
        self.assertEqual((summary["methods"], summary["ok"]), (7, 7))

    def test_every_wrapper_decodes_with_its_tokens(self):
        wrappers = instructions(self.target.pid, "(managed-to-native) *", "(runtime-invoke) *",
                                "(native-to-managed) *", "(alloc) *", "(remoting*) *")
        self.assertGreater(len(wrappers), 80)
        for name, code in wrappers.items():
            self.assertEqual([row for row in code if "?" in f"{row[0]} {row[1]}"], [], name)
        self.assertIn(("mono_icall", "object mono_thread_interruption_checkpoint()"),
                      wrappers["(managed-to-native) Fixture.Target.getpid()"])

    def test_precompiled_code_has_the_il_of_its_assembly(self):
        name = "System.IO.StreamReader.ReadLine()"
        self.assertEqual(instructions(self.target.pid, name),
                         instructions(self.target.runtime.framework / "mscorlib.dll", name))

    def test_what_failed_to_compile_and_what_never_ran_is_verified(self):
        def verify():
            return jitglass_json("verify", self.target.pid, status=1)
        before = verify()
        self.assertEqual([(each["method"], each["il_offset"]) for each in before["findings"]],
                         [("(dynamic-method) Fixture.Target.Broken(int)", 5)])
        self.assertIn("IL_0005", " ".join(self.target.facts("invalid")[0]))
        self.target.command("builder")  # Greet, NeverCalled and a constructor
        self.assertEqual(verify()["summary"]["ok"], before["summary"]["ok"] + 3)
        self.target.command("bytes")
        self.assertGreater(verify()["summary"]["ok"], before["summary"]["ok"] + 15)


class Mono612(Mono68):
    VERSION = "6.12"


if __name__ == "__main__":
    unittest.main()
