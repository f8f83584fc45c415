"""`stack --async` on a program whose suspended methods are known."""
import collections
import re
import unittest

from harness import (FIXTURES, Process, dotnet, jitglass, jitglass_json, line_of, mono, require,
                     run, scratch)

SOURCE = FIXTURES / "awaits" / "Awaits.cs"
TAGS = {number: match[1] for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
        if (match := re.search(r"await .* // ([a-z ]+)$", line))}
RELEASE, DEBUG = (("-debug:portable", "-define:NET", flag) for flag in ("-optimize+", "-optimize-"))
SERVER = {"DOTNET_gcServer": "1", "DOTNET_GCDynamicAdaptationMode": "0"}
SEGMENTS = {"DOTNET_GCName": "libclrgc.so"}


def known_chains(count, newer, stepped=False):
    """Each is what is awaited in the end, and then the tags of the awaits, innermost first."""
    chains = collections.Counter([
        ("delay", "nap", "any", "race"), ("source", "any", "race"), ("semaphore", "forgotten"),
        ("delay", "second step") if stepped else ("source", "first step"),
        ("source", "load"), ("socket", "receive"), ("source", *["recurse"] * 5),
        ("source", "lambda"), ("source", "posted", "in context"), ("completed", "posted"),
        ("yield", "yielded"), ("cycle", "right", "left"), ("running", "on running"),
        ("open-cycle", "any", "impatient"), ("delay", "any", "impatient")])
    chains["source", "fetch", "handle", "all", "serve"] = count
    if newer:
        chains.update([("source", "cheap", "numbers", "consume", "local"),
                       ("source", "pooled", "dispose", "use"), ("channel", "read")])
    return chains


def chains_in(answer):
    chains = collections.Counter()
    for chain in answer["awaits"]:
        chains[chain["waits_for"]["kind"],
               *(TAGS.get(frame["line"], frame["name"]) if frame["kind"] == "method"
                 else frame["kind"] for frame in chain["frames"])] += chain["count"]
    return chains


class Awaits:
    """For a test case with start(count) and `newer`, which says whether it has ValueTask."""

    def assert_known(self, target, count, stepped=False):
        answer = jitglass_json("stack", "--async", target)
        self.assertEqual(chains_in(answer), known_chains(count, self.newer, stepped))
        self.assertEqual(answer["suspended"], 2 * count + 21 + 8 * self.newer)
        self.assertFalse(answer["partial"])
        return answer

    def assert_known_through_collections(self, process, count):
        """A collection leaves copies behind, in which Steps() is still at its first await."""
        self.assert_known(process.pid, count)
        process.send("young", until="done")
        process.send("step", until="done")
        self.assert_known(process.pid, count, stepped=True)
        for _ in range(2):
            process.send("gc", until="done")
        return self.assert_known(process.pid, count, stepped=True)

    def test_ten_thousand_awaits_and_their_names(self):
        with self.start(5000) as process:
            answer = self.assert_known_through_collections(process, 5000)
        names = {frame["name"] for chain in answer["awaits"] for frame in chain["frames"]}
        self.assertLessEqual({"Awaits.Fetch(int)", "Awaits.Cache<string>.Load<int>(string)",
                              "Awaits.Forgotten(System.Threading.SemaphoreSlim)"}, names)
        self.assertFalse([name for name in names if not name.endswith(")") and "When" not in name])

    def test_collections_meanwhile_give_no_wrong_answer(self):
        known = known_chains(500, self.newer)
        with self.start(500) as process:
            process.send("churn", until="done")
            answer = jitglass_json("stack", "--async", process.pid)
        if not answer["partial"]:
            self.assertEqual(chains_in(answer), known)
        # A chain may be cut at either end, and may know less of the task at its end.
        pieces = {chain[first:end] for chain in known for first in range(1, len(chain))
                  for end in range(first + 1, len(chain) + 1)}
        awaits = collections.Counter()
        for chain, count in chains_in(answer).items():
            self.assertIn(chain[1:], pieces)
            awaits.update({tag: count for tag in chain[1:]})
        self.assertLessEqual(max(awaits["fetch"], awaits["handle"]), 500)


@dotnet.on_each_version
class Dotnet(Awaits):
    newer = True

    def start(self, count, options=RELEASE, **env):
        return dotnet.start(self.version, dotnet.build(SOURCE, options=options), count, env=env)

    def test_a_debug_build_on_the_server_collector(self):
        with self.start(10, DEBUG, **SERVER) as process:
            self.assert_known_through_collections(process, 10)

    def test_segments(self):
        with self.start(10, **SEGMENTS, **(SERVER if self.version == 9 else {})) as process:
            self.assert_known_through_collections(process, 10)


def unoptimised_csc(output, *arguments):
    mono.csc(output, "-optimize-", *arguments)


class Mono(Awaits):
    newer = False

    def start(self, count, compiler=mono.mcs):
        return Process(mono.runtime(self.version).program, mono.compiled(SOURCE, compiler=compiler),
                       count, ready="READY", env=mono.ENV)

    def test_roslyns_state_machines(self):
        with self.start(10, self.compiler) as process:
            self.assert_known_through_collections(process, 10)


class Mono68(Mono, unittest.TestCase):
    version, compiler = "6.8", staticmethod(mono.csc)

    def test_a_core(self):
        with self.start(10) as process:
            folder = scratch(self)
            run(require("gcore"), "-o", folder / "core", process.pid)
            self.assert_known(folder / f"core.{process.pid}", 10)


class Mono612(Mono, unittest.TestCase):
    version, compiler = "6.12", staticmethod(unoptimised_csc)


class Outputs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.process = dotnet.start(dotnet.NEWEST, dotnet.build(SOURCE, options=RELEASE), 7)
        cls.addClassCleanup(cls.process.close)

    def test_text(self):
        text = jitglass("stack", "--async", self.process.pid).stdout
        self.assertRegex(text, r"^43 async methods are suspended.\n\n"
                               r"1 chain awaits Awaits.Left\(.*a deadlock\n")
        self.assertRegex(text, r"\n7 chains await a \S+TaskCompletionSource<int>\n"
                               rf"  Awaits.Fetch\(int\) +Awaits.cs:{line_of(SOURCE, '// fetch')}\n")
        self.assertRegex(text, r"Awaits.Recurse\(int\) +Awaits.cs:\d+  \(5 times\)\n")

    def test_a_core(self):
        core = scratch(self) / "core"
        run(dotnet.framework() / "createdump", "--withheap", "-f", core, self.process.pid)
        self.assertEqual(chains_in(jitglass_json("stack", "--async", core)), known_chains(7, True))

    def test_a_snapshot_keeps_them_if_asked(self):
        path = scratch(self) / "saved.jitglass"
        jitglass("snapshot", self.process.pid, "-o", path)
        self.assertIn("snapshot --async", jitglass("stack", "--async", path, status=2).stderr)
        jitglass("snapshot", "--async", self.process.pid, "-o", path)
        for options in ([], ["--managed"]):
            self.assertEqual(jitglass("stack", "--async", *options, path).stdout,
                             jitglass("stack", "--async", self.process.pid).stdout)


class Launched(unittest.TestCase):
    def assert_found_at_exit(self, command, newer):
        chains = chains_in(jitglass_json("stack", "--async", "--", *command, env=mono.ENV))
        known = known_chains(3, newer)
        # Mono has aborted the other threads by then, which ends what they were running.
        del known["running", "on running"], chains["running", "on running"]
        self.assertEqual(chains, known)

    def test_dotnet(self):
        assembly = dotnet.build(SOURCE, options=RELEASE)
        self.assert_found_at_exit(dotnet.command(dotnet.NEWEST, assembly, 3), True)

    def test_mono(self):
        self.assert_found_at_exit([mono.runtime().program, mono.compiled(SOURCE), 3], False)
