"""A file or a process is judged by what it holds: its CPU, and not its name."""
import shutil
import struct
import unittest

from harness import Process, jitglass, jitglass_json, jits, mono, require, run, scratch

COMMANDS = (["methods"], ["disasm", "*"], ["addr", "0x1000"], ["diff"], ["report", "-o", "-"],
            ["snapshot", "-o", "-"], ["export", "-f", "elf"], ["export", "-f", "dot"])


class OtherCpus(unittest.TestCase):
    def assert_refused(self, target, cpu, commands=COMMANDS):
        for command, *rest in commands:
            with self.subTest(cpu=cpu, command=command):
                done = jitglass(command, target, *rest, status=2)
                self.assertIn(f"is for {cpu}, and only x86-64", done.stderr)
                self.assertEqual(done.stdout, "")

    def compiled(self, triple):
        path = scratch(self) / "add.o"
        run(require("clang"), "-target", triple, "-c", "-x", "c", "-", "-o", path,
            input="int add(int a, int b) { return a + b; }")
        return path

    def test_objects(self):
        self.assert_refused(self.compiled("riscv64-linux-gnu"), "RISC-V")
        for triple, cpu in (("armv7-linux-gnueabi", "32-bit ARM"),
                            ("x86_64-linux-gnux32", "32-bit x86-64 (x32)"),
                            ("s390x-linux-gnu", "big-endian IBM S/390")):
            self.assert_refused(self.compiled(triple), cpu, COMMANDS[:2])

    def test_lint_names_the_cpu(self):
        self.assertIn("(RISC-V)", jitglass("lint", jits.objects() / "wrong_machine.o",
                                           status=1).stdout)
        self.assert_refused(self.compiled("armv7-linux-gnueabi"), "32-bit ARM", [["lint"]])

    def test_jitdumps(self):
        path = scratch(self) / "jit.dump"
        data = jits.Jitdump().load("add", 0x1000).data
        path.write_bytes(data[:12] + struct.pack("<I", 243) + data[16:])
        self.assert_refused(path, "RISC-V", [*COMMANDS, ["lint"]])
        self.assertIn("is for RISC-V", jitglass("lint", path.parent, status=2).stderr)
        path.write_bytes(struct.pack(">6I2Q", 0x4A695444, 1, 40, 21, 0, 77, 1, 0))
        self.assert_refused(path, "big-endian PowerPC64", COMMANDS[:1])

    def test_cores(self):
        path = scratch(self) / "core"
        for bits, order, machine, cpu in ((2, "<", 243, "RISC-V"),
                                          (1, "<", 40, "32-bit ARM"),
                                          (2, ">", 22, "big-endian IBM S/390"),
                                          (2, "<", 999, "ELF machine 999")):
            ident = b"\x7fELF" + bytes([bits, 1 + (order == ">"), 1]) + bytes(9)
            path.write_bytes(ident + struct.pack(order + "HHI", 4, machine, 1) + bytes(40))
            self.assert_refused(path, cpu, [["stack"]])

    def test_registered_objects(self):
        other = jits.objects() / "wrong_machine.o"
        with jits.waiting_host(other) as host:
            self.assert_refused(host.pid, "RISC-V", [each for each in COMMANDS
                                                     if each[0] != "addr"])
        with jits.waiting_host(other, jits.objects() / "ok.o") as host:
            result = jitglass_json("methods", host.pid)
        self.assertEqual((len(result["methods"]), result["partial"]), (2, True))
        self.assertIn("is for RISC-V", result["warnings"][0])


class Names(unittest.TestCase):
    def assert_finds_mono(self, *start):
        with Process(*start, mono.target_folder() / "Target.exe", ready="ready",
                     env={**mono.ENV, "MONO_PATH": str(mono.runtime().framework),
                          "MONO_CFG_DIR": "/etc"}) as process:
            methods = jitglass_json("methods", process.pid, "Main")["methods"]
        self.assertEqual({method["runtime"] for method in methods}, {"mono"})

    def test_mono_in_a_program_named_like_a_library(self):
        self.assert_finds_mono(shutil.copy(mono.runtime().program, scratch(self) / "farm.sorter"))

    def test_mono_in_a_library_of_any_name(self):
        self.assert_finds_mono(mono.target_folder() / "host",
                               shutil.copy(mono.runtime().library, scratch(self) / "libfarm.so"))

    def test_lint_tells_programs_from_libraries(self):
        ok = jits.objects() / "ok.o"
        for name, *options in (["farm.sorter"], ["fixed.so", "-no-pie"],
                               ["static.so.1", "-static-pie"]):
            with self.subTest(name), jits.waiting_host(
                    ok, program=jits.host(name, *options)) as host:
                self.assertEqual(jitglass_json("lint", host.pid)["findings"], [])
        library = jits.host("addon.node", "-shared", "-fPIC", "-Dmain=host_main")
        loader = scratch(self) / "loader"
        run(require("cc"), "-o", loader, jits.SOURCES / "loader.c", library)
        with jits.waiting_host(ok, program=loader) as host:
            self.assertEqual(jits.rules(jitglass_json("lint", host.pid, status=None)),
                             {"descriptor-in-library"})
