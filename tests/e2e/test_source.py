"""Source text is shown only if it is what was compiled, and is found where it has moved."""
import hashlib
import os
import re
import shutil
import time
import unittest

from harness import FIXTURES, Process, dotnet, jitglass, jits, mono, require, run, scratch
from harness.report import unpacked

TEXT = (FIXTURES / "source" / "Toll.cs").read_text()
LINE = "return axles * 7 + 3;"
EDITED = "// a new first line\n" + TEXT.replace("axles * 7", "axles * 8")


def source_rows(listing):
    """The texts that stand beside the file names and line numbers."""
    rows = [row.split(None, 2) for row in listing.splitlines() if row.startswith("  ; ")]
    assert rows, listing
    return {row[2] for row in rows if len(row) == 3}


class Managed:
    """Subclasses have compile() and start()."""

    def setUp(self):
        self.folder = scratch(self)
        self.file = self.folder / "repo" / "src" / "Toll.cs"
        self.file.parent.mkdir(parents=True)
        self.file.write_text(TEXT)

    def show(self, target, *options):
        return jitglass("disasm", target, "Toll.Charge", "--source", *options)

    def test_an_edited_file_is_not_shown_in_any_output(self):
        assembly = self.compile()
        with self.start(assembly) as process:
            shown = self.show(process.pid)
            self.assertIn(LINE, source_rows(shown.stdout))
            self.assertEqual(shown.stderr, "")
            # With its old time stamp, so that only the checksum can tell.
            before = self.file.stat()
            self.file.write_text(EDITED)
            os.utime(self.file, ns=(before.st_atime_ns, before.st_mtime_ns))
            for target in (process.pid, assembly):
                shown = self.show(target)
                self.assertEqual(source_rows(shown.stdout), set())
                self.assertIn("Toll.cs:9", shown.stdout)
                self.assertIn(f"{self.file} differs from the file that was compiled", shown.stderr)
            for command in ("snapshot", "report"):
                jitglass(command, process.pid, "-o", self.folder / command)
            self.assertEqual(source_rows(self.show(self.folder / "snapshot").stdout), set())
            self.assertNotIn(b"int axles", unpacked(self.folder / "report"))

    def test_a_moved_file_is_named_and_found_by_source_dir(self):
        with self.start(self.compile()) as process:
            moved = self.folder / "moved"
            (self.folder / "repo").rename(moved)
            self.assertIn(f"{self.file} was not found", self.show(process.pid).stderr)
            warned = jitglass("report", process.pid, "-o", self.folder / "report").stderr
            self.assertEqual(re.findall(r"(\S+) was not found", warned), [str(self.file)])
            other = self.folder / "other"
            other.mkdir()
            (other / "Toll.cs").write_text(EDITED)
            shown = self.show(process.pid, "--source-dir", other)
            self.assertEqual(source_rows(shown.stdout), set())
            shown = self.show(process.pid, "--source-dir", other, "--source-dir", moved)
            self.assertIn(LINE, source_rows(shown.stdout))
            self.assertEqual(shown.stderr, "")
            # A snapshot from a machine that has no source, read on one that has.
            saved = self.folder / "saved"
            jitglass("snapshot", process.pid, "-o", saved)
            self.assertIn(LINE, source_rows(self.show(saved, "--source-dir", moved).stdout))
            self.assertEqual(source_rows(self.show(saved, "--source-dir", other).stdout), set())

    def test_line_ends_may_differ_either_way(self):
        for compiled, checked_out in (("\r\n", "\n"), ("\n", "\r\n")):
            self.file.write_text(TEXT, newline=compiled)
            assembly = self.compile()
            self.file.write_text(TEXT, newline=checked_out)
            self.assertIn(LINE, source_rows(self.show(assembly).stdout))


class Roslyn(Managed):
    def test_a_deterministic_build(self):
        mapped = f"-pathmap:{self.folder / 'repo'}=/_/"
        assembly = self.compile("-deterministic", mapped, "-checksumalgorithm:sha1")
        self.assertIn("/_/src/Toll.cs was not found", self.show(assembly).stderr)
        shown = self.show(assembly, "--source-dir", self.folder / "repo")
        self.assertIn(LINE, source_rows(shown.stdout))

    def test_paths_of_windows(self):
        assembly = self.compile(f"-pathmap:{self.folder / 'repo'}=C:\\build\\")
        shown = self.show(assembly, "--source-dir", self.folder / "repo")
        self.assertIn(LINE, source_rows(shown.stdout))

    def test_embedded_source_of_two_assemblies_with_one_path(self):
        mapped = f"-pathmap:{self.folder / 'repo'}=/_/"
        first = self.compile("-embed", mapped)
        self.file.write_text(EDITED)
        second = self.compile("-embed", "-debug:embedded", mapped, name="Second")
        self.file.unlink()
        with self.start(first, second) as process:
            jitglass("snapshot", process.pid, "-o", self.folder / "saved")
            for target in (process.pid, self.folder / "saved"):
                rows = source_rows(self.show(target).stdout)
                self.assertLessEqual({LINE, LINE.replace("7", "8")}, rows)


class Dotnet(Roslyn, unittest.TestCase):
    def compile(self, *options, name="Toll"):
        output = self.folder / f"{name}.dll"
        references = [f"-r:{dotnet.framework(8) / library}.dll" for library in
                      ("System.Private.CoreLib", "System.Runtime", "System.Console")]
        run(*dotnet.csc(), "-optimize", "-debug:portable", *references, *options,
            f"-out:{output}", self.file)
        shutil.copy(dotnet.build("Target").with_suffix(".runtimeconfig.json"),
                    output.with_suffix(".runtimeconfig.json"))
        return output

    def start(self, assembly, *others):
        return dotnet.start(dotnet.NEWEST, assembly, *others)


class OnMono:
    def start(self, assembly, *others):
        return Process(mono.runtime().program, "--debug", assembly, *others, ready="READY")


class MonoWithPdb(Roslyn, OnMono, unittest.TestCase):
    def compile(self, *options, name="Toll"):
        mono.csc(self.folder / f"{name}.exe", *options, self.file)
        return self.folder / f"{name}.exe"


class MonoWithMdb(Managed, OnMono, unittest.TestCase):
    def compile(self):
        mono.mcs(self.folder / "Toll.exe", self.file)
        return self.folder / "Toll.exe"


class Dwarf(unittest.TestCase):
    TEXT = "int toll(int axles)\n{\n\treturn axles * 7 + 3;\n}\n"

    def object_file(self, *options):
        self.folder = scratch(self)
        self.file = self.folder / "toll.c"
        self.file.write_text(self.TEXT)
        run(require("clang"), "-shared", "-nostdlib", *options, "-o", self.folder / "toll.o",
            self.file)
        return self.folder / "toll.o"

    def show(self, target, *options):
        return jitglass("disasm", target, "toll", "--source", *options)

    def test_the_checksum_of_version_5(self):
        target = self.object_file("-gdwarf-5")
        digest = hashlib.md5(self.file.read_bytes()).hexdigest()
        self.assertIn(digest, run(require("llvm-dwarfdump"), "--debug-line", target).stdout)
        os.utime(self.file, (time.time() + 60,) * 2)
        self.assertIn(LINE, source_rows(self.show(target).stdout))
        self.file.write_text("\n" + self.TEXT)
        os.utime(self.file, (0, 0))
        self.assertEqual(source_rows(self.show(target).stdout), set())

    def test_without_a_checksum_a_newer_file_must_be_vouched_for(self):
        target = self.object_file("-gdwarf-4")
        self.assertIn(LINE, source_rows(self.show(target).stdout))
        os.utime(self.file, (time.time() + 60,) * 2)
        shown = self.show(target)
        self.assertEqual(source_rows(shown.stdout), set())
        self.assertIn(f"{self.file} is newer than", shown.stderr)
        self.assertIn(LINE, source_rows(self.show(target, "--source-dir", self.folder).stdout))

    def test_a_file_that_was_written_after_the_process_started(self):
        folder = scratch(self)
        story = folder / "story.toy"
        story.write_text("one\ntwo\nthree\n")
        listing = ("disasm", "work", "--source", "--", require("lli"), "--jit-kind=mcjit",
                   jits.SOURCES / "with_subprogram.ll")
        self.assertIn("three", source_rows(jitglass(*listing, cwd=folder).stdout))
        os.utime(story, (time.time() + 600,) * 2)
        self.assertEqual(source_rows(jitglass(*listing, cwd=folder).stdout), set())

    def test_source_dir_must_be_a_folder(self):
        done = jitglass("disasm", "1", "x", "--source-dir", __file__, status=2)
        self.assertIn("takes a folder", done.stderr)
