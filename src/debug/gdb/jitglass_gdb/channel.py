"""The requests to jitglass (debug/server.h), and what every reply may ask of gdb."""
import contextlib
import json
import os
import signal
import socket
from pathlib import Path
from typing import Any, Callable, Iterator

import gdb

from .reloading import Reloading

Reply = dict[str, Any]

FOLDER = Path(os.environ["JITGLASS_FOLDER"])
SETTINGS: Reply = json.loads((FOLDER / "settings.json").read_text())
WORD = 1 << 64
# A symbol file makes gdb renew all breakpoints' locations. If it has stopped at one of several, it
# then warns at each command that it has lost it. This command forgets the hit, and fails.
FORGET_HIT = "until -line"


def quietly(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


def quoted(path: str) -> str:
    """For the commands that split their arguments as a shell does."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def say(text: str) -> None:
    encoding = gdb.host_charset()
    gdb.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n", gdb.STDERR)


def signed(number: int) -> int:
    """jitglass reads numbers of 64 bits with a sign."""
    return (number + WORD // 2) % WORD - WORD // 2


@contextlib.contextmanager
def setting(name: str, value: Any) -> Iterator[None]:
    before = gdb.parameter(name)
    gdb.set_parameter(name, value)
    try:
        yield
    finally:
        gdb.set_parameter(name, before)


@contextlib.contextmanager
def signals_blocked(signals: set[int]) -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def is_ours(objfile: Any) -> bool:
    return objfile is not None and str(objfile.username).startswith(str(FOLDER))


def selected_level() -> int:
    try:
        return int(gdb.selected_frame().level())
    except gdb.error:
        return 0


class Channel:
    def __init__(self) -> None:
        connection = socket.socket(fileno=SETTINGS["channel"])
        connection.set_inheritable(False)
        self.stream = connection.makefile("rwb")
        self.is_open = True
        self.is_finishing = False
        self.must_forget_hit = False
        self.hooks: list[int] = []
        self.reloading = Reloading(quietly, say)
        self.after_removing: Callable[[bool], None] = lambda _: None  # told whether any file went
        self.after_adding: Callable[[], None] = lambda: None

    def ask(self, what: str, **arguments: Any) -> Reply:
        """The reply is empty once jitglass has gone."""
        if not self.is_open:
            return {}
        request = json.dumps({"ask": what, "is_finishing": self.is_finishing, **arguments})
        try:
            # A Ctrl-C in between would give this reply to the next request.
            with signals_blocked({signal.SIGINT}):
                self.stream.write(request.encode() + b"\n")
                self.stream.flush()
                reply: Reply = json.loads(self.stream.readline().decode(errors="replace"))
        except (OSError, ValueError):
            self.is_open = False
            return {}
        for warning in reply.get("warnings", []):
            say(f"jitglass: warning: {warning}")
        self.hooks = reply.get("hooks", [])
        return reply

    def ask_of_process(self, what: str, **arguments: Any) -> Reply:
        """For the process that gdb has now, which may be another than before."""
        executable = gdb.current_progspace().filename or ""
        return self.ask(what, pid=gdb.selected_inferior().pid, executable=ascii(executable),
                        **arguments)

    def look(self, what: str, **arguments: Any) -> Reply:
        with signals_blocked({signal.SIGINT}):  # jitglass counts on its files being loaded
            reply = self.ask_of_process(what, **arguments)
            self.apply(reply)
        return reply

    def apply(self, reply: Reply) -> None:
        """Changes the symbol files, in one gdb.execute(): each also runs the commands of the
        breakpoint that was hit, which may need the files, and may resume the process."""
        removed = [FOLDER / name for name in reply.get("remove", [])]
        added = [FOLDER / name for name in reply.get("add", [])]
        if not removed and not added:
            self.after_removing(False)
            return
        loaded = {objfile.username for objfile in gdb.objfiles()}
        if removed:
            self.reloading.before_dropping([str(path) for path in removed])
        commands = [f"remove-symbol-file {quoted(str(path))}" for path in removed
                    if str(path) in loaded]
        commands.append(f"python {__name__}.channel.after_removing({bool(removed)})")
        commands += [f"add-symbol-file {quoted(str(path))}" for path in added]
        commands.append(f"python {__name__}.channel.after_adding()")
        if level := selected_level():
            commands.append(f"select-frame level {level}")
        if self.must_forget_hit:
            commands.append(FORGET_HIT)
        try:
            quietly("\n".join(commands))
        except gdb.error as error:
            if not self.must_forget_hit:
                say(f"jitglass: warning: {error}")
        for path in removed:
            path.unlink()


channel = Channel()
