"""A running SBCL, against what its own DISASSEMBLE and backtraces say."""
import json
import os
import re
import signal
import unittest
from collections import defaultdict
from pathlib import Path

from harness import (JITGLASS, Process, jitglass, jitglass_json, require, run, sbcl, scratch,
                     wait_until)
from harness.stacks import gcore, settle

ORIGIN = re.compile(r"Origin:? #x([0-9A-F]+)")
ROW = re.compile(r"; +([0-9A-F]+): +(?:L\d+: +)?([0-9A-F]+) +([A-Z][^;]*)(?:; (.*))?")


def without_packages(name):
    return re.sub(r"(?<![^ ('])[A-Z-]+::?(?=[^ ])", "", name)


def listings_of(lines):
    """By the address of each function object: its rows, as (address, bytes, text, comment)."""
    listings, origin = {}, 0
    for line in lines:
        if line.startswith("function "):
            rows = listings[int(line.split()[1])] = []
        elif found := ORIGIN.search(line):
            origin = int(found[1], 16)
        elif found := ROW.match(line):
            # Only the digits that differ within the listing are printed.
            address = origin - origin % 16 ** len(found[1]) + int(found[1], 16)
            rows.append((address, found[2].lower(), found[3], found[4] or ""))
    return listings


def called_by(text, comment):
    """The function that a row of SBCL's calls, or loads in order to call it."""
    found = re.fullmatch(r"#<(?:[\w:-]*FDEFN|FUNCTION) (.*?)(?: {\w+})?>", comment)
    if text.startswith(("CALL", "JMP")):
        name = found[1] if found else re.split(r"; |: |^&", comment)[-1]
        return name if name and not name.startswith(("[", "#", "=")) else None
    return found[1] if found and text.startswith("MOV EAX") else None


@sbcl.on_each_version
class Listings:
    COUNT = 1000

    def test_boundaries_bytes_and_callees_are_those_of_disassemble(self):
        with sbcl.start(self.version, "oracle", f"(main {self.COUNT})") as target:
            expected = listings_of(target.lines)
            methods = jitglass_json("disasm", target.pid, *map(hex, expected))["methods"]
        self.assertGreater(len(expected), self.COUNT)
        ours = {int(row["address"], 16): row
                for method in methods for row in method["instructions"]}
        by_start = {int(method["address"], 16): method for method in methods}
        calls = 0
        for function, rows in expected.items():
            method = by_start[function + 5]
            with self.subTest(method["name"]):
                # A function that shares its component is listed up to the next one.
                own = [row for row in rows if row[0] - function - 5 < method["size"]]
                self.assertTrue(own)
                self.assertEqual([(address, ours[address]["bytes"] if address in ours else None)
                                  for address, _, _, _ in own], [row[:2] for row in own])
                for address, _, text, comment in own:
                    # SBCL names any local call after the first function of the component.
                    is_local = ("+0x" in (ours[address]["refers_to"] or "")
                                or re.fullmatch(r"(jmp|call) L\d+", ours[address]["text"]))
                    if (name := called_by(text, comment)) and not is_local:
                        calls += 1
                        self.assertEqual(without_packages(ours[address]["refers_to"] or "?"),
                                         without_packages(name), text)
                    if text.startswith("BYTE"):
                        self.assertTrue(ours[address]["text"].startswith(".byte"))
        self.assertGreater(calls, self.COUNT)


@sbcl.on_each_version
class Shop:
    @classmethod
    def setUpClass(cls):
        cls.target = sbcl.start(cls.version, "shop", "(shop::main)")
        cls.addClassCleanup(cls.target.close)
        settle(cls.target.pid)
        cls.pid = cls.target.pid

    def names(self, *words, target=None):
        methods = jitglass_json("methods", target or self.pid, *words)["methods"]
        return sorted(method["name"] for method in methods)

    def rows(self, what, *options, target=None):
        [method] = jitglass_json("disasm", target or self.pid, what, *options)["methods"]
        return method["instructions"]

    def test_ps_gives_the_version(self):
        version = run(sbcl.program(self.version), "--version").stdout.strip()
        self.assertIn(version, jitglass("ps", self.pid).stdout)

    def test_each_kind_of_function_is_named_and_its_name_selects_it(self):
        methods = jitglass_json("methods", self.pid)["methods"]
        self.assertLessEqual(
            {"SHOP:TOTAL", "(SETF SHOP:PRICE)", "(:METHOD SHOP::AREA (SHOP::ITEM))",
             "SHOP::LET-IT*", "(FLET SHOP::GROSS :IN SHOP:TOTAL)", "SHOP::|odd name|",
             "(LABELS SHOP::SUM :IN SHOP:TOTAL)", "(LAMBDA NIL :IN SHOP:TOTAL)"},
            {method["name"] for method in methods})
        self.assertEqual({method["runtime"] for method in methods}, {"sbcl"})
        for name in {method["name"] for method in methods if "SHOP:" in method["name"]}:
            self.assertEqual(set(self.names(name)), {name})

    def test_a_name_may_be_typed_as_in_source(self):
        for typed, names in (("total", ["SHOP:TOTAL"]), ("shop::total", ["SHOP:TOTAL"]),
                             ("(setf price)", ["(SETF SHOP:PRICE)"]),
                             ("let-it*", ["SHOP::LET-IT*"]),
                             ("let-i*", ["SHOP::LET-IT*", "SHOP::LET-IT-BE"]),
                             ("größe", ["SHOP::GRÖßE"]),
                             ("gross", ["(FLET SHOP::GROSS :IN SHOP:TOTAL)"]),
                             ("(lambda () :in total)", ["(LAMBDA NIL :IN SHOP:TOTAL)"]),
                             ("(:method area (item))", ["(:METHOD SHOP::AREA (SHOP::ITEM))"])):
            self.assertEqual(self.names(typed), names)
        self.assertEqual(len(self.names("shop::area")), 3)

    def test_the_base_image_is_precompiled(self):
        for typed, name in (("cl:*", "COMMON-LISP:*"), ("read-line", "READ-LINE")):
            [method] = jitglass_json("disasm", self.pid, typed)["methods"]
            self.assertEqual((method["name"], method["kind"]), (name, "precompiled"))
        everything = jitglass_json("methods", self.pid, "--all")
        self.assertFalse(everything["partial"])
        self.assertGreater(len(everything["methods"]), 20000)

    def test_a_function_object_leads_to_its_code(self):
        for name, address in self.target.facts("function "):
            self.assertIn(f":{name}", jitglass("addr", self.pid, hex(int(address))).stdout)

    def test_a_generic_function_is_entered_through_itself(self):
        [address] = [int(address) for name, address in self.target.facts("generic ")]
        self.assertIn("funcallable instance", jitglass("addr", self.pid, hex(address + 5)).stdout)

    def test_constants_cases_and_traps(self):
        def referred(what):
            return {row["refers_to"] for row in self.rows(what)}
        self.assertIn("0.0625", referred("tax"))
        self.assertIn('"a literal"', referred("|odd name|"))
        self.assertIn("'SHOP::KEPT", referred("let-it*"))
        rows = self.rows("shelf")
        [cases] = [row["cases"] for row in rows if row.get("cases")]
        after = {row["address"]: [later["refers_to"] for later in rows[i:] if later["refers_to"]]
                 for i, row in enumerate(rows)}
        callees = ["PRINT", "RANDOM", "GENSYM"]
        self.assertEqual([next(name for name in after[case] if name in callees)
                          for case in (cases[0], cases[2], cases[3])], callees)
        self.assertEqual(len(cases), 5)
        text = jitglass("disasm", self.pid, "total", "let-it-be", "--explain").stdout
        for words in ("error: OBJECT-NOT-LIST-ERROR", "tag check: is it a list?", "argument 1",
                      "allocation: is there room?", "value 2: the fixnum 2", "multiple values"):
            self.assertIn(words, text)

    def test_each_syntax(self):
        for syntax, text in (("intel", "pop qword ptr [rbp+8]"), ("att", "pop 0x8(%rbp)"),
                             ("ccl", "(popq (@ 8 (% rbp)))")):
            self.assertIn(text, self.rows("tax", "--syntax", syntax)[0]["text"])

    def check_stacks(self, target):
        expected = defaultdict(list)
        for thread, *words in self.target.facts("frame "):
            if not words[0].startswith('"'):  # SBCL's words for a foreign frame
                expected[thread].append(without_packages(" ".join(words)))
        threads = {thread["managed_name"]: thread
                   for thread in jitglass_json("stack", target)["threads"]}
        self.assertTrue(all(thread["complete"] for thread in threads.values()))
        del expected["mutex"]  # it has left the function that told its frames
        self.assertEqual(len(expected), 4)
        for name, frames in expected.items():
            ours = [without_packages(frame["name"]) for frame in threads[name]["frames"]
                    if frame["kind"] in ("jit", "precompiled")]
            # SBCL leaves out the frames that handle an error trap, and the caller of qsort().
            handlers = {"SORT-IN-C", "INTERNAL-ERROR", "OBJECT-NOT-TYPE-ERROR",
                        "OBJECT-NOT-LIST-ERROR"}
            self.assertEqual([name for name in ours[ours.index("PARK"):] if name not in handlers],
                             [name for name in frames[frames.index("PARK"):]
                              if name not in handlers])
        self.assertRegex(str(threads["callback"]["frames"]), "qsort.*SORT-IN-C")
        [park] = [frame for frame in threads["method"]["frames"] if frame["name"] == "SHOP::PARK"]
        self.assertEqual(park["file"], str(sbcl.SOURCES / "shop.lisp"))
        self.assertEqual(threads["mutex"]["waits_for"]["owner_tid"], self.pid)

    def test_stacks_are_those_of_sb_debug(self):
        self.check_stacks(self.pid)

    def test_what_is_not_done_is_said(self):
        self.assertIn("traps of its own", jitglass("debug", self.pid, "--batch", status=2).stderr)
        self.assertIn("variables of Lisp", jitglass("stack", "--vars", self.pid).stdout)

    def test_a_core(self):
        core = gcore(self.pid, scratch(self) / "core")
        self.check_stacks(core)
        self.assertEqual(self.rows("total", target=core), self.rows("total"))

    def test_a_snapshot_has_all_but_strings_and_lists(self):
        folder = scratch(self)
        jitglass("snapshot", self.pid, "-o", folder / "saved")
        self.check_stacks(folder / "saved")
        for name in ("total", "shelf", "tax"):
            self.assertEqual(self.rows(name, target=folder / "saved"), self.rows(name))
        self.assertIn("'(251206110 SHOP::KEPT)",
                      str([row["refers_to"] for row in self.rows("größe")]))
        for datum in (b"a literal", b"251206110"):
            self.assertNotIn(datum, (folder / "saved").read_bytes())
        jitglass("diff", folder / "saved", self.pid, "--method", "total")
        jitglass("report", folder / "saved", "-o", folder / "report.html")
        jitglass("export", self.pid, "--format", "elf", "-o", folder / "code.elf")
        self.assertIn("SHOP:TOTAL", run(require("nm"), folder / "code.elf").stdout)


@sbcl.on_each_version
class Programs:
    def test_a_launched_program_handles_its_own_traps(self):
        form = "(progn (dotimes (i 200) (ignore-errors (shop:total (eval 5)))) (princ 'survived))"
        done = jitglass("methods", "--json", "total", "--",
                        *sbcl.command(self.version, "shop", form))
        result = json.loads(done.stdout)
        self.assertIn("SURVIVED", done.stderr)
        self.assertEqual((result["program"]["stopped_by"], result["methods"][0]["name"]),
                         ("exit", "SHOP:TOTAL"))

    def test_a_saved_executable(self):
        saved = scratch(self) / "till"
        run(*sbcl.command(self.version, "shop", f'(save-lisp-and-die "{saved}" :executable t '
                                                ":toplevel 'shop::main)"))
        with Process(saved, ready="READY") as target:
            [method] = jitglass_json("disasm", target.pid, "shop:total")["methods"]
            self.assertIn("(:METHOD SHOP::AREA (SYMBOL))", jitglass("stack", target.pid).stdout)
        self.assertEqual(method["kind"], "precompiled")
        self.assertIn("SHOP:PRICE", {row["refers_to"] for row in method["instructions"]})

    def test_the_older_of_two_definitions_is_not_current(self):
        form = """(progn (defvar *old* #'shop::tax) (eval '(defun shop::tax (net) (* 77 net)))
                         (shop::say "READY") (read-line))"""
        with sbcl.start(self.version, "shop", form) as target:
            versions = jitglass_json("methods", target.pid, "tax")["methods"]
            [current] = jitglass_json("disasm", target.pid, "tax")["methods"]
        self.assertEqual(sorted(method["current"] for method in versions), [False, True])
        self.assertIn(hex(2 * 77), str(current["instructions"]))

    def test_dead_code_on_a_page_that_is_kept_is_passed_over(self):
        with sbcl.start(self.version, "pinned") as target:
            result = jitglass_json("methods", target.pid, "#:CELL-*")
        self.assertFalse(result["partial"])
        self.assertEqual(sorted([method["name"]] for method in result["methods"]),
                         sorted(target.facts("lives ")))

    def test_code_that_moves_keeps_its_name(self):
        with sbcl.start(self.version, "churn") as target:
            for _ in range(8):
                count, wrong, _ = sbcl.look_at_churn(target.pid)
                self.assertGreater(count, 0)
                self.assertEqual(wrong, [])

    def test_a_profile_has_the_shares_that_the_program_measured(self):
        with sbcl.start(self.version, "split") as target, \
                Process(JITGLASS, "profile", "--json", "-d", 0, "--rate", 4000, target.pid) as tool:
            wait_until(lambda: any("perf_event" in os.path.realpath(entry)
                                   for entry in Path(f"/proc/{tool.pid}/fd").iterdir())
                       or len(os.listdir(f"/proc/{tool.pid}/task")) > 1, "it samples")
            heavy, light = map(int, target.send("1200", until="OK")[-1].split()[1:])
            tool.popen.send_signal(signal.SIGINT)
            result = json.loads("\n".join(tool.read_until("}")))
        own = {row["name"]: row["self"] for row in result["methods"]}
        counts = [own[f"COMMON-LISP-USER::{name}"] for name in ("HEAVY", "LIGHT")]
        self.assertAlmostEqual(counts[0] / sum(counts), heavy / (heavy + light), delta=0.05)
        self.assertEqual(result["unknown"], 0)
        self.assertGreaterEqual(result["complete"], 0.99 * result["samples"])


class ClozureCl(unittest.TestCase):
    def test_it_is_told_by_where_it_maps_its_heap(self):
        """No Clozure CL can be installed, so this maps what its kernel does."""
        source = scratch(self) / "app.c"
        source.write_text(
            "#include <stdio.h>\n#include <sys/mman.h>\nint main(void) {\n"
            "int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;\n"
            "mmap((void *)0x12000, 8192, 3, flags, -1, 0);\n"
            "mmap((void *)0x300000000000, 8192, 7, flags, -1, 0);\n"
            'puts("ready"); fflush(stdout); return getchar(); }\n')
        run(require("cc"), "-pie", "-fPIE", "-o", source.with_suffix(""), source)
        with Process(source.with_suffix(""), ready="ready") as target:
            self.assertIn("Clozure CL", jitglass("ps", target.pid).stdout)
            self.assertIn("translate", jitglass("methods", target.pid, status=2).stderr)
            self.assertIn("main", jitglass("stack", target.pid).stdout)
