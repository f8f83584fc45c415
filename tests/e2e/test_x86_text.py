"""Single instructions, in every syntax and back, judged by binutils and by CCL's own output."""
import re
import unittest

from harness import jitglass_json, loaded_libc, scratch
from harness.jits import Jitdump
from harness.listings import SAMPLES, assemble, bare, meaning, objdump, objdump_bytes, to_hex

# Forms that libc lacks or has few of, in AT&T syntax.
FORMS_64 = """
vaddps {rn-sae},%zmm1,%zmm2,%zmm3{%k1}{z}; vaddpd 0x40(%rax){1to8},%zmm30,%zmm31
vcmpps $0x1d,{sae},%zmm1,%zmm2,%k1{%k2}; vcvtsi2ss %eax,{rz-sae},%xmm1,%xmm2
vcvtpd2psy (%rax),%xmm0; vcvtpd2psx (%rax),%xmm0; vfpclasspdz $1,(%rax),%k1
vpgatherdd (%rax,%zmm1,4),%zmm2{%k1}; vgatherdpd %ymm3,(%rax,%xmm1,8),%ymm2
vpscatterqq %zmm1,8(,%zmm2,2){%k3}; vpternlogd $0x96,%ymm17,%ymm18,%ymm19; kmovq %rax,%k1
{evex} vmovups 0x80(%rax),%ymm0; {vex} vpdpbusd %xmm1,%xmm2,%xmm3; vpdpbusd %xmm1,%xmm2,%xmm3
vblendvps %ymm4,(%rax),%ymm2,%ymm1; blendvps %xmm0,%xmm1,%xmm2; vpbroadcastb %esi,%zmm16
vaddph %zmm1,%zmm2,%zmm3; tileloadd (%rax,%rbx,4),%tmm1; pclmulhqlqdq %xmm1,%xmm2
cmpltsd %xmm1,%xmm2; vpcmpnequb %ymm1,%ymm2,%k1; cvtsi2sdq (%rax),%xmm0; crc32b (%rax),%eax
flds (%rax); fldl (%rax); fldt (%rax); filds (%rax); fildl (%rax); fistpll (%rax); fisttps (%rax)
fsub %st,%st(1); fsubr %st,%st(1); fsub %st(1),%st; fsubp; fsubrp; fdivp %st,%st(2)
fdivr %st,%st(3); fucomp %st(1); fucomip %st(2),%st; fxch %st(3); fcmovbe %st(1),%st
fnstsw %ax; fnstenv (%rax); fbld (%rax); fxsave64 (%rax)
rep movsb; repnz scasb; repz cmpsq; rep stosl; lodsw; movsb %fs:(%rsi),%es:(%rdi)
addr32 rep movsl; outsb; insl; xlat; in (%dx),%al; out %eax,$0x80
lock xadd %eax,(%rbx); lock cmpxchg16b (%rax); xacquire lock incl (%rax); repz ret; bnd ret
notrack jmp *%rax; bnd jmp *0x10(%rip); lcall *(%rax); lretq; pushw $1; enter $8,$0; iretq
nop; xchg %ax,%ax; nopl (%rax); nopw 8(%rax,%rax,1); cs nopw 0x100(%rax,%rax,1); pause; endbr64
movabs $1,%rax; movabs 0x1122334455667788,%eax; mov 0x10,%eax; mov %fs:-8,%rax; mov (%eax),%ecx
mov %ah,%bl; shlb %cl,(%rax); shld %cl,%eax,(%rbx); movzbw (%rax),%cx; pushq $-1; int $0x80
"""
FORMS_32 = """
push %ebp; pusha; inc %eax; daa; aam $10; mov 0x1234,%eax; mov %eax,0xfffffff0(%ebx,%esi,8)
lea (%bx,%si),%ax; bound %eax,(%ebx); ljmp $8,$0x1000; call *0x1234; pushf; ret $8; les (%eax),%ebx
rep stosl; push %ds; fildll (%esp); vaddps (%eax),%ymm1,%ymm2; cmpxchg8b (%edi)
"""


def instructions(lines):
    return [line for line in lines if not re.fullmatch(r"L\d+:?", line)]


class RoundTrips(unittest.TestCase):
    def assert_same(self, original, made, lines):
        self.assertEqual(len(made), len(original))
        wrong = [(old, line, new) for old, new, line in zip(original, made, lines)
                 if old[0] != new[0] and meaning(old[1]) != meaning(new[1])]
        self.assertEqual(wrong[:10], [])

    def check(self, original, syntax, bits=64):
        """`original` has the bytes and objdump's text of each instruction."""
        folder = scratch(self)
        width = ("--bits", bits)
        listing = bare("\n".join(code for code, _ in original), "--to", syntax, *width)
        lines = instructions(listing)
        self.assertEqual([line for line in lines if re.match(r"\.byte|\(:byte", line)], [])
        back = to_hex("\n".join(listing), *width)
        self.assert_same(original, objdump_bytes(folder, back, bits), lines)
        if syntax != "ccl":
            self.assert_same(original, assemble(folder, listing, syntax, bits), lines)

    def test_every_distinct_instruction_of_libc(self):
        # objdump joins an fwait to the instruction after it; they are two.
        distinct = [row for row in dict(objdump(loaded_libc())).items() if row[0][:2] != "9b"]
        self.assertGreater(len(distinct), 50000)
        for syntax in ("intel", "att", "ccl"):
            with self.subTest(syntax):
                self.check(distinct, syntax)

    def test_forms_beyond_libc(self):
        for bits, forms, syntaxes in ((64, FORMS_64, ("intel", "att", "ccl")),
                                      (32, FORMS_32, ("intel", "att"))):
            folder = scratch(self)
            lines = re.split(r"; |\n", forms.strip())
            original = assemble(folder, lines, "att", bits)
            intel = [text for _, text in objdump(folder / "code.o", "-Mintel")]
            for written in (lines, [text for _, text in original], intel):
                with self.subTest(bits=bits, read=written[0]):
                    read = to_hex("\n".join(written), "--bits", bits)
                    self.assert_same(original, objdump_bytes(folder, read, bits), written)
            for syntax in syntaxes:
                with self.subTest(bits=bits, syntax=syntax):
                    self.check(original, syntax, bits)

    def test_branches_take_the_width_that_as_gives_them(self):
        lines = ["top:", "jne far", "jmp near", "loop top", "near:", *["nop"] * 121, "jl top",
                 "far:", "jg top", "call near", "lea rax, [rip+top]", "jrcxz far"]
        expected = [code for code, _ in assemble(
            scratch(self), [re.sub(r"\b(far|near)\b", r"\1_", line) for line in lines], "intel")]
        text = re.sub(r"\b(far|near)\b", r"\1_", "\n".join(lines))
        self.assertEqual(to_hex(text), expected)
        for syntax in ("att", "ccl"):
            self.assertEqual(to_hex("\n".join(bare(text, "--to", syntax))), expected)


class UnknownInstructions(unittest.TestCase):
    """APX, AVX10.2 and other recent extensions, as the assembler of binutils 2.46 encodes them."""
    CODES = [code for line in (SAMPLES / "newer.tsv").read_text().splitlines()
             for code in (line.split()[0], "90")]

    def check(self, rows, note):
        self.assertEqual([row["bytes"] for row in rows], self.CODES)
        for row in rows[::2]:
            self.assertRegex(row["text"], r"^\.byte ")
            self.assertIn("an unknown instruction", row[note])

    def test_translate_keeps_each_whole(self):
        result = jitglass_json("translate", input="".join(self.CODES))
        self.check(result["lines"], "comment")
        self.assertIn("an unknown instruction, of APX", result["warnings"][0])

    def test_disasm_keeps_each_whole(self):
        path = scratch(self) / "jit.dump"
        path.write_bytes(Jitdump().load("f", 0x10000, bytes.fromhex("".join(self.CODES))).data)
        self.check(jitglass_json("disasm", path, "f")["methods"][0]["instructions"], "note")

    def test_nothing_is_read_from_the_middle_of_what_does_not_decode(self):
        self.assertEqual(bare("f0 01 c8 ff f8 c3 e8 00 00"),
                         [".byte 0xf0, 0x01, 0xc8", ".byte 0xff, 0xf8", "ret",
                          ".byte 0xe8, 0x00, 0x00"])


class ClozureVectors(unittest.TestCase):
    def test_each_column_gives_the_other_two(self):
        rows = [line.split("\t") for line in (SAMPLES / "vectors.tsv").read_text().splitlines()]
        columns = dict(zip(("hex", "att", "ccl"), map(list, zip(*rows))))
        for source, lines in columns.items():
            text = "\n".join(lines)
            with self.subTest(source):
                self.assertEqual(to_hex(text), columns["hex"])
                self.assertEqual(bare(text, "--to", "att"), columns["att"])
                self.assertEqual(bare(text, "--to", "ccl"), columns["ccl"])

    def test_subprimitives(self):
        rows = [line.split() for line in (SAMPLES / "subprimitives.tsv").read_text().splitlines()]
        codes = ["ff1425" + int(slot, 16).to_bytes(4, "little").hex() for slot, _ in rows]
        forms = [f"(lisp-call  (@ {name}))" for _, name in rows]
        self.assertEqual(bare("\n".join(codes), "--to", "ccl"), forms)
        self.assertEqual(to_hex("\n".join(forms)), codes)

    def test_traps_and_other_forms_of_lisp(self):
        for code, form in (("4c8d2df9ffffff", "(recover-fn-from-rip)"),
                           ("cdc2", "(uuo-error-wrong-number-of-args)"),
                           ("cdf7", "(uuo-error-reg-not-fixnum (% arg_y))"),
                           ("cdd6c9", "(uuo-error-reg-not-tag (% arg_z) ($ #xC9))"),
                           ("cdc867", "(uuo-error-vector-bounds (% arg_z) (% arg_y))"),
                           ("ff242510500100", "(jmp (@ .SPFUNCALL))"),
                           ("ff142500100000", "(callq (@ #x1000))"),
                           ("88e3", "(movb (% ah) (% temp0.b))")):
            with self.subTest(form):
                self.assertEqual(bare(code + "c3", "--to", "ccl"), [form, "(retq)"])
                self.assertEqual(to_hex(form), [code])
                self.assertEqual(bare("\n".join(bare(form)), "--to", "ccl"), [form])
