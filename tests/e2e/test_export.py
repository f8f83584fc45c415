"""Each export is read back by the tool that it is for."""
import collections
import os
import re
import shutil
import sqlite3
import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

from harness import (CACHE, Process, jitglass, jitglass_json, jits, missing, mono, require, run,
                     scratch, shop, speedscope, thread_status, wait_until)

# How text formats write the awkward names.
ESCAPED = [name.replace("\x1b", r"\x1b").replace("\x07", r"\x07").replace("\n", r"\n")
           .replace("\r", r"\r") for name in shop.AWKWARD_NAMES]
TOTAL = "Shop.Cart.Total(Shop.Item[])"


def go():
    found = shutil.which("go") or CACHE / "go" / "bin" / "go"
    return found if Path(found).exists() else missing("Go")


def export(case, format_name, *options, target=None):
    path = scratch(case) / f"out.{format_name}"
    jitglass("export", target or shop.profile(), "--format", format_name, "-o", path, *options)
    return path


class Samples(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with sqlite3.connect(shop.profile()) as database:
            [(cls.total,)] = database.execute("SELECT sum(count) FROM samples")
        database.close()

    def folded(self, *options):
        lines = export(self, "folded", *options).read_text().split("\n")[:-1]
        return [(stack.split(";"), int(count))
                for stack, count in (line.rsplit(" ", 1) for line in lines)]

    def test_folded_has_every_sample_outermost_first(self):
        stacks = self.folded()
        self.assertEqual(sum(count for _, count in stacks), self.total)
        self.assertEqual(len({tuple(frames) for frames, _ in stacks}), len(stacks))
        self.assertIn(["Shop.Program.Main(string[])", TOTAL], [frames[-2:] for frames, _ in stacks])
        frames = {frame for frames, _ in stacks for frame in frames}
        for name in ESCAPED:
            self.assertIn(f"DynamicClass.{name}()".replace(";", r"\x3b"), frames)

    def test_method_keeps_the_stacks_through_it(self):
        self.assertEqual(self.folded("--method", "Cart.Total"),
                         [stack for stack in self.folded() if TOTAL in stack[0]])

    def test_go_tool_pprof_reads_the_same_counts(self):
        def pprof(*options):
            return run(go(), "tool", "pprof", "-sample_index=samples", "-nodefraction=0",
                       *options, profile, timeout=380, env={"GOTOOLCHAIN": "local"}).stdout
        profile = export(self, "pprof")
        rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)$", pprof("-top"), re.MULTILINE)
        own = collections.Counter()
        for frames, count in self.folded():
            own[frames[-1]] += count
        rows = [(flat, total, name.removesuffix(" (inline)")) for flat, total, name in rows]
        self.assertEqual({name: int(flat) for flat, _, name in rows if flat != "0"}, own)
        for name in ESCAPED:
            self.assertIn(f"DynamicClass.{name}()", [name for _, _, name in rows])
        line = 1 + shop.SOURCE.read_text().split("\n").index(
            "                total += Tax((long)item.Price * item.Count);")
        self.assertRegex(pprof("-top", "-lines"), rf"{re.escape(TOTAL)} \S*Shop.cs:{line}\n")

    def test_perf_script_has_a_record_for_each_sample(self):
        records = export(self, "perf-script").read_text().split("\n\n")[:-1]
        self.assertEqual(len(records), self.total)
        for record in {record.split("\n", 1)[1] for record in records}:
            for frame in record.split("\n"):
                self.assertRegex(frame, r"^\t *[0-9a-f]+ \S.* \(\S+\)$")
        self.assertRegex(records[0], r"^\S.* \d+/\d+ \d+\.\d{6}: \d+ wall-clock:\n")

    def test_a_process_gives_each_thread_once_and_says_so(self):
        done = jitglass("export", os.getpid(), "--format", "folded")
        self.assertIn("holds no profile", done.stderr)
        self.assertEqual(sum(int(line.split()[-1]) for line in done.stdout.splitlines()),
                         len(os.listdir("/proc/self/task")))


class Importers(unittest.TestCase):
    """Every thread and frame of `stack` must come out of the viewers' importers."""

    # Each names its thread, and waits.
    THREADS = """if True:
        import ctypes, sys, threading
        def wait(name, named):
            ctypes.CDLL(None).prctl(15, name.encode())
            named.set()
            threading.Event().wait()
        for name in sys.argv[1:]:
            named = threading.Event()
            threading.Thread(target=wait, args=(name, named), daemon=True).start()
            named.wait()
        print("ready", flush=True)
        sys.stdin.read()"""

    def imported(self, pid):
        """By thread id: its name and frames in speedscope, and its frames in `stack`."""
        wait_until(lambda: "R" not in thread_status(pid, "State").values(), "its threads wait")
        path = export(self, "perf-script", target=pid)
        # The Firefox Profiler, which npm does not have, skips a frame that starts so.
        self.assertNotRegex(path.read_text(), r"(?m)^\s+\w+\s+\(")
        profiles = {}
        for title, [frames] in speedscope.stacks(path).items():
            name, tid = re.fullmatch(rf"(.*) pid: {pid} tid: (\d+)", title).groups()
            profiles[int(tid)] = name, frames
        threads = {thread["tid"]: [frame["name"] for frame in reversed(thread["frames"])]
                   for thread in jitglass_json("stack", pid)["threads"]}
        self.assertEqual({tid: len(frames) for tid, (_, frames) in profiles.items()},
                         {tid: len(frames) for tid, frames in threads.items()})
        self.folded, = speedscope.stacks(export(self, "folded", target=pid)).values()
        return [(*profiles[tid], threads[tid]) for tid in sorted(threads)]

    def test_mono_wrappers(self):
        with mono.Target() as target:
            pairs = {pair for _, theirs, ours in self.imported(target.pid)
                     for pair in zip(theirs, ours) if pair[1]}
        wrappers = {ours for _, ours in pairs if ours.startswith("(")}
        self.assertGreater(len(wrappers), 2)
        for theirs, ours in pairs:
            self.assertEqual(theirs, re.sub(r"^\((.*?)\)", r"[\1]", ours))
        self.assertLessEqual(wrappers, {name for stack in self.folded for name in stack})

    def test_thread_names(self):
        names = {"Worker 3": "Worker_3", "a 1/2 0.5: b": "a_1/2_0.5: b", "x": "x", "é": "é",
                 "#1": r"\x231", " lead": "_lead", "{pool}": r"\x7bpool}", "7": "7",
                 "": "[unknown]", "new\nline": r"new\nline", ".NET TP Worker": ".NET TP Worker",
                 "wide\u30004": "wide_4", "the 1st": "the 1st"}
        with Process(sys.executable, "-c", self.THREADS, *names, ready="ready") as process:
            found = [name.rstrip() for name, _, _ in self.imported(process.pid)]
        self.assertLessEqual(set(names.values()), set(found))

    def test_frame_and_module_names(self):
        program = shutil.copy(jits.host(), scratch(self) / "my host (1)")
        renamed = scratch(self) / "renamed.o"
        renamed.write_bytes((jits.objects() / "ok.o").read_bytes()
                            .replace(b"jit_inner", b" (a) (b c")
                            .replace(b"jit_outer", b"(stub 1.5"))
        with jits.waiting_host(renamed, program=program) as host:
            [(_, frames, _)] = self.imported(host.pid)
        self.assertLessEqual({"main", "[a] (b c", "[stub 1.5", "host_callback"}, set(frames))
        self.assertLessEqual({" (a) (b c", "(stub_1.5"}, set(self.folded[0]))


class Code(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        [cls.method] = jitglass_json("disasm", shop.profile(), "Cart.Total")["methods"]

    def test_objdump_names_the_code_and_has_its_bytes(self):
        listing = run(require("objdump"), "-d", "-w", export(self, "elf")).stdout
        start = int(self.method["address"], 16)
        self.assertIn(f"{start:016x} <{TOTAL}>:", listing)
        rows = dict(re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+?) *\t", listing, re.MULTILINE))
        for row in self.method["instructions"]:
            self.assertEqual(rows[row["address"][2:]].replace(" ", ""), row["bytes"])
        for name in ESCAPED:
            self.assertIn(f"<DynamicClass.{name}()>:", listing)

    def test_gdb_names_the_code_and_its_line(self):
        call = next(row for row in self.method["instructions"] if row["text"].startswith("call"))
        answer = run(require("gdb"), "-batch", "-nx", "-ex", f"info line *{call['address']}",
                     "-ex", f"x/i {call['address']}", export(self, "elf")).stdout
        self.assertRegex(answer, rf'Line {call["line"]} of "\S*Shop.cs"')
        self.assertRegex(answer, rf"<{re.escape(TOTAL)}\+\d+>:\s+call")

    def drawn(self, *options):
        picture = run(require("dot"), "-Tsvg", export(self, "dot", *options))
        self.assertEqual(picture.stderr, "")
        groups = ElementTree.fromstring(picture.stdout).iterfind(".//{*}g[@class]")
        return [(group.get("class"), group.findtext("{*}title"),
                 [text.text for text in group.iterfind("{*}text")]) for group in groups]

    def test_dot_draws_each_instruction_and_branch(self):
        parts = self.drawn("--method", self.method["address"])
        rows = [row["text"] for row in self.method["instructions"] if "nop" not in row["text"]]
        drawn = [re.split(r"\s\s;", line)[0] for kind, _, lines in sorted(
            (part for part in parts if part[0] == "node"),
            key=lambda part: int(part[1].split("_")[1])) for line in lines[1:]]
        self.assertEqual([text for text in drawn if "nop" not in text], rows)
        self.assertGreaterEqual(sum(kind == "edge" for kind, _, _ in parts),
                                sum(text.startswith("j") for text in rows))

    def test_dot_draws_who_calls_whom_and_keeps_names_as_text(self):
        parts = self.drawn()
        names = {title: re.split(r"\s\s\[", lines[0])[0]
                 for kind, title, lines in parts if kind == "node"}
        calls = {tuple(names[end] for end in title.split("->"))
                 for kind, title, _ in parts if kind == "edge"}
        self.assertIn((TOTAL, "Shop.Cart.Tax(long)"), calls)
        for name in ESCAPED:
            self.assertIn((f"DynamicClass.{name}()", "Shop.Program.Park()"), calls)

    def test_perf_report_names_samples_by_our_map(self):
        data = scratch(self) / "perf.data"
        # perf looks for a map only where code is in anonymous memory.
        with shop.start(env={"DOTNET_EnableWriteXorExecute": "0"}) as process:
            run(require("perf"), "record", "--no-buildid", "-e", "cpu-clock:u", "-o", data,
                "-p", process.pid, "--", "sleep", "1")
            perf_map = Path(f"/tmp/perf-{process.pid}.map")
            self.addCleanup(perf_map.unlink, missing_ok=True)
            jitglass("export", process.pid, "--format", "perfmap", "-o", perf_map)
            methods = jitglass_json("methods", process.pid)["methods"]
        self.assertIn(TOTAL, run("perf", "report", "--stdio", "-i", data).stdout)
        entries = [line.split(" ", 2) for line in perf_map.read_text().split("\n")[:-1]]
        self.assertLessEqual({(f"0x{start}", int(size, 16)) for start, size, _ in entries},
                             {(method["address"], method["size"]) for method in methods})
        for name in ESCAPED:
            self.assertIn(f"DynamicClass.{name}()", [name for _, _, name in entries])

    def test_a_failure_leaves_the_old_file(self):
        path = scratch(self) / "kept"
        path.write_text("old")
        jitglass("export", shop.profile(), "--format", "elf", "--method", "Nothing", "-o", path,
                 status=1)
        self.assertEqual([(each.name, each.read_text()) for each in path.parent.iterdir()],
                         [("kept", "old")])
