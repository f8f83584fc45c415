"""Runs a script under a real AArch64 kernel in qemu, and brings back the files that it leaves."""
import os
import shutil

from . import CACHE, missing, require, run

# The script works in /work. Whatever is in /out at its end is brought back.
INIT = """#!/bin/busybox sh
/bin/busybox mkdir -p /proc /sys /tmp /out /busybox
/bin/busybox --install -s /busybox
export PATH=/usr/bin:/bin:/usr/sbin:/sbin:/busybox HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm
ln -s /proc/self/fd /dev/fd
chmod 1777 /tmp /dev/shm
ip link set lo up
echo /out/%e.core >/proc/sys/kernel/core_pattern
# await FILE TEXT
await() { until grep -qs "$2" "$1"; do sleep 0.2; done; }
# dump PID: ends it by a signal that no runtime handles, once none of its threads runs.
dump() {
    while grep -q '^State:.[RD]' /proc/$1/task/*/status; do sleep 0.2; done
    kill -SYS $1
    wait $1
}
cd /work
(. ./script)
touch /out/finished
sync
poweroff -f
"""
DISK_SIZE = "4G"


def root(name="arm64"):
    """Debian's packages, as scripts/setup has unpacked them."""
    return CACHE / name if (CACHE / name).is_dir() else missing(f"Debian's root {name}")


def link_or_copy(source, destination):
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def system_tool(name):
    return shutil.which(name, path="/usr/sbin:/sbin") or require(name)


def lay_out(folder, packages, files, script):
    """folder/root, which is what the guest will have, and so serves as a --sysroot."""
    tree = folder / "root"
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(packages, tree, symlinks=True, copy_function=link_or_copy,
                    ignore=shutil.ignore_patterns("vmlinuz"))
    (tree / "work").mkdir()
    (tree / "dev").mkdir(exist_ok=True)
    for path in files:
        shutil.copy2(path, tree / "work" / path.name)
    (tree / "work" / "script").write_text(script)
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    return tree


def start(disk, console, cpus=1, timeout=800):
    # The architecture's own algorithm for signing pointers is slow to emulate.
    run(require("qemu-system-aarch64"), "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off",
        "-smp", cpus, "-m", "2048", "-display", "none", "-nic", "none", "-no-reboot",
        "-serial", f"file:{console}", "-kernel", root() / "boot" / "vmlinuz",
        "-append", "quiet panic=-1 cryptomgr.notests audit=0 mitigations=off "
                   "root=/dev/nvme0n1 rootwait rw init=/init",
        "-drive", f"file={disk},format=raw,if=none,id=root,cache=unsafe",
        "-device", "nvme,serial=root,drive=root", timeout=timeout)


def boot(tree, **options):
    """Runs what lay_out() has made. The result is the folder `out`, beside it."""
    disk, console, out = (tree.parent / name for name in ("disk", "console", "out"))
    shutil.rmtree(out, ignore_errors=True)
    try:
        run(system_tool("mke2fs"), "-qF", "-t", "ext4", "-O", "^has_journal", "-d", tree, disk,
            DISK_SIZE, timeout=600)
        start(disk, console, **options)
        run(system_tool("debugfs"), "-R", "rdump /out .", disk, cwd=tree.parent)
    finally:
        disk.unlink(missing_ok=True)
    if not (out / "finished").exists():
        raise AssertionError(f"the guest did not finish:\n{console.read_text()[-4000:]}")
    return out
