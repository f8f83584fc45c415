"""Makes seeds for the fuzz targets from the tests' fixtures: seeds.py FOLDER.

They are too many or too large to keep in corpus/. Those whose compiler is missing are left out.
"""
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
VECTORS_IN_A_SEED = 12


class Seeds:
    def __init__(self, root):
        self.root = Path(root)

    def path(self, target, name):
        (self.root / target).mkdir(parents=True, exist_ok=True)
        return self.root / target / name

    def copy(self, target, files):
        for file in files:
            shutil.copy(file, self.path(target, file.name))


def run(*words):
    if shutil.which(words[0]):
        subprocess.run(words, check=True, capture_output=True)


def assemblies(seeds, scratch):
    for source in (FIXTURES / "cil").rglob("*.il"):
        run("ilasm", "/dll", f"/output:{scratch / source.stem}.dll", source)
    for name in "cil/Lines", "cil/Pins", "mono/Shapes", "translate/Sample":
        run("mcs", "-debug", "-unsafe", "-target:library",
            f"-out:{scratch / Path(name).name}.dll", FIXTURES / f"{name}.cs")
    seeds.copy("assembly", scratch.glob("*.dll"))
    seeds.copy("mdb", scratch.glob("*.mdb"))


def objects(seeds, scratch):
    run(sys.executable, FIXTURES / "jits/make_objects.py", scratch, "0x10000000")
    source = FIXTURES / "jits/chain.c"
    for compiler in "gcc", "clang":
        for version in 4, 5:
            name = scratch / f"{compiler}-{version}"
            flags = ["-O2", f"-gdwarf-{version}", "-fPIC", "-D_GNU_SOURCE", source]
            run(compiler, "-c", *flags, "-o", f"{name}.o")
            run(compiler, "-shared", "-nostdlib", "-Wl,-z,noseparate-code", *flags,
                *["-gz"] * (version == 5), "-o", f"{name}.so")
    seeds.copy("jit_object", scratch.glob("*.o"))
    seeds.copy("native_module", scratch.glob("*.so"))


def listings(seeds):
    folder = FIXTURES / "translate"
    seeds.copy("listing_any", folder.glob("*.txt"))
    seeds.copy("listing_ccl", folder.glob("ccl*.txt"))
    seeds.copy("listing_intel", [*folder.glob("sos*.txt"), folder / "windbg.txt"])
    vectors = [line.split("\t") for line in (folder / "vectors.tsv").read_text().splitlines()]
    for first in range(0, len(vectors), VECTORS_IN_A_SEED):
        columns = zip(*vectors[first:first + VECTORS_IN_A_SEED])
        for syntax, lines in zip(("hex", "att", "ccl"), columns):
            seeds.path(f"listing_{syntax}", f"vectors-{first}").write_text("\n".join(lines))


def main():
    seeds = Seeds(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        assemblies(seeds, Path(scratch))
        objects(seeds, Path(scratch))
    listings(seeds)


if __name__ == "__main__":
    main()
