"""`--explain` numbers arguments as the source does. The oracle is where the JIT puts constants."""
import re
import unittest

from harness import FIXTURES, Process, dotnet, jitglass, jitglass_json, mono, scratch

SOURCE = FIXTURES / "dotnet" / "Arguments.cs"
SET_ARGUMENT = re.compile(r"mov (?:edi|esi|edx|ecx|r8d|r9d), 0x(6[5-9a-b])$")


class Numbers:
    def explained(self, name, target=None):
        return jitglass_json("disasm", target or self.process.pid, name, "--explain")["methods"]

    def incoming(self, name):
        text = " ".join(row.get("explanation", "") + ";"
                        for row in self.explained(name)[0]["instructions"])
        return dict(re.findall(r"\b(r\w+) is ([^;]+);", text))

    def test_each_constant_is_the_argument_that_the_source_says(self):
        cases = self.explained("Arguments.Case*")
        self.assertGreaterEqual(len(cases), 26)
        for case in cases:
            with self.subTest(case["name"]):
                rows = [(int(found[1], 16) - 100, row["explanation"].split("; ")[-1])
                        for row in case["instructions"]
                        if (found := SET_ARGUMENT.match(row["text"]))]
                self.assertTrue(rows)
                self.assertEqual([text for _, text in rows],
                                 [f"argument {number} of the call" for number, _ in rows])

    def test_hidden_arguments_are_named(self):
        self.assertEqual(self.incoming("Arguments.Buffer"),
                         {"rdi": "the return buffer", "rsi": "argument 1", "rdx": "argument 2"})
        self.assertEqual(self.incoming("Emitted"),
                         {"rdi": "the return buffer", "rsi": "argument 1"})
        self.assertEqual(self.incoming("ThisAndBuffer")["rsi"], "the return buffer")
        self.assertEqual(self.incoming("AfterPair")["rsi"], "the rest of argument 1")

    def test_a_snapshot_says_the_same(self):
        saved = scratch(self) / "saved"
        jitglass("snapshot", self.process.pid, "-o", saved)
        for live, kept in zip(self.explained("Arguments.*"), self.explained("Arguments.*", saved),
                              strict=True):
            self.assertEqual([row.get("explanation") for row in kept["instructions"]],
                             [row.get("explanation") for row in live["instructions"]])


@dotnet.on_each_version
class Dotnet(Numbers):
    @classmethod
    def setUpClass(cls):
        assembly = dotnet.build("Arguments", options=("-optimize", "-define:NET"))
        cls.process = cls.enterClassContext(
            dotnet.start(cls.version, assembly, env={"DOTNET_TieredCompilation": "0"}))

    def test_the_generic_context_is_named(self):
        self.assertEqual(self.incoming("Box<System.__Canon>.Static"),
                         {"rdi": "the generic context", "rsi": "argument 1", "rdx": "argument 2"})


class Mono68(Numbers, unittest.TestCase):
    VERSION = "6.8"

    @classmethod
    def setUpClass(cls):
        cls.process = cls.enterClassContext(Process(
            mono.runtime(cls.VERSION).program, mono.compiled(SOURCE, compiler=mono.csc),
            ready="READY"))


class Mono612(Mono68):
    VERSION = "6.12"
