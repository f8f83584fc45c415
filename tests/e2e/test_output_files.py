"""No output destroys an input or another output, and a failure leaves the older file."""
import json
import os
import shutil
import stat
import subprocess
import unittest
from pathlib import Path

from harness import (FIXTURES, JITGLASS, Process, cil, dotnet, jitglass, jitglass_json, jits,
                     mono, require, run, scratch, shop)
from harness.stacks import Native, gcore, native_program

ANSWER = FIXTURES / "mono" / "Answer.cs"
SNAPSHOT = FIXTURES / "snapshot" / "format-1.jitglass"


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = scratch(self)
        self.snapshot = self.copy(SNAPSHOT)

    def copy(self, source, name=""):
        return Path(shutil.copy(source, self.folder / name))

    def file(self, name, text="precious"):
        (self.folder / name).write_text(text)
        return self.folder / name

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def assert_refused(self, *args, shell="", cause="an input of this command", **options):
        before = self.contents()
        done = run("sh", "-c", f'"$@" {shell}', "sh", JITGLASS, *args, status=2, cwd=self.folder,
                   **options)
        self.assertIn(cause, done.stderr)
        self.assertTrue(self.contents() == before, f"{args} changed a file")
        return done


class Inputs(InFolder):
    def test_every_command_spares_its_target(self):
        for command, *rest in (["methods"], ["disasm", "*"], ["addr", "0x1000"], ["il", "*"],
                               ["stack"], ["pins"], ["verify"], ["lint"], ["translate"],
                               ["snapshot"], ["profile"], ["diff"], ["report"],
                               ["export", "-f", "folded"], ["export", "-f", "perfmap"]):
            with self.subTest(command):
                self.assert_refused(command, self.snapshot, *rest, "-o", self.snapshot)
        self.assert_refused("profile", self.snapshot, "--save", self.snapshot)

    def test_a_core(self):
        with Native() as target:
            core = gcore(target.settle().pid, self.folder / "core")
        done = self.assert_refused("stack", core, "--json", "-o", core)
        self.assertEqual(json.loads(done.stdout)["error"]["code"], "usage")

    def test_any_name_of_the_file(self):
        os.link(self.snapshot, self.folder / "hard")
        os.symlink(self.snapshot.name, self.folder / "soft")
        os.symlink(".", self.folder / "here")
        for name in "hard", "soft", f"here/./{self.snapshot.name}":
            self.assert_refused("methods", self.snapshot, "-o", name)
            self.assert_refused("methods", name, "-o", self.snapshot)

    def test_either_side_of_diff(self):
        other = self.copy(SNAPSHOT, "other")
        for side in self.snapshot, other:
            self.assert_refused("diff", self.snapshot, other, "-o", side)

    def test_what_verify_reads(self):
        assembly, reference = self.copy(cil.assembled("rules")), self.copy(shop.assembly())
        jitglass("verify", assembly, "--json", "-o", self.folder / "known", status=(1, 2))
        self.assert_refused("verify", assembly, "--baseline", "known", "--json", "-o", "known")
        self.assert_refused("verify", ".", "--sarif", "-o", assembly)
        self.assert_refused("verify", assembly, "-r", reference, "-o", reference)

    def test_redirections(self):
        self.file("listing", "c3\n")
        self.assert_refused("translate", "-o", "listing", shell="<listing")
        self.assert_refused("translate", "listing", shell=">>listing")
        self.assert_refused("translate", "listing", "--json", shell=">>listing")
        self.assert_refused("translate", "listing", "--json", "--slip", shell=">>listing",
                            cause="no option")
        self.assert_refused("translate", "listing", "-o", "/dev/fd/3", shell="3>>listing")
        self.assert_refused("report", self.snapshot, "-o", "-", shell=f">>{self.snapshot}")

    def test_a_started_program_and_what_it_is_given(self):
        program = self.copy(require("touch"), "program")
        self.file("data")
        self.assert_refused("stack", "-o", program, "--", program, "ran")
        self.assert_refused("stack", "-o", program, "--", "program", "ran",
                            env={"PATH": f"{self.folder}:{os.environ['PATH']}"})
        self.assert_refused("stack", "-o", "data", "--", program, "ran", "data")
        self.assert_refused("stack", "-o", "new", "--", program, "new")
        self.assert_refused("profile", "--save", "data", "--", program, "ran", "--reference=data")
        self.assert_refused("stack", "-o", "data", "--", program, "ran", shell="<data")

    def test_files_that_are_opened_on_the_way(self):
        for file in shop.assembly().parent.iterdir():
            self.copy(file)
        assembly = self.folder / shop.assembly().name
        with dotnet.start(dotnet.NEWEST, assembly) as process:
            self.assert_refused("stack", process.pid, "-o", assembly.with_suffix(".pdb"))
            self.assert_refused("methods", process.pid, "-o", assembly)
            self.assert_refused("profile", process.pid, "-d", "1", "--save", assembly)

    def test_source_that_is_opened_after_output_has_begun(self):
        source = self.file("a.toy", "a line\n")
        dump = jits.Jitdump()
        for i in range(1000):
            dump.load(f"early{i}", 0x10000 + 16 * i)
        dump.lines(0x20000, [(0, 1)]).load("late", 0x20000)
        (self.folder / "jit.dump").write_bytes(dump.data)
        self.assert_refused("disasm", "jit.dump", "*", "--source", "-o", source)
        self.assert_refused("disasm", "jit.dump", "*", "--source", shell=">>a.toy")

    def test_two_outputs(self):
        os.symlink("new", self.folder / "link")
        self.file("old")
        for save, output in ("old", "./old"), ("new", "./new"), ("link", "new"):
            self.assert_refused("profile", "--save", save, "-o", output, "--", "touch", "ran",
                                cause="another output")
        self.assert_refused("profile", "--save", "old", "--", "true", shell=">>old",
                            cause="another output")
        jitglass("profile", "--save", os.devnull, "-o", os.devnull, "--", "true")

    def test_a_folder_of_objects(self):
        self.assert_refused("export", self.copy(jits.objects() / "ok.o", "object-000001.o"),
                            "-f", "objects", "-o", ".")
        self.file("object-000001.o")
        (self.folder / "object-000002.o").mkdir()
        with jits.waiting_host(*jits.case_files("ok") * 2) as host:
            self.assert_refused("export", host.pid, "-f", "objects", "-o", ".",
                                cause="Is a directory")

    def test_a_perf_map_that_is_the_only_record(self):
        with Process(require("node"), "--perf-basic-prof", "-e",
                     "console.log('ready'); process.stdin.resume()", ready="ready",
                     cwd=scratch(self)) as node:
            self.addCleanup(jits.remove_perf_files, node.pid)
            self.assert_refused("export", node.pid, "-f", "perfmap", "-o",
                                f"/tmp/perf-{node.pid}.map")

    def test_an_earlier_output_is_no_input(self):
        self.copy(jits.objects() / "ok.o")
        self.snapshot.unlink()
        with jits.waiting_host(*jits.case_files("ok")) as host:
            self.addCleanup(jits.remove_perf_files, host.pid)
            perf_map = Path(f"/tmp/perf-{host.pid}.map")
            perf_map.write_text("1000 10 of_an_earlier_process\n")
            for _ in range(2):
                jitglass("export", host.pid, "-f", "perfmap", "-o", perf_map)
                jitglass("lint", self.folder, "-o", self.folder / "report")
                jitglass("disasm", host.pid, "jit_inner", "-o", "jit_inner", cwd=self.folder)
            self.assertEqual(perf_map.read_text().count("jit_inner"), 1)


class OlderFile(InFolder):
    def test_a_failure_leaves_it(self):
        keep = self.file("keep")
        for status, code, *args in ((1, "no-match", "disasm", self.snapshot, "NoSuch"),
                                    (1, "no-match", "methods", self.snapshot, "NoSuch"),
                                    (1, "no-match", "report", self.snapshot, "--method", "NoSuch"),
                                    (2, "not-found", "stack", "missing"),
                                    (2, "not-found", "verify", "missing"),
                                    (2, "not-found", "verify", mono.compiled(ANSWER), "missing")):
            with self.subTest(args):
                jitglass(*args, "-o", keep, status=status)
                result = jitglass_json(*args, "-o", keep, status=status)
                self.assertEqual(result["error"]["code"], code)
                self.assertEqual(keep.read_text(), "precious")

    def test_a_program_that_never_started_leaves_it(self):
        keep = self.file("keep")
        for words in ["snapshot", "-o"], ["report", "-o"]:
            done = jitglass(*words, keep, "--", mono.runtime().program, "missing.exe", status=2)
            self.assertIn("ended before it had compiled any method", done.stderr)
        jitglass("profile", "--rate", 1, "--save", keep, "--", "false", status=2)
        self.assertEqual(keep.read_text(), "precious")

    def test_what_was_found_before_a_failure_is_in_the_json(self):
        args = "disasm", self.snapshot, "*", "NoSuch"
        self.assertEqual(jitglass_json(*args, "-o", self.folder / "new", status=1),
                         jitglass_json(*args, status=1))
        self.assertEqual(list(self.contents()), [self.snapshot])

    def test_a_full_disk_is_told_in_json(self):
        keep = self.file("keep")
        for command, *rest in ["disasm", "*"], ["methods"]:
            done = run("prlimit", "--fsize=100", JITGLASS, command, self.snapshot, *rest, "--json",
                       "-o", keep, status=2)
            self.assertIn("File too large", json.loads(done.stdout)["error"]["message"])
            self.assertEqual(keep.read_text(), "precious")

    def test_findings_are_written(self):
        path = self.file("findings")
        jitglass("verify", cil.assembled("rules"), "--json", "-o", path, status=1)
        self.assertTrue(json.loads(path.read_text())["findings"])

    def test_a_kill_leaves_it_and_nothing_else(self):
        keep = self.file("keep")
        before = self.contents()
        with Process(JITGLASS, "stack", "-o", keep, "--", native_program(), ready="READY",
                     stderr=subprocess.STDOUT):
            pass
        self.assertEqual(self.contents(), before)

    def test_rights_and_links_stay(self):
        private = self.file("private")
        private.chmod(0o640)
        if os.geteuid() == 0:
            os.chown(private, 12345, 54321)
        before = private.stat()
        for target in "private", "absent":
            link = self.folder / f"to-{target}"
            link.symlink_to(target)
            jitglass("translate", "--bare", "-o", link, input="c3")
            self.assertTrue(link.is_symlink())
            self.assertEqual((self.folder / target).read_text().strip(), "ret")
        after = private.stat()
        self.assertEqual((after.st_mode, after.st_uid, after.st_gid),
                         (before.st_mode, before.st_uid, before.st_gid))

    def test_a_fifo_is_written_as_it_is(self):
        fifo = self.folder / "fifo"
        os.mkfifo(fifo)
        with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as reader:
            jitglass("translate", "--bare", "-o", fifo, input="c3")
            self.assertEqual(reader.read().strip(), "ret")
        self.assertTrue(stat.S_ISFIFO(fifo.stat().st_mode))

    def test_a_snapshot_on_dev_stdout_is_whole(self):
        written = jitglass("snapshot", self.snapshot, "-o", "/dev/stdout", text=False).stdout
        self.assertNotIn(b"Saved ", written[-300:])
        (self.folder / "again").write_bytes(written)
        jitglass("methods", self.folder / "again")
