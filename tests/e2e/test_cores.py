"""Cores of a native program: whole, compressed, cut off, and away from their libraries."""
import gzip
import re
import shutil
import signal
import struct
import unittest
from pathlib import Path

from harness import jitglass, jitglass_json, require, run, scratch
from harness.stacks import Native, by_tid, dumping_into, gcore, names, native_program

SCENES = ("inlined", "signalled", "sized_at_run_time")
NT_AUXV, NT_FILE = 6, 0x46494C45
# systemd-coredump writes lz4 in linked blocks of 256 KB, and xz with a CRC64.
PACKERS = (["gzip", "-1"], ["zstd", "-1"], ["lz4", "-B5", "-BD"], ["xz", "-0", "--check=crc64"])


def frames_by_tid(result):
    return {tid: thread["frames"] for tid, thread in by_tid(result).items()}


def crash(case, *commands):
    folder = scratch(case)
    with Native(**dumping_into(folder)) as target:
        for command in commands:
            target.send(command)
        target.finish()
    return next(folder.iterdir())


def without_notes(core, path, *types):
    """A copy of a core in which the notes of these types have a type that means nothing."""
    run("cp", "--sparse=always", core, path)
    headers = run(require("readelf"), "-lW", path).stdout
    offset, size = (int(field, 16) for field in
                    re.search(r"NOTE +(\S+) +\S+ +\S+ +(\S+)", headers).groups())
    with open(path, "r+b") as file:
        file.seek(offset)
        notes = file.read(size)
        for kind in types:
            notes = notes.replace(struct.pack("<I", kind) + b"CORE\0", b"NONECORE\0")
        file.seek(offset)
        file.write(notes)
    return path


class Cores(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch(cls)
        cls.program = Path(shutil.copy(native_program(), cls.folder))
        dumps = scratch(cls)
        with Native(*SCENES, program=cls.program, **dumping_into(dumps)) as target:
            cls.pid = target.settle().pid
            cls.live = jitglass_json("stack", cls.pid)
            cls.libraries = set(re.findall(r" (/.*)", Path(f"/proc/{cls.pid}/maps").read_text()))
            cls.gcore = gcore(cls.pid, cls.folder / "gcore")
            target.settle().send("fault")
            target.finish()
        cls.kernel = next(dumps.iterdir())

    def assert_like_live(self, result):
        ours, live = frames_by_tid(result), frames_by_tid(self.live)
        self.assertEqual(ours.keys(), live.keys())
        del ours[self.pid], live[self.pid]
        self.assertEqual(ours, live)
        self.assertEqual((result["partial"], result["warnings"]), (False, []))

    def test_gcore_equals_the_live_process(self):
        result = jitglass_json("stack", self.gcore)
        self.assert_like_live(result)
        self.assertIsNone(result["crash"])
        self.assertEqual({thread["syscall"] for thread in result["threads"]}, {"read"})

    def test_kernel_core_has_the_crash_first(self):
        result = jitglass_json("stack", self.kernel)
        self.assert_like_live(result)
        self.assertEqual(result["crash"], {
            "tid": self.pid, "cause": "signal", "signal": signal.SIGSEGV, "signal_name": "SIGSEGV",
            "fault_address": "0x1234", "windows_code": None, "windows_name": None})
        self.assertEqual(names(result["threads"][0])[0], "fault")
        self.assertIn("crashed with SIGSEGV at address 0x1234",
                      jitglass("stack", self.kernel).stdout.splitlines()[0])

    def test_compressed(self):
        data = self.kernel.read_bytes()
        packed = self.folder / "packed"
        half = len(data) // 2
        packed.write_bytes(gzip.compress(data[:half], 1) + gzip.compress(data[half:], 1))
        self.assert_like_live(jitglass_json("stack", packed))
        run(require("zstd"), "-f", self.kernel, "-o", packed)
        self.assert_like_live(jitglass_json("stack", packed))
        self.assertIn("TMPDIR", jitglass("stack", packed, status=2,
                                         env={"TMPDIR": str(self.folder / "absent")}).stderr)

    def packed(self, packer, data):
        path = self.folder / "packed"
        path.write_bytes(run(require(packer[0]), *packer[1:], input=data, text=False).stdout)
        return path

    def test_each_packer_whole_cut_and_damaged(self):
        for packer in PACKERS:
            with self.subTest(packer[0]):
                path = self.packed(packer, self.kernel.read_bytes())
                self.assert_like_live(jitglass_json("stack", path))
                whole = path.read_bytes()
                for size in 20, len(whole) // 2:
                    path.write_bytes(whole[:size])
                    self.assertIn("is cut off", jitglass("stack", path, status=(0, 2)).stderr)
                path.write_bytes(whole[:40] + b"\xff" * 200 + whole[240:])
                self.assertIn("is damaged", jitglass("stack", path, status=2).stderr)

    def test_a_packed_file_that_is_no_core(self):
        for packer in PACKERS:
            for data in b"", b"no core" * 100, self.program.read_bytes():
                error = jitglass_json("stack", self.packed(packer, data), status=2)["error"]
                self.assertIn(f"with {packer[0]}, and what it holds is not a", error["message"])
                self.assertIn("Unpack", error["hint"])

    def test_without_its_list_of_files(self):
        for core in self.kernel, self.gcore:
            result = jitglass_json("stack", without_notes(core, self.folder / "bare", NT_FILE))
            self.assertEqual(frames_by_tid(result), frames_by_tid(jitglass_json("stack", core)))
            self.assertTrue(result["partial"])
            self.assertIn("NT_FILE", result["warnings"][0])

    def test_without_any_way_to_its_files(self):
        bare = without_notes(self.kernel, self.folder / "bare", NT_FILE, NT_AUXV)
        result = jitglass_json("stack", bare)
        self.assertEqual((by_tid(result).keys(), result["crash"]["fault_address"]),
                         (by_tid(self.live).keys(), "0x1234"))
        self.assertIn("NT_FILE", jitglass_json("methods", bare, status=2)["error"]["message"])

    def test_a_path_that_does_not_exist(self):
        for path in self.folder / "core.4711", "core.4711":
            done = jitglass("stack", path, status=2)
            self.assertIn("No such file", done.stderr)
            self.assertNotIn("`--`", done.stderr)
        (self.folder / "latest").symlink_to("gone")
        self.assertIn("a link to a file that does not exist",
                      jitglass("stack", self.folder / "latest", status=2).stderr)

    def test_cut_off(self):
        cut = self.folder / "cut"
        cut.write_bytes(self.kernel.read_bytes()[:200_000])
        result = jitglass_json("stack", cut)
        self.assertTrue(result["partial"])
        self.assertIn("is cut off: it has 200000 of its", result["warnings"][0])
        self.assertIn("is cut off", by_tid(result)[self.pid]["stop_reason"])
        cut.write_bytes(self.gcore.read_bytes()[:200_000])
        error = jitglass_json("stack", cut, status=2)["error"]
        self.assertEqual(error["code"], "truncated")
        self.assertIn("ulimit -c", error["hint"])

    def test_sysroot_missing_and_differing_libraries(self):
        root = scratch(self)
        result = jitglass_json("stack", "--sysroot", root, self.kernel)
        self.assertRegex(result["warnings"][0], r"are missing from .*libc\.so.*--sysroot")
        self.assertIsNone(names(result["threads"][0])[0])
        error = jitglass_json("methods", "--sysroot", root, self.kernel, status=2)["error"]
        self.assertRegex(error["message"], "cannot tell whether .* has a JIT.*No such file")

        for path in self.libraries:
            (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / path[1:])
        self.assert_like_live(jitglass_json("stack", "--sysroot", root, self.kernel))

        shutil.copy(require("true"), root / str(self.program)[1:])
        result = jitglass_json("stack", "--sysroot", root, self.kernel)
        self.assertRegex(result["warnings"][0], rf"differ from .*{self.program}.*--sysroot")
        self.assertIsNone(names(result["threads"][0])[0])

    def test_a_sysroot_may_be_flat(self):
        root = scratch(self)
        for path in self.libraries:
            shutil.copy(path, root)
        self.assert_like_live(jitglass_json("stack", "--sysroot", root, self.gcore))


class Crashes(unittest.TestCase):
    def test_the_first_fault_is_shown_when_a_handler_aborts(self):
        result = jitglass_json("stack", crash(self, "handle faults", "fault"))
        self.assertEqual((result["crash"]["signal"], result["crash"]["fault_address"]),
                         (signal.SIGSEGV, "0x1234"))
        self.assertEqual([name for name in names(result["threads"][0])
                          if name in ("abort", "abort_on_fault", "fault", "main")],
                         ["abort", "abort_on_fault", "fault", "main"])

    def test_a_call_through_a_null_pointer(self):
        result = jitglass_json("stack", crash(self, "call null"))
        thread = result["threads"][0]
        self.assertEqual((thread["frames"][0]["address"], result["crash"]["fault_address"]),
                         ("0x0", "0x0"))
        self.assertIn("main", names(thread))
        self.assertTrue(thread["complete"])


if __name__ == "__main__":
    unittest.main()
