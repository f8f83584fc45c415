"""`translate` beside objdump, and on a listing of a million lines."""
import itertools
import tempfile
from pathlib import Path
from typing import Iterator

from measure import Row, cost, peak_mb, time_ratio

from harness import JITGLASS, loaded_libc, run

LINES = 1_000_000


def lines_for_ever(path: Path) -> Iterator[str]:
    while True:
        with open(path) as lines:
            yield from lines


def libc_text(folder: Path) -> Path:
    run("objcopy", "-Obinary", "-j.text", loaded_libc(), folder / "libc.bin")
    return folder / "libc.bin"


def scaling(folder: Path, hex_file: Path, syntax: str) -> Iterator[Row]:
    libc = folder / "libc.txt"
    run(JITGLASS, "translate", hex_file, "--to", syntax, "-o", libc)
    seconds, peaks = [], []
    for count in (LINES // 10, LINES):
        listing = folder / "listing.txt"
        with open(listing, "w") as out:
            out.writelines(itertools.islice(lines_for_ever(libc), count))
        command = [JITGLASS, "translate", listing, "--explain"]
        seconds.append(cost(command, runs=1 if count == LINES else 3).cpu)
        peaks.append(peak_mb(command))
    yield time_ratio(f"translate --explain, a million lines of {syntax}", seconds[1],
                     "a tenth of them", seconds[0], 12)
    ratio = peaks[1] / peaks[0]
    yield Row(f"translate --explain, a million lines of {syntax}: memory", f"{peaks[1]:.0f} MB",
              f"a tenth of them: {peaks[0]:.0f} MB", f"{ratio:.3g}x", "at most 12x",
              ratio <= 12)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        code = libc_text(folder)
        hex_file = folder / "libc.hex"
        hex_file.write_text(code.read_bytes().hex("\n", 32))
        ours = cost([JITGLASS, "translate", hex_file], runs=3)
        peer = cost(["objdump", "-D", "-bbinary", "-mi386:x86-64", code], runs=3)
        yield time_ratio("translate libc's code from hex", ours.cpu, "objdump", peer.cpu, 1.5)
        for syntax in ("ccl", "att"):
            yield from scaling(folder, hex_file, syntax)
