"""Makes `step` enter a method through the stubs before it, and through its compilation.

gdb would step over a stub, which has no lines. So for a `step` from a JIT's code it is told to stop
in such code, and this then goes on from there, an instruction at a time.
"""
from signal import SIGTRAP
from typing import Optional

import gdb

from .channel import channel, quietly, setting, signed

# A runtime's native code may be a trampoline that ends in a jump to the method. After this many of
# its instructions it is taken for a function.
NATIVE_STEPS_MAX = 150
STEPS_MAX = 5000


def has_line(frame: gdb.Frame) -> bool:
    return frame.find_sal().symtab is not None


def machine_frame() -> gdb.Frame:
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    return frame


def place_kind() -> str:
    """One of "own", "framework", "wrapper", "stub" and "native"."""
    return str(channel.ask_of_process("place", pc=signed(gdb.newest_frame().pc())).get("kind"))


def load_place() -> None:
    channel.look("load", pc=signed(gdb.newest_frame().pc()))


def hit_counts() -> dict[int, int]:
    return {point.number: point.hit_count for point in gdb.breakpoints()}


def hit_since(counts: dict[int, int]) -> Optional[gdb.Breakpoint]:
    """One of the user's, if several have been hit."""
    hits = [point for point in gdb.breakpoints() if point.hit_count != counts.get(point.number, 0)]
    return next((point for point in hits if point.visible), hits[0] if hits else None)


def show_stop(hit: Optional[gdb.Breakpoint], with_frame: bool) -> None:
    """As gdb would have."""
    heading, _, source = quietly("frame").partition("\n")
    if hit and hit.visible:
        gdb.write(f"\nBreakpoint {hit.number}, ")
    if hit or with_frame:
        gdb.write(heading.split(maxsplit=1)[1] + "\n")
    gdb.write(source)
    gdb.execute("display")


class Step:
    """One `step`, from its start to the stop that the user sees."""

    def __init__(self) -> None:
        self.thread = gdb.selected_thread()
        self.frame = machine_frame()
        self.caller = self.frame.older()
        self.has_returned = False
        self.line = gdb.newest_frame().find_sal().line
        self.stops_in_stubs = gdb.parameter("step-mode")
        self.hit_counts = hit_counts()
        self.breakpoint: Optional[gdb.Breakpoint] = None
        gdb.set_parameter("step-mode", True)

    def was_cut_short(self) -> bool:
        """Whether a breakpoint, a signal or the end of the process has come in between."""
        if not self.thread.is_valid() or gdb.selected_thread() != self.thread:
            return True
        self.breakpoint = hit_since(self.hit_counts)
        return bool(self.breakpoint) or int(gdb.parse_and_eval("$_siginfo.si_signo")) != SIGTRAP

    def is_in_callee(self) -> bool:
        if not self.frame.is_valid() and self.caller and not self.has_returned:
            self.frame, self.has_returned = self.caller, True  # gdb steps on in that line
        return bool(self.frame.is_valid() and machine_frame() != self.frame)

    def has_arrived(self) -> bool:
        if self.was_cut_short():
            return True
        if self.is_in_callee():
            return has_line(gdb.newest_frame()) or place_kind() == "own"
        place = gdb.newest_frame().find_sal()
        return bool(not self.frame.is_valid() or not place.symtab
                    or (place.pc == gdb.newest_frame().pc() and place.line != self.line))

    def go_on(self) -> None:
        native_steps = 0
        for _ in range(STEPS_MAX):
            kind = place_kind()
            if kind in ("own", "framework"):
                load_place()
            if self.has_arrived():
                return
            native_steps = native_steps + 1 if kind == "native" else 0
            if not self.is_in_callee():
                quietly("step")
            elif kind == "framework" or native_steps > NATIVE_STEPS_MAX:
                caller = machine_frame().older()
                caller.select()
                quietly(f"until *{caller.pc():#x}")  # `finish` would add to the value history
            else:  # a wrapper calls the method, where a stub jumps to it
                quietly("stepi" if kind == "wrapper" else "nexti")
            if self.was_cut_short():
                return

    def end(self) -> bool:
        """Called at the stop. True if it went on from there, and has shown where it is now."""
        try:
            if self.stops_in_stubs or self.was_cut_short() or not self.is_in_callee() \
                    or self.has_arrived():
                return False
            with setting("suppress-cli-notifications", True):
                self.go_on()
            return True
        finally:
            gdb.set_parameter("step-mode", self.stops_in_stubs)

    def show(self) -> None:
        if not gdb.selected_inferior().pid:
            return
        if self.was_cut_short() and not self.breakpoint:
            gdb.write(quietly("info program").splitlines()[-1] + "\n")
        show_stop(self.breakpoint, self.is_in_callee() or self.has_returned)
