"""Runs tests of build/aarch64 under an AArch64 kernel in qemu: those named, or else TESTS."""
import shutil
import sys

from harness import ROOT, aarch64, guest

TESTS = ["test_mono.Precompiled.test_6_8", "aarch64_live",
         "test_mono_stack.Mono68", "test_mono_stack.Embedded68",
         "test_mono_il.Mono68", "test_stack.NativeStacks", "test_unharmed.Unharmed",
         "test_unharmed.UnharmedMono"]
BUILD = ROOT / "build" / "aarch64"

# Packages were only unpacked, so this does the little that their scripts would have done.
SCRIPT = """
ln -s gcc /usr/bin/cc
echo root:x:0:0::/tmp:/bin/sh >/etc/passwd
ldconfig
echo core >/proc/sys/kernel/core_pattern
cd '{root}/tests/e2e'
export CI=true JITGLASS_BUILD='{build}'
for test in {tests}; do
    python3 -m unittest -v $test >>/out/log 2>&1 || touch /out/failed
    sync
done
cp -a ../../build/fixtures /out
"""


def main(tests):
    folder = ROOT / "build" / "guest"
    folder.mkdir(exist_ok=True)
    tree = guest.lay_out(folder, guest.root("arm64-tools"), [],
                         SCRIPT.format(root=ROOT, build=BUILD, tests=" ".join(tests)))
    # The build's rules for installing hold whole paths, so the guest has the same ones.
    copy = tree / ROOT.relative_to("/")
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("build", ".git"))
    shutil.copytree(BUILD, copy / BUILD.relative_to(ROOT), symlinks=True,
                    copy_function=guest.link_or_copy,
                    ignore=shutil.ignore_patterns("*.o", "fuzz_*"))
    # Compilers are slow in the guest, so what they made the last time is kept.
    if (folder / "out" / "fixtures").exists():
        shutil.copytree(folder / "out" / "fixtures", copy / "build" / "fixtures")
    classes = aarch64.java_classes()  # the guest has no javac
    shutil.copytree(classes, copy / classes.relative_to(ROOT), dirs_exist_ok=True)
    print("The guest is running; its tests take some minutes.", flush=True)
    out = guest.boot(tree, cpus=2, timeout=3600)
    print((out / "log").read_text(errors="replace"))
    return 1 if (out / "failed").exists() else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or TESTS))
