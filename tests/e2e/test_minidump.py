"""The container of Windows dumps and their PE modules, against LLVM's writer and readers."""
import re
import shutil
import struct
import unittest

from harness import jitglass, jitglass_json, require, run, scratch, windows
from harness.stacks import by_tid, names

PROGRAM, LIBRARY, CODE, STACK, BLOCK = 0x400000, 0x10000000, 0x20000000, 0x30000000, 0x40000000
ACCESS_VIOLATION, BREAKPOINT = 0xc0000005, 0x80000003
NAMES = 24  # the stream of threads' names


def placed(size, *fields):
    """Bytes with each of the fields, an offset and a format and its values."""
    data = bytearray(size)
    for offset, form, *values in fields:
        struct.pack_into("<" + form, data, offset, *values)
    return bytes(data)


def context(cpu, pc, sp=STACK, fp=0):
    """A CONTEXT, by winnt.h."""
    if cpu == "AMD64":
        return placed(1232, (0x30, "I", 0x10000b), (0x98, "QQ", sp, fp), (0xf8, "Q", pc))
    if cpu == "ARM64":
        return placed(912, (0, "I", 0x400003), (0xf0, "QQQQ", fp, 0, sp, pc))
    return placed(716, (0, "I", 0x10007), (0xb4, "II", fp, pc), (0xc4, "I", sp))


def memory(start, data):
    return f"{{Start of Memory Range: {start}, Content: '{data.hex()}'}}"


def module(start, path, size=0x10000, stamp=1):
    return (f"{{Base of Image: {start}, Size of Image: {size}, Time Date Stamp: {stamp}, "
            f"Module Name: '{path}', CodeView Record: ''}}")


def exception(code, pc, registers, address=0):
    return (f"{{Type: Exception, Thread ID: 7, Thread Context: '{registers.hex()}', "
            f"Exception Record: {{Exception Code: {code}, Exception Address: {pc}, "
            f"Number of Parameters: 2, Parameter 0: 0, Parameter 1: {address}}}}}")


def written(path, cpu="AMD64", registers=None, stack=bytes(64), ranges=(), modules=(), streams=(),
            system="Win32NT"):
    """The dump that yaml2obj writes of a program with the one thread 7."""
    registers = context(cpu, CODE) if registers is None else registers
    modules = module(PROGRAM, r"C:\Shop\Shop.exe"), *modules
    streams = [
        f"{{Type: SystemInfo, Processor Arch: {cpu}, Platform ID: {system}}}",
        f"{{Type: ThreadList, Threads: [{{Thread Id: 7, Environment Block: {BLOCK}, "
        f"Context: '{registers.hex()}', Stack: {memory(STACK, stack)}}}]}}",
        f"{{Type: ModuleList, Modules: [{', '.join(modules)}]}}",
        f"{{Type: MemoryList, Memory Ranges: [{', '.join(memory(*each) for each in ranges)}]}}",
        *streams]
    run(require("yaml2obj"), "-o", path, input=f"--- !minidump\nStreams: [{', '.join(streams)}]\n")
    return path


def texts(path, address, *options):
    method, = jitglass_json("disasm", *options, path, hex(address))["methods"]
    return [row["text"] for row in method["instructions"]]


class Written(unittest.TestCase):
    def setUp(self):
        self.path = scratch(self) / "any"

    def stack(self, *options, **parts):
        return jitglass_json("stack", *options, written(self.path, **parts))

    def refusal(self, command="methods"):
        error = jitglass_json(command, self.path, status=2)["error"]
        self.assertEqual(error["code"], "unsupported")
        return error["message"]

    def test_pieces_that_overlap_and_come_in_any_order(self):
        code = bytes.fromhex("8d0411 ffc0 c3")
        written(self.path, ranges=[(CODE + 4, code[4:]), (CODE, code[:2]), (CODE + 1, code[1:5])])
        self.assertEqual(texts(self.path, CODE), ["lea eax, [rcx+rdx]", "inc eax", "ret"])
        self.assertRegex(jitglass("disasm", self.path, hex(PROGRAM + 16), status=2).stderr,
                         r"leaves out the code of Shop.exe[^$]*--sysroot")

    def test_the_names_of_threads(self):
        name = "the thread that pays for thé order 🧾"
        written(self.path, streams=[f"{{Type: {NAMES}, Content: '{bytes(16).hex()}'}}"])
        data = bytearray(self.path.read_bytes())
        struct.pack_into("<IIQ", data, windows.streams(data)[NAMES][1], 1, 7, len(data))
        text = name.encode("utf-16le")
        self.path.write_bytes(data + struct.pack("<I", len(text)) + text)
        self.assertEqual(jitglass_json("stack", self.path)["threads"][0]["name"], name)

    def test_the_thread_is_shown_at_its_exception(self):
        at_fault = context("AMD64", PROGRAM + 32)
        result = self.stack(streams=[exception(ACCESS_VIOLATION, PROGRAM + 32, at_fault, 0x45)])
        frame = result["threads"][0]["frames"][0]
        self.assertEqual((frame["module"], frame["offset"]), ("Shop.exe", 32))
        self.assertEqual([result["crash"][key] for key in ("tid", "windows_code", "fault_address")],
                         [7, "0xc0000005", "0x45"])

    def test_a_breakpoint_is_a_crash_only_if_it_is_in_the_code(self):
        for code, is_crash in (b"\xcc", True), (b"\xc3", False):
            result = self.stack(ranges=[(CODE, code)],
                                streams=[exception(BREAKPOINT, CODE, context("AMD64", CODE))])
            self.assertEqual(bool(result["crash"]), is_crash)

    def test_a_thread_without_registers(self):
        result = self.stack(registers=b"")
        self.assertIn("lacks the registers of thread 7", " ".join(result["warnings"]))

    def assert_only_machine_code(self, arch, words, code):
        self.assertRegex(self.refusal(), words)
        result = jitglass_json("stack", self.path)
        self.assertEqual((result["arch"], result["os"], result["partial"]), (arch, "windows", True))
        self.assertEqual(result["threads"][0]["frames"][0]["address"], hex(CODE))
        self.assertEqual(texts(self.path, CODE), code)
        self.assertEqual(jitglass_json("addr", self.path, hex(PROGRAM))["addresses"][0]["module"],
                         "Shop.exe")

    def test_net_framework(self):
        written(self.path, ranges=[(CODE, bytes.fromhex("8d0411 c3"))],
                modules=[module(LIBRARY, r"C:\Windows\Microsoft.NET\Framework64\v4\CLR.DLL")])
        self.assert_only_machine_code("x86-64", r"64-bit process of \.NET Framework",
                                      ["lea eax, [rcx+rdx]", "ret"])

    def test_a_32_bit_process_by_either_tool(self):
        runtime = module(LIBRARY, r"C:\Shop\coreclr.dll")
        ranges, code = [(CODE, bytes.fromhex("55 5d c3"))], ["push ebp", "pop ebp", "ret"]
        written(self.path, "X86", ranges=ranges, modules=[runtime])
        self.assert_only_machine_code("x86", "32-bit process on x86", code)
        # A 64-bit tool gives the emulator's registers, and the thread's own are behind its TEB.
        ranges += [(BLOCK + 0x1488, struct.pack("<Q", BLOCK + 0x8000)),
                   (BLOCK + 0x8004, context("X86", CODE))]
        written(self.path, registers=context("AMD64", 0x7000000000), ranges=ranges,
                modules=[runtime, module(0x7000000000, r"C:\Windows\System32\wow64.dll")])
        self.assert_only_machine_code("x86", "32-bit process on x86", code)

    def test_arm64(self):
        written(self.path, "ARM64", ranges=[(CODE, bytes.fromhex("0000010b c0035fd6"))],
                modules=[module(LIBRARY, r"C:\Shop\coreclr.dll")])
        self.assert_only_machine_code("aarch64", "on ARM64", ["add w0, w0, w1", "ret"])
        written(self.path, "ARM64", modules=[module(LIBRARY, r"C:\Windows\System32\xtajit64.dll")])
        self.assertIn("x64 process that Windows on ARM64 emulates", self.refusal("stack"))

    def test_x86_and_arm64_follow_the_frame_pointer(self):
        code = ("{Type: MemoryInfoList, Memory Ranges: [{Allocation Protect: [PAGE_EXECUTE_READ], "
                f"Base Address: {CODE}, Region Size: 4096, State: [MEM_COMMIT], Type: []}}]}}")
        # Three calls, and then a loop.
        for cpu, word, call, loop in (("X86", "I", "e8 00010000", "ebfe"),
                                      ("ARM64", "Q", "40000094", "00000014")):
            size = len(bytes.fromhex(call))
            stack = placed(128, (16, 2 * word, STACK + 48, CODE + size),
                           (48, 2 * word, 0, CODE + 2 * size))
            thread, = self.stack(cpu=cpu, registers=context(cpu, CODE + 3 * size, fp=STACK + 16),
                                 stack=stack, ranges=[(CODE, bytes.fromhex(3 * call + loop))],
                                 streams=[code])["threads"]
            self.assertEqual([(int(frame["address"], 16), frame["found_by"])
                              for frame in thread["frames"][1:]],
                             [(CODE + size, "frame-pointer"), (CODE + 2 * size, "frame-pointer")])

    def test_other_cpus_and_systems(self):
        written(self.path, "ARM")
        self.assertIn("on ARM,", self.refusal("stack"))
        written(self.path, system="Linux")
        self.assertIn("another system than Windows", self.refusal("stack"))

    def test_damage_is_named(self):
        whole = written(self.path).read_bytes()
        streams = windows.streams(whole)
        for offset, value, words in ((4, 1, "unknown version"), (12, 1 << 30, "is cut off"),
                                     (streams[7][0], 99, "describes no system"),
                                     (streams[3][1], 0, "describes no thread"),
                                     (streams[4][1], 0, "describes no module"),
                                     (streams[4][1], 1 << 31, "claims 2147483648 records")):
            self.path.write_bytes(whole[:offset] + struct.pack("<I", value) + whole[offset + 4:])
            result = jitglass_json("stack", self.path, status=(0, 2))
            self.assertTrue(result.get("error") or result["partial"], words)
            self.assertIn(words, str(result))

    def test_a_module_is_the_file_with_its_time_stamp_and_size(self):
        file = windows.tools() / "libc.dll"
        headers = run(require("llvm-readobj"), "--file-headers", "--coff-exports", file).stdout
        stamp = int(re.search(r"TimeDateStamp: .*\((\w+)\)", headers)[1], 16)
        size = int(re.search(r"SizeOfImage: (\d+)", headers)[1])
        exports = {name: LIBRARY + int(rva, 16)
                   for name, rva in re.findall(r"Name: (\w+)\n +RVA: (\w+)", headers)}
        root = self.path.parent / "root"
        (root / "shop" / "BIN").mkdir(parents=True)
        shutil.copy(file, root / "shop" / "BIN" / "LibC.dll")
        for fields, is_same in ((size, stamp), True), ((size, stamp + 1), False), \
                ((size + 4096, stamp), False):
            written(self.path, modules=[module(LIBRARY, r"C:\Shop\bin\libc.DLL", *fields)])
            result = jitglass_json("addr", "--sysroot", root, self.path,
                                   *map(hex, exports.values()))
            self.assertEqual([each["name"] for each in result["addresses"]],
                             list(exports) if is_same else [None] * len(exports))
            self.assertEqual("differ from" in " ".join(result["warnings"]), not is_same)


class Steps(unittest.TestCase):
    """A dump that Wine has written, of a thread at each instruction of some functions."""

    @classmethod
    def setUpClass(cls):
        cls.path = windows.steps().path
        cls.result = jitglass_json("stack", cls.path)

    def test_each_instruction_unwinds_to_its_callers(self):
        self.assertFalse(self.result["partial"])
        chains, places = set(), set()
        for thread in self.result["threads"]:
            if thread["role"] == "main":
                continue
            self.assertEqual({frame["found_by"] for frame in thread["frames"]},
                             {"registers", "signal", "unwind-data"})
            first = names(thread).index("KiUserExceptionDispatcher") + 1
            chains.add(" ".join(name or "cold" for name in names(thread)[first:-2]))
            places.add(thread["frames"][first]["address"])
        callees = ("", "split ", "cold ", "leaf cold ", "passing ", "leaf passing ", "last ",
                   "leaf last ")
        self.assertEqual(chains, {"stepped", *(f"{name}outer stepped" for name in callees)})
        self.assertGreaterEqual(len(places), 42)

    def test_threads_and_modules_are_those_that_lldb_reads(self):
        text = run(require("lldb"), "-b", "-c", self.path, "-o", "thread list",
                   "-o", "image list -h -b").stdout
        self.assertEqual({tid: int(thread["frames"][0]["address"], 16)
                          for tid, thread in by_tid(self.result).items()},
                         {int(tid, 0): int(pc, 16)
                          for tid, pc in re.findall(r"tid = (\w+), (0x\w+)", text)})
        modules = dict(re.findall(r"\] (0x\w+) (\S+)", text))
        self.assertIn("ntdll.dll", modules.values())
        self.assertEqual([each["module"] for each in
                          jitglass_json("addr", self.path, *modules)["addresses"]],
                         list(modules.values()))
        self.assertEqual(self.result["crash"]["windows_name"], "EXCEPTION_ILLEGAL_INSTRUCTION")

    def test_a_function_without_a_name_has_its_bounds(self):
        frame = next(frame for thread in self.result["threads"] for frame in thread["frames"]
                     if frame["name"] == "leaf" and frame["offset"] == 0)
        cold = texts(self.path, int(frame["address"], 16) + 6 + 5)
        self.assertEqual((len(cold), cold[0]), (5, "mov [rsp+0x28], rbp"))
