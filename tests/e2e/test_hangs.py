"""Why a program hangs: what each thread waits for and who holds it, deadlocks, a starved pool."""
import os
import re
import signal
import unittest

from harness import FIXTURES, freeze, jitglass, jitglass_json, line_of, require, run, scratch
from harness.hangs import HANGS, RUNTIMES, Scenes, busy_looks, on_each_runtime
from harness.stacks import Native, by_tid, dumping_into, names

LONG_NAME = "a-name-that-is-longer-than-the-kernel-keeps-é"
THREADING = "System.Threading."
SLIM_LOCK = THREADING + "ReaderWriterLockSlim"
GATES = ["Account", "Ledger", "Order"]

# The kind, the type of the object, and the thread that holds it.
WAITS = {
    "main": ("io", None, None),
    "sleep": ("sleep", None, None),
    "pulse": ("pulse", "Order", None),
    "slim-event": ("event", THREADING + "ManualResetEventSlim", None),
    "countdown": ("event", THREADING + "CountdownEvent", None),
    "slim-semaphore": ("semaphore", THREADING + "SemaphoreSlim", None),
    "any": ("handles", None, None),
    "task-wait": ("task", THREADING + "Tasks.Task<int>", None),
    "task-result": ("task", THREADING + "Tasks.Task<int>", None),
    "task-awaiter": ("task", THREADING + "Tasks.Task<int>", None),
    "task-all": ("task", None, None),
    "take": ("collection", None, None),
    "timed-join": ("join", THREADING + "Thread", "sleep"),
    "queue-2": ("monitor", "Account", "queue-holder"),
    "written-0": ("read-lock", SLIM_LOCK, "written-holder"),
    "read-0": ("write-lock", SLIM_LOCK, None),
    "timed2-0": ("monitor", "Ledger", "timed2-1"),
    "reenter-0": ("monitor", "Ledger", "reenter-1"),
    "cctor-1": ("type-init", "Hangs.Tariff", "cctor-0"),
}


def facts(result):
    """All that is said of the threads but their frames and their state in the kernel."""
    keys = ("managed_id", "managed_name", "role", "waits_for")
    threads = {str([thread[key] for key in keys]) for thread in result["threads"]
               if thread["managed_name"] and thread["role"] in (None, "pool-worker")}
    return threads | {str(result["deadlocks"]), result["pool_starved"]}


@on_each_runtime
class Hangs:
    ARCH = "x86-64"

    @classmethod
    def setUpClass(cls):
        kinds = ["thin", "inflated", "mutex", "rw", "join"] + ["lock"] * cls.runtime.has_lock_type
        cls.circles = [(kind, count) for kind in kinds for count in (2, 3)]
        cls.dumps = scratch(cls)
        cls.target = Scenes(cls.runtime, *(f"{kind}{count}" for kind, count in cls.circles),
                            "timed2", "reenter", "cctor", "waits", "starve", "abandon",
                            **dumping_into(cls.dumps))
        cls.addClassCleanup(cls.target.close)
        cls.tids = cls.target.tids
        cls.early = jitglass_json("stack", cls.target.settle().pid)
        cls.target.send("", until="OK")  # a collection moves the objects
        cls.result = jitglass_json("stack", cls.target.settle().pid)
        cls.text = jitglass("stack", "--managed", cls.target.pid).stdout

    def thread(self, name):
        return by_tid(self.result)[self.tids[name]]

    def circle(self, name, count):
        tids = [self.tids[f"{name}-{i}"] for i in range(count)]
        first = tids.index(min(tids))
        return tids[first:] + tids[:first]

    def test_ids_names_and_roles(self):
        self.assertEqual((self.result["arch"], self.result["os"]), (self.ARCH, "linux"))
        for name, number in self.target.managed_ids.items():
            thread = self.thread(name)
            role = "main" if name == "main" else "pool-worker" if "worker" in name else None
            self.assertEqual((thread["managed_id"], thread["role"]), (number, role), name)
            if not role:
                self.assertEqual(thread["managed_name"], name)
        self.assertIn(f'Thread {self.tids[LONG_NAME]} "{LONG_NAME}"', self.text)
        self.assertEqual([thread["waits_for"]["kind"] for thread in self.result["threads"]
                          if thread["role"] == "finalizer"], ["idle"])

    def test_exactly_the_real_deadlocks(self):
        expected = [self.circle(f"{kind}{count}", count) for kind, count in self.circles]
        expected += [self.circle("reenter", 2), self.circle("cctor", 2)]
        self.assertCountEqual(self.result["deadlocks"], expected)
        self.assertEqual(self.result["warnings"], [])

    def test_the_locks_of_the_deadlocks(self):
        words = {"thin": "monitor", "inflated": "monitor", "rw": "write-lock"}
        for kind, count in self.circles:
            waits = [self.thread(f"{kind}{count}-{i}")["waits_for"] for i in range(count)]
            self.assertEqual({(wait["kind"], wait["timed"]) for wait in waits},
                             {(words.get(kind, kind), False)})
            if words.get(kind) == "monitor":
                self.assertEqual([wait["type"] for wait in waits], GATES[1:count] + GATES[:1])

    def test_each_kind_of_wait(self):
        for name, (kind, type_name, owner) in WAITS.items():
            # A collection may free a task or an event that only its waiter has.
            wait = by_tid(self.early)[self.tids[name]]["waits_for"]
            self.assertEqual((wait["kind"], wait["type"], wait["owner_tid"]),
                             (kind, type_name, self.tids.get(owner)), name)
            wait = self.thread(name)["waits_for"]
            self.assertEqual((wait["kind"], wait["owner_tid"]), (kind, self.tids.get(owner)), name)
        for kind in ("event", "semaphore"):
            self.assertEqual(self.thread(kind)["waits_for"]["kind"], kind)
        for name in ("timed2-0", "timed-join"):
            self.assertTrue(self.thread(name)["waits_for"]["timed"], name)

    def test_a_lock_whose_owner_has_exited(self):
        wait = self.thread("abandoned")["waits_for"]
        self.assertEqual((wait["type"], wait["owner_tid"], wait["owner_exited"]),
                         ("Ledger", None, True))

    def test_the_findings_come_first(self):
        findings = self.text.split("\n\n")[0]
        first, second = self.tids["thin2-0"], self.tids["thin2-1"]
        if first < second:  # unless the ids have wrapped round
            self.assertIn(f'Deadlock: {first} "thin2-0" waits for a Ledger, held by {second} '
                          f'"thin2-1", which waits for an Account, held by {first}.\n', findings)
        self.assertRegex(findings, rf"  {first} waits in Hangs\..* at "
                                   rf"Hangs.cs:{line_of(HANGS, '// thin')}\n")
        self.assertTrue(self.result["pool_starved"])
        line = line_of(HANGS, "// blocks")
        self.assertRegex(findings, r"The thread pool is starved: all its 4 workers are blocked on "
                                   rf"tasks.\n  4 in .* at Hangs.cs:{line}\n")
        self.assertIn(f'3 threads wait for an Account, held by {self.tids["queue-holder"]} '
                      '"queue-holder", which sleeps in Hangs.', findings)

    def test_only_the_programs_frames(self):
        result = jitglass_json("stack", "--managed", self.target.pid)
        self.assertEqual({frame["module"].split(".")[0] for thread in result["threads"]
                          for frame in thread["frames"]}, {"Hangs"})
        self.assertEqual(names(by_tid(result)[self.tids["main"]]), ["Hangs.Main(string[])"])
        self.assertRegex(self.text, r'\n3 threads:( \d+ "queue-\d",?){3}\n')
        self.assertNotRegex(self.text, r"futex|libc|\?")

    def test_one_thread_leads_to_its_deadlock(self):
        result = jitglass_json("stack", "--thread", self.tids["thin3-1"], self.target.pid)
        self.assertEqual(list(by_tid(result)), [self.tids["thin3-1"]])
        self.assertEqual(result["deadlocks"], [self.circle("thin3", 3)])

    def test_threads_by_name(self):
        result = jitglass_json("stack", "--thread", "*-kernel-keeps-?*", self.target.pid)
        self.assertEqual((list(by_tid(result)), result["deadlocks"]), ([self.tids[LONG_NAME]], []))

    def test_a_snapshot_keeps_it(self):
        saved = scratch(self) / "saved"
        jitglass("snapshot", self.target.pid, "-o", saved)
        self.assertEqual(facts(jitglass_json("stack", saved)), facts(self.result))
        self.assertEqual(jitglass("stack", "--managed", saved).stdout.split("\n\n")[0],
                         self.text.split("\n\n")[0])

    def test_z_stopped_and_then_from_a_core(self):  # the last, since it ends the process
        freeze(self.target.pid)
        self.assertEqual(facts(jitglass_json("stack", self.target.pid)), facts(self.result))
        os.kill(self.target.pid, signal.SIGCONT)
        os.kill(self.target.settle().pid, signal.SIGSYS)
        self.target.popen.wait(120)
        self.assertEqual(facts(jitglass_json("stack", next(self.dumps.iterdir()))),
                         facts(self.result))


class OtherCircles(unittest.TestCase):
    def assert_circles(self, runtime, *scenes, **options):
        with Scenes(runtime, *scenes, **options) as target:
            self.assertCountEqual(
                map(set, jitglass_json("stack", target.settle().pid)["deadlocks"]),
                [{target.tids[f"{scene}-0"], target.tids[f"{scene}-1"]} for scene in scenes])

    def test_in_optimised_code(self):
        self.assert_circles(RUNTIMES[2], "thin2", "lock2", "rw2", "mutex2", "join2",
                            env={"DOTNET_TieredCompilation": "0", "DOTNET_ReadyToRun": "0"})

    def test_through_the_finalizer(self):
        for runtime in (RUNTIMES[2], RUNTIMES[3]):
            self.assert_circles(runtime, "finalizers")

    def test_through_the_thread_that_gets_the_signal_for_a_core(self):
        # Mono's handler of the signal is on the stack. .NET would survive that signal.
        for runtime, sent in ((RUNTIMES[2], signal.SIGSYS), (RUNTIMES[3], signal.SIGABRT)):
            dumps = scratch(self)
            with Scenes(runtime, "main", **dumping_into(dumps)) as target:
                os.kill(target.settle().pid, sent)
                target.popen.wait(120)
            text = jitglass("stack", "--managed", next(dumps.iterdir())).stdout
            self.assertRegex(text, rf"^Crash: .* was sent {sent.name} while it waited in Hangs"
                                   r".*\nDeadlock: ")
            self.assertIn(f"waits for a Ledger, held by {target.tids['partner']}", text)


class NoHang(unittest.TestCase):
    def test_short_locks_are_no_deadlock(self):
        for runtime in (RUNTIMES[2], RUNTIMES[3]):
            self.assertEqual([result["deadlocks"] for result in busy_looks(runtime, 8)], [[]] * 8)

    def test_an_idle_pool_is_not_starved(self):
        for runtime in (RUNTIMES[2], RUNTIMES[3]):
            with Scenes(runtime, "idle") as target:
                result = jitglass_json("stack", target.settle().pid)
                worker = by_tid(result)[target.tids["worker"]]
                self.assertEqual((worker["role"], worker["waits_for"]["kind"]),
                                 ("pool-worker", "idle"), runtime)
                self.assertFalse(result["pool_starved"])
                self.assertRegex(jitglass("stack", target.pid).stdout,
                                 r"^No deadlock was found. The main thread waits for input")

    def test_a_pool_below_its_minimum_is_not_starved(self):
        for runtime in RUNTIMES[:3]:
            saved = scratch(self) / "saved"
            with Scenes(runtime, "spare") as target:
                jitglass("snapshot", target.settle().pid, "-o", saved)
            result = jitglass_json("stack", saved)
            self.assertEqual(by_tid(result)[target.tids["worker-2"]]["waits_for"]["kind"], "task")
            self.assertFalse(result["pool_starved"], runtime)

    def test_a_thread_of_the_runtime_is_not_idle_in_the_programs_handler(self):
        with Scenes(RUNTIMES[2], "watch", cwd=scratch(self)) as target:
            thread = by_tid(jitglass_json("stack", target.settle().pid))[target.tids["watcher"]]
        self.assertEqual((thread["role"], thread["waits_for"]["kind"]), ("runtime", "task"))


class NativeLocks(unittest.TestCase):
    SOURCE = FIXTURES / "hangs" / "mutexes.c"

    def test_a_deadlock_of_mutexes(self):
        with Native(source=self.SOURCE) as target:
            result = jitglass_json("stack", "--managed", target.settle().pid)
            self.assertEqual(result["deadlocks"], [sorted(target.tids.values())])
            frames = by_tid(result)[target.tids["transfer-0"]]["frames"]
            self.assertEqual([(frame["name"], frame["line"]) for frame in frames],
                             [("transfer", line_of(self.SOURCE, "the second lock"))])

    def test_owners_in_another_pid_namespace(self):
        prefix = [require("unshare"), "--user", "--pid", "--kill-child"]
        if run(*prefix, "true", status=None).returncode:
            self.skipTest("namespaces cannot be made here")
        with Native(source=self.SOURCE, prefix=prefix) as target:
            with open(f"/proc/{target.pid}/task/{target.pid}/children") as children:
                pid = int(children.read())
            tids = sorted(set(map(int, os.listdir(f"/proc/{pid}/task"))) - {pid})
            text = jitglass("stack", "--thread", tids[1], target.settle(pid) and pid).stdout
            self.assertEqual(re.findall(r"held by (\d+)", text.splitlines()[0]),
                             [str(tids[1]), str(tids[0])])
