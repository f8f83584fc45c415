"""Runs every bench_*.py beside this file, or those named, and prints one table."""
import importlib
import sys
from pathlib import Path

from measure import Row


def main(names: list[str]) -> int:
    found = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
    print("| measure | jitglass | peer | result | target | met |\n|---|---|---|---|---|---|")
    missed = 0
    for name in [f"bench_{name}" for name in names] or found:
        row: Row
        for row in importlib.import_module(name).rows():
            missed += not row.met
            print(f"| {row.measure} | {row.ours} | {row.peer} | {row.result} | {row.target} | "
                  f"{'yes' if row.met else 'NO'} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
