"""`profile`'s categories and the methods that it blames, against the fixtures' own clocks."""
import re
import shutil
import sqlite3
import unittest
from collections import Counter
from contextlib import closing

from harness import FIXTURES, Process, dotnet, jitglass, jitglass_json, line_of, mono, scratch
from harness.report import packs
from harness.sampling import SCREEN, Profiling, first_blamed
from harness.stacks import settle

COSTS = FIXTURES / "profile" / "Costs.cs"
NAMES = ["managed", "gc", "jit", "exception", "lock", "runtime", "native", "kernel", "unknown"]
RATE = ("--rate", "999")


def categories(result):
    return {row["name"]: row["samples"] for row in result["categories"]}


def method(result, name):
    [row] = [row for row in result["methods"] if row["name"] == name]
    return row


def record(target, saved, steps, *options):
    """The result, and the CPU time that the fixture spent, by category and by method."""
    spent = Counter()
    with Profiling(target.pid, *RATE, "--save", saved, *options) as profiling:
        for step in steps:
            for line in target.send(step, until="OK")[:-1]:
                _, category, name, microseconds = line.split()
                spent.update({category: int(microseconds), f"Costs.{name}()": int(microseconds)})
            profiling.catch_up()
    return profiling.result, spent


def sees_kernel(result):
    return not any("system calls" in warning for warning in result["warnings"])


class AnyRuntime:
    # In small steps, so that a profiler which gets little CPU loses no sample.
    MIX = ["compute 10 allocate 30", "throw 20 contend 12", "compile 10 tiny 5", "sort 5 syscall 5"]

    @classmethod
    def setUpClass(cls):
        cls.target = cls.start()
        cls.addClassCleanup(cls.target.close)
        for step in cls.MIX:
            cls.target.send(step, until="OK")
        cls.saved = scratch(cls) / "mix.jitglass"
        cls.result, cls.spent = record(cls.target, cls.saved, cls.MIX * 14)

    def assert_shares(self, names, samples_of):
        if not sees_kernel(self.result):
            self.skipTest("the fixture's clocks count time in the kernel, which is not sampled")
        # Those clocks do not cover the runtime's threads: .NET's, SGen's and Mono's finalizer.
        result = jitglass_json("profile", self.saved, "--thread", "[!.SF]*")
        whole = sum(self.spent[name] for name in NAMES)
        for name in names:
            self.assertAlmostEqual(100 * samples_of(result, name) / result["samples"],
                                   100 * self.spent[name] / whole, delta=5, msg=name)

    def test_each_category_is_within_five_points(self):
        self.assertEqual(list(categories(self.result)), NAMES)
        self.assertEqual(sum(categories(self.result).values()), self.result["samples"])
        self.assert_shares(NAMES, lambda result, name: categories(result)[name])

    def test_each_method_has_the_time_that_it_caused(self):
        self.assert_shares(self.spent.keys() - NAMES,
                           lambda result, name: method(result, name)["caused"])

    def test_only_the_programs_methods_are_its_own(self):
        for row in self.result["methods"]:
            self.assertEqual(row["own"], row["kind"] == "jit" and bool(re.match(
                r"Costs\.|.*\b(Made|Tiny)\(", row["name"] or "")), row)
            self.assertTrue(row["self"] <= row["caused"] <= row["total"], row)

    def test_one_screen_says_what_to_change(self):
        text = jitglass("profile", self.saved).stdout
        self.assertRegex(first_blamed(text), r"Costs\.Allocate\(\) +allocating \d+%")
        # Optimised code may give the loop's line.
        self.assertAlmostEqual(int(first_blamed(text).split(" Costs.cs:")[1]),
                               line_of(COSTS, "// allocates"), delta=1)
        self.assertRegex(text, r"Costs\.Throw\(\) +throwing")
        self.assertRegex(text, r"Costs\.Contend\(\) +locking")
        self.assertRegex(text, r"Costs\.Compile\(\) +compiling")
        self.assertRegex(text, r"\d% +\+0x.* call .*; .*(NEWARR|AllocVector)")
        self.assertLessEqual(len(text.splitlines()), SCREEN)

    def test_a_snapshot_keeps_it_all(self):
        again = jitglass_json("profile", self.saved)
        for key in ("categories", "methods", "threads"):
            self.assertEqual(again[key], self.result[key])

    def test_a_fault_counts_as_an_exception(self):
        result, _ = record(self.target, scratch(self) / "saved", ["fault 30"] * 4)
        row = method(result, "Costs.Fault()")
        self.assertGreater(categories(row)["exception"], 0.7 * row["caused"])

    def test_wall_time_sets_idle_threads_aside(self):
        saved = scratch(self) / "saved"
        with self.start() as target:
            target.send("park 5", until="OK")
            settle(target.pid)
            target.send("poll 1", until="OK")
            result, _ = record(target, saved, ["compute 30"] * 8, "--wall", "--rate", "99")
        names = [thread["name"] for thread in result["threads"]]
        self.assertNotIn("parked", names)
        self.assertIn("poller with a long name"[:15], names)
        self.assertGreaterEqual(result["idle_threads"], 5)
        text = jitglass("profile", saved).stdout
        self.assertIn(f"{result['idle_threads']} idle threads set aside", text)
        self.assertRegex(text, r"Costs\.Poll\(\) +waiting in System\.Threading\.Thread\.Sleep")
        self.assertIn("Costs.Park()", jitglass("export", saved, "-f", "folded").stdout)
        self.assertEqual(len(jitglass_json("profile", saved, "--thread", "parked")["threads"]), 5)
        self.assertEqual(len(jitglass_json("profile", saved, "--thread",
                                           "poller with a long name")["threads"]), 1)


@dotnet.on_each_version
class Dotnet(AnyRuntime):
    @classmethod
    def start(cls, **options):
        return dotnet.start(cls.version, dotnet.build(COSTS), **options)

    def test_tiering_in_the_background_counts_as_jit(self):
        tiering = sum(thread["samples"] for thread in self.result["threads"]
                      if (thread["name"] or "").startswith(".NET Tiered"))
        own = sum(categories(row)["jit"] for row in self.result["methods"] if "categories" in row)
        self.assertGreaterEqual(categories(self.result)["jit"] - own, 0.95 * tiering)

    def test_the_server_collectors_threads_count_as_gc(self):
        with self.start(env={"DOTNET_gcServer": "1"}) as target:
            result, _ = record(target, scratch(self) / "saved", ["collect 10"] * 4)
        collectors = sum(thread["samples"] for thread in result["threads"]
                         if thread["name"] == ".NET Server GC")
        self.assertGreaterEqual(categories(result)["gc"], max(collectors, result["samples"] // 2))


class Mono68(AnyRuntime, unittest.TestCase):
    version = "6.8"

    @classmethod
    def start(cls):
        return Process(mono.runtime(cls.version).program, mono.compiled(COSTS), ready="READY")


class Mono612(Mono68):
    version = "6.12"


class Views(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.saved = scratch(cls) / "run.jitglass"
        command = dotnet.command(dotnet.NEWEST, dotnet.build(COSTS), "allocate", 300, "contend",
                                 90, "sort", 60)
        cls.launched = jitglass("profile", *RATE, "--save", cls.saved, "--", *command).stdout
        cls.result = jitglass_json("profile", cls.saved)

    def test_a_launched_program_is_blamed_too(self):
        self.assertRegex(first_blamed(self.launched), r"Costs\.Allocate\(\) +allocating")

    def test_sort(self):
        for key in ("self", "total", "caused"):
            rows = jitglass_json("profile", self.saved, "--sort", key)["methods"]
            counts = [row[key] for row in rows]
            self.assertEqual(counts, sorted(counts, reverse=True))
        self.assertEqual(rows[0]["name"], "Costs.Allocate()")
        self.assertRegex(jitglass("profile", self.saved, "--sort", "self", "--top", 500).stdout,
                         r"\?   libcoreclr\.so\+0x[0-9a-f]+, under CORINFO_HELP_NEWARR")

    def test_no_sample_of_nameless_code_is_dropped(self):
        self.assertEqual(sum(row["self"] for row in self.result["methods"]), self.result["samples"])

    def test_focus_agrees_with_the_folded_stacks(self):
        name = "Costs.Repeat(System.Action, long)"
        expected = {"callers": Counter(), "callees": Counter()}
        for line in jitglass("export", self.saved, "-f", "folded").stdout.splitlines():
            stack, count = line.rsplit(" ", 1)
            frames = ["", *stack.split(";"), ""]
            if name in frames:
                expected["callers"][frames[frames.index(name) - 1]] += int(count)
                expected["callees"][frames[frames.index(name) + 1]] += int(count)
        [focus] = jitglass_json("profile", self.saved, "--focus", "Repeat")["focus"]
        for side, counts in expected.items():
            self.assertEqual(
                {row["name"]: row["samples"] for row in focus[side] if row["name"]},
                {frame: count for frame, count in counts.items() if frame[:1] not in "["})
        self.assertRegex(jitglass("profile", self.saved, "--focus", "Repeat").stdout,
                         r"callers\n.*Costs\.Run\((?s:.*)callees\n.*Costs\.Allocate\(")

    def test_thread(self):
        threads = [row for row in self.result["threads"] if row["name"] == "contender"]
        result = jitglass_json("profile", self.saved, "--thread", "cont*")
        self.assertEqual(result["threads"], threads)
        self.assertEqual(result["samples"], sum(row["samples"] for row in threads))
        self.assertEqual(sum(categories(result).values()), result["samples"])
        self.assertIn("Costs.Contend()", first_blamed(
            jitglass("profile", self.saved, "--thread", threads[0]["tid"]).stdout))
        folded = jitglass("export", self.saved, "-f", "folded", "--thread", "contender").stdout
        self.assertEqual(sum(int(line.split()[-1]) for line in folded.splitlines()),
                         result["samples"])

    def test_the_report_has_the_categories_of_the_chosen_threads(self):
        page = scratch(self) / "page"
        jitglass("report", self.saved, "--thread", "contender", "-m", "Contend", "-o", page)
        self.assertEqual(packs(page)["profile"]["categories"],
                         jitglass_json("profile", self.saved, "-t", "contender")["categories"])

    def test_a_miss_is_an_error_and_loses_nothing(self):
        copy = scratch(self) / "copy.jitglass"
        done = jitglass("profile", self.saved, "--focus", "Alocate", "--save", copy, status=1)
        self.assertIn("Did you mean Costs.Allocate()?", done.stderr)
        self.assertIn('"contender"',
                      jitglass("profile", self.saved, "--thread", "nobody", status=1).stderr)
        self.assertEqual(jitglass_json("profile", copy)["samples"], self.result["samples"])
        jitglass("profile", self.saved, "--thread", "contender", "--save", copy)
        self.assertEqual(jitglass_json("profile", copy)["samples"], self.result["samples"])

    def test_format_one_is_blamed_by_its_saved_code(self):
        old = shutil.copy(self.saved, scratch(self) / "old.jitglass")
        with closing(sqlite3.connect(old)) as db:
            db.executescript("DROP TABLE table_checksums; PRAGMA user_version = 1;"
                             "UPDATE sample_sites SET name = NULL WHERE kind = 'runtime'")
        result = jitglass_json("profile", old)
        self.assertEqual(categories(result)["gc"], categories(self.result)["gc"])
        self.assertEqual(method(result, "Costs.Allocate()")["caused"],
                         method(self.result, "Costs.Allocate()")["caused"])


class OwnCode(unittest.TestCase):
    def test_an_assembly_that_is_named_like_the_frameworks_is_still_the_programs(self):
        source = scratch(self) / "System.Costs.cs"
        shutil.copy(COSTS, source)
        with dotnet.start(dotnet.NEWEST, dotnet.build(source)) as target:
            result, _ = record(target, scratch(self) / "saved", ["sort 50"])
        self.assertEqual({row["module"] for row in result["methods"] if row["own"]},
                         {"System.Costs.dll"})
