"""The SARIF of verify and lint, against its schema and the demands of GitHub's code scanning."""
import json
import shutil
import unittest

from harness import cil, jitglass, line_of, mono, sarif, scratch
from harness.jits import ADDRESS, Jitdump, host, host_command, objects


def place(result):
    location = result["locations"][0]["physicalLocation"]
    return location["artifactLocation"]["uri"], location["region"]["startLine"]


def fingerprints(results):
    return [result["partialFingerprints"]["primaryLocationLineHash"] for result in results]


class CodeScanning(unittest.TestCase):
    def setUp(self):
        self.root = scratch(self)
        (self.root / ".git").mkdir()
        self.folder = self.root / "my bin"
        self.folder.mkdir()

    def results(self, command, *args, status=(0, 1)):
        text = jitglass(command, "--sarif", *args, cwd=self.folder, env=mono.ENV,
                        status=status).stdout
        self.assertEqual(sarif.faults(text), [])
        run, = json.loads(text)["runs"]
        for rule in run["tool"]["driver"]["rules"]:
            for key in ("shortDescription", "fullDescription", "help"):
                self.assertIn(len(rule[key]["text"]), range(1, 1001))
        for result in run["results"]:
            self.assertEqual(set(result["locations"][0]["physicalLocation"]["region"]),
                             {"startLine", "startColumn", "endLine", "endColumn"})
        self.assertEqual(len(set(fingerprints(run["results"]))), len(run["results"]))
        return run["results"]

    def assemble(self, body, name="Broken"):
        (self.folder / "a.il").write_text(".assembly extern mscorlib {} .assembly a {} "
                                          f".method static void '{name}'() {{ {body} }}")
        return cil.ilasm(self.folder / "a.il", self.folder / "a.dll").name

    def test_paths_start_at_the_root_of_the_repository(self):
        source = self.root / "Lines.cs"
        shutil.copy(cil.SOURCES / "Lines.cs", source)
        for options in ([], [f"-pathmap:{self.root}=/_"]):
            mono.mcs(self.folder / "Lines.dll", source, *options)
            result = self.results("verify", "Lines.dll", "--method", "Read")[0]
            self.assertEqual(place(result), ("Lines.cs", line_of(source, "the unverifiable line")))
        result, = self.results("verify", self.assemble("pop ret"))
        self.assertEqual(place(result), ("my%20bin/a.dll", 1))

    def test_a_fingerprint_outlasts_an_edit(self):
        before = self.results("verify", self.assemble("pop ret"))
        self.assertEqual(fingerprints(self.results("verify", self.assemble("nop pop ret"))),
                         fingerprints(before))

    def test_suppressed_findings_are_left_out(self):
        assembly = self.assemble("pop ret")
        jitglass("verify", assembly, "--json", "-o", "known.json", cwd=self.folder, status=1)
        for options in (["--baseline", "known.json"], ["--ignore", "stack-underflow"]):
            self.assertEqual(self.results("verify", assembly, *options, status=0), [])

    def test_a_name_is_no_link_or_placeholder(self):
        result, = self.results("verify", self.assemble("pop ret", "{0}[a](b)"))
        self.assertIn(r"{{0}}\[a\](b)", result["message"]["text"])

    def test_the_gravest_results_fill_a_log_that_would_be_too_long(self):
        unverifiable = "ldc.i4.0 localloc pop " * 13000
        assembly = self.assemble(f"{unverifiable} ret }} .method static void B() {{ "
                                 f"{unverifiable} pop ret")
        done = jitglass("verify", "--sarif", assembly, cwd=self.folder, status=1)
        results = json.loads(done.stdout)["runs"][0]["results"]
        self.assertEqual((len(results), results[0]["level"]), (25000, "error"))
        self.assertIn("25000 gravest", done.stderr)

    def test_code_without_a_file_is_placed_in_its_program(self):
        shutil.copy(mono.compiled(cil.SOURCES / "Emit.cs"), self.folder)
        result, = self.results("verify", "--", mono.runtime().program, "Emit.exe", "only-broken")
        self.assertEqual(place(result), ("my%20bin/Emit.exe", 1))
        shutil.copy(host(), self.root / "jit")
        command = host_command(objects() / "cfa_wrong.o", program=self.root / "jit")
        first, second = (self.results("lint", "--", *command) for _ in range(2))
        self.assertEqual([place(result) for result in first], [("jit", 1)])
        self.assertEqual(fingerprints(first), fingerprints(second))

    def test_the_files_of_lint(self):
        (self.folder / "dump").write_bytes(Jitdump().load("f", ADDRESS).data)
        results = self.results("lint", objects() / "cfa_wrong.o", "dump")
        self.assertEqual([place(result)[0] for result in results],
                         [(objects() / "cfa_wrong.o").resolve().as_uri(), "my%20bin/dump"])
