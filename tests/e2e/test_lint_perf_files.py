"""Jitdumps and perf maps that end badly or have stray rows: by launch, by pid and as files."""
import re
import struct
import unittest

from harness import Process, built, jitglass, jitglass_json, require, run, scratch
from harness.jits import ADDRESS, SOURCES, Jitdump, remove_perf_files, rules


def lint(*args, **options):
    return jitglass_json("lint", "--ignore", "jitdump-no-lines", *args, status=(0, 1), **options)


def lines_of(target, what):
    return [[row["line"] for row in method["instructions"]]
            for method in jitglass_json("disasm", "--source", target, what)["methods"]]


def publisher():
    source = SOURCES / "publisher.c"
    return built("jit-publisher", [source],
                 lambda folder: run(require("cc"), "-o", folder / "jit", source)) / "jit"


class Launched(unittest.TestCase):
    def launch(self, *words):
        self.folder = scratch(self)
        report = lint("--", publisher(), *words, cwd=self.folder)
        self.addCleanup(remove_perf_files, report["program"]["pid"])
        return report

    def test_a_file_that_is_never_mapped_as_code(self):
        for words in (["unmapped"], ["read-only"], ["unmapped", "tidy"], ["unmapped", "elsewhere"],
                      ["unmapped", "pause"]):
            with self.subTest(words):
                with Process(publisher(), *words, ready="ready", cwd=scratch(self)) as process:
                    self.assertEqual(rules(lint(process.pid)), {"jitdump-not-mapped"})
                self.assertEqual(rules(self.launch(*words)), {"jitdump-not-mapped"})

    def test_the_file_of_a_program_that_has_ended_is_final(self):
        for words in (["cut"], ["cut", "tidy", "elsewhere"], ["crash"]):
            with self.subTest(words):
                report = self.launch(*words)
                left, = self.folder.rglob("jit-*.dump")
                self.assertEqual(rules(report), {"jitdump-record"})
                self.assertEqual([each["message"] for each in report["findings"]],
                                 [each["message"] for each in lint(left)["findings"]])
                self.assertNotIn("buffers", " ".join(report["warnings"]))

    def test_flushing_and_unmapping_at_the_end_are_no_faults(self):
        for words in ([], ["tidy"], ["tidy", "elsewhere"]):
            report = self.launch(*words)
            self.assertEqual((report["records"], report["findings"], report["warnings"]),
                             (2, [], []), words)

    def test_a_program_that_we_stop_is_not_blamed_for_its_buffer(self):
        report = self.launch("pause")
        self.assertEqual(report["findings"], [])
        self.assertIn("buffers", " ".join(report["warnings"]))

    def test_the_last_line_of_a_perf_map(self):
        self.assertEqual(rules(self.launch("map")), set())
        report = self.launch("map", "cut")
        self.assertEqual((report["records"], rules(report)), (1, {"perfmap-syntax"}))


class LastLine(unittest.TestCase):
    def test_a_file_needs_no_newline_at_its_end(self):
        path = scratch(self) / "perf-77.map"
        lines = ["7f0000001000 40 Cart.Total", "7f0000001040 20 Cart.Tax"]
        both = ["Cart.Tax", "Cart.Total"]
        for text, names in (("\n".join(lines), both), ("\r\n".join(lines), both),
                            (lines[1], ["Cart.Tax"])):
            path.write_bytes(text.encode())
            self.assertEqual([each["name"] for each in jitglass_json("methods", path)["methods"]],
                             names)
        path.write_text(lines[0] + "\n7f00000")
        self.assertIn("line 2", jitglass("methods", path).stderr)


class StrayRows(unittest.TestCase):
    def dump(self, dump):
        path = scratch(self) / "dump"
        path.write_bytes(dump.load("fun", ADDRESS).data)
        return path

    def test_rows_outside_the_code_are_found_and_give_no_line(self):
        for rows, lines in (([(0, 1), (2, 2), (900, 99)], [1, 1, 2, 2]),
                            ([(-4096, 99), (2, 2), (4, 2)], [None, None, 2, 2]),
                            ([(-800, 99), (0, 1), (4, 1)], [1] * 4),
                            ([(0, 1), (-8, 99), (3, 2), (4, 2)], [1, 1, 1, 2])):
            with self.subTest(rows):
                path = self.dump(Jitdump().lines(ADDRESS, rows))
                finding, = lint(path)["findings"]
                self.assertEqual(finding["rule"], "jitdump-lines")
                self.assertIn(f"1 of its {len(rows)} rows lies outside", finding["message"])
                self.assertEqual(lines_of(path, "fun"), [lines])

    def test_a_row_at_a_prologue_before_the_code_is_sound(self):
        path = self.dump(Jitdump().lines(ADDRESS, [(-49, 1), (2, 2), (4, 0)]))
        self.assertEqual((lint(path)["findings"], lines_of(path, "fun")), ([], [[1, 1, 2, 2]]))

    def test_names_that_hold_a_nul(self):
        name = b"ab\0" + bytes(range(200, 216)) + b"/script.js\0"
        rows = b"".join(struct.pack("<QII", ADDRESS + at, 10 + at, 0) + name for at in range(4))
        path = self.dump(Jitdump().record(2, struct.pack("<2Q", ADDRESS, 4) + rows))
        self.assertIn("holds a NUL", lint(path)["findings"][0]["message"])
        method, = jitglass_json("disasm", "--source", path, "fun")["methods"]
        self.assertEqual([(row["file"], row["line"]) for row in method["instructions"]],
                         [(None, line) for line in range(10, 14)])

    def test_node_against_perf_inject(self):
        folder = scratch(self)

        def perf(*args, **options):
            return run(require("perf"), *args, cwd=folder, env={"HOME": str(folder)}, **options)
        record = ["record", "-e", "cpu-clock:u", "-k", "mono", "-N", "-o", "perf.data"]
        if perf(*record, "true", status=None).returncode != 0:
            self.skipTest("perf events are denied here")
        perf(*record, require("node"), "--perf-prof", "--no-concurrent-recompilation",
             SOURCES / "hot.js")
        perf("inject", "-j", "-i", "perf.data", "-o", "jitted.data")
        dump, = folder.glob("jit-*.dump")
        astray = 0
        for path in folder.glob("jitted-*.so"):
            if b"JS:" in path.read_bytes():
                table = run("readelf", "--debug-dump=decodedline", path).stdout
                astray += any(int(address, 16) > 1 << 20
                              for address in re.findall(r" -?\d+ +(0x[0-9a-f]+)", table))
        self.assertEqual(sum(each["count"] for each in lint(dump)["findings"]
                             if each["rule"] == "jitdump-lines"), astray)
        # The rows of the return are among the last of `hot`.
        for lines in lines_of(dump, "hot"):
            self.assertLessEqual({6, 7, 8}, set(lines))
            self.assertLessEqual(set(lines), set(range(4, 10)))
