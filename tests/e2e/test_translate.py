"""`translate` on listings as people paste them."""
import re
import unittest

from harness import jitglass, jitglass_json, require, run, scratch
from harness.listings import SAMPLES, bare, entries, objdump, to_hex, translate

CCL = (SAMPLES / "ccl-1.12.txt").read_text()
SOURCE = """
int weights[64];
long double half(long double x) { return x / 2; }
long sum(const char *text, long limit) {
    long total = 0x1122334455667788;
    for (; *text && total < limit; text++) total += weights[*text & 63] + half(total);
    return total;
}
int main(int argc, char **argv) { return sum(argv[0], argc); }
"""


def printed_bytes(listing):
    return re.findall(r"^(?:>>> )?[0-9A-Fa-f`]{8,17} ([0-9A-Fa-f]+) ", listing.lower(), re.M)


def without_bytes(listing):
    return re.sub(r"^((?:>>> )?[0-9A-Fa-f`]{8,17}) [0-9A-Fa-f]+ ", r"\1 ", listing, flags=re.M)


class ClozureLayouts(unittest.TestCase):
    def test_labels_offsets_constants_and_comments_survive(self):
        intel = translate(CCL)
        self.assertRegex(intel, r"jne L105 +; +\[10\]")
        self.assertRegex(intel, r"\nL105:\n +int 0xc2 +; +\[105\] \(uuo-error-wrong-number")
        self.assertRegex(intel, r"call qword ptr \[0x15328\] .*\.SPBUILTIN-TIMES")
        self.assertIn("lea r13, [rip-0x2c]", intel)
        self.assertIn("""mov rdi, [r13+'"a;b)"]""", intel)
        self.assertIn(";;; (car x)", intel)
        forms = [line for line in CCL.splitlines() if re.search(r"; +\[\d", line)]
        for text in (CCL, intel, translate(CCL, "--to", "att")):
            back = translate(text, "--to", "ccl").splitlines()
            self.assertEqual([line for line in back if re.search(r"; +\[\d", line)], forms)

    def test_branches_go_by_the_printed_offsets(self):
        codes = {row["text"]: row["bytes"] for row in entries(CCL)}
        self.assertEqual(codes["jne L105"], "755d")
        self.assertIsNone(codes["mov rbx, [r13+'REPORT]"])
        self.assertEqual(to_hex("(jne L20) ; [0]\n(retq) ; [6]"), ["0f850e000000", "c3"])

    def test_older_layouts(self):
        expected = ["4c8d2df9ffffff", "83f910", "7525", "f0ff06"]
        for listing in (
            "L0\n  [0]  (leaq (@ (:^ L0) (% rip)) (% fn))\n  [7]  (cmpl ($ 16) (% nargs))\n"
            "  [10] (jne L49)\n  (lock)\n  [12] (incl (@ (% arg_z)))\n",
            "CL-USER> (disassemble #'f)\nL0\n   (leaq (@ (^ L0) (% rip)) (% fn)) ; [0]\n"
            "   (cmpl ($ 16) (% nargs)) ; [7]\n   (jne (^ L49)) ; [10]\n"
            "   (lock) (incl (@ (% arg-z))) ; [12]\nNIL\nCL-USER>\n",
            "  +0: 4c 8d 2d f9  (recover-fn-from-rip)\n      ff ff ff\n"
            "  +7: 83 f9 10  (cmpl ($ 16) (% nargs))\n +10: 75 25  (jne L49)\n"
            " (lock)\n +12: f0 ff 06 (incl (@ (% arg_z)))\n",
        ):
            with self.subTest(listing):
                self.assertEqual(to_hex(listing), expected)

    def test_constants_of_any_printed_form(self):
        for constant in ("'(A (B . \"x)\") |c ;d|)", "'#<CLASS-CELL for A->B #x3020>", "'#\\(",
                         "'#(1 2)", "'1.5D0", "':KEY", "'#S(POINT :X 1)", "'*PRINT-BASE*", "'1+",
                         "'#<Compiled-function (:INTERNAL F) (Non-Global) #x30>", "'\"q\\\"\""):
            form = f"(movq (@ {constant} (% fn)) (% arg_z))"
            for syntax in ("intel", "att"):
                with self.subTest(constant, syntax=syntax):
                    self.assertEqual(bare(translate(form, "--to", syntax), "--to", "ccl"), [form])
        self.assertEqual(bare("(movq (@ '(A\n   B) (% fn))\n (% arg_z))"),
                         ["mov rsi, [r13+'(A B)]"])

    def test_hand_written_forms_and_data(self):
        self.assertEqual(
            bare("@top\n(mov ($ '5) (% save0))\n(movl (%l arg_z) (%l imm0))\n(:talign 4)\n"
                 "(pushq (:rcontext 72))\n(:tra back)\n(jmp @top)\n(:long (:^ back))\n"
                 "(:quad ($ #x4000000000000000))"),
            ["@top:", "mov r15, 0x28", "mov eax, esi", "push qword ptr gs:[0x48]", "back:",
             "jmp @top", ".long back", ".quad 0x4000000000000000"])

    def test_the_data_before_a_trap_does_not_derail_hex(self):
        self.assertEqual(bare("7505 c3 07000000 cdd6c9", "--to", "ccl"),
                         ["(jne L7)", "(retq)", "(:long ($ 7))", "L7",
                          "(uuo-error-reg-not-tag (% arg_z) ($ #xC9))"])


class DebuggerLayouts(unittest.TestCase):
    def test_windbg_and_sos_with_and_without_their_bytes(self):
        for name, options in (("sos.txt", ()), ("sos-32.txt", ("--bits", 32))):
            listing = (SAMPLES / name).read_text()
            with self.subTest(name):
                self.assertEqual(to_hex(listing), printed_bytes(listing))
                self.assertEqual(bare(without_bytes(listing), *options), bare(listing))

    def test_windbg_names_and_branches(self):
        listing = (SAMPLES / "windbg.txt").read_text()
        self.assertEqual(to_hex(listing), printed_bytes(listing))
        att = translate(listing, "--to", "att")
        self.assertNotIn("the text was", att)
        self.assertIn("mov $0x87654321,%eax", att)
        self.assertRegex(att, r"je L25 (.*\n)+L25:\n +add \$0x28,%rsp +# \[0x7ff61a2b1019\]")
        self.assertRegex(att, r"call 0x7ff61a2b1100 .*demo!Lookup")
        self.assertRegex(att, r"mov 0x1fec\(%rip\),%rcx .*demo!table")

    def test_single_lines_are_read_in_the_right_syntax(self):
        for line, meaning in (
            ("push $5", "push 5"), ("push 5", "push 5"),
            ("addb $1,(%rax)", "add byte ptr [rax], 1"),
            ("mov eax, FFH", "mov eax, 0xff"), ("jmp $+2", "jmp .+2"),
            ("fadd st1", "fadd st(0), st(1)"),
            ("mov rax, QWORD PTR table[rip]", "mov rax, [rip+table]"),
            ("mov rcx,offset clr!g (000007fe`9abc0090)", "mov rcx, 0x7fe9abc0090"),
            ("mov eax,dword ptr [rcx] ds:00000000`0018ff44=00000001", "mov eax, [rcx]"),
            ("000007fe`9abc0090 jne 000007fe`9abc00a0 [br=1]", "jne 0x7fe9abc00a0"),
            ("vpbroadcastb ymm0, ymm1", "vpbroadcastb ymm0, xmm1"),
            ("00007FF6A1B2100D  jne  main+2Ah (07FF6A1B21100h)", "jne 0x7ff6a1b21100"),
            ("idiv edx:eax, ecx", "idiv ecx"),
        ):
            with self.subTest(line):
                self.assertEqual(bare(line), [meaning])
        self.assertEqual(to_hex("nop\nadd rax, 48\njne SHORT -2 instr")[2], "75fa")

    def test_objdump_gdb_and_our_own_output(self):
        program = scratch(self) / "sum"
        program.with_suffix(".c").write_text(SOURCE)
        run(require("cc"), "-O1", "-g", program.with_suffix(".c"), "-o", program)
        only = "--disassemble=sum"
        expected = [code for code, _ in objdump(program, only)]
        gdb = (require("gdb"), "-batch", "-nx", program)
        listings = [run("objdump", only, *options, program).stdout for options in (
            (), ("-Mintel",), ("--no-show-raw-insn",), ("--no-show-raw-insn", "-Mintel"),
            ("-Msuffix", "--no-show-raw-insn"), ("-l",), ("--disassembler-color=on",), ("-S",),
            ("--prefix-addresses",), ("--visualize-jumps",))]
        listings += [run(*gdb, "-ex", f"set disassembly-flavor {flavour}", "-ex", command).stdout
                     for flavour, command in (("att", "disassemble sum"),
                                              ("intel", "disassemble /r sum"),
                                              ("att", "disassemble /s sum"),
                                              ("att", f"x/{len(expected)}i sum"))]
        listings += [run(require("lldb"), "-x", "-b", "-o", "disassemble -n sum", program).stdout]
        listings += [translate(listings[0], "--to", to) for to in ("intel", "att", "ccl")]
        for listing in listings:
            with self.subTest(listing[-200:]):
                self.assertEqual(to_hex(listing), expected)
                self.assertEqual(jitglass_json("translate", input=listing)["warnings"], [])

    def test_diffable_names_and_labels(self):
        forms = {"intel": "mov rsi, {0}\ncall qword ptr [rip+{0}]\njmp {0}",
                 "att": "mov ${0},%rsi\ncall *{0}(%rip)\njmp {0}",
                 "ccl": "(movq ($ {0}) (% arg_z))\n(lisp-call (@ {0} (% rip)))\n(jmp {0})"}
        for name in ("<address>", '<"a;b\\">, %#">', "<(alloc) List<int[]>.<Main>$(int, T)>",
                     "<operator<<(A&, int)>", "<A::operator->()>"):
            for source, target in (("intel", "att"), ("att", "ccl"), ("ccl", "intel")):
                with self.subTest(name, source=source):
                    self.assertEqual(bare(forms[source].format(name), "--to", target),
                                     forms[target].format(name).splitlines())
        self.assertEqual(to_hex("; f\n nop\nL1:\n ret\n\n; g\n jmp L1\n nop\nL1:\n ret")[2], "eb01")

    def test_hex_in_every_spelling(self):
        for text in ("8d0437c3", "8D 04 37 C3", "8d,04,37,c3", "0x8d, 0x4, 0x37, 0xc3",
                     "\\x8d\\x04\\x37\\xc3", 'b"\\x8d\\x04"\n"\\x37\\xc3";', "8D-04-37-C3",
                     "8Dh 04h 37h 0C3h", "8d 04\n37 c3 // the end", "0x8d0x040x370xc3",
                     "unsigned char add[] = {\n  0x8d, 0x04, 0x37, /* lea */ 0xc3\n};",
                     "00000000: 8d04 37c3                                ..7.",
                     "00000000  8d 04 37 c3                   |..7.|\n00000004",
                     "0x401000 <add>:\t0x8d\t0x04\t0x37\t0xc3"):
            with self.subTest(text):
                self.assertEqual(bare(text), ["lea eax, [rdi+rsi]", "ret"])

    def test_bytes_that_are_no_instruction_are_data(self):
        self.assertEqual(bare("06 c3 48"), [".byte 0x06", "ret", ".byte 0x48"])


class WaysOfPasting(unittest.TestCase):
    def test_they_change_nothing(self):
        def each_line(prefix):
            return lambda text: "".join(prefix + line for line in text.splitlines(True)).encode()

        ways = {
            "crlf": lambda text: text.replace("\n", "\r\n").encode(),
            "cr": lambda text: text.replace("\n", "\r").encode(),
            "byte-order mark": lambda text: text.encode("utf-8-sig"),
            "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
            "utf-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
            "tabs": lambda text: re.sub(" +", "\t", text).encode(),
            "hard spaces": lambda text: text.replace(" ", "\u00a0").encode(),
            "upper case": lambda text: text.upper().encode(),
            "fenced": lambda text: f"```asm\n{text}```".encode(),
            "mail": each_line("> > "), "indented": each_line("    "), "commented": each_line(";; "),
        }
        for name in ("ccl-1.12.txt", "windbg.txt", "sos.txt", "sos-32.txt"):
            listing = (SAMPLES / name).read_text()
            expected = translate(listing.encode(), "--bare", text=False).lower()
            for way, change in ways.items():
                with self.subTest(name, way=way):
                    self.assertEqual(translate(change(listing), "--bare", text=False).lower(),
                                     expected)


class Mistakes(unittest.TestCase):
    def test_a_bad_line_is_kept_marked_and_reported(self):
        text = "(pushq (% rbp))\n> (movq (% arg_q) (% rbp))\n(retq)\n"
        done = jitglass("translate", "--bare", input=text, status=1)
        self.assertEqual(done.stdout.splitlines(),
                         ["push rbp", "; ??? (movq (% arg_q) (% rbp))", "ret"])
        self.assertIn("line 2, column 12: unknown register 'arg_q'", done.stderr)
        result = jitglass_json("translate", input=text, status=1)
        self.assertEqual((result["from"], result["to"], result["partial"]), ("ccl", "intel", True))
        self.assertEqual([(row["line"], row["text"], row["bytes"], row["error"])
                          for row in result["lines"]],
                         [(1, "push rbp", "55", None), (2, None, None, "unknown register 'arg_q'"),
                          (3, "ret", "c3", None)])

    def test_a_stray_line_in_objdump_is_not_taken_for_source(self):
        rows = entries("0000000000000000 <f>:\n 0:\t55\tpush %rbp\nfrob\n 1:\tc3\tret", status=1)
        self.assertEqual([row["line"] for row in rows if row["error"]], [3])

    def test_text_that_its_bytes_contradict_is_kept_and_reported(self):
        for text in ("mov eax, [rdi+9]", "mov ecx, [rdi+8]", "add eax, [rdi+8]",
                     "(movl (@ 8 (% rsi)) (% eax))"):
            with self.subTest(text):
                result = jitglass_json("translate", input=f"+0: 8b 47 08  {text}")
                self.assertEqual(result["lines"][0]["text"], "mov eax, [rdi+8]")
                self.assertIn(text, result["lines"][0]["comment"])
                self.assertIn("disagree on 1 line", result["warnings"][0])

    def test_each_mistake_is_named(self):
        for syntax, line, message in (
            ("intel", "inc [rax]", "size of the memory operand"),
            ("intel", "mov eax, byte ptr [rax]", "no form of 'mov'"),
            ("intel", "add al, 256", "no form of 'add'"),
            ("intel", "add rax, 0xffffffff", "no form of 'add'"),
            ("intel", "push ebp", "only in 32-bit code"),
            ("intel", "lea rax, [rax+rbx*3]", "scale"),
            ("intel", "mov rax, 0x10000000000000000", "64 bits"),
            ("intel", "frob rax", "unknown instruction 'frob'"),
            ("intel", "jmp nowhere", "nowhere"),
            ("intel", "lock", "prefix"),
            ("intel", "db 256", "8 bits"),
            ("att", "movl %rax,%rbx", "no form of 'movl'"),
            ("att", "mov (%rax,%rbx", "expected ')'"),
            ("ccl", "(x87-fpu-op)", "x87"),
            ("ccl", "(jmp (@ .SPNOTHING))", "unknown subprimitive"),
            ("ccl", "(movq (@ 'F (% fn)) (% temp0))", "'F"),
            ("ccl", "(uuo-alloc (% imm0))", "operands"),
            ("ccl", "stray", "label"),
            ("ccl", "(movq (@ '" + "(" * 5000, "nested"),
            ("hex", "8d 0", "odd number"),
        ):
            with self.subTest(line[:40]):
                row, = entries(line, "--from", syntax, "--to", "hex", status=1)
                self.assertIn(message, row["error"])

    def test_what_is_no_listing_is_refused(self):
        for data, message in ((b"\x7fELF\x02\x01\x01\0\0", "binary"), (b"", "no instruction"),
                              ("nop\n".encode("utf-16-le"), "with a byte-order mark"),
                              (b"mov rax, " + b"(" * 100000, "too long")):
            with self.subTest(message):
                done = jitglass("translate", input=data, text=False, status=2)
                self.assertIn(message, done.stderr.decode())
        self.assertIn("64-bit", jitglass("translate", "--bits", 32, "--to", "ccl", input="55",
                                         status=2).stderr)
