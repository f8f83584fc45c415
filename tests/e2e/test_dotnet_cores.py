"""Cores of .NET processes, and other ways to deploy the runtime."""
import hashlib
import json
import os
import re
import shutil
import signal
import struct
import unittest
from pathlib import Path

from harness import aarch64, dotnet, jitglass, jitglass_json, missing, run, scratch
from harness.stacks import dumping_into, gcore
from test_dotnet_live import assert_shows_add, thunks_of

# These keep cores small, and the list of methods still.
QUIET = {"DOTNET_GCHeapHardLimit": "0x2000000", "DOTNET_TieredCompilation": "0",
         "MALLOC_ARENA_MAX": "1"}


def createdump(version, pid, path, kind):
    run(dotnet.framework(version) / "createdump", kind, "-f", path, pid)
    return path


def view(target):
    """Names, code, operands and IL, with no address that differs between targets of one run."""
    return jitglass("disasm", "--il", target, "Target.*", "DynamicClass.*").stdout


@dotnet.on_each_version
class Cores:
    @classmethod
    def setUpClass(cls):
        folder, dumps = scratch(cls), scratch(cls)
        with dotnet.start(cls.version, env=QUIET, **dumping_into(dumps)) as target:
            target.send("gc", until="OK")
            target.send("gc", until="OK")
            cls.thunks = thunks_of(target)
            cls.methods = jitglass_json("methods", target.pid)["methods"]
            cls.live = view(target.pid)
            cls.files = set(re.findall(r" (/.*)", Path(f"/proc/{target.pid}/maps").read_text()))
            cls.mini = createdump(cls.version, target.pid, folder / "mini", "--normal")
            cls.cores = [createdump(cls.version, target.pid, folder / "heap", "--withheap")]
            if cls.version == dotnet.NEWEST:  # it writes gigabytes of zeros
                cls.cores.append(gcore(target.pid, folder / "gcore"))
            os.kill(target.pid, signal.SIGSYS)
            target.popen.wait(120)
        cls.kernel = next(dumps.iterdir())
        cls.cores.append(cls.kernel)

    def test_as_if_of_aarch64_it_is_refused_or_said_to_be_untested(self):
        core = scratch(self) / "core"
        run("cp", "--sparse=always", self.cores[0], core)
        aarch64.relabel(core)
        done = jitglass("methods", core, "Target.*", status=None)
        if self.version == dotnet.NEWEST:
            self.assertIn(".NET on aarch64 was not tested", done.stderr)
        else:
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn("must come from its own descriptor", done.stderr)

    def sysroot(self, without):
        """A copy of the process's files, made of links, and where `without` would be in it."""
        root = scratch(self)
        for file in map(Path, self.files):
            if file.is_file() and file.name != without:
                copy = root / file.relative_to("/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                link_or_copy(file, copy)
        return root, root / dotnet.framework(self.version).relative_to("/") / without

    def test_each_core_equals_the_live_process(self):
        for core in self.cores:
            result = jitglass_json("methods", core)
            self.assertEqual((result["methods"], result["warnings"]), (self.methods, []), core)
            views = view(core), self.live
            if (self.version, core.name) == (8, "heap"):  # it lacks the cells of interface calls
                views = [re.sub(r"(r11.*?) +; .*", r"\1", text) for text in views]
            self.assertEqual(*views, core)
            assert_shows_add(self, core, *self.thunks)

    def test_core_without_the_code_map(self):
        # By chance some of the map may be there, which gives a partial list.
        done = jitglass("methods", self.mini, status=(0, 2))
        self.assertRegex(done.stderr, r"code map[^$]*--withheap")
        self.assertTrue(done.returncode == 2 or "partial" in done.stderr)

    def test_cut_off(self):
        cut = scratch(self) / "cut"
        with open(self.kernel, "rb") as whole:
            cut.write_bytes(whole.read(1 << 20))
        self.assertEqual(jitglass_json("methods", cut, status=2)["error"]["code"], "truncated")

    def test_runtime_library_missing_or_different(self):
        root, library = self.sysroot(without="libcoreclr.so")
        error = jitglass_json("methods", "--sysroot", root, self.kernel, status=2)["error"]
        self.assertEqual(error["code"], "not-found")
        self.assertIn("libcoreclr.so", error["message"])
        other = next(version for version in dotnet.VERSIONS if version != self.version)
        link_or_copy(dotnet.framework(other) / library.name, library)
        error = jitglass_json("methods", "--sysroot", root, self.kernel, status=2)["error"]
        self.assertEqual(error["code"], "mismatch")

    def test_assembly_missing(self):
        root, _ = self.sysroot(without="Target.dll")
        result = jitglass_json("methods", "--sysroot", root, self.kernel)
        self.assertTrue(result["partial"])
        self.assertIn("Target.dll", " ".join(result["warnings"]))
        names = [method["name"] for method in result["methods"]]
        self.assertEqual((len(names), "DynamicClass.Add(int, int)" in names, None in names),
                         (len(self.methods), True, True))

    def test_helper_names_from_the_debugging_library(self):
        root, _ = self.sysroot(without="libclrjit.so")

        def rich(*options):
            return jitglass("disasm", "--sysroot", root, *options, self.kernel, "Rich")
        self.assertIn("--dac", rich().stderr)
        for version in dotnet.VERSIONS[-2:] + (self.version,):
            done = rich("--dac", dotnet.framework(version) / "libmscordaccore.so")
            self.assertEqual("CORINFO_HELP_NEWSFAST" in done.stdout, version == self.version)
            self.assertEqual("is ignored" in done.stderr, version != self.version)


def link_or_copy(source, destination):
    try:
        os.link(source.resolve(), destination)
    except OSError:
        shutil.copy(source, destination)


def bundle(host, files, path):
    """Writes a single-file program: the host, the files, and a manifest that the host finds."""
    def text(string):
        return bytes([len(string)]) + string.encode()
    program = bytearray(host.replace(hashlib.sha256(b"foobar").hexdigest().encode(),
                                     b"Target.dll".ljust(64, b"\0")))
    entries, places = b"", {}
    for name, data in files.items():
        program += bytes(-len(program) % 4096)
        places[name] = struct.pack("<qq", len(program), len(data))
        kind = 1 if name.endswith(".dll") else 4  # an assembly, or the runtime's configuration
        entries += places[name] + struct.pack("<qB", 0, kind) + text(name)
        program += data
    marker = program.index(hashlib.sha256(b".net core bundle\n").digest())
    program[marker - 8:marker] = struct.pack("<q", len(program))
    program += struct.pack("<IIi", 6, 0, len(files)) + text("test") + bytes(16)
    path.write_bytes(program + places["Target.runtimeconfig.json"] + bytes(8) + entries)
    path.chmod(0o755)


class Deployments(unittest.TestCase):
    def test_single_file(self):
        hosts = sorted(dotnet.sdk().parents[1].glob("packs/*Host*/10.*/**/singlefilehost"))
        host = hosts[-1] if hosts else missing("the SDK's single-file host")
        framework = dotnet.sdk().parents[1] / "shared" / "Microsoft.NETCore.App" / host.parts[-5]
        files = {file.name: file.read_bytes()
                 for file in (dotnet.build("Target"), *framework.glob("*.dll"))}
        files["Target.runtimeconfig.json"] = json.dumps({"runtimeOptions": {
            "includedFrameworks": [{"name": "Microsoft.NETCore.App", "version": framework.name}],
            "configProperties": {"System.Globalization.Invariant": True}}}).encode()
        program = scratch(self) / "farm.sorter"  # named like a library
        bundle(host.read_bytes(), files, program)
        env = {"LD_LIBRARY_PATH": str(dotnet.sdk().parents[2])}
        with dotnet.DotnetProcess(program, ready="READY", env=env) as target:
            assert_shows_add(self, target.pid, *thunks_of(target))
            text = jitglass("disasm", "--il", target.pid, "Rich", "Target.Take",
                            "String.Concat(string, string)").stdout
        for expected in ("CORINFO_HELP_NEWSFAST", "Target.Take(string, Target.Box)", "Target.dll",
                         "System.Private.CoreLib.dll, precompiled"):
            self.assertIn(expected, text)
