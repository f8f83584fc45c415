"""SBCL: one function among many, and what is shown while it compiles and collects."""
import tempfile
from pathlib import Path
from typing import Iterator

from measure import Row, cost, gdb_attach, speedup

from harness import JITGLASS, sbcl

FUNCTIONS, LOOKS = 20000, 1000


def one_function(version: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "many.lisp"
        source.write_text("".join(f"(defun add-{number} (x) (+ x {number}))\n"
                                  for number in range(FUNCTIONS)))
        with sbcl.start(version, source, '(progn (format t "READY~%") (finish-output) '
                                         "(read-line))", heap="2GB") as target:
            ours = cost([JITGLASS, "disasm", target.pid, "add-12345"], runs=9)
            peer = cost(gdb_attach(target.pid, "x/8i $pc"))
    return speedup(f"SBCL ({version}): one function of {FUNCTIONS:,}", ours.wall, "gdb attach",
                   peer.wall, 3)


def churn(version: str) -> Iterator[Row]:
    with sbcl.start(version, "churn") as target:
        looks = [sbcl.look_at_churn(target.pid) for _ in range(LOOKS)]
    wrong = sum(len(names) for _, names, _ in looks)
    stacks = [is_whole for _, _, wholes in looks for is_whole in wholes]
    title = f"SBCL ({version}), compiling and collecting, {2 * LOOKS:,} looks"
    yield Row(f"{title}: code under another's name", f"{wrong} of {sum(n for n, _, _ in looks):,}",
              "", str(wrong), "0", wrong == 0)
    share = sum(stacks) / len(stacks)
    yield Row(f"{title}: whole stacks", f"{sum(stacks):,} of {len(stacks):,}", "", f"{share:.2%}",
              "at least 99%", share >= 0.99)


def rows() -> Iterator[Row]:
    for version in sbcl.PROGRAMS:
        yield one_function(version)
        yield from churn(version)
