"""`profile` beside a test, and with perf events denied."""
import json
import signal
import subprocess
from pathlib import Path

from . import FIXTURES, JITGLASS, SYSCALLS, built, require, run, wait_until

PPOLL = SYSCALLS["ppoll"] + " "
SCREEN = 40  # lines


def without_perf():
    """A program that runs its arguments with perf events denied, as a container does."""
    source = FIXTURES / "profile" / "deny_perf.c"
    return built("deny-perf", [source], lambda folder: run(
        require("cc"), "-o", folder / "deny", source)) / "deny"


def takes_signals(pid):
    """Whether `profile` has begun: it then reads its signals from a descriptor."""
    try:
        return any("signalfd" in str(fd.readlink()) for fd in Path(f"/proc/{pid}/fd").iterdir())
    except OSError:
        return False


def is_idle(pid):
    """Whether `profile` waits for the next sample."""
    return Path(f"/proc/{pid}/syscall").read_text().startswith(PPOLL)


def first_blamed(text):
    lines = text.splitlines()
    return lines[lines.index(" caused    self  method") + 1]


class Profiling:
    """jitglass, sampling a process from before the block until Ctrl-C after it."""

    def __init__(self, pid, *options):
        self.popen = subprocess.Popen(
            [JITGLASS, "profile", "--json", "-d", "0", str(pid), *map(str, options)],
            stdout=subprocess.PIPE)
        self.by_ticks = "--pause" in options or "--wall" in options
        self.result = None

    def _is_sampling(self):
        # With ticks it may never get to wait, but it makes one before it takes any signal.
        if self.by_ticks:
            return takes_signals(self.popen.pid)
        return is_idle(self.popen.pid)

    def catch_up(self):
        """With perf events, this waits until it has taken in each sample so far."""
        wait_until(lambda: self.popen.poll() is not None or self._is_sampling(), "it samples")

    def __enter__(self):
        self.catch_up()
        return self

    def __exit__(self, *exception):
        self.popen.send_signal(signal.SIGINT)
        try:
            self.result = json.loads(self.popen.communicate(timeout=120)[0])
        finally:
            self.popen.kill()
            self.popen.wait()
