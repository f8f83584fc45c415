"""`translate` on the listings of each tool: its columns, numbers, platform and convention."""
import functools
import re
import tempfile
import unittest
from pathlib import Path

from harness import FIXTURES, dotnet, jitglass, jitglass_json, require, run, scratch
from harness.listings import (SAMPLES, assemble, bare, entries, meaning, objdump_bytes, to_hex,
                              translate)


def sample(name):
    return (SAMPLES / "layouts" / f"{name}.txt").read_text()


def explanations(listing, *options):
    return "\n".join(row["explanation"] or "" for row in entries(listing, "--explain", *options))


class Case(unittest.TestCase):
    def read(self, listing, *options, warning=None):
        """The result, which must have just that warning, or none."""
        result = jitglass_json("translate", *options, input=listing)
        self.assertEqual(len(result["warnings"]), bool(warning), result["warnings"])
        if warning:
            self.assertIn(warning, result["warnings"][0])
        return result

    def code(self, listing, *options, **expected):
        return [row["text"] for row in self.read(listing, *options, **expected)["lines"]
                if row["kind"] in ("instruction", "data")]


class Numbers(Case):
    def test_benchmarkdotnet_is_hex(self):
        self.assertEqual(self.code(sample("bare-hex")),
                         ["sub rsp, 0x20", "mov rax, [rcx+0x18]", "xor edx, edx", "inc edx",
                          "cmp edx, 0x64", "jl M00_L00", "add rsp, 0x20", "ret"])
        self.assertEqual(len("".join(to_hex(sample("bare-hex")))), 2 * 22)

    def test_benchmarkdotnet_with_addresses_and_names(self):
        code = self.code("""
            ## .NET 9.0.1 (9.0.124.61010), X64 RyuJIT AVX-512F+CD+BW+DQ+VL
            ; Bench.Silo.Fill(Int32)
                   7FF9CD18A120 imul      ecx,edx,3E8
                   7FF9CD18A126 mov       rcx,offset MT_Bin<System.Int32, Silo+Grain>
                   7FF9CD18A130 call      qword ptr [7FF99781F9D8]; Bench.Silo.Drain(Int32)
                   7FF9CD18A136 jmp       near ptr 00007FF9CD18A120""")
        self.assertEqual(code, [
            "imul ecx, edx, 0x3e8", 'mov rcx, "MT_Bin<System.Int32, Silo+Grain>"',
            "call qword ptr [0x7ff99781f9d8]", "jmp L0"])

    def test_a_fragment_shows_its_base_or_is_said_not_to(self):
        for listing, number, warning in (
            ("sub rsp,20\njne short M01_L02", "0x20", None),
            ("sub       rsp,20\nmov       [rbp-0C],edi", "0x20", None),
            ("sub       rsp,20\nret", "0x20", "read as hex, and --radix 10"),
            ("sub rsp,20\nimul eax,edi,3E8", "0x20", "read as hex, and --radix 10"),
            ("sub rsp,20\nret", "0x14", "read as decimal, and --radix 16"),
            ("sub rsp,20\nmov eax,0x1", "0x14", None),
            ("push      rbx\npush      rbp\nsub       rsp, 20", "0x14", None),
            ("sub rsp, 20", "0x14", None),
            ("sub      rsp, 20\njmp      SHORT G_M000_IG03", "0x14", None),
        ):
            with self.subTest(listing):
                self.assertIn(f"sub rsp, {number}", self.code(listing, warning=warning))
        self.assertEqual(self.code("sub rsp,20", "--radix", 16), ["sub rsp, 0x20"])
        self.assertEqual(self.code("sub       rsp,20", "--radix", 10), ["sub rsp, 0x14"])

    def test_each_part_of_a_paste_has_its_own_base_and_mode(self):
        rows = self.read("## .NET Framework 4.8 (4.8.9181.0), X86 LegacyJIT\n push ebp\n ret 10\n"
                         "## .NET 8.0.4 (8.0.424.16909), X64 RyuJIT\n push rbp\n ret 10\n"
                         "G_M000_IG01:\n ret 10")["lines"]
        self.assertEqual([row["bytes"] for row in rows if row["bytes"]],
                         ["55", "c21000", "55", "c21000", "c20a00"])

    def test_a_function_from_another_tool_keeps_its_own_base(self):
        report = "## .NET 8.0.4 (8.0.424.16909), X64 RyuJIT AVX2\n"
        bench = "; Bench.Sum()\n   sub       rsp,20\n%s   ret\n; Total bytes of code 5\n"
        others = ("; Assembly listing for method C:M():int (FullOpts)\nG_M000_IG01:\n"
                  "   sub      rsp, 40\n; Total bytes of code 4\n",
                  "```asm\nG_M000_IG01:\n   sub      rsp, 40\n```\n",
                  "Program:Sum():int (FullOpts):\n   sub      rsp, 40\n",
                  "square(int):\n        sub     rsp, 40\n")
        for other in others:
            for ours, warning in ((report + bench % "", None), (bench % "M00_L00:\n", None),
                                  (bench % "", "read as hex")):
                with self.subTest(other=other, ours=ours):
                    self.assertEqual(self.code(ours + other, warning=warning),
                                     ["sub rsp, 0x20", "ret", "sub rsp, 0x28"])
                    self.assertEqual(self.code(other + ours, warning=warning),
                                     ["sub rsp, 0x28", "sub rsp, 0x20", "ret"])

    def test_a_borrowed_label_does_not_make_numbers_hex(self):
        listing = "M00_L00:\n add rax, 16\n jl short M00_L00\n"
        self.assertIn("add rax, 0x10", self.code(listing + " mov rcx, [rax+0x10]"))
        self.assertIn("add rax, 0x10", self.code(listing, warning="read as decimal"))
        self.assertIn("add rax, 0x16",
                      self.code(listing.replace("add", "add      "), warning="read as hex"))

    def test_each_side_of_a_diff_has_its_own_base(self):
        for old, new, warning in (("", "", "read as hex"),
                                  ("", "+G_M000_IG01:\n", "read as hex"),
                                  ("-M00_L00:\n", "", None),
                                  ("-M00_L00:\n", "+G_M000_IG01:\n", "read as hex")):
            with self.subTest(old=old, new=new):
                self.assertEqual(self.code(f"{old}{new}-   sub       rsp,28\n"
                                           "+   sub      rsp, 40\n", warning=warning),
                                 ["sub rsp, 0x28"] * 2)

    def test_the_cut_offsets_of_old_benchmarkdotnet_are_pointed_out(self):
        self.read("M00_L00:\n mov [rbp+0FFFC],eax", warning="[rbp-4] as [rbp+0FFFC]")


class NumberedLabels(Case):
    def test_they_go_where_as_takes_them(self):
        att = ["1: dec %ecx", "jz 1f", "jmp 1b", "1:", "lea 1b(%rip),%rax", "call 21f", "jne 1b",
               "21: ret"]
        intel = ["xor eax, eax", "1: add eax, ecx", "loop 1b", "jmp 2f", "nop", "2: ret"]
        for syntax, lines in (("att", att), ("intel", intel)):
            expected = [code for code, _ in assemble(scratch(self), lines, syntax)]
            with self.subTest(syntax):
                self.read("\n".join(lines))
                for to in ("intel", "att", "ccl"):
                    self.assertEqual(to_hex(translate("\n".join(lines), "--to", to)), expected)

    def test_objdump_has_addresses_that_look_the_same(self):
        self.assertEqual(self.code("0: nop\n1: jmp 1b <f+0x1b>"), ["nop", "jmp 0x1b"])
        self.assertEqual(self.code("1: nop\n2: jmp 1b\n1b: ret")[1], "jmp L26")

    def test_doubt_is_said(self):
        self.assertEqual(self.code("1: jmp 1b", warning="addresses or labels"), ["jmp L1_1"])
        self.assertIn("1f may be a number in hex, or a label",
                      entries("jmp 1f", "--from", "intel", status=1)[0]["error"])


class Platforms(Case):
    def test_a_heading_says_32_bit(self):
        self.assertEqual(self.code(sample("32-bit-heading")),
                         ["push ebp", "mov ebp, esp", "mov eax, [ebp+8]", "pop ebp", "ret 4"])
        for heading in ("; Emitting BLENDED_CODE for generic X86 - Windows",
                        "; Desktop CLR v4.7.3260.00 (clr.dll) on x86.",
                        "## .NET 10.0.1 (10.0.125.57005), X86 RyuJIT x86-64-v3",
                        "a.o:     file format elf32-i386"):
            with self.subTest(heading):
                result = self.read(f"{heading}\n inc eax")
                self.assertEqual((result["arch"], result["lines"][1]["bytes"]), ("x86", "40"))

    def test_a_fragment_that_looks_32_bit_is_read_so_and_said_to_be(self):
        for listing, codes in (("push ebp\npop ebp", ["55", "5d"]),
                               ("mov eax, [esp+4]\nret", ["8b442404", "c3"])):
            with self.subTest(listing):
                self.read(listing, warning="was read as 32-bit; --arch x86-64")
                self.assertEqual(to_hex(listing), codes)
                self.read(listing, "--arch", "x86")
        self.assertEqual(to_hex("mov eax, [esp+4]\nret", "--arch", "x86-64")[0], "678b442404")
        self.read("mov eax, [ecx]", warning="was read as 64-bit; --arch x86")

    def test_plain_hex_that_uses_esp_is_32_bit(self):
        result = self.read("55 89 e5 8b 45 08 5d c3", warning="was read as 32-bit")
        self.assertEqual(result["arch"], "x86")
        self.assertEqual(self.read("55 48 89 e5 5d c3 89 e5")["arch"], "x86-64")

    def test_aarch64_is_known_by_a_heading_or_by_its_instructions(self):
        arm64 = sample("other-processor")
        for listing, *options in (
            (arm64,), (arm64.split("\n", 2)[2],), ("ret", "--arch", "aarch64"),
            ("## .NET 8.0.4 (8.0.424.16909), Arm64 RyuJIT AdvSIMD\n nop",),
            ("0000ffff3d621db4 fd030091   mov x29, sp\n0000ffff3d621db8 c0035fd6   ret",),
            ("Instructions (size = 8)\n0x2c0100     0  f85c0050       ldur x16, [x2, #-64]",),
        ):
            with self.subTest(listing):
                result = jitglass_json("translate", *options, input=listing)
                self.assertEqual((result["arch"], result["warnings"]), ("aarch64", []))

    def test_another_cpu_is_refused_by_name(self):
        for cpu, listing, *options in (
            ("32-bit ARM", "push {r4, lr}\nadd r0, r0, r1\npop {r4, pc}"),
            ("RISC-V", "addi sp,sp,-16\nsd ra,8(sp)\nret"),
            ("IBM Z", "a.o:     file format elf64-s390\n 0: 07 fe  br %r14"),
            ("LoongArch", "; Emitting BLENDED_CODE for generic LOONGARCH64 - Unix\n nop"),
        ):
            with self.subTest(listing):
                done = jitglass("translate", *options, input=listing, status=2)
                self.assertEqual((done.stdout, len(done.stderr.splitlines())), ("", 1))
                self.assertIn(f"this is {cpu} code", done.stderr)

    def test_names_and_words_do_not_make_another_cpu(self):
        self.assertEqual(self.code("arm.o:     file format elf64-x86-64\nmov dword ptr [x1], 5"),
                         ["mov dword ptr [x1], 5"])

    def test_the_registers_of_apx_are_no_names(self):
        for line in ("mov rax, r16", "mov eax, [r31+8]", "call r17"):
            self.assertIn("register of APX", entries(line, status=1)[0]["error"])
        row, = entries("D55801C8   add      r16, r17")
        self.assertEqual((row["kind"], row["bytes"]), ("data", "d55801c8"))
        self.assertIn("add      r16, r17", row["comment"])


class Conventions(Case):
    def test_a_heading_or_a_tool_says_which(self):
        text = translate(sample("assumed-abi"), "--explain")
        self.assertTrue(text.startswith("; Windows x64: "))
        self.assertIn("rdx is argument 2", text)
        self.assertIn("r8 is argument 3", text)
        for abi, listing in (
            ("windows", "; Emitting BLENDED_CODE for X64 with AVX - Windows\n ret"),
            ("sysv", "; Emitting BLENDED_CODE for generic X64 + VEX on Unix\n ret"),
            ("windows", "## .NET Framework 4.8 (4.8.9181.0), X64 RyuJIT\n ret"),
            ("windows", "00007FF6A1B2100D  jne         main+2Ah (07FF6A1B21100h)"),
            ("windows", "x$ = 8\nint twice(int) PROC ; twice\n ret 0\nint twice(int) ENDP"),
            ("sbcl", sample("sbcl")), ("v8", sample("offset-column")),
            ("hotspot", "[Verified Entry Point]\n 0x00007f9245234747: push   %rbp"),
        ):
            with self.subTest(listing):
                self.assertEqual(self.read(listing, "--explain")["abi"], abi)

    def test_a_heading_says_nothing_of_the_next_tools_listing(self):
        listing = ("; Core CLR 9.0.124.61010 on %s\nC.M(Int32)\n    L0000: ret\n\n"
                   "Program:Add(int,int,int):int (FullOpts):\n       push     rbp\n"
                   "       lea      eax, [rdi+rsi]\n       add      eax, edx\n")
        for cpu in ("x64", "x86"):
            with self.subTest(cpu):
                self.read(listing % cpu, "--explain", warning="explained as System V")
                self.assertIn("rdx is argument 3", explanations(listing % cpu))

    def test_their_code_has_the_idioms_of_dotnet(self):
        for opening in ("; Core CLR 9.0.124.61010 on x64", "M00_L00:", "A:F() (FullOpts):"):
            self.assertIn("null check", explanations(f"{opening}\n cmp [rcx], ecx\n ret"))

    def test_a_guess_is_called_one(self):
        for title, listing in (("System V", "lea eax, [rdi+rsi]"), ("System V", "mov eax, edx"),
                               ("Windows x64", sample("bare-hex")),
                               ("Windows x64", "push rsi\nmov esi, edx")):
            with self.subTest(listing):
                result = self.read(listing, "--explain", warning="--abi")
                self.assertIsNone(result["abi"])
                self.assertRegex(result["convention"], rf"^{title} \(a guess.*--abi")
                self.assertEqual(self.read(listing, "--explain", "--abi", "sysv")["abi"], "sysv")

    def test_a_signature_numbers_only_what_it_settles(self):
        code = "\n lea rax, [rdi+rsi]\n lea rax, [rcx+rdx]"
        for abi, signature, expected in (
            ("sysv", "A:F(int,double,long):int:this (Tier1)",
             ["rdi is this", "rsi is argument 1", "rdx is argument 3"]),
            ("windows", "A:F(float,A+B):byte[] (FullOpts)", ["rdx is argument 2"]),
            ("sysv", "A:F(int,A+B,int) (FullOpts)",
             ["rdi is argument 1", "rsi is argument register 2", "rdx is argument register 3",
              "rcx is argument register 4"]),
            ("windows", "A:F(int):A+B:this (FullOpts)",
             ["rcx is this", "rdx is argument register 2"]),
            ("windows", "A:F[System.__Canon](int):int (FullOpts)",
             ["rcx is argument register 1", "rdx is argument register 2"]),
            ("sysv", "A:F(int,int):int (Tier1-OSR)", []),
        ):
            with self.subTest(signature):
                listing = f"; Assembly listing for method {signature}{code}"
                text = explanations(listing, "--abi", abi)
                self.assertEqual(re.findall(r"\w+ is [^;\n]+", text), expected)
        self.assertIn("rdx is argument register 2", explanations(sample("method-heading")))

    def test_the_middle_of_a_method_has_no_arguments(self):
        for listing in ("G_M000_IG04:\n mov eax, edi", "M00_L01:\n mov eax,ecx",
                        "L0010: mov eax, ecx", "@@ -9 +9 @@\n+ mov eax, edi"):
            self.assertNotIn("argument", explanations(listing))


class Columns(Case):
    def test_method_headings(self):
        self.assertEqual(self.code(sample("method-heading")),
                         ["ret", "mov eax, [rdx+8]", "ret", "lea eax, [rdi+rdi]", "ret"])
        self.assertEqual(to_hex("C`1[[System.Int32, mscorlib]].M()\n L0000: jmp short L0003\n"
                                " L0002: nop\n L0003: ret\nC+<>c.<M>b__0_0(Int32 ByRef)\n"
                                " L0000: nop\n L0001: je short L0010"),
                         ["eb01", "90", "c3", "90", "740d"])
        self.assertEqual(bare("L0000: nop\nL0001: jmp short L0000"), ["L0000:", "nop", "jmp L0000"])

    def test_compiler_explorer_with_cpp(self):
        self.assertEqual(self.code("int twice<int>(int):     # @int twice<int>(int)\n"
                                   "  call    operator new(unsigned long)\n"
                                   "Bin::size() const:\n  jmp     Bin::count() const"),
                         ["call operator new(unsigned long)", "jmp Bin::count() const"])

    def test_jitdisasm_with_bytes(self):
        self.assertEqual(self.code(sample("jitdisasm-bytes")),
                         ["xor eax, eax", "xor edx, edx", "lock cmpxchg [rdi], rdx", "ret"])
        self.assertEqual(to_hex("F3  rep\n48AB  stosq\n0F1F40000F1F840000000000 align [12 bytes]"),
                         ["f348ab", "0f1f4000", "0f1f840000000000"])

    def test_the_names_that_msvc_makes_up(self):
        self.assertEqual(self.code("lea     rcx, OFFSET FLAT:`string'\n"
                                   "lea     rcx, OFFSET FLAT:const Shape::`vftable'\n"
                                   "mov     DWORD PTR `int next(void)'::`2'::n, eax\n"
                                   "call    `vector constructor iterator'   ; it's new"),
                         ["lea rcx, [rip+\"`string'\"]", "lea rcx, [rip+const Shape::`vftable']",
                          "mov [`int next(void)'::`2'::n], eax",
                          "call \"`vector constructor iterator'\""])

    def test_old_benchmarkdotnet_has_bytes(self):
        self.assertEqual(self.code("""
            ## .NET Core 3.1.2 (CoreCLR 4.700.20.6602, CoreFX 4.700.20.6702), X64 RyuJIT
            ; Bench.Sum()
                   7FFD5B3A1230 4883EC28             sub       rsp,28
                   7FFD5B3A1234 C3                   ret"""), ["sub rsp, 0x28", "ret"])

    def test_question_marks_are_no_code(self):
        self.assertEqual(self.code("00007FFB5A3C0F31 48 83 EC 30          sub         rsp,30h\n"
                                   "00007FFB5A3C0F35 06                   ?? ??????\n"
                                   "00007FFB5A3C0F36 ??                   ?? ??????\n"
                                   "00007FFB5A3C0F37  ?? ??????", warning="shown as data"),
                         ["sub rsp, 0x30", ".byte 0x06"])

    def test_the_short_forms_of_ryujit(self):
        forms = {"movzx    rax, al": "movzx eax, al",
                 "vmovmskps rax, xmm0": "vmovmskps eax, xmm0",
                 "vshufpd  xmm0, xmm1, 0": "vshufpd xmm0, xmm0, xmm1, 0",
                 "vpblendvb xmm0 xmm0, xmm3, xmm2": "vpblendvb xmm0, xmm0, xmm3, xmm2",
                 "vextracti128 xmm0, ymm0": "vextracti128 xmm0, ymm0, <lane not shown>",
                 "vcvtpd2ps ymm0, ymmword ptr [rsp]": "vcvtpd2ps xmm0, ymmword ptr [rsp]",
                 "vmovd    qword ptr [r15], xmm0": "vmovq qword ptr [r15], xmm0",
                 "vpcmpgtub k1, zmm0, zmm1": "vpcmpnleub k1, zmm0, zmm1",
                 "vpmovwb  zmm0, zmm1": "vpmovwb ymm0, zmm1",
                 "vpslld   zmm0, zmm1, zmm2": "vpslld zmm0, zmm1, xmm2",
                 "vpaddd   zmm0 {k1}{z}, zmm1, dword ptr [rax] {1to16}":
                     "vpaddd zmm0{k1}{z}, zmm1, dword ptr [rax]{1to16}"}
        self.assertEqual(self.code("G_M000_IG02:\n" + "\n".join(forms)), list(forms.values()))

    def test_v8(self):
        self.assertEqual(self.code(sample("offset-column")),
                         ["push rax", "sub rsp, 8", "mov rsp, rbp", "pop rbp", "ret"])
        self.assertEqual(self.code("000002A1B0C04A62    62  33c0           xorl rax,rax"),
                         ["xor eax, eax"])
        self.assertEqual(self.code("REX.W movq rbx,[rcx-0x8]\nmovzxbl rax,[rbx+0x7]\n"
                                   "testb rcx,0x1\nretl"),
                         ["mov rbx, [rcx-8]", "movzx eax, byte ptr [rbx+7]", "test cl, 1", "ret"])
        self.assertEqual(self.code("0x401000  41 50  push r8"), ["push r8"])

    def test_v8_without_its_addresses(self):
        self.assertEqual(self.code("  14  50                   push rax\n"
                                   "  15  4883ec08             REX.W subq rsp,0x8\n"
                                   "  19  ebf9                 jmp 0x7f10a3f86394  <+0x14>"),
                         ["push rax", "sub rsp, 8", "jmp L0"])

    def test_sbcl(self):
        self.read(sample("sbcl"))
        self.assertEqual(bare(sample("sbcl")),
                         ["test rdx, rdx", "je L0", "shl rdx, 1", "L0:", "mov rsp, rbp", "clc",
                          "pop rbp", "ret"])
        self.assertEqual(self.code("; C6:       E8F551DCFF       CALL #x52A33AC0  ; #<FUNCTION F>\n"
                                   "; CB: L9:   CC4C             INT3 76\n"
                                   "; CD:       20               BYTE #X20        ; R8(d)"),
                         ["call 0x52a33ac0", "int3", ".byte 0x4c", ".byte 0x20"])

    def test_visual_studio(self):
        self.assertEqual(self.code(r"""
            --- C:\src\Silo.cs -----------------------------------------
                12:     {
            00007FFC23C60D30 48 83 EC 28          sub         rsp,28h
                13:         int add = Count(grain);
            00007FFC23C60D34 E8 2F F9 FF FF       call        CLRStub[Prestub]@7f (07FFC23C60668h)
                    default:
                    if (add > 2)
            00007FFC23C60D39 7E F5                jle         Silo.Fill() (07FFC23C60D30h)
                    }"""), ["sub rsp, 0x28", "call 0x7ffc23c60668", "jle L0"])
        self.assertEqual(self.code("00411A2E  mov         dword ptr [count],0Ah\n"
                                   "00411A35  push        ebp\n"
                                   "00411A36  jne         main+1Eh (0411A2Eh)", warning="32-bit"),
                         ["mov dword ptr [count], 0xa", "push ebp", "jne L0"])

    def test_old_visual_studio_has_unsigned_displacements(self):
        self.assertEqual(self.code("mov         eax,dword ptr [rbp+FFFFFF78h]"),
                         ["mov eax, [rbp-0x88]"])

    def test_sos_names_an_operand(self):
        row, = entries("mov ecx,0D3060h (MT: Silo)")
        self.assertEqual((row["text"], row["comment"]), ("mov ecx, 0xd3060", "MT: Silo"))

    def test_old_hsdis_pads_with_data32(self):
        self.assertEqual(self.code("0x00007f3c8d11a2cc: data32 data32 xchg %ax,%ax"),
                         ["xchg ax, ax"])

    def test_hsdis_and_perfasm(self):
        code = self.code("""
            Compiled method (c2)      57    7       4       Silo::fill (23 bytes)
             main code      [0x00007f3e74ec7980,0x00007f3e74ec7ac0] = 320
            [Disassembling for mach='i386:x86-64']
            [Verified Entry Point]
              # parm0:    rsi       = int
              0.19%  \u2197  0x00007f3e74ec7980:   sub    $0x18,%rsp   ;*synchronization entry
                     \u2502                                            ; - Silo::fill@-1 (line 4)
                     \u2502  0x00007f3e74ec7987:   data16 data16 xchg %ax,%ax
             12.50%  \u2570  0x00007f3e74ec798b:   jne    0x00007f3e74ec7980
            [Exception Handler]
              0x00007f3e74ec798d:   hlt
            [/Disassembly]
            Oops:
              0x00007f3e74ec7ad8:   0x00000007ffe2a1b0 a 'java/lang/Class'""")
        self.assertEqual(code, ["sub rsp, 0x18", "xchg ax, ax", "jne L0", "hlt"])


class Diffs(Case):
    def test_changed_lines_keep_their_marks(self):
        self.read(sample("diff-marks"))
        self.assertEqual(bare(sample("diff-marks"), "--to", "att"),
                         [" push %rbx", "-sub $0x48,%rsp", "+sub $0x38,%rsp", " xor %eax,%eax"])
        self.assertEqual([row["change"] for row in entries(sample("diff-marks"), "--bare")],
                         [None, "removed", "added", None])

    def test_the_default_format_of_diff(self):
        folder = scratch(self)
        (folder / "a").write_text("push rbx\nmov eax, 1\nnop\nret\n")
        (folder / "b").write_text("push rbx\nmov eax, 2\nnop\nret\nint3\n")
        listing = run("sh", "-c", 'diff "$0/a" "$0/b"; true', folder).stdout
        for paste in (listing, "diff -r x/a y/a\n" + listing, f"```diff\n{listing}```",
                      re.sub(r"(?m)^(?=.)", "> ", listing)):
            with self.subTest(paste):
                self.assertEqual(to_hex(paste), ["-b801000000", "+b802000000", "+cc"])
        self.assertEqual(bare("> 31c0\n> 90"), ["xor eax, eax", "nop"])

    def test_each_side_has_its_own_labels_and_distances(self):
        lines = ["-G_M1_IG02:  ;; size=4", "+G_M1_IG02:  ;; size=3", "-    inc      eax",
                 "+    nop", "-    jne      SHORT G_M1_IG02",
                 "+    je       SHORT G_M1_IG02", "     ret"]
        for listing in ("\n".join(lines), "\n".join("> " + line for line in lines),
                        "--- a/old.asm\n+++ b/new.asm\n@@ -1,4 +1,4 @@\n" + "\n".join(lines)):
            with self.subTest(listing):
                self.assertEqual(to_hex(listing), ["-ffc0", "+90", "-75fc", "+74fd", "c3"])
        self.assertEqual(bare("```diff\n-e8\n+90\n c3"), ["-.byte 0xe8", "+nop", " ret"])


@functools.cache
def jit_listing(version, with_bytes):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "jit.txt"
        run(*dotnet.command(version, dotnet.build(SAMPLES / "Shapes.cs")),
            env={"DOTNET_TieredCompilation": "0", "DOTNET_JitDisasm": "Shapes:*",
                 "DOTNET_JitStdOutFile": str(log),
                 "DOTNET_JitDisasmWithCodeBytes": str(with_bytes)})
        return log.read_text()


class RealListings(Case):
    def check_bytes(self, listing, pattern):
        """The lines that match give just the bytes that they carry."""
        printed = {number: match[1].lower() for number, line in enumerate(listing.split("\n"), 1)
                   if (match := re.match(pattern, line))}
        self.assertGreater(len(printed), 100)
        rows = self.read(listing)["lines"]
        self.assertEqual("".join(row["bytes"] or "" for row in rows if row["line"] in printed),
                         "".join(printed.values()))
        self.assertEqual([row for row in rows
                          if row["kind"] == "instruction" and row["line"] not in printed], [])
        return rows

    def test_jitdisasm_with_bytes(self):
        for version in dotnet.VERSIONS:
            with self.subTest(version):
                rows = self.check_bytes(jit_listing(version, 1), r" {7}([0-9A-F]+) ")
                self.assertIn("lock cmpxchg [rdi], rsi", [row["text"] for row in rows])

    def test_jitdisasm_without_bytes_means_the_same(self):
        # Padding, addresses, and what the JIT's text does not say.
        left_open = r"\balign\b|reloc|\bcall\b|jmp|0x\w{8}|vextract|vinsert|vmovd"

        def meanings(listing):
            rows = [row for row in self.read(listing)["lines"] if row["kind"] == "instruction"
                    and not re.search(left_open, row["input"])]
            judged = objdump_bytes(scratch(self), [row["bytes"] for row in rows])
            return [meaning(text) for _, text in judged]

        for version in dotnet.VERSIONS:
            with self.subTest(version):
                self.assertEqual(meanings(jit_listing(version, 0)),
                                 meanings(jit_listing(version, 1)))

    def test_hidden_arguments_of_real_methods(self):
        methods = re.split(r"(?=; Assembly listing)", jit_listing(dotnet.NEWEST, 0))

        def claims(name):
            method, = (text for text in methods if f"Shapes:{name}" in text.split("\n")[0])
            return re.findall(r"\w+ is ((?:this|argument)[^;\n]*)", explanations(method))

        self.assertEqual(sorted(claims("Scale")), ["argument 2", "this"])
        for name in ("Make", "Wrap"):
            self.assertEqual(set(claims(name)), {"argument register 1", "argument register 2"})

    def test_node(self):
        listing = run(require("node"), "--print-opt-code", "--no-concurrent-recompilation",
                      SAMPLES / "shapes.js").stdout
        rows = self.check_bytes(listing, r"0x\w+ +\w+  ([0-9a-f]+) +(?!jump table| )[a-zA-Z]")
        table = [int(word, 16) for word in re.findall(r"(\w+) +jump table entry", listing)]
        self.assertTrue(table)
        self.assertEqual([int(row["text"].split()[1], 16) for row in rows if row["kind"] == "data"],
                         table)
        cut = re.sub(r"(?m)^0x\w+(?= +\w+  \w+ +[a-zA-Z])", "", listing)
        self.assertNotEqual(cut, listing)
        self.assertEqual(to_hex(cut), to_hex(listing))

    def test_node_with_other_kinds_of_code(self):
        for options in (("--print-regexp-code", "--no-regexp-tier-up"),
                        ("--print-code", "--always-sparkplug")):
            with self.subTest(options):
                listing = run(require("node"), *options, "-e", '/a+[b-d]x/.test("aabx")').stdout
                listing = "Instructions".join(listing.split("Instructions")[:3])
                first = re.search(r"(?m)^0x\w+ +0  (\w+) ", listing)[1]
                self.assertEqual(to_hex(listing)[0], first)

    def test_sbcl(self):
        listing = run(require("sbcl"), "--script", SAMPLES / "shapes.lisp").stdout
        for row in self.check_bytes(listing, r"; +[0-9A-F]+: +(?:L\d+: +)?([0-9A-F]+) "):
            if row["kind"] == "instruction":
                self.assertTrue(row["address"].endswith(row["input"].split()[1][:-1].lower()))
            if target := re.search(r" (?:J\w+|CALL) (L\d+|#x\w+)", row["input"]):
                if row["kind"] == "instruction":
                    self.assertEqual(row["text"].split()[1].lower(),
                                     target[1].replace("#", "0").lower())

    def test_hotspot_in_hex(self):
        folder = scratch(self)
        run(require("javac"), "-d", folder, FIXTURES / "jits" / "Hot.java")
        log = run(require("java"), "-XX:+UnlockDiagnosticVMOptions", "-Xbatch", "-cp", folder,
                  "-XX:CompileCommand=print,Hot::hot", "Hot", input="").stdout
        printed = re.findall(r"^ +0x\w+: ([0-9a-f]{2}[0-9a-f| ]*)$", log, re.M)
        if not printed:
            self.skipTest("this Java has hsdis")
        self.assertEqual("".join(to_hex(log)), re.sub("[ |]", "", "".join(printed)))
