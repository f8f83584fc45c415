"""Shows a reference as source would: a string's text, an array's elements, null."""
from typing import Any, Iterator, Optional

import gdb

from .channel import channel, is_ours, signed


class Text:
    def __init__(self, text: str) -> None:
        self.text = text.encode(gdb.host_charset(), "backslashreplace").decode(gdb.host_charset())

    def to_string(self) -> str:
        return self.text


class Array(Text):
    def __init__(self, text: str, array: gdb.Value) -> None:
        super().__init__(text)
        self.array = array

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        items = self.array["items"]
        first = items.address.cast(items.type.target().pointer())
        for index in range(int(self.array["Length"])):
            yield str(index), first[index]

    def display_hint(self) -> str:
        return "array"


class Wrapped:
    """A result that was given another type, so that gdb finds it (output/export/dwarf/types.h)."""

    def __init__(self, value: gdb.Value) -> None:
        self.value = value

    def to_string(self) -> gdb.Value:
        return self.value


def is_reference(type_: gdb.Type) -> bool:
    if type_.code != gdb.TYPE_CODE_PTR or type_.target().code != gdb.TYPE_CODE_STRUCT:
        return False
    return is_ours(type_.target().objfile)


def printer_for(value: gdb.Value) -> Optional[Any]:
    if value.type.code == gdb.TYPE_CODE_REF and is_ours(value.type.objfile):
        return Wrapped(value.referenced_value())
    if value.type.code == gdb.TYPE_CODE_UNION and "<register>" in value.type.keys():
        return Wrapped(value[value.type.fields()[0]])
    if not is_reference(value.type) or value.is_optimized_out:
        return None
    address = int(value)
    if not address:
        return Text("null")
    found = channel.ask("object", address=signed(address))
    if "string" in found:
        return Text(found["string"])
    if "type" not in found:
        return None
    text = f"{address:#x} <{found['type']}>"
    members = [field.name for field in value.type.target().fields()]
    return Array(text, value.dereference()) if members == ["Length", "items"] else Text(text)
