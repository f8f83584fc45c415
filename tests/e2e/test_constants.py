"""Constants and jump tables in listings and flow graphs, against .NET's JitDisasm."""
import re

from harness import FIXTURES, dotnet, jit_data, jitglass, jitglass_json, scratch
from harness.dotnet_oracles import disassembling_into

SOURCE = FIXTURES / "data" / "Constants.cs"


@dotnet.on_each_version
class Dotnet:
    def test_data_equals_that_of_jitdisasm(self):
        printed = scratch(self) / "listing"
        env = {"DOTNET_TieredCompilation": "0", **disassembling_into(printed, "Constants:*")}
        with dotnet.start(self.version, dotnet.build(SOURCE), env=env) as process:
            methods = jitglass_json("disasm", process.pid, "Constants.*")["methods"]
            graph = jitglass("export", process.pid, "--format", "dot", "--method",
                             "Constants.Pick").stdout
            process.finish()
        counts, wrong = jit_data.compare(printed.read_text(), methods)
        self.assertEqual((wrong, counts["unpaired"], counts["tables"]), ([], 0, 1))
        self.assertGreaterEqual(counts["constants"], 6)
        self.assertIn("0.0625", [row["refers_to"] for method in methods
                                 for row in method["instructions"]])
        edges = re.findall(r'(m\w+) -> m\w+ \[label="(.*)"\]', graph)
        self.assertEqual([label for _, label in edges], ["0, 5", "1-3", "4", "6", "7"])
        self.assertEqual(len({block for block, _ in edges}), 1)
