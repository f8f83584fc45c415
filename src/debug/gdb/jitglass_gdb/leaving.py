"""Has gdb take signals only where that is safe for the process.

gdb acts on SIGTERM and Ctrl-C wherever it happens to be. Inside this script, or while it steps a
thread over a breakpoint, it then crashes with its breakpoints in the code, or loses a reply.
"""
import contextlib
import os
import re
import signal
import threading
import time
from pathlib import Path
from typing import Callable

import gdb

from .channel import quietly, say, setting, signals_blocked

# This stops a running process. It is ignored by default, so one that is left pending does no harm.
WAKING_SIGNAL = signal.SIGURG
RETRY_SECONDS = 0.1
RETRIES_MAX = 50
DRAINING_STEPS_MAX = 8


def take_ctrl_c() -> bool:
    """Whether one has come while SIGINT was blocked."""
    return signal.sigtimedwait([signal.SIGINT], 0) is not None


def has_sigint(thread: gdb.InferiorThread, mask: str) -> bool:
    try:
        status = Path("/proc/{}/task/{}/status".format(*thread.ptid)).read_bytes().decode("latin1")
    except OSError:
        return False
    found = re.search(rf"(?m)^{mask}:\s*(\w+)", status)
    return bool(found and int(found[1], 16) >> signal.SIGINT - 1 & 1)


def drain_interrupts() -> None:
    """gdb sends the process a SIGINT for each Ctrl-C. One that is still pending would end it once
    gdb has gone. A thread takes it before its next instruction, and gdb then drops it."""
    for _ in range(DRAINING_STEPS_MAX):
        takers = [thread for thread in gdb.selected_inferior().threads() if thread.is_stopped()
                  and has_sigint(thread, "ShdPnd") and not has_sigint(thread, "SigBlk")]
        if not takers:
            return
        takers[0].switch()
        with setting("scheduler-locking", "on"), setting("suppress-cli-notifications", True):
            quietly("stepi")


class Leaving:
    def __init__(self) -> None:
        self.is_asked = False
        self.has_told = False
        self.can_leave = False  # not while gdb opens the target
        self.quit: Callable[[], None] = lambda: None

    def listen(self, quit_: Callable[[], None]) -> None:
        self.quit = quit_
        reader, writer = os.pipe2(os.O_CLOEXEC)
        os.set_blocking(writer, False)
        # Python runs a handler only once it runs again, but it writes the signal's number at once.
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: setattr(self, "is_asked", True))
        with signals_blocked(set(signal.valid_signals())):
            threading.Thread(target=self.wait, args=[reader], daemon=True).start()

    def wait(self, reader: int) -> None:
        while os.read(reader, 1)[0] not in (signal.SIGTERM, signal.SIGHUP):
            pass
        self.is_asked = True
        for _ in range(RETRIES_MAX):
            gdb.post_event(self.stop_or_quit)
            time.sleep(RETRY_SECONDS)
        gdb.post_event(self.quit)

    def stop_or_quit(self) -> None:
        inferior = gdb.selected_inferior()
        if not self.can_leave:
            return
        if any(thread.is_running() for thread in inferior.threads()):
            if not self.has_told:
                self.has_told = True
                with contextlib.suppress(gdb.error, OSError):  # the terminal may have gone
                    say(f"Stopping the process with {WAKING_SIGNAL.name}, in order to leave.")
            quietly(f"handle {WAKING_SIGNAL.name} stop nopass")
            gdb.set_parameter("suppress-cli-notifications", True)
            os.kill(inferior.pid, WAKING_SIGNAL)
        else:
            self.quit()


leaving = Leaving()
