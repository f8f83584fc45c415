"""Mono with its interpreter, with its optimisations off, and as builds that were not tested."""
import re
import unittest

from harness import Process, jitglass, jitglass_json, mono, require, run, scratch
from harness.stacks import gcore

ANSWER = mono.SOURCES / "Answer.cs"
INTERPRETER = "Mono's interpreter runs this program"


def start(version, *options, env=None):
    return Process(mono.runtime(version).program, *options, mono.compiled(ANSWER), ready="READY",
                   env=env)


class Interpreter(unittest.TestCase):
    def assert_warns(self, result):
        self.assertTrue(result["partial"])
        self.assertEqual(sum(INTERPRETER in warning for warning in result["warnings"]), 1)

    def test_the_stack_of_a_launched_program(self):
        program = mono.runtime().program, "--interpreter"
        self.assert_warns(jitglass_json("stack", "--", *program, mono.compiled(ANSWER)))

    def test_each_answer_that_is_incomplete_says_so(self):
        for version in mono.VERSIONS:
            env = {"MONO_ENV_OPTIONS": "--interp"}
            with self.subTest(version), start(version, env=env) as live:
                self.assert_warns(jitglass_json("profile", "-d", "0.1", live.pid, status=(0, 1)))
                for target in live.pid, gcore(live.pid, scratch(self) / "core"):
                    self.assert_warns(jitglass_json("stack", target))
                    self.assert_warns(jitglass_json("methods", target))
                    errors = jitglass("disasm", target, "Program.Main", status=1).stderr
                    self.assertIn(INTERPRETER, errors)
                    self.assertIn("it is interpreted", errors)
                self.assertEqual(jitglass_json("ps", live.pid)["warnings"], [])

    def test_the_jit_gives_no_warning(self):
        with start("6.12") as target:
            for command in "stack", "methods":
                self.assertEqual(jitglass_json(command, target.pid)["warnings"], [])


class Optimisation(unittest.TestCase):
    def test_the_tier_agrees_with_the_code(self):
        for version in mono.VERSIONS:
            for options, env, tier in (((), {}, "full"), (("-O=-loop",), {}, "full"),
                                       (("-O=-all",), {}, "minopts"),
                                       ((), {"MONO_ENV_OPTIONS": "--optimize=-all"}, "minopts"),
                                       (("--debug=mdb-optimizations",), {}, "minopts")):
                with self.subTest((version, options)), start(version, *options, env=env) as target:
                    method, = jitglass_json("disasm", target.pid, "Program.Answer")["methods"]
                    is_folded = "mov eax, 0x2a" in [row["text"] for row in method["instructions"]]
                    self.assertEqual((method["tier"], is_folded), (tier, tier == "full"))


class OtherBuilds(unittest.TestCase):
    """Copies of Mono 6.12 that are changed to look like other builds."""

    def start(self, change):
        runtime = mono.runtime("6.12")
        program = scratch(self) / "mono"
        program.write_bytes(change(runtime.program.read_bytes()))
        program.chmod(0o755)
        libraries = runtime.library.parent
        return Process(program, mono.compiled(ANSWER), ready="READY",
                       env={"MONO_PATH": str(runtime.framework), "LD_LIBRARY_PATH": str(libraries)})

    def test_the_layout_decides_and_an_untested_version_is_named(self):
        for version in b"6.13", b"6.14", b"6.16":
            number = re.compile(rb"\b6\.12(?=\.0\.\d+\0)")
            with self.start(lambda code: number.sub(version, code)) as target:
                result = jitglass_json("stack", target.pid)
            self.assertIn("Program.Main()", [frame["name"] for thread in result["threads"]
                                             for frame in thread["frames"]])
            warning, = result["warnings"]
            self.assertRegex(warning, rf"Mono {version.decode()}\.0.* was not tested")

    def test_a_record_that_has_grown_is_refused(self):
        symbols = run(require("nm"), "-D", mono.runtime("6.12").program).stdout
        getter = int(re.search(r"(\w+) T mono_image_get_assembly$", symbols, re.M)[1], 16)

        def move_field(code):
            at = code.index((1216).to_bytes(4, "little"), getter, getter + 16)
            return code[:at] + (1224).to_bytes(4, "little") + code[at + 4:]
        with self.start(move_field) as target:
            error = jitglass_json("methods", target.pid, status=2)["error"]
        self.assertIn("(mono_image_get_assembly does not read offset", error["message"])
