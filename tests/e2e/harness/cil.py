"""Assemblies that are written in IL, and what their comments say about them."""
import re
from pathlib import Path
from typing import NamedTuple

from . import FIXTURES, built, require, run

SOURCES = FIXTURES / "cil"


def ilasm(source, output):
    run(require("ilasm"), "/dll", "/quiet", f"/output:{output}", source)
    return Path(output)


def assembled(name):
    """The assembly of fixtures/cil/NAME.il."""
    source = SOURCES / f"{name}.il"
    return built(f"il-{name}", [source],
                 lambda folder: ilasm(source, folder / f"{name}.dll")) / f"{name}.dll"


class Case(NamedTuple):
    name: str
    method: str
    verdict: str
    offset: int | None
    live_at: int | None  # the yield point at which a pointer is alive


def cases():
    """The files of fixtures/cil/cases, by the labels in their first lines."""
    found = []
    for source in sorted((SOURCES / "cases").glob("*.il")):
        text = source.read_text()
        verdict, method, offset = re.match(r"// expect: (\w+) (\w+)(?: IL_(\w+))?", text).groups()
        live = re.search(r"// yield: live \w+ IL_(\w+)", text)
        found.append(Case(source.stem, method, verdict, offset and int(offset, 16),
                          live and int(live[1], 16)))
    return found


def cases_folder():
    sources = sorted((SOURCES / "cases").glob("*.il"))

    def build(folder):
        for source in sources:
            ilasm(source, folder / f"{source.stem}.dll")
    return built("il-cases", sources, build)


def bare_name(method):
    """`Add` of `Shop.Cart.Add<T>(int)`; a constructor goes by its class."""
    return re.search(r"(\w+)(?:\.\.ctor)?(?:<[^()]*>)?\(", method)[1]
