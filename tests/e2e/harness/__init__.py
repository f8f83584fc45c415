"""What every end-to-end test and benchmark needs: the tool, fixtures and child processes."""
import fcntl
import hashlib
import json
import os
import queue
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
FIXTURES = ROOT / "tests" / "fixtures"
BUILD = Path(os.environ.get("JITGLASS_BUILD", ROOT / "build")).resolve()
JITGLASS = str(BUILD / "jitglass")
# scripts/setup installs the runtimes here.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jitglass"

IS_AARCH64 = os.uname().machine == "aarch64"
# As /proc shows them. AArch64 has no pause(), and the C library polls for nothing instead.
SYSCALLS = dict(zip(("read", "pause", "futex", "ppoll", "restart_syscall"),
                    ("63 73 98 73 128" if IS_AARCH64 else "0 34 202 271 219").split()))

# A sanitizer's report must not pass for one of the tool's own exit codes.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


def missing(what):
    """Skips the test for lack of `what`; in CI that is a failure."""
    if os.environ.get("CI"):
        raise AssertionError(f"{what} is missing; scripts/setup test installs it")
    raise unittest.SkipTest(f"{what} is missing")  # scripts/left-out reads this


def require(program):
    return shutil.which(program) or missing(program)


def run(*command, status=0, timeout=120, env=None, text=True, **options):
    """Runs a command to its end. `status` is the exit code it must have, a tuple, or None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, timeout=timeout,
                          env={**os.environ, **(env or {})},
                          errors="replace" if text else None, **options)
    allowed = status if isinstance(status, tuple) else (status,)
    if status is not None and done.returncode not in allowed:
        raise AssertionError(f"{done.args} exited with {done.returncode}, not {status}:\n"
                             f"{done.stdout[-2000:]}\n{done.stderr[-4000:]}")
    return done


def jitglass(*args, **options):
    return run(JITGLASS, *args, **options)


def jitglass_json(command, *args, **options):
    return json.loads(jitglass(command, "--json", *args, **options).stdout)


def scratch(case):
    """A folder that lasts as long as the test, or as the test class if given that."""
    folder = tempfile.mkdtemp(prefix="jitglass-test-")
    cleanup = case.addClassCleanup if isinstance(case, type) else case.addCleanup
    cleanup(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def built(name, sources, build):
    """The folder that build(folder) filled. It is kept until a file of `sources` changes."""
    digest = hashlib.sha256(b"".join(Path(source).read_bytes() for source in sources))
    folder = ROOT / "build" / "fixtures" / f"{name}-{digest.hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".done").exists():
            build(folder)
            (folder / ".done").touch()
    return folder


def wait_until(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting until {what}")
        time.sleep(0.005)


def thread_status(pid, field):
    """One field of each thread's status file, by thread id."""
    values = {}
    for tid in os.listdir(f"/proc/{pid}/task"):
        try:
            status = Path(f"/proc/{pid}/task/{tid}/status").read_text()
        except OSError:
            continue
        values[int(tid)] = re.search(rf"^{field}:\s*(\S+)", status, re.M)[1]
    return values


def freeze(pid):
    """Stops a fixture, and waits until each of its threads stands still."""
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: set(thread_status(pid, "State").values()) <= set("TZX"),
               "the process has stopped")


def line_of(path, text):
    """The number of the file's first line that holds `text`."""
    lines = path.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def loaded_libc():
    """A large body of compiled code that every machine has."""
    return re.search(r"/\S*/libc\.so\.6", Path("/proc/self/maps").read_text())[0]


class Process:
    """A child that is driven line by line, and ended by its id. A context manager."""

    def __init__(self, *command, ready=None, env=None, **options):
        self.popen = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                                      stdout=subprocess.PIPE, errors="replace",
                                      env={**os.environ, **(env or {})}, **options)
        self.pid = self.popen.pid
        self.lines = []  # all that read_until() has seen
        self._unread = queue.Queue()
        threading.Thread(target=self._pump, daemon=True).start()
        try:
            if ready is not None:
                self.read_until(ready)
        except BaseException:
            self.close()
            raise

    def _pump(self):
        with self.popen.stdout as output:
            for line in output:
                self._unread.put(line.rstrip("\n"))
        self._unread.put(None)

    def read_until(self, prefix, timeout=180):
        """The new lines, up to and including the first that starts with `prefix`."""
        first = len(self.lines)
        while True:
            try:
                line = self._unread.get(timeout=timeout)
            except queue.Empty:
                line = None
            if line is None:
                raise AssertionError(f"{self.popen.args} never printed {prefix!r}: "
                                     f"{self.lines[-10:]}")
            self.lines.append(line)
            if line.startswith(prefix):
                return self.lines[first:]

    def send(self, line, until=None):
        self.popen.stdin.write(line + "\n")
        self.popen.stdin.flush()
        return self.read_until(until) if until is not None else []

    def facts(self, prefix):
        """The words after `prefix`, for each line that starts with it."""
        return [line[len(prefix):].split() for line in self.lines if line.startswith(prefix)]

    def finish(self, timeout=60):
        """Ends its input, and waits for its exit code."""
        self.popen.stdin.close()
        return self.popen.wait(timeout)

    def close(self):
        self.popen.kill()
        self.popen.wait()
        try:
            self.popen.stdin.close()
        except BrokenPipeError:
            pass

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
