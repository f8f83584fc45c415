"""HotSpot, against the JDK's own tools: jcmd, jstack and javap."""
import json
import os
import re
import shutil
import sqlite3
import unittest
from pathlib import Path

from harness import (Process, java, jitglass, jitglass_json, line_of, require, run,
                     scratch, wait_until)
from harness.report import unpacked
from harness.sampling import Profiling
from harness.stacks import HOSTS, Native, by_tid, gcore

CART = java.SOURCES / "shop" / "Cart.java"
TIERS = {1: "c1", 2: "c1-instrumented", 3: "c1-instrumented", 4: "c2"}
KEY, TOKEN = 0x5eC2e7_1badc0de5, "hunter2-at-run-time"
TOKEN_HASH = sum(ord(c) * 31 ** i for i, c in enumerate(reversed(TOKEN))) % 2 ** 32
ALL_POSITIONS = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")


def named(result):
    return {thread["managed_name"]: thread for thread in result["threads"]}


def await_scenes(jvm):
    """Each thread of the shop has come to where it stays."""
    def all_wait():
        result = jitglass_json("stack", jvm.pid)
        return len(result["deadlocks"]) == 2 and all(
            thread["waits_for"] for thread in result["threads"] if any(
                name.startswith("shop.") for name, _ in java.java_frames(thread)))
    wait_until(all_wait, "the threads wait")


def listing(target, name, *options):
    method, = jitglass_json("disasm", target, name, "--exact", *options)["methods"]
    return method["instructions"]


def texts(rows, key):
    return "\n".join(row.get(key) or "" for row in rows)


class Scenes:
    """What must hold under every version, collector and way of locking."""
    VERSION, FLAGS, SCENES = None, (), ()

    @classmethod
    def setUpClass(cls):
        cls.jvm = java.shop(cls.VERSION, "parked", "deadlock", *cls.SCENES,
                            flags=(f"-Dkey={KEY}", f"-Dtoken={TOKEN}", *cls.FLAGS))
        cls.addClassCleanup(cls.jvm.close)
        cls.pid = cls.jvm.pid
        await_scenes(cls.jvm)

    def test_stacks_and_deadlocks_are_those_of_jstack(self):
        result = jitglass_json("stack", self.pid)
        expected, deadlocks = self.jvm.jstack()
        threads = by_tid(result)
        self.assertEqual([each["name"] for each in threads.values() if not each["complete"]], [])
        expected = {tid: each for tid, each in expected.items() if each[2]}
        self.assertGreaterEqual(len(expected), 12)
        self.assertEqual({tid: (threads[tid]["managed_name"], threads[tid]["managed_id"],
                                java.java_frames(threads[tid])) for tid in expected}, expected)
        self.assertEqual(len(deadlocks), 2)
        self.assertEqual({frozenset(threads[tid]["managed_name"] for tid in cycle)
                          for cycle in result["deadlocks"]}, deadlocks)
        compiled, = (each for name, each in named(result).items() if "compiled" in (name or ""))
        self.assertEqual([(frame["name"], frame["kind"], frame["inlined"])
                          for frame in compiled["frames"] if "shop.Cart" in frame["name"]][-1:],
                         [("shop.Cart.total(int, String)", "jit", False)])
        self.assertIn(True, [frame["inlined"] for frame in compiled["frames"]])

    def test_what_each_thread_waits_for(self):
        threads = named(jitglass_json("stack", self.pid))

        def wait(name):
            waits = threads[name]["waits_for"]
            owner = [name for name, each in threads.items() if each["tid"] == waits["owner_tid"]]
            return waits["kind"], waits["type"], *owner

        self.assertEqual(wait("billing"), ("monitor", "shop.Shop$Ledger", "audit"))
        self.assertEqual(wait("wants the lock"), (
            "lock", "java.util.concurrent.locks.ReentrantLock$NonfairSync", "holds the lock"))
        self.assertEqual(wait("waiter"), ("pulse", "shop.Shop$Ledger"))
        self.assertEqual(wait("joiner"), ("join", "java.lang.Thread", "main"))
        self.assertEqual([wait(name)[0] for name in ("sleeper", "worker")], ["sleep", "idle"])

    def test_the_methods_are_those_of_jcmd(self):
        # To answer, the JVM may compile or free a method.
        before = self.jvm.codelist()
        listed = [each for each in jitglass_json("methods", self.pid)["methods"]
                  if each["kind"] != "stub"]
        after = self.jvm.codelist()
        ours = {(int(each["address"], 16), each["size"], each["current"],
                 each["name"].partition("(")[0]): each["tier"] for each in listed}
        before, after = ({(*row[:2], *row[3:]): row[2] for row in rows} for rows in (before, after))
        self.assertGreater(len(ours), 20)
        self.assertEqual((before.keys() & after.keys()) - ours.keys(), set())
        self.assertEqual(ours.keys() - before.keys() - after.keys(), set())
        self.assertEqual([key for key, tier in ours.items() if tier != "osr"
                          and tier != TIERS.get({**before, **after}[key])], [])

    def test_a_core_says_what_the_process_does(self):
        core = gcore(self.pid, scratch(self) / "core")
        live, dead = (jitglass_json("stack", target) for target in (self.pid, core))
        self.assertEqual(dead["deadlocks"], live["deadlocks"])
        for name in ("billing", "outdated", "main", "waiter"):
            self.assertEqual(java.java_frames(named(dead)[name]),
                             java.java_frames(named(live)[name]))
        self.assertEqual(listing(core, "Cart.total", "--source"),
                         listing(self.pid, "Cart.total", "--source"))


class Code(Scenes):
    """What differs between versions, but not between collectors."""

    def test_ps_gives_the_version(self):
        process, = (each for each in jitglass_json("ps")["processes"] if each["pid"] == self.pid)
        release = re.search(r'version "([\d.]+)', run(java.tool(self.VERSION, "java"),
                                                      "-version").stderr)[1]
        self.assertEqual(process["runtimes"], [{"name": "hotspot", "version": release}])

    def test_a_deoptimised_frame_is_of_code_that_is_no_longer_entered(self):
        frame, = (frame for frame in named(jitglass_json("stack", self.pid))["outdated"]["frames"]
                  if frame["name"] == "shop.Shop.quote(Shop.Price, int)")
        method = jitglass_json("addr", self.pid, frame["address"])["addresses"][0]["method"]
        self.assertEqual((frame["kind"], method["tier"], method["current"]), ("jit", "c2", False))

    def test_a_listing_names_what_the_code_uses(self):
        rows = listing(self.pid, "Cart.total", "--source")
        self.assertLessEqual({"shop.Gate.pass(int)", '"a literal label"', "class shop.Cart$Line"},
                             {row["refers_to"] for row in rows})
        for note in ("safepoint poll", "G1 pre-write barrier", "G1 post-write barrier",
                     "allocation: ", "uncommon trap: unstable_if", "check for stack overflow"):
            self.assertIn(note, texts(rows, "note"))
        self.assertIn((line_of(CART, "the call in add"), ["shop.Cart.add(int)"]),
                      [(row["line"], row["inlined"]) for row in rows
                       if row["refers_to"] == "shop.Gate.pass(int)"])
        self.assertIn(line_of(CART, "name == null"),
                      [row["line"] for row in rows if "trap" in row.get("note", "")])
        self.assertIn("// the call in add",
                      jitglass("disasm", self.pid, "Cart.total", "--source").stdout)

    def test_callees_are_followed_to_their_verified_entries(self):
        methods = jitglass_json("disasm", self.pid, "Cart.total", "--exact",
                                "--callees", 1)["methods"]
        self.assertIn("shop.Cart.lambda$total$0(int, int)", [each["name"] for each in methods])

    def test_the_cases_of_a_switch(self):
        rows = listing(self.pid, "Cart.rate")
        cases, = (row["cases"] for row in rows if row["cases"])
        text_at = {row["address"]: row["text"] for row in rows}
        self.assertEqual([text_at[address] for address in cases],
                         [f"mov eax, {1000 + i * i:#x}" for i in range(20)])

    def test_two_static_initialisers_that_need_each_other(self):
        with java.Jvm(self.VERSION, "shop.Shop", "hen", "egg",
                      flags=("-XX:TieredStopAtLevel=1",)) as jvm:
            wait_until(lambda: jitglass_json("stack", jvm.pid)["deadlocks"], "they wait")
            threads = named(jitglass_json("stack", jvm.pid))
        for name, other in ("hen", "egg"), ("egg", "hen"):
            wait = threads[name]["waits_for"]
            self.assertEqual((wait["kind"], wait["type"], wait["owner_tid"]),
                             ("type-init", f"shop.Shop${other.title()}", threads[other]["tid"]))

    def test_bytecode_is_that_of_javap(self):
        text = run(java.tool(self.VERSION, "javap"), "-J-Dfile.encoding=UTF-8",
                   "-J-Dstdout.encoding=UTF-8", "-p", "-c", "-cp", java.classes(),
                   "shop.Cart").stdout.partition("double assorted")[2].partition("\n\n")[0]
        method = jitglass_json("il", self.pid, "Cart.assorted")["methods"][0]
        expected = re.findall(r"^ +(\d+): ([a-z]\w+) *(.*)", text, re.M)
        self.assertEqual([(row["offset"], row["opcode"]) for row in method["instructions"]],
                         [(int(at), "wide" if name == "iinc_w" else name)
                          for at, name, _ in expected])
        for row, (_, name, operand) in zip(method["instructions"], expected):
            kind, _, value = operand.partition("// ")[2].partition(" ")
            if kind in ("Field", "Method", "InterfaceMethod", "InvokeDynamic"):
                self.assertIn(re.search(r'([\w<>]+)"?:[(\[A-Z]', value)[1], row["operand"])
            elif kind in ("int", "long", "float", "double"):
                self.assertEqual(float(row["operand"]), float(value.rstrip("lfd")))
            elif kind == "class" and "[" not in value:
                self.assertEqual(row["operand"], value.replace("/", "."))
            elif name.startswith(("if", "goto")):
                self.assertEqual(row["operand"], f"IL_{int(operand):04x}")
        self.assertEqual([(each["try_start"], each["try_end"], each["handler_start"], each["type"])
                          for each in method["handlers"]],
                         [(int(start), int(end), int(at), name.replace("/", "."))
                          for start, end, at, name in re.findall(
                              r"^ +(\d+) +(\d+) +(\d+) +(?:Class )?(\S+)$", text, re.M)])

    def test_a_snapshot_holds_code_and_no_data(self):
        for options, is_kept in (((), False), (("--with-data",), True)):
            path = scratch(self) / "shop.jitglass"
            jitglass("snapshot", self.pid, "-o", path, *options)
            rows = listing(path, "Cart.sign")
            self.assertEqual(TOKEN in texts(rows, "refers_to"), is_kept)
            self.assertEqual(f"{KEY:#x}" in texts(rows, "text"), is_kept)
            self.assertEqual(f"{KEY * 3:#x}" in texts(rows, "text"), is_kept)
            if self.VERSION >= 25:  # which folds it
                self.assertEqual(f"{TOKEN_HASH - 2 ** 32:#x}" in texts(rows, "text"), is_kept)
            self.assertIn("shop.Cart.signed", texts(rows, "refers_to"))
            self.assertIn("0x1122334455667788", texts(rows, "text"))
            self.assertIn('"a literal label"', texts(listing(path, "Cart.total"), "refers_to"))
            with sqlite3.connect(path) as database:
                self.assertEqual(TOKEN in "".join(database.iterdump()), is_kept)


class Java11(Code, unittest.TestCase):
    VERSION = 11


class Java17(Code, unittest.TestCase):
    VERSION = 17


class Java21(Code, unittest.TestCase):
    VERSION = 21


class Java25(Code, unittest.TestCase):
    VERSION = 25

    def names(self, *words):
        return {each["name"] for each in jitglass_json("methods", self.pid, *words)["methods"]}

    def test_names_select_as_java_writes_them(self):
        total = "shop.Cart.total(int, String)"
        for word in ("Cart.total", "shop.Cart::total", "total(int, java.lang.String)"):
            self.assertEqual(self.names(word), {total, "shop.Cart.lambda$total$0(int, int)"})
        self.assertEqual(self.names("Cart.total", "--exact"), {total})
        for word in ("Line.<init>", "Cart.Line.<init>", "shop.Cart$Line::<init>"):
            self.assertEqual(self.names(word), {"shop.Cart$Line.<init>(int)"})

    def test_a_method_that_has_no_code_says_why(self):
        self.assertIn("shop.Cart.unused() is declared, but has no code",
                      jitglass("disasm", self.pid, "Cart.unused", status=1).stderr)

    def test_bytecode_ends_above_its_instruction_and_a_line_ends_with_its_code(self):
        text = jitglass("disasm", self.pid, "Cart.total", "--exact", "--il", "--source").stdout
        self.assertRegex(text, r"invokevirtual shop\.Cart\.add\(int\)\n.* call .*Gate\.pass.*\n"
                               r"(?:.*(?:inlined|L\d+:).*\n)*  ; line not recorded\n")
        every = jitglass_json("il", self.pid, "Cart.total", "--exact")["methods"][0]["instructions"]
        self.assertEqual(sorted(int(at, 16) for at in re.findall(r"; IL_(\w+)  ", text)),
                         [row["offset"] for row in every])

    def test_variables_are_said_to_be_missing(self):
        self.assertIn("variables of Java methods are not read",
                      jitglass("stack", self.pid, "--vars", "--managed").stdout)

    def test_the_launcher_is_not_the_programs_own_code(self):
        result = jitglass_json("stack", self.pid, "--managed")
        self.assertEqual(by_tid(result)[self.pid]["frames"], [])

    def test_the_jvms_own_code_has_names(self):
        self.assertLessEqual({"(interpreter) iadd", "call_stub", "I2C/C2I adapters",
                              "UncommonTrapBlob"}, self.names())
        self.assertRegex(texts(listing(self.pid, "(interpreter) iadd"), "text"), r"add eax, edx")

    def test_explanations_follow_javas_convention(self):
        method, = jitglass_json("disasm", self.pid, "Cart.sign", "--explain")["methods"]
        self.assertIn("rsi, rdx, rcx", method["convention"])

    def test_c1_against_c2(self):
        method, = jitglass_json("diff", self.pid, "-m", "Cart.sign", status=(0, 1))["methods"]
        self.assertEqual((method["tier_before"], method["tier_after"]), ("c1-instrumented", "c2"))
        self.assertIn("<profile of shop.Cart.sign(long)>", texts(method["lines"], "text"))

    def test_a_report_and_exports(self):
        folder = scratch(self)
        jitglass("report", self.pid, "-m", "shop.Cart.*", "-o", folder / "shop.html")
        page = unpacked(folder / "shop.html").decode()
        self.assertEqual(("shop.Cart.total" in page, TOKEN in page), (True, False))
        jitglass("export", self.pid, "-m", "Cart.total", "--format", "elf", "-o", folder / "cart.o")
        self.assertIn("shop.Cart.total", run(require("nm"), folder / "cart.o").stdout)
        self.assertIn("shop.Shop.cross(Object, Object, CountDownLatch)",
                      jitglass("export", self.pid, "--format", "folded").stdout)


class Parallel(Scenes, unittest.TestCase):
    """With the other way of locking, and the other form of objects."""
    VERSION, SCENES = java.NEWEST, ("collect",)
    FLAGS = ("-XX:+UseParallelGC", "-XX:+UseCompactObjectHeaders", *ALL_POSITIONS,
             "-XX:CompileCommand=quiet", "-XX:CompileCommand=print,shop.Cart::total")

    def test_with_the_flag_instructions_have_the_places_that_the_jvm_prints(self):
        rows = listing(self.pid, "Cart.total", "--source")
        self.assertIn("write barrier: the card", texts(rows, "note"))
        places = {int(row["address"], 16) + offset:
                  (row["line"], [name.partition("(")[0] for name in row["inlined"]])
                  for row in rows for offset in range(len(row["bytes"]) // 2)}
        printed = {address: place for address, place in self.jvm.printed_places().items()
                   if address in places and place[1]}
        self.assertGreater(len(printed), 5)
        # Without hsdis, the JVM prints a place at the word in which its instruction ends.
        self.assertEqual([place for address, place in printed.items()
                          if place not in map(places.get, range(address, address + 5))], [])


class Zgc(Scenes, unittest.TestCase):
    """After collections, which leave references to where objects were."""
    VERSION, FLAGS, SCENES = java.NEWEST, ("-XX:+UseZGC",), ("collect",)

    def test_barriers(self):
        self.assertIn("ZGC", texts(listing(self.pid, "Cart.total"), "note"))


class OtherSettings(unittest.TestCase):
    def test_deadlocks_under_each_way_of_locking_and_each_collector(self):
        unlock = "-XX:+UnlockExperimentalVMOptions"
        for version, *flags in ((17, "-XX:+UseBiasedLocking", "-XX:+UseZGC"),
                                (21, unlock, "-XX:LockingMode=2", "-XX:+UseZGC"),
                                (21, unlock, "-XX:LockingMode=0", "-XX:+UseShenandoahGC"),
                                (25, "-XX:LockingMode=1", "-XX:+UseSerialGC",
                                 "-XX:-UseCompressedOops")):
            with self.subTest(flags), java.shop(version, "deadlock", "collect", flags=(
                    "-XX:TieredStopAtLevel=1", "-XX:-PrintWarnings", *flags)) as jvm:
                await_scenes(jvm)
                result = jitglass_json("stack", jvm.pid)
                self.assertEqual(
                    sorted(sorted(by_tid(result)[tid]["managed_name"] for tid in cycle)
                           for cycle in result["deadlocks"]),
                    [["audit", "billing"], ["holds the lock", "wants the lock"]])


class OtherFrames(unittest.TestCase):
    def test_a_jni_library_stands_between_java_and_the_kernel(self):
        with Native(host=HOSTS["Java"]) as target:
            main = named(jitglass_json("stack", target.pid))["main"]
        frames = [(frame["kind"], frame["name"]) for frame in main["frames"]]
        first = frames.index(("native", "main"))  # Java_Host_run() has jumped there
        self.assertEqual(frames[first + 1:first + 4],
                         [("interpreted", "Host.run()"),
                          ("interpreted", "Host.main(String[])"), ("stub", "call_stub")])
        self.assertTrue(main["complete"])

    def test_a_virtual_thread_is_whole_or_says_where_the_rest_is(self):
        fifo = scratch(self) / "fifo"
        os.mkfifo(fifo)

        def carriers():
            return [thread for thread in jitglass_json("stack", jvm.pid)["threads"]
                    if thread["syscall"] == "openat" and thread["state"] == "sleeping"
                    and any("readVirtually" in name for name, _ in java.java_frames(thread))]

        for version in 21, java.NEWEST:
            with self.subTest(version), java.Jvm(version, "shop.Shop", "virtual", flags=(
                    f"-Dfifo={fifo}", "-XX:TieredStopAtLevel=1",
                    "-Djdk.virtualThreadScheduler.parallelism=2")) as jvm:
                wait_until(carriers, "the first opens the FIFO")
                jvm.send("resumed", until="OK")
                wait_until(lambda: len(carriers()) == 2, "both open the FIFO")
                resumed, whole = sorted(carriers(), key=lambda thread: thread["complete"])
                names = [name for name, _ in java.java_frames(whole)]
                self.assertEqual(names.count("shop.Shop.readVirtually"), 501)
                self.assertIn("java.util.concurrent.ForkJoinWorkerThread.run", names)
                self.assertIn("in the heap", resumed["stop_reason"])


class Sources(unittest.TestCase):
    def test_those_of_a_maven_project_are_found_and_the_jdks_are_not_missed(self):
        project = scratch(self)
        shutil.copytree(java.SOURCES, project / "src" / "main" / "java")
        shutil.copytree(java.classes(), project / "target" / "classes",
                        ignore=shutil.ignore_patterns("*.java"))
        (project / "pom.xml").touch()
        (project / "ThreadLocal.java").write_text("not the JDK's\n" * 1000)
        with Process(java.tool(java.NEWEST, "java"), *java.SMALL, *java.SHOP, "-cp",
                     project / "target" / "classes", "shop.Shop", ready="READY") as jvm:
            done = jitglass("disasm", jvm.pid, "Cart.total", "Gate.pass", "ThreadLocal.get",
                            "--source", "--source-dir", project)
        self.assertIn("// the call in add", done.stdout)
        self.assertRegex(done.stdout, r"ThreadLocal\.java:\d+\n")
        self.assertEqual(("not the JDK's" in done.stdout, done.stderr), (False, ""))


class Launched(unittest.TestCase):
    def test_the_code_is_read_at_the_end_however_that_comes(self):
        for version, scene, code in zip(java.VERSIONS, ("none", "crash") * 2, (0, 1) * 2):
            with self.subTest(version):
                result = jitglass_json("disasm", "Cart.sign", "--source", "--", *java.command(
                    version, "shop.Shop", scene, flags=java.SHOP))
                self.assertEqual([each["tier"] for each in result["methods"]], ["c2"])
                # No safepoint is there, so only a launch gives it a line.
                self.assertIn(line_of(CART, "* WRITTEN"),
                              [row["line"] for row in result["methods"][0]["instructions"]])
                self.assertEqual(result["program"]["exit_code"], code)


class Debugged(unittest.TestCase):
    def test_gdb_stops_in_a_method_once_it_is_compiled(self):
        flags = (*java.SHOP, "-XX:CompileCommand=compileonly,shop.Cart::sign")
        text = jitglass("debug", "Cart.sign", "--batch", "--ex", "bt", "--ex", "finish", "--ex",
                        "bt", "--ex", "kill", "--",
                        *java.command(17, "shop.Shop", flags=flags)).stdout
        main = line_of(java.SOURCES / "shop" / "Shop.java", "cart.sign(i)")
        self.assertRegex(text, r"#0 .*shop\.Cart\.sign\(long\).* at Cart\.java:\d+\n"
                               rf"#1 .*shop\.Shop\.main\(String\[\]\).* at Shop\.java:{main}\n"
                               r"#2 .*call_stub.*\n#3 .*JavaCalls::call_helper")
        # finish ends in the caller, though the interpreter runs it.
        self.assertRegex(text, rf"#0 .*shop\.Shop\.main\(String\[\]\).* at Shop\.java:{main}\n")


class Refused(unittest.TestCase):
    def refusal(self, source, *other_libraries):
        folder = scratch(self)
        (folder / "jvm.c").write_text("""#include <sys/mman.h>
            int JNI_CreateJavaVM(void) { return -1; }
            __attribute__((constructor)) static void make_code(void) {
                mmap((void *)0x10000000, 4096, PROT_READ | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
            }\n""" + source)
        for name in ("libjvm.so", *other_libraries):
            run(require("cc"), "-shared", "-fPIC", folder / "jvm.c", "-o", folder / name)
        preload = " ".join(map(str, folder.glob("*.so")))
        with Process("cat", env={"LD_PRELOAD": preload}) as process:
            process.send("loaded", until="loaded")
            error = jitglass_json("methods", process.pid, status=2)["error"]
            self.assertTrue(jitglass_json("stack", process.pid)["threads"][0]["complete"])
            perf_map = Path(f"/tmp/perf-{process.pid}.map")
            self.addCleanup(perf_map.unlink)
            perf_map.write_text("10000000 10 int Hot.hot(int)\n")
            self.assertEqual([each["name"] for each in jitglass_json(
                "methods", process.pid)["methods"]], ["int Hot.hot(int)"])
        self.assertEqual(error["code"], "unsupported")
        self.assertIn("Java 11, 17, 21 and 25", error["hint"])
        return error["message"]

    def test_openj9(self):
        self.assertIn("is OpenJ9, which is not supported", self.refusal("", "libj9vm29.so"))

    def test_tables_of_another_version_or_layout(self):
        tables = (java.SOURCES / "tables.c").read_text()
        for release, message in (("26.0.1+3", "runs Java 26.0.1, which is not supported"),
                                 ("21.0.1+3", "unknown layout: its tables lack JVMFlag::flags")):
            self.assertIn(message, self.refusal(f'#define RELEASE "{release}"\n{tables}'))


def profile_of(jvm, samples, *options):
    """Takes as many profiles as it needs for so many samples, however busy the machine is."""
    profiles = []
    while sum(each["samples"] for each in profiles) < samples:
        profiles.append(jitglass_json("profile", jvm.pid, "-d", 1, "--rate", 999, *options))
    return profiles


def share(profiles, key, name, column):
    return 100 * sum(row[column] for each in profiles for row in each[key]
                     if row["name"] == name) / sum(each["samples"] for each in profiles)


class Running(unittest.TestCase):
    def test_shares_of_inlined_and_of_interpreted_methods(self):
        for flags, kind in ((("-Xbatch",), "jit"), (("-Xint",), "interpreted")):
            with self.subTest(kind), java.Jvm(java.NEWEST, "Split", flags=flags) as jvm:
                jvm.send("split 1000000000")
                profiles = profile_of(jvm, 2500)
                heavy = share(profiles, "methods", "Split.heavy(long)", "self")
                light = share(profiles, "methods", "Split.light(long)", "self")
                self.assertGreater(heavy + light, 95)
                # Three points are the target, which bench/ holds it to with more samples.
                self.assertAlmostEqual(100 * heavy / (heavy + light), 70, delta=5)
                self.assertEqual(profiles[0]["methods"][0]["kind"], kind)

    def test_a_method_has_one_row_though_it_is_compiled_meanwhile(self):
        result = jitglass_json("profile", "--rate", 999, "--", *java.command(
            java.NEWEST, "shop.Shop", flags=("-XX:CompileThresholdScaling=20",)))
        names = [each["name"] for each in result["methods"] if "shop." in (each["name"] or "")]
        self.assertIn("shop.Cart.total(int, String)", names)
        self.assertCountEqual(names, set(names))

    def test_categories(self):
        for work, category in (("collect", "gc"), ("throw", "exception")):
            with self.subTest(work), java.Jvm(17, "Split", flags=("-Xbatch",)) as jvm:
                jvm.send(f"{work} 1000000000000")
                profiles = profile_of(jvm, 600)
                self.assertGreater(share(profiles, "categories", category, "samples"), 50)

    def test_random_stops_of_javac(self):
        with java.javac_at_work(scratch(self), java.NEWEST) as jvm:
            stacks = java.stop_javac(jvm, 40)
        self.assertGreaterEqual(sum(map(java.is_whole, stacks)), 37)
        checked, wrong = java.wrong_calls(java.NEWEST, stacks)
        self.assertGreater(checked, 100)
        self.assertEqual(wrong, [])

    def test_code_that_is_freed_is_never_shown_under_its_successors_name(self):
        constants = {"Churn$Red": "0x1111111", "Churn$Blue": "0x2222223"}
        path = scratch(self) / "churn.jitglass"
        with java.Jvm(java.NEWEST, "Churn", flags=("-Xbatch", "-XX:+UseSerialGC")) as jvm:
            with Profiling(jvm.pid, "--rate", 999, "--save", path, "--with-data") as profiling:
                for turns in 1, 1, 1, 1, 20:
                    jvm.send(str(turns), until="OK")
                    profiling.catch_up()
            jvm.send("1000000")
            stacks = [";".join(name for name, _ in reversed(java.java_frames(thread)))
                      for _ in range(10) for thread in jitglass_json("stack", jvm.pid)["threads"]]
            methods = [method for _ in range(10) for method in json.loads(jitglass(
                "disasm", "--json", jvm.pid, "applyAsLong", "Churn.run", status=(0, 1)
            ).stdout).get("methods", [])]
        methods += jitglass_json("disasm", path, "applyAsLong")["methods"]
        self.assertIn(True, [method["freed"] for method in methods])
        for method in methods:
            for name, constant in constants.items():
                if "applyAsLong" in method["name"]:
                    self.assertEqual(constant in texts(method["instructions"], "text"),
                                     method["name"].startswith(name), method["name"])
        folded = jitglass("export", path, "--format", "folded").stdout + "\n".join(stacks)
        self.assertEqual(set(re.findall(r"Churn\.run(Red|Blue).*Churn\$(Red|Blue)\.apply", folded)),
                         {("Red", "Red"), ("Blue", "Blue")})


if __name__ == "__main__":
    unittest.main()
