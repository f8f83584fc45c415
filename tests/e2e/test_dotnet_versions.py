"""Copies of .NET that are changed to look like other versions."""
import json
import re
import shutil
import unittest
from pathlib import Path

from harness import dotnet, jitglass_json, scratch
from harness.dotnet_oracles import logging_into
from test_dotnet_cores import link_or_copy
from test_dotnet_live import ADD, assert_shows_add


def claiming(version):
    return lambda library: re.sub(rb"(@\(#\)Version )\d+", rb"\g<1>%d" % version, library)


def describing(change):
    """Rewrites the contract descriptor in its place. Types that nobody reads make room."""
    def rewrite(match):
        descriptor = json.loads(match[0])
        del descriptor["types"]["StressLog"], descriptor["types"]["ThreadStressLog"]
        change(descriptor)
        return json.dumps(descriptor, separators=(",", ":")).encode().ljust(len(match[0]))
    return lambda library: re.sub(rb'\{"version":0,"baseline":[^\0]*', rewrite, library)


def with_contracts(**versions):
    return describing(lambda descriptor: descriptor["contracts"].update(versions))


class OtherVersions(unittest.TestCase):
    def install(self, change, version=dotnet.NEWEST):
        """The words that run Target.cs on a changed copy, and the environment for it."""
        root = scratch(self) / "dotnet"
        for part in (dotnet.root(version) / "host", dotnet.framework(version)):
            shutil.copytree(part, root / part.relative_to(dotnet.root(version)),
                            copy_function=lambda source, copy: link_or_copy(Path(source), copy))
        shutil.copy(dotnet.host(version), root)
        library, = root.glob("shared/*/*/libcoreclr.so")
        data = change(library.read_bytes())
        library.unlink()
        library.write_bytes(data)
        return ([root / "dotnet", dotnet.build("Target")],
                {"LD_LIBRARY_PATH": str(dotnet.root(version).parent)})

    def start(self, change, version=dotnet.NEWEST, env=None):
        command, needed = self.install(change, version)
        return dotnet.DotnetProcess(*command, ready="READY", env={**needed, **(env or {})})

    def refusal(self, change, version=dotnet.NEWEST):
        with self.start(change, version) as target:
            error = jitglass_json("methods", target.pid, status=2)["error"]
        self.assertEqual(error["code"], "unsupported")
        self.assertIn("DOTNET_PerfMapEnabled=1", error["hint"])
        return error["message"]

    def assert_falls_back(self, result, cause):
        method, = result["methods"]
        self.assertEqual([row["text"] for row in method["instructions"]], ADD)
        self.assertEqual((method["name"], method["dynamic"], method["tier"]),
                         ("DynamicClass.Add(int, int)", True, "full"))
        self.assertTrue(result["partial"])
        self.assertRegex(" ".join(result["warnings"]), f"{cause}.*no IL, source lines")

    def test_older_and_newer(self):
        self.assertIn("its version is 7.0", self.refusal(claiming(7), 9))
        self.assertIn("its version is 11.0", self.refusal(claiming(11)))

    def test_unknown_layout(self):
        self.assertIn("layout is not the known one", self.refusal(claiming(8), 9))

    def test_a_launched_program_is_shown_from_its_jitdump(self):
        for change, cause in ((claiming(11), "its version is 11.0"),
                              (with_contracts(Loader=2), "its Loader contract")):
            command, env = self.install(change)
            self.assert_falls_back(
                jitglass_json("disasm", "DynamicClass.Add", "--", *command, env=env), cause)

    def test_verify_names_the_version_as_the_cause(self):
        command, env = self.install(claiming(11))
        result = jitglass_json("verify", "--", *command, env=env, status=2)
        self.assertIn("its version is 11.0", result["error"]["message"])

    def test_a_live_process_is_shown_from_its_jitdump_or_perf_map(self):
        for env in logging_into(scratch(self)), {"DOTNET_PerfMapEnabled": "3"}:
            with self.start(claiming(11), env=env) as target:
                for name in "perf", "perfinfo":
                    self.addCleanup(Path(f"/tmp/{name}-{target.pid}.map").unlink, missing_ok=True)
                self.assert_falls_back(jitglass_json("disasm", target.pid, "DynamicClass.Add"),
                                       "its version is 11.0")

    def test_versions_that_are_strings(self):
        def spell(descriptor):
            descriptor["contracts"] = {name: "c1" for name in descriptor["contracts"]}
        with self.start(describing(spell)) as target:
            assert_shows_add(self, target.pid)
        self.assertIn('its ExecutionManager contract has version "c3"',
                      self.refusal(with_contracts(ExecutionManager="c3")))

    def test_each_contract_that_is_followed_is_checked(self):
        names = "EcmaMetadata", "Object", "StackWalk", "Thread"
        message = self.refusal(with_contracts(**dict.fromkeys(names, 9)))
        for name in names:
            self.assertIn(f"its {name} contract has version 9", message)

    def test_a_field_that_has_moved(self):
        moved = describing(lambda descriptor: descriptor["types"]["MethodDesc"].update(Slot=8))
        self.assertIn("MethodDesc.Slot as 8", self.refusal(moved))

    def test_newer_debug_information_costs_only_the_maps_to_il(self):
        for version, has_map in (1, True), (2, False):
            with self.start(with_contracts(DebugInfo=version)) as target:
                result = jitglass_json("disasm", "--il", target.pid, "Target.Take")
            offsets = {row["il_offset"] for row in result["methods"][0]["instructions"]}
            self.assertEqual(0 in offsets, has_map)
            self.assertEqual("DebugInfo contract" in " ".join(result["warnings"]), not has_map)
