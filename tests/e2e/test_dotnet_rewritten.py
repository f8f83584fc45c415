"""Methods to which a profiler gave other IL, against what they return when they are called."""
from harness import FIXTURES, built, dotnet, jitglass, jitglass_json, require, run


def profiler():
    source = FIXTURES / "dotnet" / "profiler.c"
    return built("dotnet-profiler", [source], lambda folder: run(
        require("cc"), "-shared", "-fPIC", "-pthread", "-o", folder / "libprofiler.so", source))


def start(version):
    return dotnet.start(version, "Rewritten", env={
        "CORECLR_ENABLE_PROFILING": "1", "CORECLR_PROFILER": "{%s}" % "-".join(
            "1" * digits for digits in (8, 4, 4, 4, 12)),
        "CORECLR_PROFILER_PATH": str(profiler() / "libprofiler.so"),
        "LD_LIBRARY_PATH": str(profiler())})


@dotnet.on_each_version
class Rewritten:
    @classmethod
    def setUpClass(cls):
        cls.target = start(cls.version)
        cls.addClassCleanup(cls.target.close)

    def versions(self, name):
        """The listings of a method, each with what that version returned."""
        values = [int(value) for method, value in self.target.facts("returns") if method == name]
        listed = jitglass_json("disasm", self.target.pid, f"Rewritten.{name}", "--tier", "all")
        methods = sorted(listed["methods"], key=lambda method: int(method["address"], 16))
        self.assertEqual(len(methods), len(values))
        return list(zip(methods, values))

    def test_each_version_has_the_il_that_it_was_compiled_from(self):
        for name in ("Early", "Late", "Untouched"):
            for method, value in self.versions(name):
                with self.subTest(name, value=value):
                    text = jitglass("il", self.target.pid, method["address"]).stdout
                    self.assertRegex(text, rf"ldc.i4 +({value}|{value:#x})\b")

    def test_the_newest_version_is_current(self):
        self.assertEqual([method["current"] for method, _ in self.versions("Late")],
                         [False, False, True])

    def test_lines_of_the_original_are_not_given_to_other_il(self):
        def has_lines(name):
            return [any(row["line"] for row in method["instructions"])
                    for method, _ in self.versions(name)]
        self.assertEqual([has_lines(name) for name in ("Early", "Late", "Untouched")],
                         [[False], [True, False, False], [True]])
