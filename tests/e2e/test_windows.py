""".NET in dumps of Windows processes, against what the programs and their JIT say themselves."""
import collections
import os
import re
import shutil
import unittest

import test_arguments
import test_awaits
import test_dotnet
import test_fields
import test_hangs
import test_variables
from harness import dotnet, jitglass, jitglass_json, line_of, report, run, scratch, windows
from harness.dotnet_oracles import jit_listings
from harness.hangs import CRASHES, HANGS
from harness.stacks import by_tid, names
from test_dotnet_tiers import tier_of_summary

WRITABLE = 0xcc


def target_dump(version):
    return windows.dump(version, dotnet.build("Target"), with_listing=True)


def is_same_code(rows, instructions):
    """The JIT prints an instruction before its distances are filled in."""
    ours = "".join(row["bytes"] for row in instructions if row["bytes"])
    theirs = "".join(code for code, _ in rows)
    at = 0
    for row in instructions:
        end = at + len(row["bytes"])
        if re.match(r"(call|j\w+) (0x|L\d)|.*\[rip", row["text"]):
            end = at + 2
        if theirs[at:end] != ours[at:end]:
            return False
        at += len(row["bytes"])
    return len(ours) == len(theirs)


def managed_names(thread):
    return [re.sub(r"\(.*", "", frame["name"]).split(".")[-1] for frame in thread["frames"]
            if frame["kind"] in ("jit", "precompiled") and ".Runtime.EH." not in frame["name"]]


@dotnet.on_each_version
class Target:
    @classmethod
    def setUpClass(cls):
        cls.dump = target_dump(cls.version)
        cls.path = cls.dump.path
        cls.thunks = cls.dump.facts("thunk Add ")[0] + cls.dump.facts("calledthunk Add ")[0]

    def assert_shows_add(self, path, *options):
        for word in ("DynamicClass.Add", *self.thunks):
            result = jitglass_json("disasm", *options, path, word)
            method, = result["methods"]
            self.assertEqual((result["os"], method["name"]),
                             ("windows", "DynamicClass.Add(int, int)"))
            self.assertEqual([row["text"] for row in method["instructions"]],
                             ["lea eax, [rcx+rdx]", "ret"])

    def test_a_dynamic_method_by_name_and_by_pointer(self):
        self.assert_shows_add(self.path)
        self.assertRegex(jitglass("addr", self.path, self.thunks[0]).stdout,
                         r"native-call thunk\n.*delegate Target.AddDelegate\n.*DynamicClass.Add")
        text = jitglass("disasm", "--explain", "--vars", self.path, "DynamicClass.Add").stdout
        self.assertIn("Windows x64", text)
        self.assertIn("rcx is argument 1; rdx is argument 2", text)

    def test_il_and_the_names_of_operands(self):
        def lines(name):
            return [" ".join(line.split()[1:]) for line in
                    jitglass("il", self.path, name).stdout.splitlines() if " IL_" in line]
        self.assertEqual(lines("DynamicClass.Add"), ["ldarg.0", "ldarg.1", "add", "ret"])
        self.assertEqual(lines("Rich"), [
            "newobj instance void Target/Box::.ctor()", "stloc.0", "ldloc.0", "ldarg.0",
            "call int32 Target::Plain(int32)", "stfld int32 Target/Box::Value",
            'ldstr "hello from Rich"', "ldloc.0", "call object Target::Take(string, Target/Box)",
            "ret"])
        method, = jitglass_json("disasm", self.path, "Rich")["methods"]
        self.assertLessEqual({"Target.Box", "CORINFO_HELP_NEWSFAST", "Target.Plain(int)",
                              "Target.Box.Value", '"hello from Rich"'},
                             {row["refers_to"] for row in method["instructions"]})
        self.assertIn(" 0 invalid, 0 unchecked",
                      jitglass("verify", self.path, status=(0, 1)).stdout)

    def test_each_method_equals_the_listing_of_the_jit(self):
        listed = collections.defaultdict(list)
        for name, rows in jit_listings(self.dump.folder / "listing"):
            tier = re.search(r"\(([\w -]+?)( with .*| @.*)?\)\s*$", name)[1]
            listed[sum(len(code) for code, _ in rows)].append((tier_of_summary(tier), name, rows))
        addresses = [method["address"] for method in jitglass_json("methods", self.path)["methods"]]
        result = jitglass_json("disasm", self.path, *addresses)
        self.assertEqual((result["warnings"], len(result["methods"])), ([], len(addresses)))
        matched = set()
        for method in result["methods"]:
            same = [(tier, name) for tiers, name, rows in listed[2 * method["size"]]
                    if is_same_code(rows, method["instructions"]) for tier in tiers]
            self.assertIn(method["tier"], [tier for tier, _ in same], method["name"])
            matched.update(name for _, name in same)
        self.assertGreater(len(matched), 50)
        self.assertEqual([name for group in listed.values() for _, name, _ in group
                          if re.match(r"Target:|\(dynamicClass", name) and name not in matched], [])

    def test_stacks_through_a_call_out_and_a_callback(self):
        result = jitglass_json("stack", self.path)
        self.assertEqual((result["partial"], result["crash"]), (False, None))
        self.assertEqual({frame["name"] for thread in result["threads"]
                          for frame in thread["frames"][-1:]}, {"RtlUserThreadStart"})
        sorter = by_tid(result)[int(self.dump.facts("thread sorter ")[0][0])]
        # The program's own list has the P/Invoke's declaration, and not the frame that has thrown.
        own = [name for name, in self.dump.facts("frame ") if name != "qsort"]
        self.assertEqual(own[:6], "Block Guarded Compare Sort CallSort SortThread".split())
        self.assertEqual(managed_names(sorter), own[:2] + own[1:])
        self.assertRegex(" ".join(map(str, names(sorter))),
                         r"read Target.Block.* Target.Compare\(int\*, int\*\) qsort Target.Sort\(")
        self.assertNotIn("missing", jitglass("stack", self.path).stdout)
        self.assertEqual(sorter["exception"]["type"], "System.InvalidOperationException")
        main, = [thread for thread in result["threads"] if thread["role"] == "main"]
        self.assertEqual((managed_names(main)[-1], main["waits_for"]["kind"]), ("Main", "io"))

    def test_pins(self):
        handle, _, data = self.dump.facts("pinned handle ")[0]
        self.assertIn((hex(int(handle, 16) & ~1), hex(int(data, 16) - 16), "byte[]", 1258),
                      [(pin["handle"], pin["object"], pin["type"], pin["size"])
                       for pin in jitglass_json("pins", self.path)["pins"]])

    def test_a_dump_that_records_no_protections(self):
        plain = windows.reduced(self.path, scratch(self) / "plain.dmp", lambda *region: True,
                                without=[windows.REGIONS])
        self.assert_shows_add(plain)
        for words in (["disasm", "Target.*", "DynamicClass.*"], ["stack"]):
            self.assertEqual(*(jitglass(words[0], path, *words[1:]).stdout
                               for path in (plain, self.path)))


@dotnet.on_each_version
class Kinds(test_dotnet.Kinds):
    """The same tests as on Linux, but for those that need a process or a perf map."""
    test_sizes_names_and_tiers_agree_with_the_perf_map = None
    test_a_bound_import_leads_to_a_helper_stub = None

    @classmethod
    def setUpClass(cls):
        plugin = dotnet.build("Plugin", options=("-debug:embedded", "-embed"))
        cls.target = windows.dump(cls.version, dotnet.build("Kinds"), plugin)
        cls.pid = cls.target.pid
        cls.methods = jitglass_json("methods", cls.pid)["methods"]
        cls.by_name = {method["name"]: method for method in cls.methods}

    def test_version_is_the_installed_one(self):
        runtime, = jitglass_json("ps", self.pid)["processes"][0]["runtimes"]
        self.assertEqual(runtime["version"], windows.framework(self.version).name)


class Arguments(test_arguments.Numbers, unittest.TestCase):
    test_a_snapshot_says_the_same = None

    def explained(self, name):
        dump = windows.dump(dotnet.NEWEST,
                            dotnet.build("Arguments", options=("-optimize", "-define:NET")),
                            env={"DOTNET_TieredCompilation": "0"})
        return super().explained(name, dump.path)

    def test_hidden_arguments_are_named(self):
        self.assertEqual(self.incoming("Arguments.Buffer"),
                         {"rcx": "the return buffer", "rdx": "argument 1", "r8": "argument 2"})
        self.assertEqual(self.incoming("ThisAndBuffer")["rdx"], "the return buffer")
        self.assertEqual(self.incoming("Box<System.__Canon>.Static"),
                         {"rcx": "the generic context", "rdx": "argument 1", "r8": "argument 2"})


class Fields(test_fields.Checks, unittest.TestCase):
    def test_unoptimised_and_optimised_code(self):
        for setting in "DOTNET_TC_CallCounting", "DOTNET_TieredCompilation":
            self.check(windows.dump(dotnet.NEWEST, dotnet.build(test_fields.SOURCE),
                                    env={setting: "0"}))


class Files(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.dump = target_dump(dotnet.NEWEST)
        cls.path = cls.dump.path
        cls.view = cls.view_of(cls.path)

    @staticmethod
    def view_of(path, *options):
        return jitglass("disasm", "--il", *options, path, "Target.*", "DynamicClass.*").stdout

    def test_packed(self):
        packed = scratch(self) / "anything"
        run("lz4", "-q", self.path, packed)
        self.assertEqual(self.view_of(packed), self.view)

    def test_snapshot_diff_report_and_export(self):
        folder = scratch(self)
        saved = folder / "saved.jitglass"
        jitglass("snapshot", "--with-data", self.path, "-o", saved)
        self.assertEqual(self.view_of(saved), self.view)
        for words in (["disasm", "--explain", "--vars", "Target.Take"], ["stack"], ["pins"],
                      ["stack", "--managed"], ["addr", *self.dump.facts("thunk Add ")[0]]):
            self.assertEqual(*(jitglass(words[0], path, *words[1:]).stdout
                               for path in (saved, self.path)))
        crash = windows.crash(dotnet.VERSIONS[0], dotnet.build(CRASHES), "null").path
        jitglass("snapshot", crash, "-o", folder / "crash")
        self.assertEqual(*(jitglass_json("stack", path)["crash"]
                           for path in (folder / "crash", crash)))
        jitglass("diff", saved, self.path)
        older = target_dump(dotnet.VERSIONS[0]).path
        self.assertIn("Target.Main", jitglass("diff", older, saved, status=1).stdout)
        jitglass("report", self.path, "-o", folder / "page.html")
        self.assertIn(b"Rich(int)", report.unpacked(folder / "page.html"))
        jitglass("export", "--format", "elf", self.path, "-o", folder / "code.elf")
        self.assertRegex(run("objdump", "-d", "-Mintel", folder / "code.elf").stdout,
                         r"DynamicClass.Add.*\n.*lea +eax,\[rcx\+rdx\*1\]")
        self.assertIn("gdb cannot read", jitglass("debug", "--batch", self.path, status=2).stderr)

    def test_a_dump_without_the_heaps(self):
        sps = [int(thread["frames"][0]["sp"], 16)
               for thread in jitglass_json("stack", self.path)["threads"]]
        small = windows.reduced(self.path, scratch(self) / "small.dmp",
                                lambda start, end, *_: any(start <= sp < end for sp in sps))
        root = windows.CACHE / "wine" / "drive_c"
        self.assertRegex(jitglass("methods", small, status=2).stderr,
                         r"not a full dump[^$]*Task Manager")
        result = jitglass_json("stack", "--sysroot", root, small)
        self.assertTrue(result["partial"])
        self.assertIn("full dump", " ".join(result["warnings"]))
        self.assertEqual(names(result["threads"][0])[:2], ["NtReadFile", "ReadFile"])

    def test_images_from_a_sysroot_in_any_case(self):
        folder = scratch(self)
        heaps = windows.reduced(
            self.path, folder / "heaps.dmp",
            lambda start, end, protection, is_image: not is_image or protection & WRITABLE)
        root = folder / "root"
        place = root / "z" / str(windows.framework(dotnet.NEWEST)).upper().lstrip("/")
        place.mkdir(parents=True)
        self.assertRegex(jitglass("methods", "--sysroot", root, heaps, status=2).stderr,
                         r"coreclr.dll[^$]*--sysroot")
        shutil.copy(windows.framework(8) / "coreclr.dll", place / "CORECLR.DLL")
        self.assertEqual(jitglass_json("methods", "--sysroot", root, heaps, status=2)
                         ["error"]["code"], "mismatch")
        (place / "CORECLR.DLL").unlink()
        for file in windows.framework(dotnet.NEWEST).glob("*.dll"):
            os.link(file, place / file.name.upper()) if file.stat().st_dev == place.stat().st_dev \
                else shutil.copy(file, place / file.name.upper())
        for file in *dotnet.build("Target").parent.glob("Target.*"), windows.tools() / "libc.dll":
            shutil.copy(file, root / file.name.lower())
        views = self.view_of(heaps, "--sysroot", root), self.view
        self.assertEqual(*(re.sub(r" *; stack cookie| +", " ", view).replace(" \n", "\n")
                           for view in views))

    def test_cut_off(self):
        cut = scratch(self) / "cut.dmp"
        size = self.path.stat().st_size
        with open(self.path, "rb") as whole:
            cut.write_bytes(whole.read(size - 4096))
        for length in (size - 4096, size // 2, 1 << 20, 2000, 20):
            os.truncate(cut, length)
            result = jitglass_json("methods", cut, status=(0, 2))
            self.assertTrue(result.get("partial") or result["error"], length)
            self.assertIn("is cut off", str(result), length)


@dotnet.on_each_version
class Hangs:
    def test_waits_and_deadlocks(self):
        circles = ["thin2", "inflated2", "rw2", "join2"] + ["lock2"] * (self.version > 8)
        dump = windows.dump(self.version, dotnet.build(HANGS), *circles, "timed2", "reenter",
                            "cctor", "waits", "starve")
        facts = [(" ".join(name), int(tid), int(number))
                 for tid, number, *name in dump.facts("thread ") if name != ["brief"]]
        tids = {name: tid for name, tid, _ in facts}
        result = jitglass_json("stack", dump.path)
        self.assertEqual((result["warnings"], result["partial"], result["pool_starved"]),
                         ([], False, True))
        self.assertCountEqual(map(set, result["deadlocks"]),
                              [{tids[f"{name}-0"], tids[f"{name}-1"]}
                               for name in (*circles, "reenter", "cctor")])
        for name, (kind, type_name, owner) in test_hangs.WAITS.items():
            wait = by_tid(result)[tids[name]]["waits_for"]
            self.assertEqual((wait["kind"], wait["type"], wait["owner_tid"]),
                             (kind, type_name, tids.get(owner)), name)
        self.assertTrue(by_tid(result)[tids["timed-join"]]["waits_for"]["timed"])
        for name, tid, number in facts:
            self.assertEqual(by_tid(result)[tid]["managed_id"], number, name)
        own = jitglass_json("stack", "--managed", dump.path)
        self.assertEqual({frame["module"] for thread in own["threads"]
                          for frame in thread["frames"]}, {"Hangs.dll"})


@dotnet.on_each_version
class Awaits:
    newer = True
    assert_known = test_awaits.Awaits.assert_known

    def test_pending_awaits(self):
        assembly = dotnet.build(test_awaits.SOURCE, options=test_awaits.RELEASE)
        self.assert_known(windows.dump(self.version, assembly, 10).path, 10)


class Variables(test_variables.Checks, unittest.TestCase):
    def test_unoptimised_code_lacks_no_value(self):
        dump = windows.dump(dotnet.VERSIONS[0], test_variables.unoptimised())
        self.assertLessEqual(self.look(dump, dump.path), test_variables.ASSIGNED)

    def test_optimised_code_has_no_wrong_value(self):
        dump = windows.dump(dotnet.NEWEST, dotnet.build(test_variables.SOURCE),
                            env={"DOTNET_TieredCompilation": "0"})
        missing = self.look(dump, dump.path)
        self.assertLess(len(missing), len(test_variables.printed(dump)) / 5, missing)
        self.assertEqual([name for method, name in missing if method == "Registers"], [])


class Crashes(unittest.TestCase):
    def crash(self, version, word, writer=windows.crash):
        result = jitglass_json("stack", writer(version, dotnet.build(CRASHES), word).path)
        self.assertFalse(result["partial"])
        return result["crash"], by_tid(result)[result["crash"]["tid"]]

    def test_an_exception_with_an_inner_one(self):
        crash, thread = self.crash(dotnet.NEWEST, "nested")
        self.assertEqual((crash["cause"], crash["windows_code"]), ("exception", "0xe0434352"))
        self.assertEqual((thread["exception"]["type"], thread["exception"]["inner"]["message"]),
                         ("PaymentException", "card 4000-1234 was declined"))

    def test_a_null_reference(self):
        crash, thread = self.crash(dotnet.VERSIONS[0], "null")
        self.assertEqual((crash["signal"], crash["windows_name"], crash["fault_address"]),
                         (None, "EXCEPTION_ACCESS_VIOLATION", "0x8"))
        self.assertEqual(thread["exception"]["type"], "System.NullReferenceException")
        frame = next(frame for frame in thread["frames"] if frame["kind"] == "jit")
        self.assertEqual((frame["name"], frame["line"]),
                         ("Crashes.Length(int[])", line_of(CRASHES, "// dereferences")))

    def test_a_fault_in_native_code(self):
        crash, thread = self.crash(9, "native", windows.crash_by_runtime)
        self.assertEqual((crash["cause"], crash["windows_code"], crash["fault_address"]),
                         ("signal", "0xc0000005", "0x10"))
        self.assertIn("KiUserExceptionDispatcher strlen Crashes.Main(",
                      " ".join(map(str, names(thread))))

    def test_an_exception_that_the_dump_does_not_record(self):
        crash, thread = self.crash(dotnet.VERSIONS[0], "thread", windows.crash_by_runtime)
        self.assertEqual((crash["cause"], thread["managed_name"], thread["exception"]["type"]),
                         ("exception", "payer", "PaymentException"))

    def test_fail_fast(self):
        crash, thread = self.crash(dotnet.NEWEST, "failfast", windows.crash_by_runtime)
        self.assertEqual((crash["cause"], thread["fatal_message"]),
                         ("fail-fast", "the books do not balance"))
