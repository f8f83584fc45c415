"""Cores that an AArch64 kernel wrote: of Mono, of Java, and of a small JIT's host."""
import struct

from . import FIXTURES, built, guest, mono, require, run

SOURCES = FIXTURES / "aarch64"
SECRET = 0x5EC12E7B0A7D1357
CODE_ADDRESS = 0x10000000

SCRIPT = f"""
ulimit -c unlimited
./host
export MONO_DEBUG=no-gdb-backtrace SECRET={SECRET}
# start NAME [OPTION]: its input is descriptor 3.
start() {{
    mkfifo /tmp/$1
    mono-sgen $2 $1.exe </tmp/$1 >/out/$1.txt &
    exec 3>/tmp/$1
    await /out/$1.txt ready
}}
finish() {{
    grep . /proc/$!/task/*/comm >/out/$1.threads
    dump $!
    mv /out/mono-sgen.core /out/$1.core
}}
start Target --jitmap
echo shapes >&3
await /out/Target.txt 'done shapes'
finish Target
mv /tmp/perf-*.map /out/Target.map
start Corners
finish Corners
"""


def tool(name):
    return require(f"aarch64-linux-gnu-{name}")


def assemble(folder, source):
    """The bytes of the code."""
    run(tool("as"), "-march=armv8.6-a+crypto+sha3+fp16+memtag+sve", "-o", folder / "a.o",
        input=source)
    run(tool("objcopy"), "-O", "binary", "-j", ".text", folder / "a.o", folder / "a.bin")
    return (folder / "a.bin").read_bytes()


def relabel(core):
    """Makes an x86-64 core say that it is of AArch64, whose threads have more registers."""
    with open(core, "r+b") as file:
        head = file.read(4096)
        table, = struct.unpack_from("<Q", head, 32)  # the notes come first
        offset, _, _, size = struct.unpack_from("<4Q", head, table + 8)
        file.seek(offset)
        old, new = file.read(size), b""
        while old:
            name, body, kind = struct.unpack_from("<3I", old)
            start = 12 + (name + 3) // 4 * 4
            end, more = start + (body + 3) // 4 * 4, 56 * (kind == 1)
            new += struct.pack("<3I", name, body + more, kind) + old[12:end] + bytes(more)
            old = old[end:]
        offset = file.seek(0, 2)
        file.write(new)
        file.seek(table + 8)
        file.write(struct.pack("<4Q", offset, 0, 0, len(new)))
        file.seek(18)
        file.write(struct.pack("<H", 183))


def build_host(folder):
    run(tool("as"), "-o", "jitted.o", SOURCES / "jitted.s", cwd=folder)
    run(tool("ld"), "-N", f"-Ttext={CODE_ADDRESS:#x}", "-e", "described", "-o", "jitted.elf",
        "jitted.o", cwd=folder)
    run(tool("objcopy"), "-O", "binary", "jitted.elf", "jitted.bin", cwd=folder)
    run(require("clang"), "-target", "aarch64-linux-gnu", "-ffreestanding", "-O1", "-g", "-c",
        "-mbranch-protection=pac-ret", "-fasynchronous-unwind-tables", SOURCES / "host.c",
        cwd=folder)
    run(tool("ld"), "--eh-frame-hdr", "--build-id", "-o", "host", "host.o", "-b", "binary",
        "jitted.elf", "jitted.bin", cwd=folder)


def cores():
    """A folder with out/NAME.core, what each program printed, and the guest's files in root/."""
    def build(folder):
        build_host(folder)
        target = mono.target_folder()
        files = [folder / "host", *mono.compiled(SOURCES / "Corners.cs").parent.glob("Corners.*"),
                 *target.glob("Target.*"), *target.glob("Shapes.*")]
        guest.boot(guest.lay_out(folder, guest.root(), files, SCRIPT))
    sources = [SOURCES / name for name in ("Corners.cs", "host.c", "jitted.s")]
    return built("aarch64", [*sources, mono.SOURCES / "Target.cs", mono.SOURCES / "Shapes.cs"],
                 build)


JAVA = "/usr/lib/jvm/java-17-openjdk-arm64/bin/java"
JAVA_SCRIPT = f"""
ulimit -c unlimited
{JAVA} -Xmx32m -XX:+UseG1GC -Xbatch -XX:-UsePerfData \\
    -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Mill*::* \\
    -XX:+PrintCompilation Mill >/out/Mill.txt &
await /out/Mill.txt ready
dump $!
"""


def java_classes():
    return built("aarch64-classes", [SOURCES / "Mill.java"], lambda folder: run(
        require("javac"), "--release", "11", "-g", "-d", folder, SOURCES / "Mill.java"))


def java_core():
    """As cores(), with out/java.core."""
    def build(folder):
        guest.boot(guest.lay_out(folder, guest.root(), java_classes().glob("*.class"), JAVA_SCRIPT))
    return built("aarch64-java", [SOURCES / "Mill.java"], build)
