"""On the C# compiler: its constants and jump tables against JitDisasm, and its named operands."""
import tempfile
from pathlib import Path
from typing import Any, Iterator

from measure import Row
from workloads import NEWEST_DOTNET, SYSTEM_MONO, compiler

from harness import jit_data, jitglass_json
from harness.dotnet_oracles import disassembling_into

SHARE_MIN = 0.4


def share_row(runtime: str, methods: list[dict[str, Any]]) -> Row:
    counts = jit_data.named_share(methods)
    share = counts["named"] / counts["all"]
    return Row(f"named memory operands of the C# compiler, {runtime}",
               f"{counts['named']:,} of {counts['all']:,}", "", f"{share:.0%}",
               f"at least {SHARE_MIN:.0%}", share >= SHARE_MIN)


def all_code(pid: int) -> list[dict[str, Any]]:
    return jitglass_json("disasm", pid, "*", "--tier", "all")["methods"]


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        printed = Path(folder) / "listing"
        with compiler(NEWEST_DOTNET, env=disassembling_into(printed, "*")) as pid:
            methods = [method for method in all_code(pid) if method["tier"] != "precompiled"]
        # The process was killed, so its last listing may be cut short.
        text = printed.read_text(errors="replace").rpartition("; Assembly listing for")[0]
    counts, wrong = jit_data.compare(text, methods)
    compared = counts["constants"] + counts["tables"]
    yield Row("constants and jump tables of the C# compiler", f"{compared - len(wrong):,} equal",
              f"JitDisasm: {counts['constants']:,} and {counts['tables']:,}",
              f"{len(wrong)} differ, {counts['unpaired']} methods not found", "none",
              compared > 0 and not wrong and not counts["unpaired"])
    yield share_row(NEWEST_DOTNET, methods)
    with compiler(SYSTEM_MONO) as pid:
        yield share_row(SYSTEM_MONO, all_code(pid))
