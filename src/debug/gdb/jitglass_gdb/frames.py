"""Has jitglass step the frames that gdb cannot (debug/frames.h)."""
from typing import Any, Iterator, NamedTuple, Optional

import gdb
import gdb.unwinder
from gdb.FrameDecorator import FrameDecorator

from .channel import WORD, Reply, channel, signed

Names = list[Optional[str]]  # of a CPU's registers, by jitglass's numbers


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


class InterpretedFrame(FrameDecorator):
    def __init__(self, base: Any, odd: Reply) -> None:
        super().__init__(base)
        self.odd = odd

    def function(self) -> str:
        return str(self.odd["name"])

    def filename(self) -> Any:
        return self.odd["file"]

    def line(self) -> Any:
        return self.odd["line"] or None


class InterpretedNames:
    """Has a backtrace show the method that an interpreter runs, in place of the interpreter."""
    name, priority = "jitglass", 100
    enabled = False  # only where it is needed, since any filter makes `bt` slower

    def filter(self, decorated: Iterator[Any]) -> Iterator[Any]:
        for each in decorated:
            frame = each.inferior_frame()
            odd = frames.odd.get((frame.pc(), int(frame.read_register("sp"))), {})
            yield InterpretedFrame(each, odd) if odd.get("name") else each


def has_register(frame: Any, name: str) -> bool:
    try:
        frame.read_register(name)
    except ValueError:
        return False
    except gdb.error:  # only its value is not known
        pass
    return True


def unsigned(value: Any) -> int:
    """gdb gives most registers a type with a sign."""
    return int(value) % (1 << 8 * int(value.type.sizeof))


class Frames(gdb.unwinder.Unwinder):
    def __init__(self) -> None:
        super().__init__("jitglass")
        self.names_of_cpus: list[Names] = []
        self.names_by_architecture: dict[str, Names] = {}
        self.odd: dict[tuple[int, int], Reply] = {}  # by pc and sp, until the process runs on
        self.has_run = True
        self.interpreted = gdb.frame_filters[InterpretedNames.name] = InterpretedNames()

    def names(self, frame: Any) -> Names:
        """Those of the first CPU whose registers the frame has."""
        architecture = frame.architecture().name()
        if architecture not in self.names_by_architecture:
            self.names_by_architecture[architecture] = next(
                (names for names in self.names_of_cpus
                 if all(has_register(frame, name) for name in names if name)), [])
        return self.names_by_architecture[architecture]

    def registers(self, frame: Any) -> list[Optional[int]]:
        values: list[Optional[int]] = []
        for name in self.names(frame):
            try:
                values.append(signed(unsigned(frame.read_register(name))) if name else None)
            except gdb.error:  # the callee has not saved it
                values.append(None)
        return values

    def threads(self) -> list[Reply]:
        selected = gdb.selected_thread()
        found = []
        for thread in gdb.selected_inferior().threads():
            try:
                thread.switch()
                found.append({"tid": thread.ptid[1] or thread.ptid[0],
                              "registers": self.registers(gdb.newest_frame())})
            except (gdb.error, RuntimeError):  # it has exited
                continue
        if selected and selected.is_valid():
            selected.switch()
        return found

    def look_at_stop(self) -> None:
        reply = channel.ask_of_process("stop", threads=self.threads())
        self.odd = {(frame["pc"] % WORD, frame["sp"] % WORD): frame
                    for frame in reply.get("odd_frames", [])}
        self.has_run = False
        self.interpreted.enabled = any(frame["name"] for frame in self.odd.values())
        if self.odd:
            gdb.invalidate_cached_frames()
        channel.apply(reply)

    def resume(self) -> None:
        self.odd = {}
        self.has_run = True

    def step(self, frame: Any, pc: int) -> Optional[Reply]:
        after_call = frame.level() > 0
        if gdb.solib_name(pc) or not channel.ask(
                "frame", pc=signed(pc), after_call=after_call,
                has_run=self.has_run).get("lacks_rules"):
            return None
        return channel.ask("frame", registers=self.registers(frame)).get("frame")

    def __call__(self, frame: Any) -> Any:
        try:
            pc, sp = frame.read_register("pc"), frame.read_register("sp")
            found = self.odd.get((int(pc), int(sp))) or self.step(frame, int(pc))
        except gdb.error:
            return None
        if not found:
            return None
        caller = found["caller"]
        result = frame.create_unwind_info(FrameId(gdb.Value(caller[1]).cast(sp.type),
                                                  gdb.Value(found["function"]).cast(pc.type)))
        for name, value in zip(self.names(frame), caller):
            if name and value is not None:
                result.add_saved_register(name, gdb.Value(value).cast(sp.type))
        return result


frames = Frames()
