"""Mono's stacks and pins, live and in cores, against StackTrace, gdb and a shadow stack."""
import re
import signal
import unittest

from harness import IS_AARCH64, jitglass_json, mono, mono_shadow, scratch
from harness.stacks import dumping_into, gcore, gdb_frames, settle

PARKED = ("icall", "pinvoke", "callback", "dynamic")
MANAGED = ("jit", "precompiled", "wrapper")


def by_name(result):
    return {thread["name"]: thread for thread in result["threads"]}


def bare_name(frame):
    return re.search(r"([\w<>]+?)(<\w+>)?\(", frame["name"].rpartition(") ")[2])[1]


def managed(thread):
    return [frame for frame in thread["frames"] if frame["kind"] in MANAGED]


def entered_by(thread):
    """The `via` of each run of native frames, innermost first."""
    runs = []
    for before, frame in zip([None, *thread["frames"]], thread["frames"]):
        if frame["kind"] not in MANAGED and (not before or before["kind"] in MANAGED):
            runs.append(frame["via"])
    return runs


def frames_of(result, tids):
    """A core has no names of threads."""
    return {thread["tid"]: thread["frames"] for thread in result["threads"]
            if thread["tid"] in tids}


def parked_tids(target):
    return [tid for tid, name in target.threads() if name in PARKED]


class Mono68(unittest.TestCase):
    VERSION, EMBEDDED = "6.8", False

    @classmethod
    def setUpClass(cls):
        cls.folder = scratch(cls)
        cls.target = mono.Target(cls.VERSION, cls.EMBEDDED)
        cls.addClassCleanup(cls.target.close)
        cls.target.command("host" if cls.EMBEDDED else "domain")
        settle(cls.target.pid)  # the finalizer and the collector too
        cls.result = jitglass_json("stack", cls.target.pid)
        cls.threads = by_name(cls.result)

    def test_every_walk_is_complete_without_a_guess(self):
        self.assertFalse(self.result["partial"])
        for thread in self.result["threads"]:
            self.assertTrue(thread["complete"])
            self.assertLessEqual({frame["found_by"] for frame in thread["frames"]},
                                 {"registers", "unwind-data"})

    def test_managed_frames_are_those_of_stack_trace(self):
        for name in PARKED:
            traced = [(method, int(offset[7:], 16)) for _, method, offset, _ in
                      (words for words in self.target.facts("trace") if words[0] == name)]
            # StackTrace hides most wrappers, and points into the call rather than after it.
            walked = [(bare_name(frame), frame["offset"] - 1)
                      for frame in managed(self.threads[name])
                      if frame["kind"] != "wrapper" or "(managed-to-native)" in frame["name"]]
            first = [method for method, _ in walked].index(traced[0][0])
            if IS_AARCH64:  # there it gives a wrapper the pc of its record, and not of its call
                traced = [(method, dict(walked)[method] if method == "qsort" else offset)
                          for method, offset in traced]
            self.assertEqual(walked[first + 1:], traced[1:], name)
            self.assertGreaterEqual(len(traced), 6)

    def test_native_frames_are_those_of_gdb(self):
        seen = gdb_frames(self.folder, "-p", self.target.pid)
        for thread in self.result["threads"]:
            ours = []
            for frame in thread["frames"]:
                ours.append(int(frame["address"], 16))
                if frame["kind"] in MANAGED:
                    break  # gdb is lost from here on
            self.assertEqual(ours, [address for address, _, _ in seen[thread["tid"]]][:len(ours)])

    def test_native_frames_say_how_they_were_entered(self):
        self.assertEqual(entered_by(self.threads["icall"]), ["icall", None])
        self.assertEqual(entered_by(self.threads["pinvoke"]), ["pinvoke", None])
        self.assertEqual(entered_by(self.threads["callback"]), ["pinvoke", "pinvoke", None])
        self.assertEqual(entered_by(self.threads["Finalizer"]), [None])

    def test_a_callback_crosses_both_ways(self):
        names = " | ".join(frame["name"] or "?" for frame in self.threads["callback"]["frames"])
        self.assertRegex(names, r"Target.OnCompare.* \| \(native-to-managed\) .*qsort_r"
                                r".* \| \(managed-to-native\) Fixture.Target.qsort.*SortNatively")

    def test_each_wrapper_holds_its_record(self):
        for frame in managed(self.threads["callback"]):
            if frame["name"].startswith("(managed-to-native)"):
                self.assertIn(int(frame["lmf"], 16) - int(frame["sp"], 16),
                              range(frame["frame_size"]))
            elif frame["kind"] != "wrapper":
                self.assertIsNone(frame["lmf"])

    def test_frames_have_source_lines(self):
        source = (mono.SOURCES / "Target.cs").read_text().splitlines()
        lines = {bare_name(frame): source[frame["line"] - 1]
                 for frame in managed(self.threads["callback"])
                 if (frame["file"] or "").endswith("Target.cs")}
        self.assertIn("read(silentPipe", lines["BlockInPInvoke"])
        self.assertIn("qsort(p", lines["SortNatively"])

    def test_pins_are_those_that_the_program_holds(self):
        def pins():
            return {int(pin["handle"], 16): (int(pin["object"], 16), pin["type"], pin["size"])
                    for pin in jitglass_json("pins", self.target.pid)["pins"]}
        self.target.command("pin 200")
        self.target.command("gc")
        # Where the data starts, and the object's type and size. The first byte[] is larger.
        shapes = {"System.Byte[]": (32, "byte[]", 132), "System.Int32[]": (32, "int[]", 432),
                  "System.String": (20, "string", 44)}
        expected = {}
        for handle, data, name in self.target.facts("pinned "):
            start, kind, size = shapes[name]
            expected[int(handle[7:], 16)] = (int(data[5:], 16) - start, kind,
                                             size if expected else 32 + 4096)
        held = pins()
        self.assertEqual({handle: held.get(handle) for handle in expected}, expected)
        self.assertNotIn("double[]", [kind for _, kind, _ in held.values()])
        for handle, address in self.target.facts("host-pinned "):
            self.assertEqual(held[int(handle[7:], 16)][:2], (int(address[7:], 16), "string"))
        self.target.command("unpin")
        self.assertEqual(len(pins()), len(held) - len(expected))


class Mono612(Mono68):
    VERSION = "6.12"


class Embedded68(Mono68):
    EMBEDDED = True

    def test_calls_into_one_host_are_told_apart(self):
        for thread, function, via in (("host-icall", "host_icall", "icall"),
                                      ("host-pinvoke", "host_pinvoke", "pinvoke"),
                                      ("host-fnptr", "host_by_pointer", "pinvoke")):
            [frame] = [each for each in self.threads[thread]["frames"] if each["name"] == function]
            self.assertEqual((frame["kind"], frame["via"], frame["module"]),
                             ("native", via, "host"))


class Embedded612(Embedded68):
    VERSION = "6.12"


class Cores(unittest.TestCase):
    def check_crash(self, version, embedded):
        folder = scratch(self)
        with mono.Target(version, embedded, **dumping_into(folder)) as target:
            target.command("bytes")
            settle(target.pid)
            live = {command: jitglass_json(command, target.pid)
                    for command in ("methods", "stack", "pins")}
            target.send("crash")
            self.assertEqual(target.popen.wait(120), -signal.SIGABRT)
        [core] = folder.glob("core*")
        result = jitglass_json("stack", core)
        self.assertEqual({key: result["crash"][key] for key in ("tid", "signal", "fault_address")},
                         {"tid": target.pid, "signal": signal.SIGSEGV, "fault_address": "0x8"})
        crashed = result["threads"][0]
        self.assertTrue(crashed["complete"])
        self.assertEqual([bare_name(frame) for frame in managed(crashed)][:3],
                         ["strlen", "Command", "Main"])
        self.assertEqual(entered_by(crashed), ["pinvoke", None])
        threads = {thread["tid"]: thread for thread in result["threads"]}
        for name in PARKED:  # the crash has sent each a signal, whose handler may still run
            before = by_name(live["stack"])[name]
            self.assertEqual([frame["address"] for frame in managed(threads[before["tid"]])][-6:],
                             [frame["address"] for frame in managed(before)][-6:])
        after = jitglass_json("methods", core)["methods"]
        self.assertEqual([each for each in live["methods"]["methods"] if each not in after], [])
        self.assertEqual(jitglass_json("pins", core)["pins"][:3], live["pins"]["pins"][:3])
        [method] = jitglass_json("il", core, "Shapes.Literal")["methods"]
        self.assertEqual(method["instructions"][0]["opcode"], "ldstr")

    def test_a_native_crash_on_6_8(self):
        self.check_crash("6.8", embedded=False)

    def test_a_native_crash_in_a_host_of_6_12(self):
        self.check_crash("6.12", embedded=True)

    def test_gcore_equals_the_live_process(self):
        with mono.Target(env={"MALLOC_ARENA_MAX": "1"}) as target:
            settle(target.pid)
            core = gcore(target.pid, scratch(self) / "core")
            target.settle()
            for command, view in (("methods", dict), ("pins", dict),
                                  ("stack", lambda result: frames_of(result, parked_tids(target)))):
                self.assertEqual(view(jitglass_json(command, core)),
                                 view(jitglass_json(command, target.pid)))


class RandomMoments(unittest.TestCase):
    def test_walks_agree_with_the_shadow_stack(self):
        for version in mono.VERSIONS:
            tally = mono_shadow.compare_walks(version, stops=12, threads=6)
            self.assertEqual(tally.wrong, [])
            self.assertLessEqual(len(tally.incomplete), 1)
            self.assertGreater(len(tally.places), 5)

    def test_the_comparison_notices_a_lost_or_false_frame(self):
        def agrees(*names):
            frames = [{"name": f"Walker.{name}(int)"} for name in reversed(names)]
            return mono_shadow.agrees({"complete": True, "frames": frames}, ["A", "B", "C"],
                                      (2, 0, 0, 1, 2))
        self.assertTrue(agrees("A", "B") and agrees("A", "B", "C"))
        self.assertFalse(agrees("A") or agrees("B") or agrees("A", "C") or agrees("A", "B", "B"))


if __name__ == "__main__":
    unittest.main()
