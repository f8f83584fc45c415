"""Runs every bench_*.py beside this file, or those named, and prints a table for each.

With --write, each table also replaces that part's section in docs/speed.md.
"""
import argparse
import importlib
import re
import sys
from pathlib import Path

from measure import Row

PAGE = Path(__file__).resolve().parents[1] / "docs" / "speed.md"
PARTS = sorted(path.stem.removeprefix("bench_")
               for path in Path(__file__).parent.glob("bench_*.py"))


def run_part(name: str) -> tuple[str, int]:
    """Prints its section as the rows come. Gives that text, and the number of misses."""
    part = importlib.import_module(f"bench_{name}")
    lines = [f"### {name}", "", str(part.__doc__).split("\n\n")[0].strip(), "",
             "| measure | jitglass | peer | result | target | met |", "|---|---|---|---|---|---|"]
    print(*lines, sep="\n", flush=True)
    missed = 0
    row: Row
    for row in part.rows():
        missed += not row.met
        met = "NO" if not row.met else "yes" if row.target else ""
        lines.append(f"| {row.measure} | {row.ours} | {row.peer} | {row.result} | {row.target} | "
                     f"{met} |")
        print(lines[-1], flush=True)
    print()
    return "\n".join(lines) + "\n", missed


def write_section(name: str, section: str) -> None:
    """A part that the page lacks goes to its end."""
    pieces = re.split(r"\n(?=##+ )", PAGE.read_text())
    if not any(piece.startswith(f"### {name}\n") for piece in pieces):
        pieces.append(section)
    PAGE.write_text("\n".join(section if piece.startswith(f"### {name}\n") else piece
                              for piece in pieces))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="renew the tables of docs/speed.md")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    arguments = parser.parse_args()
    for name in set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part '{name}', only {', '.join(PARTS)}")
    missed = 0
    for name in arguments.parts or PARTS:
        section, misses = run_part(name)
        missed += misses
        if arguments.write:
            write_section(name, section)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
