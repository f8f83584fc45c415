"""The main job, on processes that are large, stopped, busy, or set up in unusual ways."""
import subprocess
import threading
import unittest

from harness import JITGLASS, dotnet, freeze, jitglass, jitglass_json, scratch, thread_status
from harness.dotnet_oracles import disassembling_into, jit_listings, jitdump, logging_into

ADD = ["lea eax, [rdi+rsi]", "ret"]


def assert_shows_add(case, target, *what):
    """`target` runs Target.cs, or is its core."""
    for word in ("DynamicClass.Add", *what):
        method, = jitglass_json("disasm", target, word)["methods"]
        case.assertEqual((method["name"], method["size"], method["dynamic"]),
                         ("DynamicClass.Add(int, int)", 4, True))
        case.assertEqual([row["text"] for row in method["instructions"]], ADD)


def thunks_of(target):
    return target.facts("thunk Add ")[0] + target.facts("calledthunk Add ")[0]


@dotnet.on_each_version
class Live:
    def test_20000_methods_agree_with_the_jitdump(self):
        logs = scratch(self)
        # Without tiering nothing is compiled in the background, so the list holds still.
        env = {**logging_into(logs), "DOTNET_TieredCompilation": "0"}
        with dotnet.start(self.version, "Target", "--many", 20000, env=env) as target:
            target.send("more 1", until="OK")
            target.send("more 1", until="OK")
            methods = jitglass_json("methods", target.pid)["methods"]
            logged = jitdump(logs, target.pid)
        self.assertGreater(len(methods), 20000)
        self.assertEqual({method["runtime"] for method in methods}, {"dotnet"})
        self.assertEqual({int(method["address"], 16): method["size"] for method in methods},
                         {address: truth.size for address, truth in logged.items()})
        for method in methods:
            if ".Many" in method["name"]:
                bare = method["name"].split(".")[1].split("(")[0]
                self.assertIn(f"::{bare}(", logged[int(method["address"], 16)].name)

    def test_bytes_agree_with_jitdisasm_and_two_runs_with_each_other(self):
        printed = scratch(self) / "listing"
        chosen = "Add Rich Plain Take Guarded Inliner Many TryFindNextPossibleStartingPosition"
        what = ["Target.*", "DynamicClass.*"]
        # Which methods reach a later tier, and when, depends on the speed of the machine.
        still = {"DOTNET_TC_CallCounting": "0"}
        env = {**still, **disassembling_into(printed, chosen)}
        with dotnet.start(self.version, env=env) as target:
            ours = jitglass_json("disasm", "--tier", "all", target.pid, "*")["methods"]
            first = jitglass("disasm", "--diffable", target.pid, *what).stdout
            target.finish()
        ours = [[row["bytes"] for row in method["instructions"]] for method in ours]
        listings = [(name, rows) for name, rows in jit_listings(printed)
                    if name.startswith(("Target:", "(dynamicClass):"))]
        self.assertGreaterEqual(len(listings), 6)
        for name, rows in listings:
            self.assertIn("".join(code for code, _ in rows), map("".join, ours), name)

        with dotnet.start(self.version, env=still) as target:
            self.assertEqual(jitglass("disasm", "--diffable", target.pid, *what).stdout, first)
        for generated in ("lambda_method", "Regex", '"hello from Rich"', "Target.Box"):
            self.assertIn(generated, first)

    def test_stopped_without_diagnostics_on_the_server_collector(self):
        env = {"DOTNET_EnableDiagnostics": "0", "DOTNET_gcServer": "1",
               "DOTNET_EnableWriteXorExecute": "0"}
        with dotnet.start(self.version, "Target", "--invalid", env=env) as target:
            freeze(target.pid)
            assert_shows_add(self, target.pid, *thunks_of(target))
            self.assertIn("the JIT refused it",
                          jitglass("disasm", target.pid, "Broken", status=1).stderr)
            handle = int(target.facts("pinned handle ")[0][0], 16) & ~1
            self.assertIn((hex(handle), "byte[]"), [(pin["handle"], pin["type"]) for pin in
                                                    jitglass_json("pins", target.pid)["pins"]])
            self.assertEqual(set(thread_status(target.pid, "State").values()), {"T"})

    def test_methods_that_come_and_go(self):
        with dotnet.start(self.version) as target:
            done = threading.Event()

            def churn():
                while not done.is_set():
                    target.send("churn 100", until="OK")
                    target.send("gc", until="OK")
            churner = threading.Thread(target=churn)
            churner.start()
            try:
                results = [jitglass_json("disasm", target.pid, "DynamicClass.*") for _ in range(4)]
            finally:
                done.set()
                churner.join()
        for method in (method for result in results for method in result["methods"]):
            if ".Many" in method["name"]:  # ManyN gives its argument xor N
                number = int(method["name"].split("Many")[1].split("(")[0])
                operands = [int(row["text"].split(", ")[1], 0) for row in method["instructions"]
                            if row["text"].startswith("xor")]
                self.assertEqual(operands or [0], [number])
        for result in results:
            self.assertIn("DynamicClass.Add(int, int)", [m["name"] for m in result["methods"]])


class Exiting(unittest.TestCase):
    def test_exit_in_the_middle_of_a_listing(self):
        with dotnet.start(dotnet.NEWEST, "Target", "--many", 2000) as target:
            # The pipe fills, so the tool cannot finish before the process is gone.
            tool = subprocess.Popen([JITGLASS, "disasm", str(target.pid), "*"], text=True,
                                    stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            tool.stdout.read(1)
        _, errors = tool.communicate(timeout=120)
        self.assertIn(tool.returncode, (0, 2), errors)
        self.assertIn("exited", errors)
