"""The unwind data, lines and variables of `export --format elf`, in plain gdb and lldb."""
import re
import unittest

from harness import jitglass, jitglass_json, jits, require, run, scratch
from test_debug import Fixtures, at, frames, launched, on_dotnet, on_mono, values

GDB = ("-nx", "-batch", "-iex", "set debuginfod enabled off")


class Exported(Fixtures, unittest.TestCase):
    def export(self, target, *options):
        path = scratch(self) / "code.elf"
        jitglass("export", target, "--format", "elf", "-o", path, *options)
        checked = run(require("llvm-dwarfdump"), "--verify", path)
        self.assertIn("No errors", checked.stdout)
        read = run(require("readelf"), "--debug-dump=frames-interp,info,loc", path)
        self.assertEqual(read.stderr, "")
        return path

    def check_debuggers(self, program):
        target = self.serve(program)
        target.send("wait", until="waiting")
        jits.await_input_read(target.pid)
        thread = jitglass_json("stack", target.pid, "--thread", target.pid)["threads"][0]
        names = [frame["name"] for frame in thread["frames"]
                 if frame["kind"] in ("jit", "precompiled", "wrapper")]
        self.assertGreater(len(names), 6)
        path = self.export(target.pid)
        output = run(require("gdb"), *GDB, "-p", target.pid, "-ex", f"add-symbol-file {path}",
                     "-ex", "bt", "-ex", "frame function Debugged.Wait", "-ex", "p count",
                     "-ex", "p place", "-ex", "p order->Count").stdout
        self.assertEqual([name for name in frames(output)[:-1] if name in names], names)
        self.assertRegex(output, rf"Debugged.Wait.* at \S*{at('waits here')}")
        self.assertEqual(values(output), ["12", "{X = 4, Y = 2.5}", "3"])
        output = run(require("lldb"), "--no-lldbinit", "--batch", "-p", target.pid,
                     "-o", f"image add {path}", "-o", f"image load --file {path} --slide 0",
                     "-o", "bt", "-o", "detach").stdout
        self.assertRegex(output, rf"`Debugged.Wait.*count=12\) at {at('waits here')}")
        self.assertIn("`Debugged.Main", output)
        return target

    def test_dotnet_and_its_snapshot(self):
        target = self.check_debuggers(on_dotnet())
        saved = scratch(self) / "saved"
        jitglass("snapshot", target.pid, "-o", saved)
        files = [self.export(each, "-m", "Debugged.*") for each in (target.pid, saved)]
        tables = [run("readelf", "--debug-dump=frames", path).stdout for path in files]
        self.assertIn("DW_CFA_def_cfa", tables[0].partition(" FDE ")[2])
        self.assertEqual(*tables)

    def test_mono(self):
        self.check_debuggers([on_mono()[0], "--debug=mdb-optimizations", "-O=-aot", on_mono()[1]])


class EveryInstruction(unittest.TestCase):
    """gdb steps through whole methods, and must see one and the same caller all the way."""

    SCRIPT = """python
def caller():
    frame = gdb.newest_frame().older()
    return [int(frame.read_register(name)) for name in "pc sp rbp rbx r12 r13 r14 r15".split()]
first, count = caller(), 0
while gdb.newest_frame().pc() != first[0]:
    assert caller() == first, hex(gdb.newest_frame().pc())
    gdb.execute("nexti", to_string=True)
    count += 1
print("stepped", count)
end
"""

    def test_the_rules_hold(self):
        script = scratch(self) / "script.gdb"
        script.write_text(self.SCRIPT)
        for program in (on_dotnet(), on_mono()):
            with self.subTest(program[0].name):
                output = launched([*program, "price"], ["Price"], f"source {script}")
                self.assertGreater(int(re.search(r"stepped (\d+)", output)[1]), 15)
