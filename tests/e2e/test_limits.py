"""Files that are too large or are cut while they are read, and too little memory."""
import json
import os
import subprocess
import unittest
from pathlib import Path

from harness import JITGLASS, jitglass, jits, run, scratch


def large_jitdump(path):
    dump = jits.Jitdump()
    for i in range(200):
        dump.load(f"f{i}", 0x10000 * (i + 1), b"\x90" * 2000)
    path.write_bytes(dump.data)
    return path


class Limits(unittest.TestCase):
    def test_a_file_that_is_cut_while_it_is_read(self):
        path = large_jitdump(scratch(self) / "jit.dump")
        with subprocess.Popen([JITGLASS, "disasm", path, "*"], stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True) as reading:
            reading.stdout.read(1)  # it waits for room in the pipe long before its end
            os.truncate(path, 0)
            errors = reading.communicate(timeout=120)[1]
        self.assertEqual(reading.returncode, 2)
        self.assertIn(f"was cut, or its disk failed, while it was read: {path}", errors)

    def test_a_file_past_the_limit_is_refused_unread(self):
        path = scratch(self) / "listing"
        path.touch()
        os.truncate(path, 1 << 40)
        self.assertIn("larger than the limit", jitglass("translate", path, status=2).stderr)

    def test_running_out_of_memory(self):
        path = scratch(self) / "listing"
        path.touch()
        os.truncate(path, 200 << 20)
        # AddressSanitizer needs all addresses, and has a limit of its own.
        sanitized = b"__asan_init" in Path(JITGLASS).read_bytes()
        limit = () if sanitized else ("prlimit", f"--as={64 << 20}")
        done = run(*limit, JITGLASS, "translate", "--json", path, status=2,
                   env={"ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=16"})
        self.assertIn("jitglass: out of memory", done.stderr)
        self.assertEqual(json.loads(done.stdout)["error"]["code"], "limit")
