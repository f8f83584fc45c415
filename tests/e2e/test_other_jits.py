"""Real JITs through the GDB JIT interface, jitdumps and perf maps, against gdb and their files."""
import os
import re
import signal
import sqlite3
import time
import unittest
from contextlib import closing
from pathlib import Path

from harness import (Process, built, freeze, jitglass, jitglass_json, require, run, scratch,
                     wait_until)
from harness.jits import (ADDRESS, SOURCES, Jitdump, await_input_read, chain_ir, claimed, host,
                          host_command, objects, remove_perf_files, rules, waiting_host)
from harness.stacks import gdb

# Otherwise optimised code comes when another thread has got round to it.
NODE_IN_ORDER = ["--no-concurrent-recompilation"]


def methods(target, *what):
    return jitglass_json("methods", target, *what)["methods"]


def instructions(target, what):
    return jitglass_json("disasm", "--source", target, what)["methods"][0]["instructions"]


def thread_under(pid, name):
    """The thread that has a frame whose name contains `name`."""
    threads = jitglass_json("stack", pid)["threads"]
    return next(thread for thread in threads
                if any(name in (frame["name"] or "") for frame in thread["frames"]))


def jit_frames(thread):
    return [(frame["name"], frame["file"] and Path(frame["file"]).name, frame["line"])
            for frame in thread["frames"] if frame["kind"] == "jit"]


def gdb_frames(pid, source):
    output = gdb("-p", pid, "-ex", "bt 12").stdout
    found = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+) \(.*\) at (\S+):(\d+)$", output, re.M)
    return [(name, source, int(line)) for name, file, line in found if file.endswith(source)]


def perf_map(pid):
    lines = Path(f"/tmp/perf-{pid}.map").read_text().split("\n")[:-1]  # the whole ones
    return {(int(start, 16), int(size, 16), name)
            for start, size, name in (line.split(" ", 2) for line in lines)}


def freeze_within(pid, code):
    """Stops the process at a moment when the kernel has a thread at one of these addresses."""
    def is_there():
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.001)
        freeze(pid)
        return any(int((task / "syscall").read_text().split()[-1], 16) in code
                   for task in Path(f"/proc/{pid}/task").iterdir())
    wait_until(is_there, "a thread is in the code")


def php_arguments(debug_flags):
    settings = ["enable_cli=1", "jit_buffer_size=16M", "jit=function", f"jit_debug={debug_flags}",
                "file_update_protection=0"]
    return [*[f"-dopcache.{each}" for each in settings], SOURCES / "hot.php"]


def listed(found):
    return {(int(method["address"], 16), method["size"], method["name"]) for method in found}


class RealJits(unittest.TestCase):
    def start(self, program, *args, **options):
        folder = scratch(self)
        process = Process(require(program), *args, ready="ready", cwd=folder,
                          env={"JITDUMPDIR": str(folder)}, **options)
        self.addCleanup(remove_perf_files, process.pid)
        self.addCleanup(process.close)
        if program != "erl":  # which polls its input
            await_input_read(process.pid)
        return process.pid

    def test_lli_stacks_equal_gdbs(self):
        for kind, options in [("mcjit", ["-O0", "-gdwarf-4"]), ("orc", ["-O2", "-gdwarf-5"])]:
            with self.subTest(kind):
                pid = self.start("lli", f"-jit-kind={kind}", chain_ir(*options))
                thread = thread_under(pid, "with_array")
                self.assertTrue(thread["complete"])
                self.assertEqual(jit_frames(thread), gdb_frames(pid, "chain.c"))
                self.assertEqual([(each["name"], each["runtime"]) for each in methods(pid)],
                                 [(name, "gdbjit") for name in
                                  ("await_input", "leaf", "main", "recurse", "with_array")])
                # The object's own copy of the code lacks its relocations.
                self.assertIn("await_input",
                              [each["refers_to"] for each in instructions(pid, "with_array")])

    def test_a_snapshot_has_the_inlined_calls_that_gdb_shows(self):
        pid = self.start("lli", "-jit-kind=orc", chain_ir("-O2", "-gdwarf-5"))
        path = scratch(self) / "saved"
        jitglass_json("snapshot", pid, "-o", path)
        _, callee, caller, *_ = gdb_frames(pid, "chain.c")
        with closing(sqlite3.connect(path)) as database:
            calls = database.execute("""
                SELECT inlinees.name, positions.line, methods.name, inlinees.line FROM positions
                JOIN methods ON methods.id = positions.method
                JOIN inlinees ON inlinees.method = methods.id AND number = inlinee""").fetchall()
        self.assertIn((callee[0], callee[2], caller[0], caller[2]), calls)

    def test_php_that_has_unmapped_its_code_by_the_end(self):
        for flag, runtime in [(0x100, "gdbjit"), (0x20, "jitdump"), (0x10, "perfmap")]:
            method, = methods("JIT$hot", "--", require("php"), *php_arguments(flag))
            remove_perf_files(method["pid"])
            self.assertEqual(method["runtime"], runtime)

    def test_php(self):
        pid = self.start("php", *php_arguments(0x100))
        thread = thread_under(pid, "JIT$blocked")
        self.assertTrue(thread["complete"])
        self.assertEqual(jit_frames(thread), gdb_frames(pid, "hot.php"))
        self.assertEqual(claimed(jitglass_json("lint", pid), "gdb"), {"vars"})

    def test_node_with_a_jitdump(self):
        pid = self.start("node", *NODE_IN_ORDER, "--perf-prof", SOURCES / "hot.js")
        lines = [each["line"] for each in instructions(pid, "hot")]
        self.assertTrue(lines[0] and set(lines) <= set(range(4, 10)), lines)
        self.assertTrue(thread_under(pid, "JSEntry")["complete"])
        # V8 calls its built-ins in a second mapping of the program's file.
        callees = [each["refers_to"] for each in instructions(pid, "hot")
                   if each["text"].startswith("call 0x")]
        self.assertTrue(callees and all(name.startswith("Builtin") for name in callees), callees)

    def test_node_with_a_perf_map(self):
        pid = self.start("node", *NODE_IN_ORDER, "--perf-basic-prof", SOURCES / "hot.js")
        found = methods(pid, "hot")
        self.assertLessEqual(listed(found), perf_map(pid))
        place, = jitglass_json("addr", pid, hex(int(found[0]["address"], 16) + 3))["addresses"]
        self.assertEqual((place["name"], place["offset"]), (found[0]["name"], 3))

    def test_node_is_told_its_flag(self):
        pid = self.start("node", SOURCES / "hot.js")
        self.assertIn("--perf-prof", jitglass("methods", pid, status=2).stderr)

    def test_erlang(self):
        pid = self.start("erl", "+JPperf", "true", "+S1", "-noshell", "-eval",
                         'io:format("ready~n"), io:get_line(""), halt().')
        report = jitglass_json("methods", pid, "lists:reverse/1")
        self.assertEqual([each["runtime"] for each in report["methods"]], ["jitdump"])
        (address, size, name), = listed(report["methods"])
        self.assertIn((address, size, f"${name}"), perf_map(pid))
        self.assertIn("not ELF objects", report["warnings"][0])
        self.assertEqual({each["file"] for each in instructions(pid, "lists:reverse/1")},
                         {"lists.erl"})
        self.assertNotIn("jitdump-lines", rules(jitglass_json("lint", pid, status=(0, 1))))

    def test_erlang_frames(self):
        source = SOURCES / "nested.erl"
        beams = built("jit-erlang", [source],
                      lambda folder: run(require("erlc"), "-o", folder, source))
        pid = self.start("erl", "+JPperf", "true", "+S1", "-noshell", "-pa", beams, "-s", "nested")
        start, size, _ = next(line for line in perf_map(pid) if line[2] == "$nested:spin/1")
        # A process has frames on a scheduler only while it runs.
        freeze_within(pid, range(start + size // 4, start + size // 2))
        frames = [frame for thread in jitglass_json("stack", pid)["threads"]
                  for frame in jit_frames(thread) if frame[1] == "nested.erl"]
        self.assertEqual([(name, line) for name, _, line in frames[1:]],
                         [("nested:inner/1", 12), ("nested:outer/1", 9), ("nested:start/0", 6)])

    def test_a_jvms_perf_map_yields_to_the_jvm_itself(self):
        source = SOURCES / "Hot.java"
        classes = built("jit-java", [source],
                        lambda folder: run(require("javac"), "-d", folder, source))
        pid = self.start("java", "-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:+PreserveFramePointer",
                         "-cp", classes, "Hot")
        run(require("jcmd"), pid, "Compiler.perfmap")
        self.assertEqual({each["runtime"] for each in methods(pid)}, {"hotspot"})
        path = f"/tmp/perf-{pid}.map"
        self.assertEqual(listed(methods(path)), perf_map(pid))
        self.assertEqual({each["name"] for each in methods(path, "Hot.hot")}, {"int Hot.hot(int)"})


class MadeUp(unittest.TestCase):
    def test_frames_that_only_unwind_data_crosses(self):
        for case in ("ok_dwarf2", "ok_dwarf5", "rel_relocs", "eh_textrel", "ok_split", "no_symtab"):
            with self.subTest(case), waiting_host(objects() / f"{case}.o") as process:
                thread = thread_under(process.pid, "main")
                self.assertEqual(jit_frames(thread),
                                 [("jit_inner", "demo.toy", 22), ("jit_outer", "demo.toy", 12)])

    def test_a_stripped_program(self):
        with waiting_host(objects() / "ok.o", program=host("stripped", "-s")) as process:
            self.assertEqual(listed(methods(process.pid)),
                             {(ADDRESS, 33, "jit_outer"), (ADDRESS + 64, 30, "jit_inner")})

    def test_a_cycle_gives_a_partial_list(self):
        with waiting_host(objects() / "ok.o", options=["--fault", "cycle"]) as process:
            report = jitglass_json("methods", process.pid)
        self.assertEqual((len(report["methods"]), report["partial"]), (2, True))
        self.assertIn("cycle", report["warnings"][0])

    def test_a_launch_keeps_the_code_of_an_unregistered_object(self):
        method, = jitglass_json("disasm", "jit_inner", "--",
                                *host_command(objects() / "ok_nobits.o", "-"))["methods"]
        self.assertTrue(method["freed"])
        self.assertEqual(bytes.fromhex("".join(each["bytes"] for each in method["instructions"])),
                         (objects() / "code.bin").read_bytes()[64:94])

    def test_an_object_file_alone(self):
        lines = [each["line"] for each in instructions(objects() / "ok.o", "jit_inner")]
        self.assertEqual(lines, [20] * 4 + [21] * 2 + [22] + [23] * 3)

    def test_a_jitdump_alone(self):
        path = scratch(self) / "dump"
        dump = Jitdump().load("old", ADDRESS).lines(ADDRESS, [(0, 7), (1, 9)])
        dump.load("new", ADDRESS, b"\x55\x5d\xc3").record(99, b"unknown")
        path.write_bytes(dump.load("moved", ADDRESS + 16).move(ADDRESS + 16, ADDRESS + 32).data)
        self.assertEqual([(each["name"], int(each["address"], 16) - ADDRESS, each["freed"])
                          for each in methods(path, "--sort", "address")],
                         [("old", 0, True), ("new", 0, False), ("moved", 16, True),
                          ("moved", 32, False)])
        self.assertEqual([(each["text"], each["line"]) for each in instructions(path, "new")],
                         [("push rbp", 7), ("pop rbp", 9), ("ret", 9)])
        os.truncate(path, path.stat().st_size - 1)
        self.assertTrue(jitglass_json("methods", path)["partial"])

    def test_perf_files_of_a_process(self):
        with waiting_host() as process:
            self.addCleanup(remove_perf_files, process.pid)
            path = Path(f"/tmp/perf-{process.pid}.map")
            path.write_text("7000000 10 left_over\n")
            self.assertIn("earlier process", jitglass("methods", process.pid, status=2).stderr)
            path.write_text(f"{ADDRESS:x} 21 old\n0x{ADDRESS:x} 0x21 a name\n7000000 10 no_code\n"
                            f"{ADDRESS + 64:x} 1e unfinish")
            self.assertEqual([(each["name"], each["freed"]) for each in methods(process.pid)],
                             [("a name", False), ("old", True)])
            self.assertIn("no newline yet", jitglass("methods", process.pid).stderr)
            path.unlink()
            Path(f"/tmp/jit-{process.pid}.dump").write_bytes(Jitdump().load("f", ADDRESS).data)
            self.assertEqual(rules(jitglass_json("lint", process.pid, status=1), "error"),
                             {"jitdump-not-mapped"})
