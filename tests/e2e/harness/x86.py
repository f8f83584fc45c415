"""Programs for 32-bit x86, which run on Debian's libraries that scripts/setup has unpacked."""
import shutil

from . import CACHE, FIXTURES, built, missing, require, run

ROOT = CACHE / "i386"
LIBRARIES = [ROOT / "usr/lib/i386-linux-gnu", ROOT / "lib/i386-linux-gnu"]


def library(name):
    for folder in LIBRARIES:
        if (folder / name).exists():
            return folder / name
    return missing("Debian's packages for i386")


def pointer(text):
    """The address that C# has printed as a long, and so with a sign."""
    return int(text, 0) & 0xffffffff


def cc(output, *arguments):
    """Compiles and links C, without a compiler's own libraries for that CPU."""
    start = [] if "-shared" in arguments else [library("Scrt1.o")]
    run(require("gcc"), "-m32", f"--sysroot={ROOT}", "-isystem",
        ROOT / "usr/include/i386-linux-gnu", "-nostdlib", "-o", output, *start, library("crti.o"),
        *arguments, library("libc.so.6"), library("libc_nonshared.a"), library("crtn.o"),
        f"-Wl,--dynamic-linker={library('ld-linux.so.2')}",
        "-Wl,--disable-new-dtags", *(f"-Wl,-rpath={folder}" for folder in LIBRARIES))


def line_buffering():
    """The environment in which a program's C library writes each line at once."""
    source = FIXTURES / "x86" / "line_buffering.c"
    folder = built("x86-buffering", [source],
                   lambda folder: cc(folder / "lines.so", "-shared", "-fPIC", source))
    return {"LD_PRELOAD": str(folder / "lines.so")}


def mono_prefix():
    """The 32-bit runtime, and a host that embeds it. Its class library is the machine's own."""
    loader, program = library("ld-linux.so.2"), ROOT / "usr/bin/mono-sgen"
    host = FIXTURES / "mono" / "host.c"

    def build(folder):
        for name in ("bin", "lib", "etc/mono"):
            (folder / name).mkdir(parents=True)
        shutil.copy(program, folder / "bin/mono")
        run(require("patchelf"), "--set-interpreter", loader, "--force-rpath", "--set-rpath",
            ":".join(map(str, LIBRARIES)), folder / "bin/mono")
        cc(folder / "bin/host", "-O1", "-rdynamic", host)
        (folder / "lib/libmonosgen-2.0.so.1").symlink_to(ROOT / "usr/lib/libmonosgen-2.0.so.1")
        (folder / "lib/mono").symlink_to("/usr/lib/mono")
        config = (ROOT / "etc/mono/config").read_text()
        (folder / "etc/mono/config").write_text(config.replace("$mono_libdir", f"{ROOT}/usr/lib"))
    return built("mono-x86", [program, host], build)
