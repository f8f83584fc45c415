"""lint's claims, against what gdb and lldb were seen to lose and what gdb loses now."""
import json
import re
import unittest

from harness import ROOT, built, jitglass, jitglass_json, require, run, scratch
from harness.jits import (ADDRESS, EVERYTHING, SOURCES, Jitdump, bulk_objects, case_files,
                          chain_ir, claimed, host, host_command, objects, observed, rules,
                          waiting_host)
from harness.stacks import gcore


def lint(*args, status=(0, 1), **options):
    return jitglass_json("lint", *args, status=status, **options)


def ask_gdb(case):
    """What gdb loses of jit_inner when it runs the host."""
    commands = ["tbreak host_callback", "run", "bt full 4", "echo AGAIN\\n", "kill",
                "set breakpoint pending on", "break jit_inner", "break demo.toy:12", "run",
                "continue"]
    output = run(require("gdb"), "-nx", "-batch", "-iex", "set auto-solib-add off",
                 *[word for command in commands for word in ("-ex", command)],
                 "--args", *host_command(*case_files(case)), status=None).stdout
    stack, _, rest = output.partition("AGAIN")
    frames = re.findall(r"^#[1-9].*", stack, re.M) + [""] * 3
    by_name = re.search(r"\nBreakpoint 2[.\d]*, .*", rest)
    kept = {
        "name": "jit_inner" in frames[0],
        "line": "demo.toy:22" in frames[0],
        "vars": "n=42" in frames[0] and "local = 43" in stack,
        "stack": " main (" in frames[2],
        "breakpoints": by_name and re.search(r"\nBreakpoint 3[.\d]*, ", rest)
        and ("n=42" not in frames[0] or "n=42" in by_name[0]),
    }
    return {loss for loss in kept if not kept[loss]}


class Cases(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.reports = {}
        for case in observed():
            with waiting_host(*case_files(case)) as process:
                cls.reports[case] = lint(process.pid)

    def test_each_claims_just_what_was_seen_lost(self):
        for case, (gdb, lldb) in observed().items():
            with self.subTest(case):
                report = self.reports[case]
                self.assertEqual((claimed(report, "gdb"), claimed(report, "lldb")), (gdb, lldb))
                if not gdb:
                    self.assertEqual(rules(report, "error"), set())

    def test_gdb_agrees_for_each_rule(self):
        # One case for each combination of rules and losses. A crash of gdb takes long to report.
        kinds = {(frozenset(rules(report)), frozenset(claimed(report, "gdb"))): case
                 for case, report in self.reports.items()
                 if not rules(report) & {"damaged-unwind-data"} and case != "text_not_alloc"}
        for (_, losses), case in kinds.items():
            with self.subTest(case):
                self.assertEqual(ask_gdb(case), losses)

    def test_what_an_object_does_not_attempt_is_a_warning(self):
        for case in ("sym_only", "no_subprogram", "no_eh_frame", "no_prologue_end"):
            self.assertEqual([each["severity"] for each in self.reports[case]["findings"]],
                             ["warning"], case)
        for case in ("cu_range_short", "no_debug_info", "cfa_wrong", "pre_stale"):
            self.assertTrue(rules(self.reports[case], "error"), case)

    def test_a_finding_has_its_addresses(self):
        finding, = self.reports["cfa_wrong"]["findings"]
        self.assertIn(f"At {ADDRESS + 22:#x} the FDE says that the CFA is rsp+40, but the code has "
                      "made it rsp+48", finding["message"])
        self.assertEqual(finding["functions"], ["jit_outer", "jit_inner"])

    def test_files_give_the_same_claims(self):
        for case in ("ok_split", "frame_base_rbp", "fde_short", "truncated", "pre_span"):
            report = lint(*case_files(case))
            self.assertEqual((claimed(report, "gdb"), claimed(report, "lldb")), observed()[case])


class Registration(unittest.TestCase):
    def setUp(self):
        self.ok = objects() / "ok.o"

    def test_faults_of_a_running_process(self):
        for fault, rule in [("freed", "object-gone"), ("size-zero", "object-gone"),
                            ("no-link", "entry-not-linked"), ("version2", "descriptor-version"),
                            ("cycle", "list-cycle"), ("wild-link", "list-link")]:
            with self.subTest(fault), waiting_host(self.ok, options=["--fault", fault]) as process:
                self.assertEqual(rules(lint(process.pid, status=1)), {rule})

    def test_faults_that_only_a_launch_shows(self):
        for fault, rule in [("no-notify", "entry-not-announced"), ("freed", "object-gone"),
                            ("no-action", "descriptor-action"), ("no-link", "entry-not-linked")]:
            with self.subTest(fault):
                report = lint("--", *host_command(self.ok, options=["--fault", fault]), status=1)
                self.assertEqual(rules(report), {rule})

    def test_a_launch_sees_an_object_that_was_freed(self):
        report = lint("--", *host_command(objects() / "cfa_wrong.o", "-", self.ok), status=1)
        self.assertEqual(report["objects"], 2)
        self.assertEqual([(each["object"], each["rule"]) for each in report["findings"]],
                         [(1, "unwind-mismatch")])

    def test_an_address_may_be_used_again_after_unregistering(self):
        report = lint("--", *host_command(objects() / "pre_stale.o", "-", self.ok), status=0)
        self.assertEqual(report["findings"], [])

    def test_a_stripped_program_hides_its_descriptor_unless_it_is_exported(self):
        with waiting_host(self.ok, program=host("stripped", "-s")) as process:
            self.assertEqual(rules(lint(process.pid, status=1)), {"descriptor-hidden"})
        with waiting_host(self.ok, program=host("exported", "-s", "-rdynamic")) as process:
            self.assertEqual(rules(lint(process.pid, status=0)), set())

    def test_descriptors_in_libraries(self):
        for name, link, define, rule, gdb in [
                ("libonly.so", [], [], "descriptor-in-library", set()),
                ("libinterposed.so", [], ["-DOWN_DESCRIPTOR"], "descriptor-in-library", set()),
                ("libbound.so", ["-Wl,-Bsymbolic"], ["-DOWN_DESCRIPTOR"], "descriptor-doubled",
                 EVERYTHING)]:
            library = host(name, "-shared", "-fPIC", "-Dmain=host_main", *link)
            loader = built(f"jit-loader-{name}", [SOURCES / "loader.c", SOURCES / "host.c"],
                           lambda folder: run("cc", *define, "-o", folder / "loader",
                                              SOURCES / "loader.c", library)) / "loader"
            with self.subTest(name), waiting_host(self.ok, program=loader) as process:
                report = lint(process.pid)
                self.assertEqual((rules(report), claimed(report, "gdb")), ({rule}, gdb))
                self.assertEqual("only definition" in report["findings"][0]["hint"],
                                 name == "libinterposed.so")

    def test_a_list_that_keeps_changing_is_not_blamed(self):
        with waiting_host(self.ok, self.ok, options=["--churn"]) as process:
            for _ in range(5):
                report = lint(process.pid, status=0)
                self.assertEqual(report["findings"], [])
                self.assertIn(report["objects"], (1, 2))

    def test_a_core_equals_its_process(self):
        with waiting_host(objects() / "frame_base_rbp.o") as process:
            live = lint(process.pid, status=1)
            core = gcore(process.pid, scratch(self) / "core")
        self.assertEqual([each["message"] for each in lint(core, status=1)["findings"]],
                         [each["message"] for each in live["findings"]])
        self.assertEqual([each["name"] for each in jitglass_json("methods", core)["methods"]],
                         ["jit_inner", "jit_outer"])

    def test_a_thousand_objects_make_one_finding(self):
        with waiting_host(*[objects() / "no_stmt_list.o"] * 1001) as process:
            report = lint(process.pid, status=1)
        self.assertEqual([(each["rule"], each["count"]) for each in report["findings"]],
                         [("no-line-table", 1001), ("too-many-objects", 1)])

    def test_export_writes_the_objects_byte_for_byte(self):
        files = [objects() / f"{name}.o" for name in ("rel_relocs", "truncated", "ok")]
        folder = scratch(self) / "objects"
        with waiting_host(*files) as process:
            jitglass("export", process.pid, "--format", "objects", "-o", folder)
        self.assertEqual([path.read_bytes() for path in sorted(folder.iterdir())],
                         [path.read_bytes() for path in files])
        self.assertEqual(rules(lint(folder), "error"), {"object-unreadable"})


class OtherProducers(unittest.TestCase):
    def lli(self, *args, **options):
        return lint("--", require("lli"), *args, env={"JITDUMPDIR": str(scratch(self))}, **options)

    def test_llvm_without_a_subprogram(self):
        for kind in ("mcjit", "orc"):
            report = self.lli(f"-jit-kind={kind}", SOURCES / "no_subprogram.ll", status=1)
            error, = [each for each in report["findings"] if each["severity"] == "error"]
            self.assertEqual((error["rule"], error["functions"]), ("no-subprogram", ["work"]))
            self.assertIn("DW_TAG_subprogram", error["message"])
            self.assertIn("setSubprogram", error["hint"])

    def test_a_private_function_has_no_symbol(self):
        program = scratch(self) / "private.ll"
        program.write_text((SOURCES / "no_subprogram.ll").read_text()
                           .replace("define i32 @work", "define private i32 @work"))
        self.assertEqual(rules(self.lli(program, status=1), "error"), {"no-functions"})

    def test_sound_llvm_code(self):
        for kind, program in [("mcjit", SOURCES / "with_subprogram.ll"),
                              ("orc", chain_ir("-O2", "-gdwarf-5"))]:
            self.assertEqual(claimed(self.lli(f"-jit-kind={kind}", program, status=0), "gdb"),
                             set())

    def test_compilers_get_no_finding(self):
        linked = scratch(self) / "chain.so"
        for compiler in (["gcc", "-O0", "-gdwarf-2"], ["gcc", "-O2", "-gdwarf-5", "-gz"],
                         ["clang", "-O0", "-gdwarf-4", "-fomit-frame-pointer"],
                         ["clang", "-O2", "-gdwarf-5", "-ffunction-sections"]):
            run(require(compiler[0]), *compiler[1:], "-fPIC", "-shared", "-nostdlib",
                f"-Wl,-Ttext-segment={ADDRESS:#x}", "-o", linked, SOURCES / "chain.c")
            report = lint(linked)
            self.assertEqual((report["functions"], report["findings"]), (5, []), compiler)


class PerfFiles(unittest.TestCase):
    def check(self, data, expected):
        path = scratch(self) / "file"
        path.write_bytes(data)
        self.assertEqual([(each["rule"], each["severity"]) for each in lint(path)["findings"]],
                         expected)

    def test_jitdumps(self):
        rows = [(0, 1), (2, 2), (4, 2)]

        def sound(**header):
            return Jitdump(**header).lines(ADDRESS, rows).load("f", ADDRESS, index=1)
        other = ADDRESS + 256
        late = sound()
        late.time = 1_800_000_000 * 10**9
        self.check(sound().data, [])
        self.check(Jitdump().load("f", ADDRESS).data, [("jitdump-no-lines", "warning")])
        self.check(Jitdump().lines(ADDRESS, [(64, 1)]).load("f", ADDRESS).data,
                   [("jitdump-line-bias", "warning")])
        for gappy in (rows[:2], [rows[1], rows[0], rows[2]]):
            self.check(Jitdump().lines(ADDRESS, gappy).load("f", ADDRESS).data,
                       [("jitdump-line-coverage", "warning")])
        timeless = sound()
        timeless.time = -1000
        for data, rule in [
                (timeless.load("g", other, index=2).data, "clock"),
                (sound().record(3, b"").load("g", other).data, "record"),
                (sound(version=2).data, "header"), (sound(flags=2).data, "header"),
                (sound().data[:20], "header"), (sound().load("g", other).data[:-2], "record"),
                (sound().data + bytes(16), "record"), (sound().record(0, bytes(9)).data, "record"),
                (sound().load("g", other, index=1).data, "index"),
                (late.load("g", other).data, "clock"),
                (sound().load("g", other).lines(other, rows).data, "lines"),
                (sound().lines(other, rows, count=9).load("g", other).data, "lines"),
                (sound().lines(other, [(-other, 1)]).load("g", other).data, "lines")]:
            with self.subTest(rule):
                self.check(data, [(f"jitdump-{rule}", "error")])

    def test_perf_maps(self):
        self.check(b"100000 10 fun\n0x100010 0x10 g h\n", [])
        self.check(b"100000 10 fn\n", [("perfmap-syntax", "warning")])
        self.check(b"100000 10 fn \n", [])
        self.check(b"100000 10 fun\nrest of a name\n", [("perfmap-syntax", "error")])
        self.check(b"100000 10 fun\n100008 10 gun\n", [("perfmap-overlap", "warning")])


class Command(unittest.TestCase):
    def test_strict_and_ignore(self):
        path = objects() / "sym_only.o"
        jitglass("lint", path)
        jitglass("lint", "--strict", path, status=1)
        jitglass("lint", "--strict", "--ignore", "no-debug-info", path)
        self.assertIn("no rule 'nope'", jitglass("lint", "--ignore", "nope", path, status=2).stderr)

    def test_nothing_to_examine_is_a_failure(self):
        folder = scratch(self)
        jitglass("lint", folder, status=2)
        (folder / "empty.dump").write_bytes(Jitdump().data)
        jitglass("lint", folder / "empty.dump", status=2)
        jitglass("lint", "--", *host_command(), status=2)

    def test_many_functions_in_few_objects_are_sound(self):
        report = lint(bulk_objects(400, 100), status=0)
        self.assertEqual((report["objects"], report["functions"], report["findings"]), (4, 400, []))

    def test_sarif(self):
        log = json.loads(jitglass("lint", "--sarif", objects() / "cfa_wrong.o", status=1).stdout)
        result, = log["runs"][0]["results"]
        self.assertEqual((result["ruleId"], result["level"]), ("unwind-mismatch", "error"))

    def test_the_manual_lists_every_rule(self):
        manual = (ROOT / "docs" / "lint.md").read_text().partition("## Rules")[2]
        self.assertEqual(re.findall(r"^\| `([a-z-]+)` \|", manual.partition("\n## ")[0], re.M),
                         [each["rule"] for each in lint("--rules")["rules"]])
