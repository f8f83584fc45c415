"""AArch64 code as text: decoded against objdump, and read back from pasted listings."""
import collections
import random
import re
import struct
import unittest

from harness import FIXTURES, aarch64, guest, jitglass, jitglass_json, run, scratch

LISTINGS = FIXTURES / "translate" / "aarch64"
NUMBER = r"(?<![\w.])-?(?:\d+\.\d+(?:e[-+]\d+)?|0x[0-9a-f]+|\d+)(?![\w.])"
SAME_CONDITIONS = {"cs": "hs", "cc": "lo"}


def plain(text):
    """Without what is a matter of taste: the base and sign of numbers, and some spellings."""
    mnemonic, _, operands = re.sub(r"\s*(//|<).*", "", text).replace("\t", " ").partition(" ")
    bits = 32 if operands.startswith("w") and "[" not in operands else 64
    operands = re.sub(r"\bL(?=\d)", "", operands).replace("#", "")
    operands = re.sub(r"\{v(\d+)(\.\w+)-v(\d+)\.\w+\}", lambda found: "{%s}" % ", ".join(
        f"v{n}{found[2]}" for n in range(int(found[1]), int(found[3]) + 1)), operands)
    operands = re.sub(NUMBER, lambda found: str(
        float(found[0]) if "." in found[0] else
        int(found[0], 16 if "x" in found[0] else 10) % 2**bits), operands)
    return re.sub(r"\b(cs|cc)$", lambda found: SAME_CONDITIONS[found[0]],
                  mnemonic) + " " + re.sub(r"\b(cs|cc)$", lambda found: SAME_CONDITIONS[found[0]],
                                           operands.replace(", 0]", "]").replace(" ", ""))


def objdump(path, *options):
    """(word, text) of each instruction."""
    text = run(aarch64.tool("objdump"), "-z", *options, path).stdout
    return [(int(word, 16), rest) for word, rest in
            re.findall(r"^ *[0-9a-f]+:\t([0-9a-f]{8}) \t(.*)", text, re.MULTILINE)]


def ours(code):
    lines = jitglass("translate", "--arch", "aarch64", "--bare", input=code.hex(" ")).stdout
    return [line.strip() for line in lines.splitlines() if not line.endswith(":")]


def translate(listing, *options, **more):
    return jitglass("translate", *options, input=listing, **more).stdout


class Decoding(unittest.TestCase):
    def compare(self, words):
        """The words that are said to be unknown, with objdump's texts."""
        path = scratch(self) / "code"
        path.write_bytes(struct.pack(f"<{len(words)}I", *words))
        theirs, mine = objdump(path, "-D", "-b", "binary", "-m", "aarch64"), ours(path.read_bytes())
        self.assertEqual((len(theirs), len(mine)), (len(words), len(words)))
        unknown, wrong = {}, {}
        for index, ((word, expected), text) in enumerate(zip(theirs, mine)):
            text = re.sub(r", \.$", f", {4 * index}", text)
            if text.startswith(".word"):
                unknown[word] = expected
            elif plain(text) != plain(expected):
                wrong[expected.split()[0]] = f"{word:08x} is {expected}, not {text}"
        self.assertFalse(wrong, "\n".join(wrong.values()))
        return unknown

    def test_all_of_the_c_library(self):
        libc = next(guest.root().rglob("libc.so.6"))
        counts = collections.Counter(word for word, _ in objdump(libc, "-d"))
        unknown = self.compare(list(counts))
        self.assertGreater(counts.total(), 250_000)
        self.assertEqual([text for text in unknown.values()
                          if not re.search(r"\b[zp]\d|^cnt[bhwd]\b|^(cpyf?|set)[pme]\b", text)], [])
        missed = sum(counts[word] for word in unknown)
        print(f"{missed} of {counts.total()} instructions are unknown, of SVE and of FEAT_MOPS")

    def test_the_extensions_that_capstone_lacks(self):
        source = (FIXTURES.parents[1] / "src" / "arch" / "aarch64" / "extensions.c").read_text()
        fields, words = random.Random(1), []
        for mask, value in re.findall(r"\{(0x\w{8}), (0x\w{8}), ", source):
            free = ~int(mask, 16) & 0xffffffff
            fillings = [0, free, *(fields.getrandbits(32) & free for _ in range(40))]
            words += {int(value, 16) | filling for filling in fillings}
        self.assertGreater(len(words), 1500)
        self.assertEqual(self.compare(words), {})

    def test_what_is_no_instruction_says_so(self):
        done = jitglass("translate", "--arch", "aarch64", input="e0 e3 18 25 ff ff ff ff c0 03")
        self.assertRegex(done.stdout, r"(?s)\.word 0x2518e3e0 .*SVE.*\.word 0xffffffff .*newer"
                                      r".*\.byte 0xc0, 0x03 .*cut off")


class Listings(unittest.TestCase):
    def read(self, listing, *options):
        result = jitglass_json("translate", "--explain", *options, input=listing)
        self.assertEqual((result["arch"], result["warnings"]), ("aarch64", []))
        return [row for row in result["lines"] if row["kind"] == "instruction"]

    def explained(self, listing, *options):
        return {row["text"]: row["explanation"] for row in self.read(listing, *options)}

    def test_the_listings_of_objdump_assemble_to_their_bytes(self):
        folder = scratch(self)
        code = aarch64.assemble(folder, (LISTINGS / "mixed.s").read_text())
        for options in ([], ["--no-show-raw-insn"]):
            listing = run(aarch64.tool("objdump"), "-d", *options, folder / "a.o").stdout
            self.assertEqual(len(self.read(listing)), len(code) // 4)
            self.assertEqual(aarch64.assemble(scratch(self), translate(listing, "--bare")), code)
        self.assertEqual(aarch64.assemble(scratch(self), translate(
            (LISTINGS / "mixed.s").read_text(), "--bare")), code)

    def test_each_mnemonic_of_the_c_library_is_read_from_text_alone(self):
        libc = next(guest.root().rglob("libc.so.6"))
        lines = {text.split()[0]: f"{4 * index:x}:\t{text}"
                 for index, (_, text) in enumerate(objdump(libc, "-d"))
                 if not re.search(r"\b[zp]\d|^cnt[bhwd]\b|^(cpyf?|set)[pme]\b", text)}
        self.assertGreater(len(lines), 150)
        result = jitglass_json("translate", "--arch", "aarch64", input="\n".join(lines.values()),
                               status=None)
        self.assertEqual([row["error"] for row in result["lines"] if row["kind"] == "error"], [])

    def test_jitdisasm(self):
        listing = (LISTINGS / "jitdisasm.txt").read_text()
        said = self.explained(listing)
        for text, explanation in {
            "stp x29, x30, [sp, #-0x20]!": "[sp - 0x20] = x29, x30; sp = sp - 0x20",
            "ldr w2, [x0, #8]": "w2 = [x0 + 8]; x0 is argument 1",
            "b.hs G_M000_IG04": "if w1 >= w2 (unsigned), go to G_M000_IG04; bounds check",
            "ldr w0, [x0, w1, uxtw #2]": "w0 = [x0 + (unsigned w1 << 2)]",
            "movk x1, #0xffff, lsl #32": "x1 = 0xffff7b4a1c30, now whole",
            "ldr d16, RWD00": "d16 = [RWD00]",
            "ldr wzr, [x19]": "null check",
            "ldaddal w1, w2, [x19]": "atomically add w1 to [x19]; w2 = the old value",
            "bl CORINFO_HELP_ASSIGN_REF": "write barrier",
            "bl CORINFO_HELP_RNGCHKFAIL": "throws IndexOutOfRangeException",
            "ret": "return",
        }.items():
            self.assertIn(explanation, said[text])
        self.assertEqual(self.explained(listing.replace("\n", "\r\n")), said)
        self.assertEqual(list(self.explained(listing.split("G_M000_IG01:")[1].split("\n", 1)[1])),
                         list(said))

    def test_gdb(self):
        said = self.explained((LISTINGS / "gdb.txt").read_text())
        self.assertEqual(said["b.le L28"], "if w0 <= 1 (signed), go to L28")
        self.assertIn("w1 = [0xaaaaaaac0030]", said["ldr w1, [x1, #0x30]"])

    def test_text_alone_has_no_bytes(self):
        self.assertEqual([row["bytes"] for row in self.read("add x0, x0, #1\nd65f03c0 ret")],
                         [None, "c0035fd6"])
        done = jitglass("translate", "--to", "hex", input="add x0, x0, #1", status=1)
        self.assertIn("not assembled", done.stderr)

    def test_bytes_in_their_order(self):
        for listing, expected in (
            ("0000ffff3d621db4 fd030091   mov x29, sp\n0000ffff3d621db8 c0035fd6   ret",
             ["mov x29, sp", "ret"]),
            ("; 5C:       AA0A40F9         LDR R0, [CFP, #16]\n"
             "; 60:       40010B8B         ADD NL0, R0, R1",
             ["ldr x10, [x21, #0x10]", "add x0, x10, x11"]),
        ):
            self.assertEqual([row["text"] for row in self.read(listing)], expected)

    def test_bytes_outrank_the_text(self):
        done = jitglass("translate", "--bare", input="0: 91000420 add x5, x1, #1")
        self.assertEqual(done.stdout.strip(), "add x0, x1, #1")
        self.assertIn("disagree", done.stderr)

    def test_bad_lines_are_named(self):
        for line, problem in (("mov eax, 1", "'eax' is no register"), ("ldr x0, [x1", "']'"),
                              ("ptrue p0.s", "of SVE"),
                              ("frob x0", "unknown instruction"), ("add x0", "does not take"),
                              ("add x0, x1, x2, lsl #99", "from 0 to 63")):
            done = jitglass("translate", "--arch", "aarch64", input=line, status=1)
            self.assertIn(problem, done.stderr)

    def test_options_that_do_not_fit_the_cpu(self):
        listing = (LISTINGS / "jitdisasm.txt").read_text()
        for options, problem in ((["--arch", "x86-64"], "ARM64 code, not x86-64"),
                                 (["--to", "att"], "no syntax named att"),
                                 (["--from", "intel"], "no syntax named intel")):
            self.assertIn(problem, jitglass("translate", *options, input=listing, status=2).stderr)

    def test_other_work_does_not_load_the_decoder(self):
        for listing, loads in (("lea eax, [rdi+rsi]\nret", False), ("add x0, x0, x1", True)):
            done = jitglass("translate", input=listing, env={"LD_DEBUG": "files"})
            self.assertEqual("libcapstone" in done.stderr, loads)
