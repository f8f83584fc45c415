"""Mono's methods, names, code and source lines, against what Mono itself says of them."""
import re
import shutil
import unittest
from pathlib import Path

from harness import (Process, jitglass, jitglass_json, line_of, missing, mono, require, run,
                     scratch, wait_until)

EMITTED = re.compile(r"Method (.*) emitted at (0x\w+) to 0x\w+ \(code length (\d+)\)")
CSHARP = {"single": "float", "int16": "short", "uint16": "ushort", "intptr": "IntPtr",
          "uintptr": "UIntPtr", "System.Decimal": "decimal"}
KEYWORDS = {"object": "System.Object", "string": "System.String", "int": "System.Int32",
            "uint": "System.UInt32", "long": "System.Int64", "ulong": "System.UInt64",
            "bool": "System.Boolean", "char": "System.Char", "byte": "System.Byte",
            "intptr": "System.IntPtr", "uintptr": "System.UIntPtr", "double": "System.Double"}

SHAPES = mono.SOURCES / "Shapes.cs"


def without_type_arguments(name):
    while (shorter := re.sub(r"(?<=\w)(`\d+)?<[^<>]*>", "", name)) != name:
        name = shorter
    return re.sub(r"`\d+", "", name)


def without_directions(name):
    """Mono's own names have only `&`."""
    return re.sub(r"(?<=[( ])(out|in|ref readonly) ", "ref ", name)


def in_csharp(name):
    """One of Mono's own names as jitglass spells it, but for type arguments."""
    kind, owner, method, parameters = re.fullmatch(
        r"(?:\(wrapper (\S+)\) )?\S+ (.*?):(.*) \((.*)\)", without_type_arguments(name)).groups()
    parameters = re.sub(r"[\w.]+", lambda word: CSHARP.get(word[0], word[0]), parameters)
    parameters = ", ".join("ref " + each[:-1] if each.endswith("&") else each
                           for each in re.split(r",(?![,\]])", parameters))
    owner, parameters = KEYWORDS.get(owner, owner).replace("/", "."), parameters.replace("/", ".")
    spelled = f"{owner}.{method}({parameters})"
    return f"({kind}) {spelled}" if kind else spelled


def methods(target, *arguments):
    return jitglass_json("methods", target.pid, *arguments)["methods"]


def listings(target, *arguments):
    return jitglass_json("disasm", target.pid, *arguments)["methods"]


def references(method):
    return [row["refers_to"] for row in method["instructions"] if row["refers_to"]]


class Mono68(unittest.TestCase):
    VERSION = "6.8"

    @classmethod
    def setUpClass(cls):
        cls.target = mono.Target(cls.VERSION, options=["-v", "--jitmap"])
        cls.perf_map = Path(f"/tmp/perf-{cls.target.pid}.map")
        cls.addClassCleanup(cls.perf_map.unlink, missing_ok=True)
        cls.addClassCleanup(cls.target.close)
        for command in ("shapes", "builder", "emit 3", "domain", "gc"):
            cls.target.command(command)
        cls.methods = methods(cls.target)
        cls.names = [method["name"] for method in cls.methods]
        cls.shapes = {method["name"]: method
                      for method in listings(cls.target, "Shop.Shapes.*", "--source")}

    def emitted(self):
        found = (EMITTED.match(line) for line in self.target.lines)
        return {int(each[2], 16): (int(each[3]), each[1]) for each in found if each}

    def test_ps_names_the_version(self):
        said = re.search(r"version (\S+)", run(self.target.runtime.program, "--version").stdout)
        [process] = jitglass_json("ps", self.target.pid)["processes"]
        self.assertEqual(process["runtimes"][0]["name"], "mono")
        self.assertEqual(process["runtimes"][0]["version"], said[1])

    def test_methods_are_those_that_mono_reports(self):
        expected = {address: (size, in_csharp(name))
                    for address, (size, name) in self.emitted().items()}
        listed = {int(method["address"], 16):
                  (method["size"], without_directions(without_type_arguments(method["name"])))
                  for method in self.methods if method["kind"] != "stub"}
        self.assertGreater(len(expected), 1000)
        self.assertEqual(sorted(expected.items() ^ listed.items()), [])

    def test_every_line_of_the_jitmap_is_code_of_that_size(self):
        # The file's end is still in Mono's buffer.
        rows = [line.split(maxsplit=2) for line in self.perf_map.read_text().splitlines()[:-1]]
        listed = {(int(method["address"], 16), method["size"]) for method in self.methods}
        self.assertGreater(len(rows), 0.9 * len(listed))
        self.assertEqual({method["runtime"] for method in self.methods}, {"mono"})
        absent = {name for address, size, name in rows
                  if (int(address, 16), int(size, 16)) not in listed}
        # Mono's table leaves out the few stubs that have no unwind data.
        self.assertLessEqual(absent, {"call_filter", "restore_context", "(null)"})

    def test_bytes_are_those_at_the_reported_range(self):
        emitted = self.emitted()
        with open(f"/proc/{self.target.pid}/mem", "rb") as memory:
            for method in self.shapes.values():
                memory.seek(int(method["address"], 16))
                self.assertEqual("".join(row["bytes"] for row in method["instructions"]),
                                 memory.read(emitted[int(method["address"], 16)][0]).hex())

    def test_bytes_are_those_that_mono_disassembles(self):
        require("objdump")
        shown = run(self.target.runtime.program, "--compile", "Fixture.Target:Mix",
                    self.target.folder / "Target.exe", env={"MONO_VERBOSE_METHOD": "Mix"}).stdout
        code = "".join(re.findall(r"^ *\w+:\t((?:\w\w )+)", shown, re.M)).replace(" ", "")
        [method] = listings(self.target, "Target.Mix")
        self.assertEqual("".join(row["bytes"] for row in method["instructions"]), code)

    def test_names_are_spelled_as_in_csharp(self):
        for name in ("Shop.Shapes.Parameters(ref int, out Shop.Point, byte*, long[,], "
                     "System.Collections.Generic.List<string>[], System.Nullable<int>)",
                     "Shop.Cache<int>.Entry<long>.Swap<double>(int, long, double)",
                     "Fixture.Target.Park<T_REF>(T_REF, int)",
                     "(synchronized) Shop.Shapes.Locked()",
                     "(trampoline) generic_trampoline_jit", "(trampoline) imt_dispatch"):
            self.assertIn(name, self.names)
        self.assertEqual([name for name in self.names if not name or "?" in name], [])

    def test_kinds(self):
        kinds = {method["name"]: (method["kind"], method["dynamic"], method["module"])
                 for method in self.methods}
        self.assertEqual(kinds["Fixture.Target.Main()"], ("jit", False, "Target.exe"))
        self.assertEqual(kinds["(dynamic-method) Fixture.Target.AddAnswer(int)"],
                         ("jit", True, None))
        self.assertEqual(kinds["Made.Greeter.Greet(string)"], ("jit", True, "Built"))
        self.assertEqual(kinds["(managed-to-native) Fixture.Target.getpid()"][0], "wrapper")
        self.assertEqual(kinds["(trampoline) throw_exception"][0], "stub")

    def test_a_second_domain_has_its_own_copy(self):
        text = jitglass("disasm", self.target.pid, "InSecondDomain").stdout
        self.assertIn("compiled for the app domain second", text)
        self.assertEqual(self.names.count(
            "(managed-to-native) System.Threading.Thread.SleepInternal(int)"), 2)

    def test_operands_are_named(self):
        for method, name in (("Literal()", r'"a \"quoted\" text"'),
                             ("Statics()", "static Shop.Shapes.counter"),
                             ("Statics()", "static Shop.Shapes.last"),
                             ("Statics()", "vtable of Shop.Order"),
                             ("IsOrder(object)", "class Shop.Order"),
                             ("TypeOf()", "typeof(Shop.Point)"),
                             ("Dispatch(Shop.IPriced)", "method Shop.IPriced.Price()"),
                             ("Rarely(bool)", "Shop.Shapes.NeverCalled(int)"),
                             ("Choose(int, double)", "jump table")):
            self.assertIn(name, references(self.shapes["Shop.Shapes." + method]))

    def test_every_direct_call_is_named(self):
        calls = [row for method in listings(self.target, "Fixture.Target.*", "System.String.*")
                 for row in method["instructions"] if re.match(r"call (0x|r11)", row["text"])]
        self.assertGreater(len(calls), 300)
        self.assertEqual([row for row in calls if not row["refers_to"]], [])

    def test_handlers_constants_and_cases_are_marked(self):
        text = jitglass("disasm", self.target.pid, "Shapes.Guarded", "Shapes.Choose").stdout
        self.assertRegex(text, r"(?s)catch handler for System.DivideByZeroException.*finally")
        self.assertRegex(text, r"movsd xmm\d.*; 2\.5\n")
        self.assertEqual(re.findall(r"entry (\d) of the jump table", text), list("01234"))
        self.assertNotRegex(text, r"\bret\n +\+\w+ +(\w\w )+ +add \[")

    def test_a_wrapper_shows_its_record_and_its_function(self):
        text = jitglass("disasm", self.target.pid, "(managed-to-native) Fixture.Target.read").stdout
        self.assertRegex(text, r"(?s)\], rsp +; fills the MonoLMF: rsp"
                               r".*\], rbp +; fills the MonoLMF: rbp.*; links the MonoLMF"
                               r".*call r11 +; read; [^\n]*P/Invoke Fixture.Target.read"
                               r".*; unlinks the MonoLMF")

    def test_every_managed_to_native_wrapper_is_marked(self):
        text = jitglass("disasm", self.target.pid, "*managed-to-native*").stdout
        wrappers = re.split(r"^(?=\(managed-to-native\))", text, flags=re.M)[1:]
        self.assertGreater(len(wrappers), 100)
        for mark in ("; fills the MonoLMF", "; links the", "; unlinks the", "native function of"):
            self.assertEqual([each.splitlines()[0] for each in wrappers if mark not in each], [])

    def test_a_function_pointer_leads_to_its_dynamic_method(self):
        [[pointer]] = self.target.facts("thunk")
        [place] = jitglass_json("addr", self.target.pid, pointer)["addresses"]
        self.assertIn("Fixture.Target.IntFunc", place["hops"][0]["what"])
        self.assertEqual(place["method"]["name"], "(dynamic-method) Fixture.Target.AddAnswer(int)")

    def test_trampolines_lead_to_code_where_there_is_some(self):
        callees = {row["refers_to"]: row["text"].split()[1]
                   for name in ("Rarely(bool)", "Choose(int, double)")
                   for row in self.shapes["Shop.Shapes." + name]["instructions"]
                   if row["text"].startswith("call 0x")}
        compiled, uncompiled = jitglass_json(
            "addr", self.target.pid, callees["Shop.Shapes.Rarely(bool)"],
            callees["Shop.Shapes.NeverCalled(int)"])["addresses"]
        self.assertEqual((compiled["kind"], compiled["method"]["address"]),
                         ("stub", self.shapes["Shop.Shapes.Rarely(bool)"]["address"]))
        self.assertEqual((uncompiled["kind"], uncompiled["method"]), ("stub", None))

    def test_a_snapshot_knows_the_pointer_that_ldftn_gave(self):
        saved = scratch(self) / "saved"
        with Process(self.target.runtime.program, mono.compiled(mono.SOURCES / "Pointer.cs"),
                     ready="READY") as target:
            [[pointer]] = target.facts("pointer")
            jitglass("snapshot", target.pid, "-o", saved)
        [place] = jitglass_json("addr", saved, pointer)["addresses"]
        self.assertEqual((place["kind"], place["method"]["name"]), ("stub", "Pointer.Late()"))

    def test_a_method_without_code_is_explained(self):
        done = jitglass("disasm", self.target.pid, "Shapes.NeverCalled", status=1)
        self.assertIn("Shop.Shapes.NeverCalled(int) is declared", done.stderr)

    def test_source_lines_come_from_the_mdb(self):
        rows = self.shapes["Shop.Shapes.Run()"]["instructions"]
        for callee in ("Literal", "Statics", "TypeOf", "Locked"):
            [row] = [row for row in rows if row["text"].startswith("call")
                     and (row["refers_to"] or "").endswith(f"Shapes.{callee}()")]
            self.assertEqual((Path(row["file"]).name, row["line"]),
                             ("Shapes.cs", line_of(SHAPES, f"        {callee}();")))


class Mono612(Mono68):
    VERSION = "6.12"


class Changing(unittest.TestCase):
    def test_freed_methods_and_unloaded_domains_go(self):
        for version in mono.VERSIONS:
            with self.subTest(version), mono.Target(version) as target:
                target.command("emit 300")
                target.command("domain")
                self.assertEqual(len(methods(target, "Object.Const*", "InSecondDomain")), 301)
                target.command("drop")
                target.command("unload")
                left = [method["name"] for method in methods(target)]
                self.assertIn("Fixture.Target.Main()", left)
                self.assertNotIn("Fixture.Target.InSecondDomain()", left)
                # Another thread frees them, and a stale pointer on a stack may keep a few alive.
                wait_until(lambda: sum(".Const" in (method["name"] or "")
                                       for method in methods(target)) < 10, "they are freed")

    def test_the_table_is_read_while_a_thread_compiles_and_frees(self):
        with mono.Target() as target:
            before = {method["address"] for method in methods(target) if not method["dynamic"]}
            target.command("churn 100000000")
            for _ in range(6):
                now = methods(target)
                self.assertLessEqual(before, {method["address"] for method in now})
                self.assertEqual(len({method["address"] for method in now}), len(now))
                for name in (method["name"] for method in now if method["dynamic"]):
                    self.assertRegex(name or "Const0(int)", r"(Const\d+|AddAnswer)\(int\)$")


class Precompiled(unittest.TestCase):
    """An image with instances and wrappers, stripped, against the symbols that it had."""

    def check(self, version):
        folder = scratch(self)
        runtime = mono.runtime(version)
        for name in ("Target.exe", "Shapes.dll", "Shapes.dll.mdb"):
            shutil.copy(mono.target_folder() / name, folder)
        image = folder / "Shapes.dll.so"
        run(runtime.program, "--aot=hybrid", folder / "Shapes.dll")
        symbols = {int(words[0], 16): words[2] for words in
                   map(str.split, run(require("nm"), "-n", image).stdout.splitlines())
                   if words[1:2] == ["t"] and words[2] not in ("jit_code_start", "methods")}
        run(require("strip"), image)
        with Process(runtime.program, folder / "Target.exe", ready="ready") as target:
            target.send("shapes", until="done")
            maps = Path(f"/proc/{target.pid}/maps").read_text()
            base = int(re.search(rf"^(\w+)-.*{image}$", maps, re.M)[1], 16)
            found = {int(method["address"], 16) - base: method["name"]
                     for method in methods(target, "--all")
                     if (method["tier"], method["module"]) == ("precompiled", "Shapes.dll")}
            shown = {method["name"]: method for method in listings(target, "Shop.Shapes.*")}
            guarded = jitglass("disasm", target.pid, "Shapes.Guarded").stdout
        self.assertLessEqual(found.keys(), symbols.keys())
        self.assertEqual([name for name in found.values() if not name or "?" in name], [])
        for address, name in found.items():
            if not name.startswith("("):
                bare = without_type_arguments(name).partition("(")[0].rpartition(".")[2]
                self.assertIn(re.sub(r"[\W_]", "", bare), symbols[address].replace("_", ""))
        for name in ("System.Nullable<int>.GetValueOrDefault(int)",
                     "(delegate-invoke) System.Comparison<Shop.Point>.Invoke",
                     "Shop.Cache<T_REF>.Entry<U_INT>.Swap<V_REF>(T_REF, U_INT, V_REF)",
                     "Shop.Cache<T_REF>.Entry<U_REF>.Swap<V_REF>(T_REF, U_REF, V_REF)",
                     "System.Collections.Generic.List<Shop.Point>"
                     ".Sort(System.Comparison<Shop.Point>)"):
            self.assertIn(name, found.values())
        self.assertEqual([shown[name + "Shop.Shapes.Locked()"]["kind"]
                          for name in ("", "(synchronized) ")], ["precompiled", "wrapper"])
        self.assertIn(r'"a \"quoted\" text"', references(shown["Shop.Shapes.Literal()"]))
        self.assertIn("Shop.Shapes.NeverCalled(int)", references(shown["Shop.Shapes.Rarely(bool)"]))
        self.assertIn("static Shop.Shapes.counter", references(shown["Shop.Shapes.Statics()"]))
        self.assertIn("catch handler for System.DivideByZeroException", guarded)

    def test_6_8(self):
        self.check("6.8")

    def test_6_12(self):
        self.check("6.12")


class Symbols(unittest.TestCase):
    def lines_of_run(self, folder, *options):
        with Process(mono.runtime().program, *options, folder / "Target.exe",
                     ready="ready") as target:
            target.send("shapes", until="done")
            result = jitglass_json("disasm", "--source", target.pid, "Shapes.Run", "--exact")
        return ({row["refers_to"]: row["line"] for row in result["methods"][0]["instructions"]},
                result["warnings"])

    def folder_with(self, *files):
        folder = scratch(self)
        for file in (mono.target_folder() / "Target.exe", *files):
            shutil.copy(file, folder)
        return folder

    def test_portable_pdb(self):
        shapes = mono.compiled(mono.SOURCES / "Shapes.cs", suffix=".dll", compiler=mono.csc)
        lines, _ = self.lines_of_run(self.folder_with(shapes, shapes.with_suffix(".pdb")))
        self.assertEqual(lines["Shop.Shapes.TypeOf()"], line_of(SHAPES, "        TypeOf();"))

    def test_the_finer_map_of_debug(self):
        lines, _ = self.lines_of_run(mono.target_folder(), "--debug")
        self.assertEqual(lines["Shop.Shapes.TypeOf()"], line_of(SHAPES, "        TypeOf();"))

    def test_an_mdb_of_another_build_is_refused(self):
        folder = self.folder_with(mono.target_folder() / "Shapes.dll")
        shutil.copy(mono.target_folder() / "Target.exe.mdb", folder / "Shapes.dll.mdb")
        lines, warnings = self.lines_of_run(folder)
        self.assertEqual(set(lines.values()), {None})
        self.assertIn("another build", warnings[0])


class Refusals(unittest.TestCase):
    """Copies of the runtime that are changed to look like other builds."""

    def refusal(self, change):
        program = scratch(self) / "mono"
        program.write_bytes(change(mono.runtime().program.read_bytes()))
        program.chmod(0o755)
        with Process(program, mono.target_folder() / "Target.exe", ready="ready") as target:
            return jitglass_json("methods", target.pid, status=2)["error"]

    def test_another_version(self):
        error = self.refusal(lambda code: re.sub(rb"\b6\.8(\.0\.\d+\0)", rb"5.4\1", code))
        self.assertEqual(error["code"], "unsupported")
        self.assertRegex(error["message"], r"Mono 5\.4\.0\.\d+ in mono is not supported")
        self.assertIn("--jitmap", error["hint"])

    def test_another_layout(self):
        symbols = run(require("nm"), "-D", mono.runtime().program).stdout
        getter = int(re.search(r"(\w+) T mono_jit_info_get_code_size$", symbols, re.M)[1], 16)

        def move_field(code):
            load = code.find(b"\x8b\x47\x1c", getter, getter + 16)  # mov eax, [rdi+28]
            if load < 0:
                missing("Debian's build of Mono")
            return code[:load + 2] + b"\x18" + code[load + 3:]
        self.assertIn("lays out its records differently", self.refusal(move_field)["message"])


if __name__ == "__main__":
    unittest.main()
