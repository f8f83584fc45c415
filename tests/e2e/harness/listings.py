"""Running `translate`, and binutils as the judge of its results."""
import re

from harness import FIXTURES, jitglass, jitglass_json, require, run

SAMPLES = FIXTURES / "translate"


def translate(listing, *options, **expected):
    return jitglass("translate", *options, input=listing, **expected).stdout


def bare(listing, *options):
    return translate(listing, "--bare", *options).splitlines()


def to_hex(listing, *options):
    """Each instruction's bytes, without spaces."""
    return translate(listing, "--to", "hex", *options).replace(" ", "").splitlines()


def entries(listing, *options, **expected):
    return jitglass_json("translate", *options, input=listing, **expected)["lines"]


def objdump(path, *options):
    """The bytes and the text of each instruction."""
    listing = run(require("objdump"), "-dz", "--insn-width=16", *options, path).stdout
    rows = (line.split("\t") for line in listing.splitlines())
    return [(row[1].replace(" ", ""), row[2]) for row in rows if len(row) == 3]


def objdump_bytes(folder, codes, bits=64):
    (folder / "code.bin").write_bytes(bytes.fromhex("".join(codes)))
    machine = "i386:x86-64" if bits == 64 else "i386"
    return objdump(folder / "code.bin", "-D", "-bbinary", "-m", machine)


def assemble(folder, lines, syntax, bits=64):
    """What GNU as makes of the lines, as objdump reads it."""
    heading = ".intel_syntax noprefix\n" if syntax == "intel" else ""
    source = heading + "\n".join(lines) + "\n"
    run(require("as"), f"--{bits}", "-o", folder / "code.o", input=source)
    return objdump(folder / "code.o")


def meaning(text):
    """objdump's text without what differs between two encodings of one instruction."""
    text = re.sub(r"#.*|\b(data16|rex\.\w+) |(?<![0-9a-f])0x0(?=\()", "", text)
    text = re.sub(r"^(j\w+|loop\w*|call|xbegin) +(0x)?[0-9a-f]+\b.*", r"\1", text.strip())
    text = re.sub(r"^(s[ah][lr]|ro[lr])(\w?) +\$0x1,", r"\1\2 ", text)
    text = text.replace("movabs $", "mov $")
    words = re.split(r"[ ,]+", text)
    return sorted(words) if words[0] == "xchg" else words
