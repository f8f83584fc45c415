"""Makes up for what gdb loses when it drops any symbol file: its displays and its place in the
source. It would also go on using the freed scope of a watchpoint on a local."""
import contextlib
import re
from typing import Any, Callable

import gdb

WATCHPOINTS = (gdb.BP_WATCHPOINT, gdb.BP_HARDWARE_WATCHPOINT, gdb.BP_READ_WATCHPOINT,
               gdb.BP_ACCESS_WATCHPOINT)
DISPLAY = re.compile(
    r"(?m)^\d+: +y +(?:/(\w+) )?(.*?)(?: \(cannot be evaluated in the current context\))?$")


def names_a_local(expression: str) -> bool:
    symbols = (gdb.lookup_symbol(name)[0] for name in re.findall(r"[A-Za-z_]\w*", expression))
    return any(symbol and (symbol.is_argument or symbol.needs_frame) for symbol in symbols)


class Reloading:
    def __init__(self, run: Callable[[str], str], say: Callable[[str], None]) -> None:
        self.run, self.say = run, say
        self.displays: list[str] = []  # as the commands that make them
        self.lost_displays: list[str] = []
        self.has_lost_place = False
        self.scopes: dict[int, str] = {}  # the file that has each watchpoint's, by its number

    def on_breakpoint(self, point: Any) -> None:
        with contextlib.suppress(gdb.error, RuntimeError):
            if point.type in WATCHPOINTS and not point.expression.startswith("-location") \
                    and names_a_local(point.expression):
                function = gdb.selected_frame().function()
                self.scopes[point.number] = function.symtab.objfile.username if function else ""

    def note_displays(self) -> None:
        """For when gdb is idle: at a stop, any command would run those of the breakpoint."""
        self.displays = [f"display/{form} {text}" if form else f"display {text}"
                         for form, text in reversed(DISPLAY.findall(self.run("info display")))]

    def displays_instruction(self) -> bool:
        return any(re.fullmatch(r"display/\w*i \$(pc|rip)", each) for each in self.displays)

    def before_dropping(self, paths: list[str]) -> None:
        self.has_lost_place = True
        self.lost_displays += self.displays
        self.displays = []
        for point in gdb.breakpoints():
            if self.scopes.get(point.number) in paths:
                self.say(f"Watchpoint {point.number} is deleted, since the symbols of its method "
                         "have changed. Set it again.")
                point.delete()

    def restore(self) -> None:
        """A display of another method's variable waits for a stop at which it has a meaning."""
        if not gdb.selected_thread():
            return
        if self.has_lost_place:
            self.has_lost_place = False
            self.succeeds("frame")
        commands, self.lost_displays = self.lost_displays, []
        for command in commands:
            (self.displays if self.succeeds(command) else self.lost_displays).append(command)

    def succeeds(self, command: str) -> bool:
        try:
            self.run(command)
        except gdb.error:
            return False
        return True
