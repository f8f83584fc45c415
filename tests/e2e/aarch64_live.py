"""What only the AArch64 build can show. in_guest.py runs this, and so does an AArch64 machine."""
import re
import unittest

from harness import (BUILD, FIXTURES, ROOT, Process, aarch64, jitglass, jitglass_json, jits, mono,
                     mono_shadow, run, scratch)
from harness.stacks import Native, by_tid, gdb_frames, names, settle
from test_waits import CALLS, SOURCE, counts


class Build(unittest.TestCase):
    def test_the_unit_tests_that_need_ptrace(self):
        for name in "unit_session", "unit_target":
            run(BUILD / "tests" / name, timeout=600)

    def test_the_packages_hold_a_program_that_works(self):
        run(ROOT / "scripts" / "package", timeout=1800)
        [deb], [tarball] = ((BUILD / "packages").glob(name)
                            for name in ("*_arm64.deb", "*-linux-aarch64.tar.gz"))
        self.assertEqual(run("dpkg-deb", "-f", deb, "Architecture").stdout, "arm64\n")
        self.assertRegex(run("dpkg-deb", "-f", deb, "Depends").stdout, "libc6.*libcapstone")
        folder = scratch(self)
        run("tar", "-C", folder, "-xf", tarball)
        done = run(*folder.glob("*/bin/jitglass"), "translate", "--arch", "aarch64", "--bare",
                   input="c0 03 5f d6", env={"LD_DEBUG": "libs"})
        self.assertEqual(done.stdout.strip(), "ret")
        self.assertRegex(done.stderr, rf"calling init: {folder}\S*/libcapstone")


class Waits(unittest.TestCase):
    def test_a_call_that_a_pause_would_fail_is_left_alone(self):
        calls = [call for call in CALLS if call not in ("recvfrom", "read", "accept", "connect")]
        with Native(0, *calls, source=SOURCE) as target:
            threads = by_tid(jitglass_json("stack", target.settle().pid))
            for call, tid in target.tids.items():
                self.assertEqual(threads[tid]["pause_us"], 0, call)
            self.assertEqual(set(counts(target.settle()).values()), {(0, 0, 0)})

    def test_other_calls_are_paused_unseen(self):
        with Native(0, "recvfrom", "read", "accept", source=SOURCE) as target:
            threads = by_tid(jitglass_json("stack", target.settle().pid))
            for call, tid in target.tids.items():
                self.assertTrue(threads[tid]["complete"], call)
                self.assertIn("wait_again_and_again", names(threads[tid]))
            self.assertEqual(set(counts(target.settle()).values()), {(0, 0, 0)})


class Published(unittest.TestCase):
    """Code that libjitglass describes in each of its ways."""
    GDB, JITDUMP, PERF_MAP = 1, 4, 8

    @classmethod
    def setUpClass(cls):
        cls.program = scratch(cls) / "published"
        run("cc", "-g", "-I", ROOT / "include", FIXTURES / "aarch64" / "published.c",
            BUILD / "lib" / "libjitglass.a", "-o", cls.program)

    def check(self, output):
        target = Process(self.program, output, ready="ready")
        self.addCleanup(jits.remove_perf_files, target.pid)
        self.addCleanup(target.close)
        settle(target.pid)
        [method] = jitglass_json("disasm", target.pid, "relay")["methods"]
        self.assertEqual([row["text"].split()[0] for row in method["instructions"]],
                         ["paciasp", "stp", "mov", "blr", "ldp", "autiasp", "ret"])
        [thread] = jitglass_json("stack", target.pid)["threads"]
        self.assertTrue(thread["complete"])
        self.assertIn("wait_for_input relay main", " ".join(name or "?" for name in names(thread)))
        jitglass("lint", target.pid)
        return target

    def test_an_object(self):
        target = self.check(self.GDB)
        [frames] = gdb_frames(scratch(self), "-p", target.pid).values()
        self.assertIn("wait_for_input relay main", " ".join(name for _, _, name in frames))

    def test_a_jitdump(self):
        self.check(self.JITDUMP)

    def test_a_perf_map(self):
        self.check(self.PERF_MAP)


class Mono(unittest.TestCase):
    def test_a_dynamic_method_has_the_bytes_of_the_process(self):
        with mono.Target() as target, open(f"/proc/{target.pid}/mem", "rb") as memory:
            [[pointer]] = target.facts("thunk")
            [place] = jitglass_json("addr", target.pid, pointer)["addresses"]
            [method] = jitglass_json("disasm", target.pid, place["method"]["address"])["methods"]
            memory.seek(int(method["address"], 16))
            self.assertEqual("".join(row["bytes"] for row in method["instructions"]),
                             memory.read(method["size"]).hex())
            self.assertEqual(jitglass_json("ps", target.pid)["processes"][0]["runtimes"][0]["name"],
                             "mono")
        self.assertEqual(method["name"], "(dynamic-method) Fixture.Target.AddAnswer(int)")

    def test_profiles_have_whole_stacks(self):
        with mono.Target() as target:
            target.send("spin", until="done")
            for options in ([], ["--pause"]):
                text = jitglass("profile", target.pid, "-d", 3, *options, "--save",
                                saved := scratch(self) / "saved").stdout
                self.assertRegex(text, r"Fixture.Target.(Spin|Mix)")
                folded = jitglass("export", "-f", "folded", "-o", "-", saved).stdout.splitlines()
                self.assertEqual([line for line in folded if "Target.Mix" in line
                                  and "ThreadStart_Context" not in line], [])

    def test_walks_from_random_moments_agree_with_the_shadow_stack(self):
        tally = mono_shadow.compare_walks("6.8", stops=25, threads=6)
        self.assertEqual(tally.wrong, [])
        self.assertLessEqual(len(tally.incomplete), 2)
        self.assertGreater(len(tally.places), 10)

    def test_gdb_stops_in_a_method(self):
        text = jitglass("debug", "Pointer.Late", "--batch", "--ex", "bt", "--",
                        mono.runtime().program, mono.compiled(mono.SOURCES / "Pointer.cs"),
                        timeout=900).stdout
        self.assertRegex(text, r"(?s)#0 .*Pointer.Late.*\n#\d+ .*Pointer.Main")

    def test_a_program_is_started_and_its_methods_are_compiled(self):
        program = mono.compiled(mono.SOURCES / "Pointer.cs")
        [method] = jitglass_json("disasm", program, "Pointer.Late", timeout=600)["methods"]
        self.assertEqual(method["instructions"][-1]["text"], "ret")
        result = jitglass_json("methods", "Pointer.*", "--", mono.runtime().program, program,
                               timeout=600)
        self.assertIn("Pointer.Main()", [method["name"] for method in result["methods"]])


class Java(unittest.TestCase):
    def test_samples_have_whole_stacks_through_adapters_and_exceptions(self):
        saved = scratch(self) / "saved"
        with Process(aarch64.JAVA, "-Xmx32m", "-XX:-UsePerfData", "-XX:CompileCommand=quiet",
                     "-XX:CompileCommand=exclude,Mill::weigh",
                     "-XX:CompileCommand=dontinline,Mill::*", "-cp", aarch64.java_classes(),
                     "Mill", "turn", ready="ready") as jvm:
            text = jitglass("profile", jvm.pid, "--pause", "--rate", 199, "-d", 30, "--save", saved,
                            timeout=600).stdout
        self.assertGreater(float(re.search(r"(\S+)% with complete stacks", text)[1]), 97)
        stacks = {" ".join(re.findall(r"\bMill\.([a-z]+)", line))
                  for line in jitglass("export", "-f", "folded", "-o", "-", saved)
                  .stdout.splitlines()}
        self.assertIn("main turn warm hot weigh", stacks)
        for calls in stacks:
            if calls.startswith("main"):
                self.assertRegex(calls, r"^main turn( store| warm( hot( weigh( sieve"
                                        r"( label| lambda)?)?)?)?)?$")


if __name__ == "__main__":
    unittest.main()
