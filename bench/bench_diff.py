"""`diff` of whole framework assemblies with themselves, which must find nothing."""
from pathlib import Path
from typing import Iterator

from measure import Row

from harness import dotnet, jitglass_json, mono

DOTNET = ("System.Private.CoreLib", "System.Text.Json", "System.Linq.Expressions",
          "System.Net.Http", "System.Private.Xml", "System.Collections.Immutable",
          "System.Runtime.Numerics", "System.Text.RegularExpressions",
          "System.Security.Cryptography", "System.Reflection.Metadata")
MONO = ("mscorlib", "System", "System.Core", "System.Xml", "System.Numerics")


def against_itself(runtime: str, assembly: Path) -> Row:
    answer = jitglass_json("diff", assembly, assembly, "--summary", status=(0, 1), timeout=900)
    differing = len(answer["methods"])
    return Row(f"diff of {runtime}'s {assembly.name} with itself",
               f"{answer['unchanged']} methods the same", "", f"{differing} differ", "none",
               answer["unchanged"] > 0 and not differing)


def rows() -> Iterator[Row]:
    for name in DOTNET:
        yield against_itself(".NET", dotnet.framework() / f"{name}.dll")
    for name in MONO:
        yield against_itself("Mono", mono.runtime().framework / f"{name}.dll")
