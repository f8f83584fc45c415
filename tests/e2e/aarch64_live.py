"""What only the AArch64 build can show. in_guest.py runs this, and so does an AArch64 machine."""
import unittest

from harness import BUILD, ROOT, jitglass, jitglass_json, mono, run, scratch
from harness.stacks import Native, by_tid, names
from test_waits import CALLS, SOURCE, counts


class Build(unittest.TestCase):
    def test_the_unit_tests_that_need_ptrace(self):
        run(BUILD / "tests" / "unit_target", timeout=600)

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

    def test_a_program_is_started_and_its_methods_are_compiled(self):
        program = mono.compiled(mono.SOURCES / "Pointer.cs")
        [method] = jitglass_json("disasm", program, "Pointer.Late", timeout=600)["methods"]
        self.assertEqual(method["instructions"][-1]["text"], "ret")
        result = jitglass_json("methods", "Pointer.*", "--", mono.runtime().program, program,
                               timeout=600)
        self.assertIn("Pointer.Main()", [method["name"] for method in result["methods"]])


if __name__ == "__main__":
    unittest.main()
