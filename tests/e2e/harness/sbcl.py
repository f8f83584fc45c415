"""Debian's SBCL and conda-forge's, and the programs of fixtures/sbcl."""
import re
import sys
import unittest
from pathlib import Path

from . import CACHE, FIXTURES, Process, jitglass_json, missing

SOURCES = FIXTURES / "sbcl"
PROGRAMS = {"debian": Path("/usr/bin/sbcl"), "newest": CACHE / "sbcl" / "bin" / "sbcl"}
MARK = 0x1eed0000  # of churn.lisp


def program(version):
    return PROGRAMS[version] if PROGRAMS[version].exists() else missing(f"SBCL ({version})")


def command(version, fixture, form="(main)", heap="256MB"):
    """The words that load a fixture, which is a name or a path, and evaluate `form`."""
    source = fixture if isinstance(fixture, Path) else SOURCES / f"{fixture}.lisp"
    return [program(version), "--dynamic-space-size", heap, "--noinform", "--no-sysinit",
            "--no-userinit", "--non-interactive", "--load", source, "--eval", form,
            "--end-toplevel-options"]


def start(version, fixture, form="(main)", heap="256MB", **options):
    return Process(*command(version, fixture, form, heap), ready="READY", **options)


def on_each_version(mixin):
    """A decorator that makes a test case of `mixin` for each version, beside it in its module."""
    for version in PROGRAMS:
        name = mixin.__name__ + version.title()
        members = {"version": version, "__module__": mixin.__module__}
        setattr(sys.modules[mixin.__module__], name,
                type(name, (mixin, unittest.TestCase), members))
    return mixin


def _number_in(name):
    found = re.fullmatch(r"#:(?:OUTER|INNER)-(\d+)", name or "")
    return found and int(found[1])


def look_at_churn(pid):
    """Gives the count of functions of churn.lisp that were listed, the names of those that had
    another's code or caller, and whether each stack was whole."""
    methods = [method for method in jitglass_json("disasm", pid, "*")["methods"]
               if _number_in(method["name"]) is not None]
    wrong = [method["name"] for method in methods
             if not any(hex(2 * (MARK + _number_in(method["name"]))) in row["text"]
                        for row in method["instructions"])]
    wholes = []
    for thread in jitglass_json("stack", pid)["threads"]:
        wholes.append(thread["complete"] and all(frame["kind"] != "unknown"
                                                 for frame in thread["frames"]))
        names = [frame["name"] for frame in thread["frames"]
                 if _number_in(frame["name"]) is not None]
        lacks_caller = wholes[-1] and names and "OUTER" not in names[-1]
        if len(set(map(_number_in, names))) > 1 or lacks_caller:
            wrong += names
    return len(methods), wrong, wholes
