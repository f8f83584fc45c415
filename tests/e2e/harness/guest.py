"""Runs a script under a real AArch64 kernel in qemu, and brings back the files that it leaves."""
import os
import shutil
import subprocess

from . import CACHE, missing, require, run

# The script works in /work. Whatever is in /out at its end leaves on the disk.
INIT = """#!/bin/busybox sh
/bin/busybox mkdir -p /proc /sys /dev /tmp /out /busybox
/bin/busybox --install -s /busybox
export PATH=/usr/bin:/bin:/busybox HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm
ip link set lo up
echo /out/%e.core >/proc/sys/kernel/core_pattern
ulimit -c unlimited
# await FILE TEXT
await() { until grep -q "$2" "$1"; do sleep 0.2; done; }
# dump PID: ends it by a signal that no runtime handles, once none of its threads runs.
dump() {
    while grep -q '^State:.[RD]' /proc/$1/task/*/status; do sleep 0.2; done
    kill -SYS $1
    wait $1
}
cd /work
. ./script
until [ -e /dev/nvme0n1 ]; do sleep 0.1; done
tar -C /out -cf /dev/nvme0n1 . && sync
poweroff -f
"""
DISK_SIZE = 4 << 30


def root(name="arm64"):
    """Debian's packages, as scripts/setup has unpacked them."""
    return CACHE / name if (CACHE / name).is_dir() else missing(f"Debian's root {name}")


def link_or_copy(source, destination):
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def boot(folder, packages, files, script, cpus=1, timeout=800):
    """Fills folder/out. folder/root has what the guest had, and so serves as a --sysroot."""
    tree, initrd, disk = folder / "root", folder / "initrd", folder / "disk"
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(packages, tree, symlinks=True, copy_function=link_or_copy,
                    ignore=shutil.ignore_patterns("vmlinuz"))
    (tree / "work").mkdir()
    for path in files:
        (shutil.copytree if path.is_dir() else shutil.copy2)(path, tree / "work" / path.name)
    (tree / "work" / "script").write_text(script)
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    with open(initrd, "wb") as archive, open(disk, "wb") as empty:
        subprocess.run([require("cpio"), "--quiet", "-0", "-o", "-H", "newc", "-R", "0:0"],
                       input=run("find", ".", "-print0", cwd=tree, text=False).stdout,
                       stdout=archive, cwd=tree, check=True)
        empty.truncate(DISK_SIZE)
    # The architecture's own algorithm for signing pointers is slow to emulate.
    run(require("qemu-system-aarch64"), "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off",
        "-smp", cpus, "-m", "3072", "-display", "none", "-nic", "none", "-no-reboot",
        "-serial", f"file:{folder / 'console'}", "-kernel", root() / "boot" / "vmlinuz",
        "-initrd", initrd, "-append", "quiet panic=-1 cryptomgr.notests audit=0",
        "-drive", f"file={disk},format=raw,if=none,id=out,cache=unsafe",
        "-device", "nvme,serial=out,drive=out", timeout=timeout)
    (folder / "out").mkdir(exist_ok=True)
    run("tar", "-C", folder / "out", "-xf", disk)
    initrd.unlink()
    disk.unlink()
    if not any((folder / "out").iterdir()):
        raise AssertionError(f"the guest left nothing:\n{(folder / 'console').read_text()[-4000:]}")
