"""Holds the source to what docs/architecture.md says of it."""
import re
import unittest

from harness import ROOT

SRC = ROOT / "src"
PAGE = (ROOT / "docs" / "architecture.md").read_text()
FOLDERS = re.findall(r"^\| `(\w+)/` \|", PAGE, re.MULTILINE)
SOURCES = {path.relative_to(SRC): path.read_text() for path in SRC.rglob("*.[ch]")}
RUNTIMES = {path.name for path in (SRC / "runtime").iterdir() if path.is_dir()}
# These two are also file formats, which .NET writes, `lint` has rules for and `export` makes.
FORMATS = {"jitdump", "perfmap"}
# These two also print listings, whose layouts and conventions `translate` knows.
LISTERS = {"hotspot", "sbcl"}
LINES_MAX = 800
# For each CPU and file format: its names, the folders that know it, and who else may name it.
SEAM_NAMES = {
    "x86": (r"(?i:(?<!0)x86|zydis|amd64)|user_regs|"
            r"(?i:(?<![a-z])(?:[re][abcd]x|r[sd]i|r[bs]p|rip|[xyz]mm\d*)(?![a-z]))",
            r"arch/x86/|runtime/\w+/x86/", {
                "arch/arch.c": "lists the CPUs",
                "runtime/dotnet/cpus.c": "lists the CPUs that .NET is read on",
                "runtime/hotspot/cpus.c": "lists the CPUs that HotSpot is read on",
                "runtime/mono/cpus.c": "lists the CPUs that Mono is read on",
                "runtime/sbcl/cpus.c": "lists the CPUs that SBCL is read on",
            }),
    "AArch64": (r"(?i:aarch64|arm64|capstone|aapcs|(?<![a-z0-9])a64_)",
                r"arch/aarch64/|runtime/\w+/aarch64/", {
                    "arch/arch.c": "lists the CPUs",
                    "runtime/dotnet/cpus.c": "lists the CPUs that .NET is read on",
                    "runtime/hotspot/cpus.c": "lists the CPUs that HotSpot is read on",
                    "runtime/mono/cpus.c": "lists the CPUs that Mono is read on",
                    "target/elf/cpu.c": "has the title of every CPU, for its messages",
                }),
    "ELF": (r"(?i:(?<![a-z])g?elf(?![a-z]))|\bS?ELF[A-Z]|"
            r"\b(?:PT|SH[TFN]|ST[TB]|E[MTI]|[DN]T)_[A-Z]",
            r".*\belf/|jitobject/", {
                "target/formats.c": "lists the formats of modules and dumps",
                "native/formats.c": "lists the formats of modules",
                "runtime/gdbjit/": "the GDB JIT interface hands over ELF objects",
                "lint/": "has rules for those objects",
                "runtime/jitdump/": "a jitdump's header has an e_machine",
            }),
    "PE": (r"(?<!DW_EH_)(?i:(?<![a-z])pe(?![a-z]))",
           r".*\bpe/|cil/", {
               "target/minidump/": "the modules of a Windows dump are PE files",
               "native/formats.c": "lists the formats of modules",
               "runtime/dotnet/r2r/": "a ReadyToRun image is a PE file",
           }),
}


def includes(text):
    return re.findall(r'^#include "(.*)"', text, re.MULTILINE)


def code_of(text):
    """Without comments and sentences. A text of one word stays, since it may be compared."""
    return re.sub(r"""//.*|'(?:\\.|[^'\\])'|"(?:\\.|[^"\\])*\"""",
                  lambda found: found[0] if re.fullmatch(r'"\w+"', found[0]) else "", text)


def identifiers_of(text):
    """The code without any texts, and the paths that it includes."""
    return " ".join([re.sub(r'"\w+"', "", code_of(text)), *includes(text)])


CODE = {path: code_of(text) for path, text in SOURCES.items()}


class Architecture(unittest.TestCase):
    def test_the_table_has_every_folder(self):
        self.assertCountEqual(FOLDERS, {path.parts[0] for path in SOURCES})

    def test_a_folder_includes_only_those_above_it(self):
        order = ["lib", *FOLDERS]
        self.assertEqual([f"{path} includes {header}"
                          for path, text in SOURCES.items() for header in includes(text)
                          if order.index(header.split("/")[0]) > order.index(path.parts[0])], [])

    def test_the_library_includes_nothing_of_the_tool(self):
        self.assertEqual([f"{path.name} includes {header}"
                          for path in (ROOT / "lib").rglob("*.[ch]")
                          for header in includes(path.read_text())
                          if header.split("/")[0] in FOLDERS], [])

    def test_no_runtime_is_named_outside_its_folder(self):
        found = []
        for path, text in SOURCES.items():
            if str(path) == "runtime/runtime.c":
                continue
            headers, code = set(includes(text)) - {"runtime/jitdump/records.h"}, CODE[path].lower()
            for name in RUNTIMES - set(path.parts[:2]):
                named = rf'{name}_ops|"{name}"' if name in FORMATS else rf"{name}(?![a-z])"
                if name in LISTERS and path.parts[0] in ("arch", "translate"):
                    named = f"{name}_ops"
                if re.search(named, code) or any(f"runtime/{name}/" in each for each in headers):
                    found.append(f"{path} names {name}")
        self.assertEqual(found, [])

    def test_no_cpu_or_file_format_is_named_outside_its_folders(self):
        for name, (names, home, others) in SEAM_NAMES.items():
            with self.subTest(name):
                naming = [str(path) for path, text in SOURCES.items()
                          if re.search(names, identifiers_of(text))
                          and not re.match(home, str(path))]
                self.assertEqual([path for path in naming
                                  if not path.startswith(tuple(others))], [])
                self.assertEqual([other for other in others
                                  if not any(path.startswith(other) for path in naming)], [])

    def test_only_the_commands_print_or_exit(self):
        pattern = r"\b(?:v?f?printf|f?puts|putchar|perror|exit)\(|\bstd(?:out|err)\b"
        self.assertEqual([str(path) for path, code in CODE.items()
                          if path.parts[0] != "cli" and re.search(pattern, code)], [])

    def test_a_session_formats_no_result(self):
        self.assertEqual({header for path, text in SOURCES.items() if path.parts[0] == "session"
                          for header in includes(text) if header.startswith("output/")},
                         {"output/out.h"})

    def test_no_file_is_too_long(self):
        self.assertEqual([str(path) for path, text in SOURCES.items()
                          if text.count("\n") > LINES_MAX], [])

    def test_every_file_that_the_page_and_the_checklists_name_exists(self):
        pages = PAGE + (ROOT / "docs" / "checklists.md").read_text()
        paths = re.findall(r"`(\w+/[\w/]*(?:\.\w+)?)`", pages)
        self.assertGreater(len(paths), 50)
        places = (ROOT, ROOT / "tests" / "e2e", SRC, *(SRC / folder for folder in FOLDERS))
        self.assertEqual([path for path in paths if "NAME" not in path
                          and not any((place / path).exists() for place in places)], [])
