"""Looking at an assembly runs none of its code, and shows what the runtime makes of the file."""
import ctypes
import re
import unittest

from harness import (FIXTURES, built, dotnet, jitglass, jitglass_json, mono, require, run,
                     scratch)

SOURCES = FIXTURES / "launch"
FILES = [SOURCES / name for name in ("Effects.cs", "EffectsDependency.cs", "effects.c")]


def effects(flavour, references):
    """Effects.dll, with what it needs beside it."""
    def build(folder):
        csc = [*dotnet.csc(), "-target:library", "-optimize", "-debug:portable", "-nowarn:436",
               *references]
        dependency = folder / "EffectsDependency.dll"
        run(*csc, f"-out:{dependency}", FILES[1], timeout=600)
        run(*csc, f"-r:{dependency}", f"-out:{folder / 'Effects.dll'}", FILES[0], timeout=600)
        run(require("cc"), "-shared", "-fPIC", "-o", folder / "libeffects.so", FILES[2])
    return built(f"effects-{flavour}", FILES, build) / "Effects.dll"


def code_of(method):
    return " ".join(f"{row['text']} {row['refers_to']}" for row in method["instructions"])


class AnyRuntime:
    def setUp(self):
        self.traces = scratch(self)

    def look(self, command, *words, env=None):
        result = jitglass(command, *words,
                          env={**self.env(), "TRACES": str(self.traces), **(env or {})})
        self.assertEqual(list(self.traces.iterdir()), [])
        return result

    def disasm(self, *words, partial=False):
        result = jitglass_json("disasm", self.library(), *words,
                               env={**self.env(), "TRACES": str(self.traces)})
        self.assertEqual(list(self.traces.iterdir()), [])
        self.assertEqual(result["partial"], partial, result["warnings"])
        return result["methods"]

    def test_no_initializer_runs_and_all_code_is_shown(self):
        methods = self.disasm("*", "Generic<int>.*", partial=self.jit_loads_native_code)
        code = {method["name"]: code_of(method) for method in methods}
        self.assertEqual(len(code), len(methods))
        self.assertEqual({method["module"] for method in methods}, {"Effects.dll"})
        for name, text in {"Precise..cctor()": "0x1111", "Relaxed..cctor()": "0x3333",
                           "Generic<int>..cctor()": "0x4444", "Loops.Get(int)": "0x5555",
                           "Exits.Get(int)": "0x6666", "Crashes.Get(int)": "0x7777",
                           "Reader.OfNative()": "0x8888", "Exits..cctor()": "Exit",
                           "Linked.Get()": "0x9999", "Linked..cctor()": "Trace.Leave",
                           "<Module>..cctor()": "Trace.Leave|Startup.Run"}.items():
            self.assertRegex(code[name], text, name)

    def test_other_commands_run_nothing_either(self):
        self.assertIn("Loops.Get(int)", self.look("methods", self.library()).stdout)
        self.look("diff", self.library(), self.library())

    def test_a_readonly_field_is_not_folded_to_zero(self):
        methods = self.disasm("Own", "OwnOfInstance", "Generic<int>.Own", "OfPrecise", "OfRelaxed",
                              "OfGeneric", "OfDependency")
        self.assertEqual(len(methods), 9)
        for method in methods:
            self.assertIn("imul", code_of(method), method["name"])

    def test_the_code_is_that_of_the_real_file(self):
        for owner, name in self.compared:
            with self.subTest(f"{owner}.{name}"):
                [method] = self.disasm(f"{owner}.{name}")
                self.assertEqual(method["size"], self.size_in_a_fresh_process(owner, name))

    def test_source_lines_are_found_from_a_copy(self):
        text = self.look("disasm", self.library(), "Precise.*", "--source").stdout
        self.assertIn("static Precise() {", text)
        self.assertIn("public int OwnOfInstance", text)


class Dotnet10(AnyRuntime, unittest.TestCase):
    version, jit_loads_native_code = 10, True
    compared = [("Reader", "OfPrecise"), ("Reader", "OfDependency"), ("Precise", ".cctor")]

    def library(self):
        return effects("dotnet", dotnet.references())

    def env(self):
        return {"DOTNET_ROOT": str(dotnet.root(self.version))}

    def size_in_a_fresh_process(self, owner, name):
        listing = scratch(self) / "listing"
        run(*dotnet.command(self.version, dotnet.build(SOURCES / "Fresh.cs"), self.library(),
                            owner, name),
            env={"TRACES": str(scratch(self)), "DOTNET_TieredCompilation": "0",
                 "DOTNET_JitDisasm": f"{owner}:{name}", "DOTNET_JitStdOutFile": str(listing)})
        return int(re.search(r"Total bytes of code (\d+)", listing.read_text())[1])

    def test_a_method_that_needs_a_native_library_loaded_says_so(self):
        self.assertIn("native library", self.look("methods", self.library(), "Reader.*").stderr)

    def test_a_startup_hook_is_not_run(self):
        self.look("methods", self.library(), "Own",
                  env={"DOTNET_STARTUP_HOOKS": str(self.library())})


class Dotnet9(Dotnet10):
    version = 9


class Dotnet8(Dotnet10):
    version = 8


class Mono68(AnyRuntime, unittest.TestCase):
    version, jit_loads_native_code = "6.8", False
    # Not those in which Mono would fold a value that only the constructor knows.
    compared = [("Reader", "OfPrecise"), ("Reader", "OfGeneric"), ("Reader", "OfInlined"),
                ("Reader", "OfNative"), ("Precise", "Own"), ("Precise", ".cctor"),
                ("Relaxed", ".cctor"), ("Chained", ".cctor")]

    def library(self):
        return effects("mono", [f"-r:{mono.runtime().framework / 'mscorlib.dll'}"])

    def env(self):
        return {"PATH": f"{mono.runtime(self.version).program.parent}:/usr/bin:/bin"}

    def size_in_a_fresh_process(self, owner, name):
        log = run(mono.runtime(self.version).program, "--optimize=-aot", "-v",
                  mono.compiled(SOURCES / "Fresh.cs"), self.library(), owner, name,
                  env={"TRACES": str(scratch(self))}).stdout
        return int(re.search(rf"{owner}:{re.escape(name)} \(.* \(code length (\d+)\)", log)[1])

    def test_the_search_path_does_not_lead_past_the_copies(self):
        self.look("methods", self.library(), "OfDependency",
                  env={"MONO_PATH": str(self.library().parent)})

    def test_callees_of_a_static_constructor_are_followed(self):
        methods = self.disasm("Chained..cctor", "--callees", "1")
        self.assertEqual([(method["name"], method["module"]) for method in methods],
                         [("Chained..cctor()", "Effects.dll"), ("Chained.Step()", "Effects.dll")])

    def test_a_method_that_a_static_constructor_calls_too_is_listed_once(self):
        methods = self.disasm("Chained..cctor", "Chained.Step", "--callees", "1")
        self.assertEqual([method["name"] for method in methods].count("Chained.Step()"), 1)


class Mono612(Mono68):
    version = "6.12"


class Confinement(unittest.TestCase):
    def test_the_child_cannot_write_a_file(self):
        landlock_create_ruleset = 444
        if ctypes.CDLL(None).syscall(landlock_create_ruleset, 0, 0, 1) < 1:
            self.skipTest("the kernel has no Landlock")
        folder = scratch(self)
        (folder / "mono").write_text(
            f'#!/bin/sh\necho >"{folder}/written"\nexec {mono.runtime().program} "$@"\n')
        (folder / "mono").chmod(0o700)
        jitglass("methods", mono.compiled(SOURCES / "Fresh.cs"),
                 env={"PATH": f"{folder}:/usr/bin:/bin"})
        self.assertFalse((folder / "written").exists())
