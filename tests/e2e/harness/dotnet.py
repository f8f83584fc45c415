"""The .NET runtimes and SDK, and C# fixtures that are compiled once and run on each version."""
import functools
import json
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from . import CACHE, FIXTURES, Process, built, missing, run

VERSIONS = (8, 9, 10)
NEWEST = VERSIONS[-1]

_RUNTIME_CONFIG = {"runtimeOptions": {
    "rollForward": "Major",
    "framework": {"name": "Microsoft.NETCore.App", "version": f"{VERSIONS[0]}.0.0"},
    "configProperties": {"System.Globalization.Invariant": True}}}


def _find(pattern, what):
    """The last match of `pattern` in the first installation that has one."""
    on_path = shutil.which("dotnet")
    roots = [Path(on_path).resolve().parent] if on_path else []
    for folder in roots + [CACHE / f"dotnet{version}" / "lib" / "dotnet" for version in VERSIONS]:
        found = sorted(folder.glob(pattern))
        if found:
            return found[-1]
    return missing(what)


@functools.cache
def framework(version=NEWEST):
    """The folder of libcoreclr.so and the class library. Its name is the full version."""
    return _find(f"shared/Microsoft.NETCore.App/{version}.*", f".NET {version}")


def root(version=NEWEST):
    return framework(version).parents[2]


def host(version=NEWEST):
    """The `dotnet` program."""
    return root(version) / "dotnet"


@functools.cache
def sdk():
    return _find(f"sdk/{NEWEST}.*", f"the .NET {NEWEST} SDK")


def csc():
    """The command that runs the C# compiler."""
    return [sdk().parents[1] / "dotnet", sdk() / "Roslyn" / "bincore" / "csc.dll", "-nologo"]


def references(version=VERSIONS[0]):
    return [f"-r:{library}" for library in sorted(framework(version).glob("System*.dll"))]


def build(*sources, options=("-optimize", "-debug:portable")):
    """Compiles C# files into an assembly named after the first, and gives its path.

    A source is a path, or a name such as "Target" for fixtures/dotnet/Target.cs. The assembly is
    built against the oldest runtime, so it runs on all.
    """
    paths = [source if isinstance(source, Path) else FIXTURES / "dotnet" / f"{source}.cs"
             for source in sources]
    name = paths[0].stem

    def compile_into(folder):
        listed = folder / "references.rsp"
        listed.write_text("\n".join(f'"{reference}"' for reference in references()))
        run(*csc(), "-unsafe", *options, f"@{listed}", f"-out:{folder / name}.dll", *paths,
            timeout=600)
        (folder / f"{name}.runtimeconfig.json").write_text(json.dumps(_RUNTIME_CONFIG))

    flavour = "".join(letter for letter in "".join(options) if letter.isalnum())[-40:]
    return built(f"dotnet-{name}-{flavour}", paths, compile_into) / f"{name}.dll"


def command(version, program, *args):
    """The words that run `program`, an assembly's path or a fixture's name, on `version`."""
    assembly = program if isinstance(program, Path) else build(program)
    return [host(version), "exec", "--fx-version", framework(version).name, assembly, *args]


class DotnetProcess(Process):
    def close(self):
        super().close()
        # A killed runtime cannot remove its diagnostic endpoints.
        for prefix in ("dotnet-diagnostic", "clr-debug-pipe"):
            for endpoint in Path(tempfile.gettempdir()).glob(f"{prefix}-{self.pid}-*"):
                endpoint.unlink(missing_ok=True)


def start(version, program="Target", *args, ready="READY", **options):
    """Runs a fixture until it has printed `ready`. The options are those of Process."""
    return DotnetProcess(*command(version, program, *args), ready=ready, **options)


def on_each_version(mixin):
    """A decorator that makes a test case of `mixin` for each version, beside it in its module."""
    for version in VERSIONS:
        name = f"{mixin.__name__}{version}"
        members = {"version": version, "__module__": mixin.__module__}
        setattr(sys.modules[mixin.__module__], name,
                type(name, (mixin, unittest.TestCase), members))
    return mixin
