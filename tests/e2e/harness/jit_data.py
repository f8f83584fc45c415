"""Compares the constants and jump tables in listings with the RWD data that JitDisasm prints."""
import math
import re
import struct
from collections import Counter

WIDTHS = {"db": 1, "dw": 2, "dd": 4, "dq": 8}
OPERAND_SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16, "ymmword": 32,
                 "zmmword": 64}


def _without_distance(code):
    """JitDisasm prints a forward jump before the JIT has corrected how far it goes."""
    return "." * len(code) if re.fullmatch("(7.|eb)..|(0f8.|e9).{8}", code) else code


def _read_listing(listing):
    """Its code in hex, (offset, text, label) for each use of data, and the data by label.

    Data is bytes, or for a jump table the offsets of its cases in the method.
    """
    code, uses, data, groups, label = "", [], {}, {}, None
    for line in listing.splitlines():
        if group := re.match(r"(G_M\w+):", line):
            groups[group[1]] = len(code) // 2
        elif row := re.match(r" {7}((?:[0-9A-F]{2})+) +(\S.*)", line):
            if used := re.search(r"@(RWD\d+)", row[2]):
                uses.append((len(code) // 2, row[2], used[1]))
            code += _without_distance(row[1].lower())
        elif row := re.match(r"(RWD\d+)?\s+(d[bwdq])\s+([^;]*)(?:; case (\w+))?", line):
            label = row[1] or label
            if row[4]:
                data.setdefault(label, []).append(groups[row[4]])
                continue
            for number in re.findall(r"([0-9A-F]+)h", row[3]):
                data[label] = data.get(label, b"") + int(number, 16).to_bytes(WIDTHS[row[2]],
                                                                              "little")
    return code, uses, data


def _lane_is(text, lane):
    bits = int.from_bytes(lane, "little")
    if re.fullmatch(r"(NaN\()?0x\w+\)?", text):
        return int(text.removeprefix("NaN(").rstrip(")"), 16) == bits
    if re.fullmatch(r"-?\d+", text) and int(text) == int.from_bytes(lane, "little", signed=True):
        return text != "-0"
    form = {4: "<f", 8: "<d"}.get(len(lane))
    number = float(text)
    return bool(form) and not math.isnan(number) and struct.pack(form, number) == lane


def _shows(shown, expected):
    lanes = (shown or "").strip("{}").split(", ")
    size = len(expected) // len(lanes)
    try:
        return size * len(lanes) == len(expected) and all(
            _lane_is(lane, expected[i * size:(i + 1) * size]) for i, lane in enumerate(lanes))
    except (ValueError, OverflowError):
        return False


def compare(printed, methods):
    """Counts "constants" and "tables", and lists those that differ.

    `printed` is JitDisasm's text with code bytes, and `methods` are from `disasm --json`.
    """
    ours = {"".join(_without_distance(row["bytes"]) for row in method["instructions"]): method
            for method in methods}
    counts, wrong = Counter(), []
    for listing in printed.split("; Assembly listing for method ")[1:]:
        if "@RWD" not in listing:
            continue
        code, uses, data = _read_listing(listing)
        if code not in ours:  # it was compiled later, or has been freed
            counts["unpaired"] += 1
            continue
        start = int(ours[code]["address"], 16)
        rows = [(int(row["address"], 16) - start, row) for row in ours[code]["instructions"]]
        for offset, text, label in uses:
            following = (row for at, row in rows if at >= offset)
            if isinstance(data[label], list):
                row = next(row for row in following if re.match(r"jmp r\w+$", row["text"]))
                right = [int(case, 16) - start for case in row["cases"] or []] == data[label]
            else:
                row = next(following)
                size = OPERAND_SIZES[re.search(r"(\w+) (ptr|bcst)", text)[1]]
                right = _shows(row["refers_to"], data[label][:size])
            counts["tables" if isinstance(data[label], list) else "constants"] += 1
            if not right:
                wrong.append(f"{ours[code]['name']}+{offset:#x}: {text} is {data[label]!r}, "
                             f"not {row['refers_to']}")
    return counts, wrong


def named_share(methods):
    """Counts the memory operands outside the frame, and those of them that have a name.

    Padding, null checks and addresses that are only taken do not count.
    """
    counts = Counter()
    for method in methods:
        has_frame = any(re.match(r"(mov rbp, rsp|lea rbp, \[rsp)", row["text"])
                        for row in method["instructions"][:16])
        for row in method["instructions"]:
            base = re.search(r"\[(\w+)", row["text"])
            is_idle = re.match(r"lea |nop |cmp (\w+ ptr )?\[\w+\], (e\w\w|\w+[ldb])$", row["text"])
            if base and not (is_idle or base[1] == "rsp" or (base[1] == "rbp" and has_frame)):
                counts["all"] += 1
                counts["named"] += row["refers_to"] is not None
    return counts
