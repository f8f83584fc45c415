"""libjitglass as its users get it, installed and free of sanitizers, and programs built on it."""
import functools
import shlex

from . import FIXTURES, ROOT, Process, built, require, run

SOURCES = FIXTURES / "library"
EXAMPLES = ROOT / "examples"
FIBONACCI = EXAMPLES / "fibonacci.il"
LIBRARY_FILES = [*sorted((ROOT / "lib").rglob("*.*")),
                 ROOT / "include" / "jitglass" / "jitglass.h"]


@functools.cache
def prefix():
    def build(folder):
        run("cmake", "-S", ROOT / "lib", "-B", folder / "build", "-DCMAKE_INSTALL_LIBDIR=lib")
        run("cmake", "--build", folder / "build", timeout=300)
        run("cmake", "--install", folder / "build", "--prefix", folder)
    return built("libjitglass", LIBRARY_FILES, build)


def flags(static=False):
    """What pkg-config says that a program needs."""
    answer = run(require("pkg-config"), "--cflags", "--libs", *["--static"] * static, "jitglass",
                 env={"PKG_CONFIG_PATH": str(prefix() / "lib" / "pkgconfig")})
    words = shlex.split(answer.stdout)
    if static:
        return ["-l:libjitglass.a" if word == "-ljitglass" else word for word in words]
    return [*words, f"-Wl,-rpath,{prefix() / 'lib'}"]


def program(name, *sources, options=(), static=False):
    """Compiles files of tests/fixtures/library, or others given by their whole path."""
    paths = [SOURCES / source for source in sources]
    compiler = require("c++" if paths[0].suffix == ".cpp" else "cc")
    headers = [*sorted(SOURCES.glob("*.h")), *sorted(EXAMPLES.glob("*.h"))]
    return built(name, paths + headers + LIBRARY_FILES,
                 lambda folder: run(compiler, "-g", "-D_GNU_SOURCE", "-pthread", "-o",
                                    folder / name, *paths, *options, *flags(static))) / name


def miniil():
    return program("miniil", *sorted(EXAMPLES.glob("*.c")), static=True)


def waiting_miniil(*options, **process_options):
    """The example JIT, waiting in C under Main, a wrapper, C, a wrapper, Term and a wrapper."""
    return Process(miniil(), "--wait", *options, FIBONACCI, ready="ready", **process_options)
