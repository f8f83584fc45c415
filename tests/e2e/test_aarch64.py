"""Cores that an AArch64 kernel wrote, against what their programs printed, and against binutils."""
import re
import struct
import unittest

from harness import aarch64, jitglass, jitglass_json, jits, line_of, require, run, scratch
from test_aarch64_text import objdump, plain
from test_mono_stack import PARKED, bare_name, entered_by, managed


def memory_of(core, address, size):
    for offset, start, length in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)",
                                            run(require("readelf"), "-lW", core).stdout):
        if 0 <= address - int(start, 16) < int(length, 16):
            with open(core, "rb") as file:
                file.seek(int(offset, 16) + address - int(start, 16))
                return file.read(size)


def references(method):
    return [row["refers_to"] for row in method["instructions"] if row["refers_to"]]


def texts(result):
    return [row["text"] for row in result["methods"][0]["instructions"]]


def code_of(method):
    return bytes.fromhex("".join(row["bytes"] for row in method["instructions"]))


class Core(unittest.TestCase):
    NAME, MAKE = None, staticmethod(aarch64.cores)

    @classmethod
    def setUpClass(cls):
        cls.folder = cls.MAKE()
        cls.core = cls.folder / "out" / f"{cls.NAME}.core"
        cls.target = (cls.core, "--sysroot", cls.folder / "root")

    def ask(self, command, *more, **options):
        return jitglass_json(command, *self.target, *more, **options)

    def text(self, command, *more):
        return jitglass(command, *self.target, *more).stdout

    def listing(self, name, *more):
        [method] = self.ask("disasm", name, *more)["methods"]
        return method

    def facts(self, prefix, name=None):
        lines = (self.folder / "out" / f"{name or self.NAME}.txt").read_text().splitlines()
        return [line.split()[1:] for line in lines if line.startswith(prefix + " ")]

    def whole_stacks(self):
        """The result, and its threads by name. No frame of theirs is a guess."""
        result = self.ask("stack")
        self.assertEqual((result["arch"], result["partial"]), ("aarch64", False))
        for thread in result["threads"]:
            self.assertTrue(thread["complete"])
            self.assertLessEqual({frame["found_by"] for frame in thread["frames"]},
                                 {"registers", "unwind-data"})
        return result, {thread["managed_name"]: thread for thread in result["threads"]}

    def assert_deadlock(self, result, threads):
        self.assertEqual([sorted(cycle) for cycle in result["deadlocks"]],
                         [[threads["left"]["tid"], threads["right"]["tid"]]])


class Mono(Core):
    NAME = "Target"

    def test_methods_are_those_of_the_jitmap(self):
        # The file's end was still in Mono's buffer.
        rows = [line.split(maxsplit=2)
                for line in (self.folder / "out" / "Target.map").read_text().splitlines()[:-1]]
        methods = self.ask("methods")["methods"]
        listed = {(int(method["address"], 16), method["size"]) for method in methods}
        self.assertGreater(len(rows), 500)
        # Mono's table leaves out the stubs that have no unwind data.
        stubs = r"call_filter|restore_context|\(null\)|(llvm|(re)?throw|rgctx_fetch)_\w+"
        self.assertEqual([name for address, size, name in rows if not re.fullmatch(stubs, name)
                          and (int(address, 16), int(size, 16)) not in listed], [])
        self.assertEqual([each for each in methods if "?" in (each["name"] or "?")], [])

    def test_a_dynamic_method_by_name_and_by_pointer(self):
        [[pointer]] = self.facts("thunk")
        [place] = self.ask("addr", pointer)["addresses"]
        method = self.listing("(dynamic-method) Fixture.Target.AddAnswer")
        self.assertEqual(place["method"]["address"], method["address"])
        self.assertEqual(code_of(method),
                         memory_of(self.core, int(method["address"], 16), method["size"]))
        self.assertIn("add w0, w0, #0x2a", [row["text"] for row in method["instructions"]])
        self.assertEqual(references(method)[-2:],
                         ['"from emitted code"', "Fixture.Target.Park<T_REF>(T_REF, int)"])
        [body] = self.ask("il", method["address"])["methods"]
        self.assertEqual([row["opcode"] for row in body["instructions"]],
                         ["ldstr", "ldarg.0", "call", "ldc.i4", "add", "ret"])

    def test_managed_frames_are_those_of_stack_trace(self):
        _, threads = self.whole_stacks()
        for name in PARKED:
            traced = [(method, int(offset[7:], 16))
                      for thread, method, offset, _ in self.facts("trace") if thread == name]
            walked = [(bare_name(frame), frame["offset"] - 1) for frame in managed(threads[name])
                      if frame["kind"] != "wrapper" or "(managed-to-native)" in frame["name"]]
            walked = walked[[method for method, _ in walked].index(traced[0][0]) + 1:]
            # For a wrapper, StackTrace has the pc of its record, and not that of the call.
            self.assertEqual([each for each in walked if each[0] != "qsort"],
                             [each for each in traced[1:] if each[0] != "qsort"])
            self.assertEqual(len(walked), len(traced) - 1)
        self.assertEqual({name: entered_by(threads[name]) for name in PARKED},
                         {"icall": ["icall", None], "pinvoke": ["pinvoke", None],
                          "callback": ["pinvoke", "pinvoke", None], "dynamic": ["icall", None]})
        for frame in managed(threads["callback"]):
            if frame["name"].startswith("(managed-to-native)"):
                self.assertIn(int(frame["lmf"], 16) - int(frame["sp"], 16),
                              range(frame["frame_size"]))

    def test_pins(self):
        held = {pin["handle"]: (int(pin["object"], 16), pin["type"])
                for pin in self.ask("pins")["pins"]}
        shapes = [(32, "byte[]"), (32, "int[]"), (20, "string")]
        self.assertEqual([held[handle[7:]] for handle, _, _ in self.facts("pinned")],
                         [(int(data[5:], 16) - start, kind) for (_, data, _), (start, kind)
                          in zip(self.facts("pinned"), shapes, strict=True)])

    def test_every_call_is_named_and_every_wrapper_is_marked(self):
        calls = [row for method in self.ask("disasm", "Fixture.*", "System.String.*")["methods"]
                 for row in method["instructions"] if row["text"].startswith("bl 0x")]
        self.assertGreater(len(calls), 300)
        self.assertEqual([row for row in calls if not row["refers_to"]], [])
        wrappers = re.split(r"(?m)^(?=\(managed-to-native\))",
                            self.text("disasm", "*managed-to-native*"))[1:]
        self.assertGreater(len(wrappers), 50)
        for mark in ("// fills the", "// links the", "// unlinks the", "native function of"):
            self.assertEqual([each.splitlines()[0] for each in wrappers if mark not in each], [])

    def test_a_snapshot_gives_the_same_answers(self):
        saved = scratch(self) / "saved"
        self.text("snapshot", "-o", saved, "--with-data")
        for command, key, *more in (("disasm", "methods", "Shop.*"), ("stack", "threads"),
                                    ("pins", "pins")):
            result = jitglass_json(command, saved, *more)
            self.assertEqual((result["arch"], result[key]),
                             ("aarch64", self.ask(command, *more)[key]))

    def test_an_exported_object_has_the_code_and_its_frames(self):
        path = scratch(self) / "code.elf"
        self.text("export", "-f", "elf", "-m", "Shop.Shapes.*", "-o", path)
        method = self.listing("Shapes.Statics")
        start = int(method["address"], 16)
        rows = objdump(path, "-d", f"--start-address={start}",
                       f"--stop-address={start + method['size']}")
        self.assertEqual(struct.pack(f"<{len(rows)}I", *(word for word, _ in rows)),
                         code_of(method))
        self.assertEqual(plain(rows[0][1]), plain(method["instructions"][0]["text"]))
        frames = run(aarch64.tool("readelf"), "--debug-dump=frames-interp", path).stdout
        self.assertRegex(frames.partition(f"pc={start:016x}")[2].partition("\n\n")[0],
                         r"x29 +ra *\n\w+ sp\+0 .*\n\w+ sp\+32 .*\n\w+ x29\+32 .* c-32 +c-24")
        self.assertEqual([finding for finding
                          in jitglass_json("lint", path, status=(0, 1))["findings"]
                          if re.search("unwind|cfa|machine", finding["rule"])], [])


class MonoCorners(Core):
    NAME = "Corners"

    def test_hangs_and_exceptions(self):
        result, threads = self.whole_stacks()
        self.assert_deadlock(result, threads)
        for name, kind, thrower in (("fault", "NullReference", "Weigh"),
                                    ("throw", "InvalidOperation", "Throw")):
            exception = threads[name]["exception"]
            self.assertEqual((exception["type"], bare_name(exception["frames"][0])),
                             (f"System.{kind}Exception", thrower))
        for name, methods in (("finally", ["Park", "InFinally"]),
                              ("initialiser", ["Park", "cctor", "ReadSlow", "InInitialiser"])):
            own = [frame for frame in threads[name]["frames"] if frame["module"] == "Corners.exe"]
            self.assertEqual(list(map(bare_name, own)), methods)
            self.assertEqual(own[0]["line"], line_of(aarch64.SOURCES / "Corners.cs", "bool Park"))

    def test_gdb_shows_the_managed_frames(self):
        require("gdb-multiarch")
        words = ("debug", *self.target, "Corners.ReadSlow", "--batch", "--ex", "bt")
        self.assertRegex(jitglass(*words).stdout,
                         r"(?s)Corners.Park.*Corners.ReadSlow.*ThreadStart")
        folder = scratch(self)
        (folder / "gdb").symlink_to(require("gdb"))
        if "aarch64" not in run("gdb", "-batch", "-ex", "complete set architecture ").stdout:
            self.assertIn("install gdb-multiarch",
                          jitglass(*words, env={"PATH": str(folder)}, status=2).stderr)

    def test_constants_fields_calls_and_cases_are_named(self):
        for name, wanted in (("Tax", {"0.19"}), ("At", {"int[].Length"}),
                             ("Sell", {"Sack.Price(int)", "IPriced.Price(int)", "Sack.Label"}),
                             ("Grain", {'"rye"', '"chaff"', "jump table"})):
            self.assertLessEqual(wanted, set(references(self.listing(f"Corners.{name}"))))
        self.assertEqual([len(row["cases"]) for row in self.listing("Corners.Grain")["instructions"]
                          if row["cases"]], [5])

    def test_a_value_that_takes_four_instructions_is_withheld(self):
        def parts(method):
            return {int(number, 16) for row in method["instructions"]
                    for number in re.findall(r"#(0x\w+)", row["text"])}
        secret = set(struct.unpack("<4H", struct.pack("<Q", aarch64.SECRET)))
        self.assertLessEqual(secret, parts(self.listing("IsSecret")))
        saved = scratch(self) / "saved"
        self.text("snapshot", "-o", saved)
        self.assertEqual(secret & parts(jitglass_json("disasm", saved, "IsSecret")["methods"][0]),
                         set())


class Java(Core):
    NAME, MAKE = "java", staticmethod(aarch64.java_core)

    def test_compiled_methods_are_those_that_the_jvm_reports(self):
        log = (self.folder / "out" / "Mill.txt").read_text()
        expected = {(f"Mill.{name}", {"3": "c1-instrumented", "4": "c2"}[level])
                    for level, name in re.findall(r" b +(\d) +Mill::(\w+) ", log)}
        self.assertLessEqual({("Mill.hot", "c2"), ("Mill.warm", "c1-instrumented")}, expected)
        self.assertEqual({(method["name"].partition("(")[0], method["tier"])
                          for method in self.ask("methods", "Mill.*")["methods"]
                          if "Lambda" not in method["name"]},
                         expected)

    def test_stacks_are_those_of_get_stack_trace(self):
        result, threads = self.whole_stacks()
        self.assert_deadlock(result, threads)
        for name in ("sleeper", "parker", "left", "right"):
            frames = [frame for frame in threads[name]["frames"]
                      if frame["kind"] in ("jit", "interpreted")]
            self.assertEqual([(frame["name"].partition("(")[0], frame["line"] or 0)
                              for frame in frames],
                             [(method, max(int(line), 0)) for thread, method, line
                              in self.facts("trace", "Mill") if thread == name])
        self.assertEqual([(bare_name(frame), frame["inlined"])
                          for frame in threads["parker"]["frames"] if frame["kind"] == "jit"],
                         [("sieve", True), ("weigh", True), ("hot", False)])

    def test_listings_say_what_the_jvm_does(self):
        method = self.listing("Mill.hot")
        self.assertEqual(code_of(method),
                         memory_of(self.core, int(method["address"], 16), method["size"]))
        self.assertLessEqual({'"rye"', '"spelt"', "Mill$Stone.grind(int)"}, set(references(method)))
        text = self.text("disasm", "Mill.hot", "Mill.store")
        for remark in ("check for stack overflow", "safepoint poll at the return", "Mill.last",
                       "uncommon trap: null_check", "has seen several classes", "allocation: take",
                       "G1 pre-write barrier", "G1 post-write barrier", ".quad"):
            self.assertIn(remark, text)
        self.assertNotIn("unknown to the decoder", text)


class JitObject(Core):
    NAME = "host"

    def test_the_stack_crosses_a_signal_and_signed_return_addresses(self):
        result = self.ask("stack")
        [thread] = result["threads"]
        self.assertEqual([frame["name"] for frame in thread["frames"]],
                         ["system_call", "on_fault", "__kernel_rt_sigreturn", "read_at",
                          "called_back", "undescribed", "described", "run_jitted",
                          "start", "_start"])
        self.assertTrue(thread["complete"])
        self.assertEqual(result["crash"]["fault_address"], "0x18")
        # The frame's record has the address below its signature.
        record = memory_of(self.core, int(thread["frames"][5]["sp"], 16) + 8, 8)
        self.assertEqual(int.from_bytes(record[:6], "little"),
                         int(thread["frames"][6]["address"], 16))

    def test_pages_literals_and_veneers_are_seen_through(self):
        rows = {row["text"].split()[0]: row for row in self.listing("described")["instructions"]}
        self.assertEqual((rows["ldr"]["refers_to"], rows["bl"]["refers_to"]),
                         ("0.0625", "undescribed"))
        symbols = run(aarch64.tool("nm"), self.folder / "jitted.elf").stdout
        counter = int(re.search(r"(\w+) D counter", symbols)[1], 16)
        self.assertIn(f"w3 = [{counter:#x}]", self.text("disasm", "described", "--explain"))

    def test_lint_accepts_a_frame_record_and_signed_unwind_data(self):
        self.assertEqual({(finding["rule"], finding["severity"])
                          for finding in self.ask("lint", status=(0, 1))["findings"]},
                         {("no-debug-info", "warning")})


class Files(unittest.TestCase):
    def test_a_compilers_object(self):
        path = scratch(self) / "add.o"
        run(require("clang"), "-target", "aarch64-linux-gnu", "-O1", "-c", "-x", "c", "-", "-o",
            path, input="int add(int a, int b) { return a + b; }")
        result = jitglass_json("disasm", path, "add")
        self.assertEqual((result["arch"], texts(result)),
                         ("aarch64", ["add w0, w1, w0", "ret"]))

    def test_a_jitdump(self):
        folder = scratch(self)
        code = aarch64.assemble(folder, "madd w0, w0, w1, w2\nret\n")
        data = jits.Jitdump().load("mix", 0x1000, code=code).data
        (folder / "jit.dump").write_bytes(data[:12] + struct.pack("<I", 183) + data[16:])
        result = jitglass_json("disasm", folder / "jit.dump", "mix")
        self.assertEqual((result["arch"], texts(result)),
                         ("aarch64", ["madd w0, w0, w1, w2", "ret"]))
        done = jitglass("disasm", folder / "jit.dump", "mix", "--syntax", "att", status=2)
        self.assertIn("aarch64 code has no syntax", done.stderr)

    def test_an_object_for_another_cpu_than_its_process(self):
        path, data = scratch(self) / "other.o", (jits.objects() / "ok.o").read_bytes()
        path.write_bytes(data[:18] + struct.pack("<H", 183) + data[20:])
        with jits.waiting_host(path) as host:
            self.assertIn("is for AArch64, and the process for x86-64",
                          jitglass("methods", host.pid, status=2).stderr)
            self.assertIn("wrong-machine", jitglass("lint", host.pid, status=1).stdout)


if __name__ == "__main__":
    unittest.main()
