"""--explain, on pasted listings and on what the real JITs emit."""
import unittest

from harness import Process, dotnet, jitglass, jitglass_json, mono, run, scratch
from harness.listings import SAMPLES, bare, entries, to_hex, translate

SAMPLE = SAMPLES / "Sample.cs"
METHODS = ("At", "Link", "Virtual", "Checked", "Native", "Pick")


def explained(text, *options):
    return [row["explanation"] for row in entries(text, "--explain", "--bare", *options)
            if row["bytes"] or row["explanation"]]


def explained_method(pid, name):
    methods = jitglass_json("disasm", pid, name, "--explain")["methods"]
    return "\n".join(row.get("explanation", "") for method in methods
                     for row in method["instructions"])


class Phrases(unittest.TestCase):
    def test_plain_instructions(self):
        cases = {
            "xor eax, eax": "eax = 0",
            "lea eax, [rbx+r10*4-8]": "eax = rbx + r10*4 - 8",
            "movzx eax, byte ptr [rbx]": "eax = byte [rbx], zero-extended",
            "imul eax, ebx, 12": "eax = ebx * 12",
            "cdq": "edx:eax = eax, sign-extended",
            "idiv r10d": "eax = edx:eax / r10d, edx = the remainder",
            "vsubsd xmm0, xmm1, xmm2": "xmm0 = xmm1 - xmm2 (double)",
            "lock inc dword ptr [rbx]": "[rbx] = [rbx] + 1, atomically",
            "cmp eax, 5": "compare eax with 5",
            "jb 0x100": "if eax < 5 (unsigned), go to 0x100",
            "setg al": "al = 1 if greater, else 0",
            "aesenc xmm0, xmm1": None,
        }
        self.assertEqual(explained("\n".join(cases)), list(cases.values()))

    def test_arguments_follow_the_convention(self):
        code = "lea eax, [rdi+rcx]\nmov edx, 1\nmov esi, 2\nadd eax, esi\ncall 0x100"
        self.assertEqual(explained(code)[:3], [
            "eax = rdi + rcx; rdi is integer argument 1; rcx is integer argument 4",
            "edx = 1; integer argument 3 of the call", "esi = 2"])
        self.assertEqual(explained(code, "--abi", "windows")[:2],
                         ["eax = rdi + rcx; rcx is argument 1", "edx = 1; argument 2 of the call"])

    def test_sos_means_dotnet_on_windows(self):
        text = translate((SAMPLES / "sos.txt").read_text(), "--explain")
        self.assertIn("; Windows x64: arguments 1 to 4 in rcx", text)
        self.assertRegex(text, r"cmp \[rcx\], ecx .*null check")
        self.assertRegex(text, r"JIT_WriteBarrier; write barrier")


class Lisp(unittest.TestCase):
    def test_a_whole_function(self):
        text = "\n".join(explained((SAMPLES / "ccl-1.12.txt").read_text(), "--to", "ccl"))
        for phrase in ("check for 2 arguments", "L105; trap: wrong number of arguments",
                       "the tag of arg_y", "is it a list?", "trap: arg_y is not a list",
                       "the car of arg_y", "generic *", "pass 2 arguments",
                       "temp0 = 'REPORT; a constant", "tail call of REPORT"):
            self.assertIn(phrase, text)

    def test_single_idioms(self):
        for form, phrase in (("(movl ($ 40) (% arg_z.l))", "the fixnum 5"),
                             ("(movl ($ #x1300B) (% arg_z.l))", "NIL"),
                             ("(movl ($ #x1302E) (% arg_z.l))", "is T"),
                             ("(cmpb ($ 11) (% arg_z.b))", "is rsi NIL?"),
                             ("(testb ($ 7) (% arg_y.b))", "is rdi a fixnum?"),
                             ("(movq (@ -3 (% arg_z)) (% arg_z))", "the cdr of rsi"),
                             ("(subq ($ 13) (@ (% gs) #xD8))", "allocate a cons"),
                             ("(uuo-alloc)", "allocation"),
                             ("(pushq (@ #x12FB8))", "multiple values")):
            with self.subTest(form):
                self.assertIn(phrase, explained(form)[0])

    def test_unboxed_values_and_other_code_get_no_lisp(self):
        self.assertEqual(explained("(movl ($ 40) (% imm0.l))"), ["eax = 40"])
        self.assertEqual(explained("(movl (% imm0.l) (% nargs))\n(cmpl ($ 16) (% nargs))")[1],
                         "compare ecx with 16")
        for code in ("mov rbx, [rbx+5]", "(movq (@ 5 (% rbx)) (% rbx))"):
            self.assertEqual(explained(code), ["rbx = [rbx + 5]"])


class RealCompilers(unittest.TestCase):
    DOTNET = {"At": ["bounds check"], "Link": ["write barrier"], "Virtual": ["virtual call"],
              "Checked": ["null check"],
              "Native": ["transition to native", "transition back", "GC poll"]}
    MONO = {"At": ["bounds check"], "Link": ["write barrier"], "Checked": ["null check"],
            "getpid": ["transition to native", "GC poll"]}

    def check_process(self, pid, idioms):
        for name, phrases in idioms.items():
            text = explained_method(pid, f"Sample.{name}")
            for phrase in phrases:
                with self.subTest(name, phrase=phrase):
                    self.assertIn(phrase, text)

    def check_listing(self, listing, idioms):
        text = "\n".join(filter(None, explained(listing)))
        for phrase in sum(idioms.values(), []):
            self.assertIn(phrase, text)

    def test_dotnet_in_a_process_and_in_its_own_listing(self):
        for version in (dotnet.VERSIONS[0], dotnet.NEWEST):
            log = scratch(self) / "jit.txt"
            env = {"DOTNET_TieredCompilation": "0", "DOTNET_JitDisasm": " ".join(METHODS),
                   "DOTNET_JitStdOutFile": str(log)}
            with self.subTest(version), Process(*dotnet.command(version, dotnet.build(SAMPLE)),
                                                ready="READY", env=env) as process:
                self.check_process(process.pid, self.DOTNET)
                rows = jitglass_json("disasm", process.pid, "Sample.Virtual")["methods"][0]
                process.finish()
                self.check_listing(log.read_text(), self.DOTNET)
                # The JIT's text, encoded by us, is the code that ran.
                self.assertIn("\n".join(row["text"] for row in rows["instructions"]),
                              "\n".join(line for line in bare(log.read_text()) if line[-1] != ":"))

    def test_mono_in_a_process_and_in_its_own_log(self):
        program = (mono.runtime().program, "-O=-aot", mono.compiled(SAMPLE))
        with Process(*program, ready="READY") as process:
            self.check_process(process.pid, self.MONO)
        log = "".join(run(*program, env={"MONO_VERBOSE_METHOD": name}).stdout.replace("READY\n", "")
                      for name in self.MONO)
        self.check_listing(log, self.MONO)

    def test_disasm_in_ccl_syntax_reads_back(self):
        with Process(mono.runtime().program, mono.compiled(SAMPLE), ready="READY") as process:
            at = ("disasm", process.pid, "Sample.At")
            rows = jitglass_json(*at)["methods"][0]["instructions"]
            hardware = jitglass(*at, "--syntax", "ccl").stdout
            self.assertIn("(% rdi)", hardware)
            self.assertIn("(% arg_y)", jitglass(*at, "--syntax", "ccl", "--lisp-names").stdout)
            att = jitglass(*at, "--syntax", "att").stdout
            for listing in (jitglass(*at).stdout, att, hardware):
                with self.subTest(listing):
                    self.assertEqual(to_hex(listing), [row["bytes"] for row in rows])
