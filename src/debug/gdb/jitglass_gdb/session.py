"""Keeps gdb's knowledge up to date, and takes it to the first stop."""
import contextlib
import itertools
import os
import re
import signal
from typing import Any, Callable, Optional

import gdb
import gdb.unwinder

from .channel import (SETTINGS, channel, is_ours, quietly, quoted, say, setting, signals_blocked,
                      signed)
from .frames import frames
from .handlers import handlers
from .leaving import drain_interrupts, leaving, take_ctrl_c
from .printers import printer_for
from .stepping import Step, has_line, hit_counts, hit_since, load_place, place_kind, show_stop

FAULTS = "SIGSEGV SIGBUS SIGFPE SIGILL"
CRASH_CONDITION = "$_is_crash()"
EXIT_FAILED = 2

if int(re.split(r"\D", gdb.VERSION)[0]) < SETTINGS["oldest_gdb"]:
    raise gdb.GdbError(f"This is gdb {gdb.VERSION}.")


def decoded(digits: str) -> str:
    return os.fsdecode(bytes.fromhex(digits))


def location_text(location: str) -> Optional[str]:
    """A location as gdb has it, in the form of debug/locations.h. None for an address."""
    if explicit := re.fullmatch(r"-source (.*) -line (\d+)", location):
        location = f"{explicit[1]}:{explicit[2]}"
    location = re.sub(r"^(-qualified |-function )+", "", location)
    if location.startswith("*"):
        return None
    return re.sub(r"""^(['"])(.*)\1(:\d+)?$""", r"\2\3", location)


def has_slid(address: int, line: int) -> bool:
    """Whether gdb has moved a breakpoint past code that is not compiled yet, and not only past
    lines that have none."""
    place = gdb.find_pc_line(address)
    if not place.symtab or not is_ours(place.symtab.objfile) or place.line <= line:
        return False
    try:
        with open(place.symtab.fullname(), "rb") as source:
            return b";" in b"".join(itertools.islice(source, line - 1, place.line - 1))
    except OSError:
        return True


def disable_slid_locations() -> None:
    for point in gdb.breakpoints():
        found = re.search(r":(\d+)$", location_text(point.location or "") or "")
        for place in point.locations if found and not point.pending else []:
            if found and place.enabled and has_slid(place.address, int(found[1])):
                place.enabled = False


def is_set(point: gdb.Breakpoint) -> bool:
    return not point.pending and any(place.enabled for place in point.locations)


class Hook(gdb.Breakpoint):
    """Where a runtime has just made code (runtime/debug.h)."""

    def __init__(self, address: int) -> None:
        super().__init__(f"*{address:#x}", internal=True)
        self.silent = True

    def stop(self) -> bool:
        with signals_blocked({signal.SIGINT}):
            channel.look("hook", registers=frames.registers(gdb.newest_frame()))
            return session.stops_for_ctrl_c()


class IsCrash(gdb.Function):
    """Whether a fault is a crash, and not an exception that the runtime is about to raise."""

    def __init__(self) -> None:
        super().__init__("_is_crash")

    def invoke(self) -> bool:
        with signals_blocked({signal.SIGINT}):
            info = gdb.parse_and_eval("$_siginfo")
            reply = channel.look(
                "fault", signal=int(info["si_signo"]), code=int(info["si_code"]),
                address=signed(int(info["_sifields"]["_sigfault"]["si_addr"])),
                pc=signed(gdb.newest_frame().pc()))
            if reply.get("is_crash", not leaving.is_asked):
                return True
            if not session.stops_for_ctrl_c():
                return False
            if session.catchpoint:
                session.catchpoint.silent = True
            return True


class Session:
    def __init__(self) -> None:
        self.locations: list[str] = []
        self.hooks: dict[int, Hook] = {}
        self.catchpoint: Optional[gdb.Breakpoint] = None
        self.step: Optional[Step] = None
        self.is_stepping = False  # these stops are not the user's
        self.is_starting = True
        self.was_interrupted = False  # at a stop that would otherwise have passed unseen

    def listen(self) -> None:
        channel.after_removing = self.update_hooks
        channel.after_adding = disable_slid_locations
        gdb.unwinder.register_unwinder(None, frames)
        gdb.pretty_printers.append(printer_for)
        gdb.events.new_objfile.connect(self.on_library)
        gdb.events.breakpoint_created.connect(self.on_breakpoint)
        gdb.events.breakpoint_created.connect(channel.reloading.on_breakpoint)
        gdb.events.before_prompt.connect(channel.reloading.note_displays)
        gdb.events.before_prompt.connect(handlers.forget)  # after a command that failed
        gdb.events.breakpoint_deleted.connect(self.update_locations)
        gdb.events.cont.connect(self.on_resume)
        gdb.events.stop.connect(self.on_stop)
        gdb.events.exited.connect(self.on_exit)
        for hook, method in (("hook-stop", self.before_stop), ("hook-step", self.before_step),
                             ("hook-finish", self.before_finish), ("hook-run", self.before_run),
                             ("hook-next", self.before_next), ("hook-until", self.before_next),
                             ("hook-advance", self.before_next),
                             ("hook-detach", self.before_leaving),
                             ("hook-quit", self.before_leaving),
                             ("hookpost-delete", self.catch_crashes)):
            add_hook(hook, method)

    def update_hooks(self, files_were_removed: bool = False) -> None:
        """A hook costs time, so there is none while no breakpoint has a name."""
        wanted = channel.hooks if self.locations else []
        for address in set(self.hooks) - set(wanted):
            self.hooks[address].enabled = False  # gdb may be in the middle of its stop()
        for address in wanted:
            if address not in self.hooks:
                self.hooks[address] = Hook(address)
            elif not self.hooks[address].enabled:
                self.hooks[address].enabled = True
        if files_were_removed and wanted:
            # This makes gdb forget the breakpoints in those files, before new ones may have some
            # at the same addresses.
            Hook(wanted[0]).delete()

    def update_locations(self, deleted: Optional[gdb.Breakpoint] = None) -> None:
        texts = [location_text(point.location) for point in gdb.breakpoints()
                 if point != deleted and point.visible and point.location
                 and point.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)]
        locations = [text for text in texts if text]
        if locations != self.locations:
            self.locations = locations
            channel.look("locations", locations=locations)
            channel.reloading.restore()

    def on_breakpoint(self, point: gdb.Breakpoint) -> None:
        if not point.visible or not point.location or self.is_starting:
            return
        disable_slid_locations()
        was_set = is_set(point)
        if not was_set and not point.pending:
            say("That is not the line which you gave, so it does not stop there.")
        self.update_locations()
        if is_set(point) and not was_set:
            say(f"jitglass has found it, and breakpoint {point.number} is set.")
        elif not is_set(point) and channel.hooks:
            self.explain_wait(point, f"Breakpoint {point.number} waits until that is compiled.")

    def explain_wait(self, point: gdb.Breakpoint, sentence: str) -> None:
        reply = channel.ask("explain", location=location_text(point.location))
        say(f"{sentence} {reply.get('suggestion', '')}".strip())

    def on_library(self, event: Any) -> None:
        objfile = event.new_objfile
        if gdb.selected_inferior().pid and not objfile.owner and not is_ours(objfile):
            channel.look("libraries")

    def before_step(self) -> None:
        if self.step and not self.is_stepping:  # the last one has failed
            gdb.set_parameter("step-mode", self.step.stops_in_stubs)
        if not self.is_stepping and gdb.selected_thread() and not SETTINGS["core"]:
            self.step = Step() if place_kind() != "native" else None
        self.before_next()

    def before_next(self) -> None:
        if not self.is_stepping and gdb.selected_thread() and not SETTINGS["core"]:
            handlers.watch(gdb.newest_frame())

    def before_run(self) -> None:
        """The code of the last run must not get breakpoints in the next."""
        channel.apply(channel.ask("locations", pid=0, locations=self.locations))

    def before_finish(self) -> None:
        channel.is_finishing = True
        if gdb.selected_thread() and not SETTINGS["core"]:
            handlers.watch(gdb.selected_frame().older())

    def before_leaving(self) -> None:
        self.is_stepping = True
        try:
            with contextlib.suppress(gdb.error), signals_blocked({signal.SIGINT}):
                drain_interrupts()
                take_ctrl_c()
        finally:
            self.is_stepping = False

    def stops_for_ctrl_c(self) -> bool:
        self.was_interrupted |= take_ctrl_c()
        return self.was_interrupted

    def before_stop(self) -> None:
        """Runs before gdb prints where it has stopped."""
        if self.is_stepping or leaving.is_asked or not gdb.selected_thread():
            return
        load_place()
        if not any(point.commands for point in gdb.breakpoints()):  # they would run too early
            channel.reloading.restore()
        step, self.step = self.step, None
        before = hit_counts()
        self.is_stepping = True
        try:
            went_on = step and step.end()
            has_left = gdb.selected_thread() and handlers.has_left_handler()
            if has_left:
                handlers.run_to_continuation()
        finally:
            self.is_stepping = False
        if not (went_on or has_left) or not gdb.selected_thread():
            return
        channel.is_finishing = False
        is_in_handler = handlers.was_reached
        handlers.forget()
        frames.look_at_stop()
        channel.reloading.restore()
        if step and not has_left and not is_in_handler:
            step.show()
        else:
            show_stop(hit_since(before), True)
        show_instruction()

    def on_resume(self, _: Any) -> None:
        channel.must_forget_hit = False
        if self.was_interrupted and self.catchpoint and self.catchpoint.is_valid():
            self.catchpoint.silent = False
        self.was_interrupted = False
        frames.resume()

    def on_stop(self, event: Any) -> None:
        if self.is_stepping or leaving.is_asked or not gdb.selected_thread():
            return
        channel.is_finishing = False
        hits = [point for point in getattr(event, "breakpoints", []) if point.is_valid()]
        channel.must_forget_hit = (any(len(point.locations) > 1 for point in hits)
                                   and not any(point.commands for point in hits))
        is_silent = any(point.silent or (point.commands or "").startswith("silent")
                        for point in hits)
        is_unannounced = handlers.was_reached or self.was_interrupted
        user_hit = next((point for point in hits if point.visible and not point.silent), None)
        handlers.forget()
        if self.was_interrupted:
            gdb.write("\nInterrupted.\n")
        if is_unannounced:
            show_stop(user_hit, True)
        if is_unannounced or not (is_silent or gdb.parameter("suppress-cli-notifications")):
            show_instruction()
        frames.look_at_stop()
        channel.reloading.restore()

    def on_exit(self, _: Any) -> None:
        channel.is_finishing = False
        if self.step:
            gdb.set_parameter("step-mode", self.step.stops_in_stubs)
        self.step = None
        handlers.forget()
        for hook in self.hooks.values():
            hook.delete()
        self.hooks = {}
        channel.hooks = []

    def catch_crashes(self) -> None:
        """The runtimes raise exceptions through faults, so only the others are to stop it."""
        if SETTINGS["core"] or (self.catchpoint and self.catchpoint.is_valid()):
            return
        quietly(f"catch signal {FAULTS}")
        self.catchpoint = gdb.breakpoints()[-1]
        self.catchpoint.condition = CRASH_CONDITION

    def set_breakpoints(self, locations: list[str]) -> list[gdb.Breakpoint]:
        points = []
        for location in locations:
            quietly("break " + re.sub(r"^'([A-Za-z_]\w*(\.\w+)+|[A-Z]\w*)'", r"\1", location))
            points.append(gdb.breakpoints()[-1])
        self.update_locations()
        disable_slid_locations()
        self.catch_crashes()
        self.is_starting = False
        return points


def add_hook(name: str, method: Callable[[], None]) -> None:
    """Keeps what the user's own hook of that name does."""
    own: list[str] = []
    with contextlib.suppress(gdb.error):
        own = quietly(f"show user {name}").splitlines()[1:]
    with setting("confirm", False):
        quietly("\n".join([f"define {name}", f"python {__name__}.session.{method.__name__}()",
                           *filter(None, own), "end"]))


def show_instruction() -> None:
    """In a JIT's code, unless a line of source says where the thread is."""
    if channel.reloading.displays_instruction():
        return
    frame = gdb.newest_frame()
    place = frame.find_sal()
    if (not has_line(frame) or place.pc != frame.pc() or place.symtab.filename.endswith(".il")) \
            and place_kind() != "native":
        with contextlib.suppress(gdb.MemoryError):
            [instruction] = frame.architecture().disassemble(frame.pc())
            gdb.write(f"=> {gdb.format_address(frame.pc())}:\t{instruction['asm']}\n")


def configure(signals: list[int]) -> None:
    for command in ("set breakpoint pending on", "set print thread-events off",
                    "set filename-display basename", "maint set internal-error corefile no",
                    # It copies an instruction elsewhere, and gets some of AVX's wrong.
                    "set displaced-stepping off"):
        quietly(command)
    with contextlib.suppress(gdb.error):  # only x86 has a choice
        quietly("set disassembly-flavor intel")
    names = [f"SIG{number}" if number > signal.SIGSYS else signal.Signals(number).name
             for number in signals]
    quietly(f"handle {' '.join(names)} {FAULTS} nostop noprint pass")
    for name, digits in SETTINGS["environment"].items():
        if digits is None:
            os.environ.pop(name, None)
            quietly(f"unset environment {name}")
        else:
            quietly(f"set environment {name}={decoded(digits)}")
            if name == "LD_PRELOAD":
                os.environ[name] = decoded(digits)


def read_libraries_but(names: list[str]) -> None:
    for path in re.findall(r"(?m)^0x\w+ +0x\w+ +No +(.*)$", quietly("info sharedlibrary")):
        if os.path.basename(path) not in names:
            quietly("sharedlibrary " + re.sub(r"[^\w/-]", ".", path) + "$")


def open_target(libraries_of_methods: list[str]) -> None:
    """gdb would believe those libraries' own symbols, which are mangled and misplace variables."""
    with setting("suppress-cli-notifications", True), \
            setting("auto-solib-add", not libraries_of_methods):
        if SETTINGS["pid"]:
            quietly(f"attach {SETTINGS['pid']}")
        elif SETTINGS["core"]:
            if not any(SETTINGS["cpu"] in name for name in gdb.architecture_names()):
                raise gdb.error(f"it was built without support for {SETTINGS['cpu']}; "
                                "install gdb-multiarch")
            if SETTINGS["sysroot"]:
                quietly(f"set sysroot {decoded(SETTINGS['sysroot'])}")
            if SETTINGS["executable"]:
                quietly(f"file {quoted(decoded(SETTINGS['executable']))}")
            for line in quietly(f"core-file {SETTINGS['core']}").splitlines():
                if line.startswith("Program terminated"):
                    gdb.write(line + "\n")
        if libraries_of_methods:
            read_libraries_but(libraries_of_methods)
    channel.look("libraries")
    if SETTINGS["core"] or libraries_of_methods:
        frames.look_at_stop()


def select_wanted_frame() -> bool:
    """A core cannot run to the method, so this finds a thread that is in it."""
    first = gdb.selected_thread()
    for thread in [first, *reversed(gdb.selected_inferior().threads())]:
        thread.switch()
        frame = gdb.newest_frame()
        while frame:
            if channel.ask("place", pc=signed(frame.pc() - (frame.level() > 0))).get("is_wanted"):
                frame.select()
                return True
            frame = frame.older()
    first.switch()
    return False


def miss(points: list[gdb.Breakpoint], what_happened: str) -> None:
    texts = [location_text(point.location) or point.location for point in points]
    replies = [channel.ask("explain", location=text) for text in texts]
    hint = " ".join(filter(None, (reply.get("suggestion") for reply in replies)))
    message = f"{what_happened} {' or '.join(texts)}"
    if SETTINGS["is_batch"]:
        channel.ask("failure", message=message, hint=hint, is_no_match=True)
        gdb.execute("quit")
    say(f"jitglass: {message}. {hint}".strip())


def reach_first_stop(points: list[gdb.Breakpoint]) -> bool:
    if SETTINGS["core"] and points and not select_wanted_frame():
        miss(points, "no thread of the core is in")
    if SETTINGS["core"] or not points:
        if SETTINGS["core"] or SETTINGS["pid"]:
            gdb.execute("frame")
        else:
            with setting("suppress-cli-notifications", True):
                quietly("starti")
            if not SETTINGS["is_batch"]:
                say("It is at its start. Set breakpoints, and then `continue`.")
        return True
    for point in points:
        if SETTINGS["pid"] and not is_set(point):
            session.explain_wait(point, f"Waiting for {point.location} to be compiled.")
    channel.ask("progress", is_waiting=True)
    gdb.execute("continue" if SETTINGS["pid"] else "run")
    if not gdb.selected_inferior().pid:
        miss(points, "the program ended without reaching")
    return bool(gdb.selected_inferior().pid)


def run_commands() -> bool:
    """Like gdb, it goes on after an error, and tells whether the last command succeeded."""
    succeeded = True
    for digits in SETTINGS["commands"]:
        if leaving.is_asked:
            break
        try:
            channel.reloading.note_displays()
            gdb.execute(decoded(digits))
            succeeded = True
        except (gdb.error, UnicodeError) as error:
            say(str(error))
            handlers.forget()
            succeeded = False
    return succeeded


def leave() -> None:
    inferior = gdb.selected_inferior()
    if SETTINGS["core"] or not inferior.pid:
        return
    if inferior.was_attached or SETTINGS["keep_running"]:
        gdb.execute("detach")
        return
    channel.ask("progress", is_leaving=True)
    channel.is_open = False
    for point in [*gdb.breakpoints(), *session.hooks.values()]:
        point.enabled = False
    quietly("handle all nostop noprint pass")
    while inferior.pid and not leaving.is_asked:
        gdb.execute("continue")


def quit_as_asked() -> None:
    leaving.can_leave = False
    quietly("set confirm off")
    if SETTINGS["keep_running"] and gdb.selected_inferior().pid and not SETTINGS["core"]:
        gdb.execute("detach")
    gdb.execute(f"quit {EXIT_FAILED if SETTINGS['is_batch'] else 0}")


def run() -> None:
    leaving.listen(quit_as_asked)
    reply = channel.ask("start")
    frames.names_of_cpus = reply["registers"]
    try:
        configure(reply["signals"])
        channel.apply(reply)
        session.listen()
        open_target(reply["libraries_of_methods"])
        points = session.set_breakpoints(reply["locations"])
        leaving.can_leave = True
        has_stopped = not leaving.is_asked and reach_first_stop(points)
    except KeyboardInterrupt:  # before there was a process to interrupt
        quietly("set confirm off")
        gdb.execute(f"quit {EXIT_FAILED}")
        return
    except gdb.error as error:
        channel.ask("failure", message=f"gdb failed: {error}")
        quietly("set confirm off")
        gdb.execute("quit")
        return
    channel.ask("progress")
    succeeded = not has_stopped or run_commands()
    if leaving.is_asked:
        quit_as_asked()
    if SETTINGS["is_batch"]:
        leave()
        gdb.execute(f"quit {0 if succeeded else EXIT_FAILED}")


session = Session()
IsCrash()
gdb.set_convenience_variable("_jitglass", True)
