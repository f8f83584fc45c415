"""Ends a `next`, `step` or `finish` in the handler, if an exception cuts across it.

See debug/handlers.h.
"""
import contextlib
from typing import Optional

import gdb

from .channel import WORD, channel, quietly, setting, signed
from .frames import frames
from .stepping import place_kind

FRAMES_MAX = 256
REGISTER_FP = 2  # arch/registers.h


def addresses_from(frame: Optional[gdb.Frame]) -> list[int]:
    """One in the code of each frame, from this one outwards."""
    addresses: list[int] = []
    with contextlib.suppress(gdb.error):
        while frame and len(addresses) < FRAMES_MAX:
            addresses.append(frame.pc() - (frame.level() > 0))
            frame = frame.older()
    return addresses


class Handler(gdb.Breakpoint):
    def __init__(self, address: int, lowest_frame: int) -> None:
        super().__init__(f"*{address:#x}", internal=True)
        self.silent = True
        self.thread = gdb.selected_thread().global_num
        self.lowest_frame = lowest_frame

    def stop(self) -> bool:
        """A deeper call of the same method may handle an exception of its own."""
        frame_pointer = frames.registers(gdb.newest_frame())[REGISTER_FP] or 0
        is_wanted = frame_pointer % WORD >= self.lowest_frame
        handlers.was_reached |= is_wanted
        return is_wanted


class Handlers:
    """Those of the frames that one command is to stay in."""

    def __init__(self) -> None:
        self.points: list[Handler] = []
        self.was_reached = False
        self.method = range(0)  # the code of the first frame
        self.lowest_frame = 0
        self.thread: Optional[gdb.InferiorThread] = None
        self.result_register = ""

    def watch(self, frame: Optional[gdb.Frame]) -> None:
        self.forget()
        if not frame:
            return
        self.thread = gdb.selected_thread()
        self.lowest_frame = int(frame.read_register("sp"))
        reply = channel.ask("handlers", frames=list(map(signed, addresses_from(frame))))
        self.points = [Handler(address, self.lowest_frame)
                       for address in set(reply.get("handlers", []))]
        self.method = range(*reply.get("method", [0]))
        self.result_register = reply.get("result_register", "")

    def forget(self) -> None:
        for point in self.points:
            point.delete()
        self.points, self.was_reached, self.method = [], False, range(0)

    def has_left_handler(self) -> bool:
        """Whether a step has returned from a handler to the runtime's code that called it."""
        frame = gdb.newest_frame()
        if not self.method or gdb.selected_thread() != self.thread \
                or int(frame.read_register("sp")) <= self.lowest_frame \
                or place_kind() not in ("native", "stub"):
            return False
        # Unlike a callback, a handler has left its method's frame further out.
        return any(address in self.method for address in addresses_from(frame))

    def run_to_continuation(self) -> None:
        """A catch handler returns where its method goes on. After others, the next handler runs."""
        address = int(gdb.newest_frame().read_register(self.result_register)) % WORD
        if address in self.method:
            self.points.append(Handler(address, 0))
        with setting("suppress-cli-notifications", True):
            quietly("continue")


handlers = Handlers()
