"""What all commands share: help, usage errors, JSON, colour, and output that cannot be written."""
import json
import os
import pty
import re
import subprocess
import unittest

from harness import JITGLASS, jitglass, jitglass_json, run, scratch, shop

COMMANDS = ("ps", "methods", "disasm", "addr", "il", "stack", "pins", "verify", "lint",
            "translate", "snapshot", "profile", "diff", "report", "export")


def on_terminal(*args, env=None):
    reader, terminal = pty.openpty()
    subprocess.run([JITGLASS, *map(str, args)], stdout=terminal, check=True,
                   env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **(env or {})})
    text = os.read(reader, 1 << 16).decode()
    os.close(terminal)
    os.close(reader)
    return text


class Usage(unittest.TestCase):
    def test_every_command_has_help_with_examples(self):
        overview = jitglass("--help").stdout
        for command in COMMANDS:
            self.assertRegex(overview, rf"\n  {command} +\w")
            text = jitglass(command, "--help").stdout
            self.assertRegex(text, rf"Examples:\n(.*\n)*.*jitglass {command}")
            self.assertEqual(jitglass("help", command).stdout, text)
            self.assertLessEqual(max(map(len, text.splitlines())), 100, command)

    def test_mistakes_exit_with_two_and_say_what_is_wrong(self):
        for args, expected in (
                ((), "Commands:"),
                (("disams",), "Did you mean `jitglass disasm`?"),
                (("disasm", "1", "x", "--sytnax", "att"), "Did you mean --syntax?"),
                (("disasm", "1", "x", "--syntax", "masm"), "intel|att|ccl"),
                (("disasm", "1", "x", "--tier", "2"), "tier0-instrumented"),
                (("disasm", "1", "x", "--callees", "-1"), "from 0 to"),
                (("disasm", "1", "x", "--callees"), "needs a value"),
                (("disasm", "1"), "a name or an address"),
                (("disasm", "Add", "dotnet"), "put it after `--`"),
                (("methods",), "needs a target"),
                (("methods", "--"), "followed by the program"),
                (("methods", "1", "--after", "1"), "only to `-- PROGRAM`"),
                (("methods", "99999999999999999999"), "no process"),
                (("methods", "/dev/null"), "not a regular file"),
                (("methods", "/"), "folder"),
                (("methods", __file__), "is not a core"),
                (("methods", os.getpid()), "has no JIT"),
                (("pins", shop.assembly()), "is an assembly"),
                (("ps", "--", "true"), "does not start programs")):
            with self.subTest(args):
                done = jitglass(*args, status=2)
                self.assertIn(expected, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_a_failure_is_json_too(self):
        for args, code in ((("--nonsense", "--json", "methods"), "usage"),
                           (("methods", "--json", "absent.core"), "not-found")):
            answer = json.loads(jitglass(*args, status=2).stdout)
            self.assertEqual((answer["schema"], answer["partial"], answer["warnings"]),
                             (1, False, []))
            self.assertEqual(answer["error"].keys(), {"code", "message", "hint"})
            self.assertEqual(answer["error"]["code"], code)

    def test_options_stand_anywhere(self):
        expected = jitglass("disasm", shop.profile(), "Tax", "--syntax", "att").stdout
        self.assertIn("%rax", expected)
        self.assertEqual(jitglass("--color", "never", "disasm", "--syntax=att", shop.profile(),
                                  "Tax").stdout, expected)


class Output(unittest.TestCase):
    def test_colour_is_for_terminals_unless_asked(self):
        args = ("disasm", shop.profile(), "Tax")
        plain = jitglass(*args).stdout
        coloured = jitglass(*args, "--color", "always").stdout
        self.assertNotEqual(coloured, plain)
        self.assertEqual(re.sub("\x1b\\[[0-9;]*m", "", coloured), plain)
        self.assertIn("\x1b[", on_terminal(*args))
        self.assertNotIn("\x1b[", on_terminal(*args, env={"NO_COLOR": "1"}))

    def test_awkward_names_are_escaped_in_text_and_whole_in_json(self):
        names = [f"DynamicClass.{name}()" for name in shop.AWKWARD_NAMES]
        listed = jitglass_json("methods", shop.profile(), "--dynamic")["methods"]
        self.assertLessEqual(set(names), {method["name"] for method in listed})
        for command in (("methods",), ("stack",), ("disasm", "DynamicClass.*", "--il"),
                        ("il", "DynamicClass.*")):
            text = jitglass(command[0], shop.profile(), *command[1:], text=False).stdout
            self.assertNotRegex(text, b"[\x00-\x09\x0b-\x1f]|\n1234 10 forged")

    def test_every_printed_name_selects_its_method(self):
        rows = jitglass("methods", shop.profile()).stdout.split("\n")
        column = rows[0].index("NAME")
        names = [row[column:].split("   [")[0] for row in rows[1:-2]]
        selected = jitglass_json("methods", shop.profile(), "--exact", *names)["methods"]
        self.assertEqual(len(selected), len(names))

    def test_addresses_are_taken_in_every_form(self):
        [method] = jitglass_json("methods", shop.profile(), "DynamicClass.Add")["methods"]
        at = int(method["address"], 16) + 1
        forms = [f"0X{at:X}", f"{at:x}", f"{at >> 32:08x}`{at & 0xffffffff:08x}", str(at)]
        for given in ({"input": "\ufeff" + "\r\n".join(forms)}, {}):
            places = jitglass_json("addr", shop.profile(), *(["-"] if given else forms), **given)
            self.assertEqual([(place["address"], place["offset"], place["method"])
                              for place in places["addresses"]], [(hex(at), 1, method)] * 4)

    def test_callees_follow_their_caller(self):
        methods = jitglass_json("disasm", shop.profile(), "Cart.Total", "--callees", "1")["methods"]
        self.assertEqual([method["name"] for method in methods],
                         ["Shop.Cart.Total(Shop.Item[])", "Shop.Cart.Tax(long)"])

    def test_interleaved_il_has_each_instruction_once(self):
        [il] = jitglass_json("il", shop.profile(), "Cart.Total")["methods"]
        for tier in ("tier0", "tier1"):
            text = jitglass("disasm", shop.profile(), "Cart.Total", "--il", "--tier", tier).stdout
            shown = sorted((int(offset, 16), opcode) for offset, opcode
                           in re.findall(r"; IL_([0-9a-f]{4})  (\S+)", text))
            self.assertEqual(shown, [(row["offset"], row["opcode"]) for row in il["instructions"]])

    def test_a_closed_pipe_ends_it_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([JITGLASS, "disasm", shop.profile(), "*"], stdout=writer,
                              stderr=subprocess.PIPE)
        os.close(writer)
        self.assertEqual((done.returncode, done.stderr), (0, b""))

    def test_help_that_cannot_be_written_is_an_error(self):
        for option in "--help", "--version":
            done = run("sh", "-c", '"$@" >/dev/full', "sh", JITGLASS, option, status=2)
            self.assertIn("No space left", done.stderr)

    def test_a_full_disk_is_an_error_that_loses_nothing(self):
        self.assertIn("No space left",
                      jitglass("methods", shop.profile(), "-o", "/dev/full", status=2).stderr)
        path = scratch(self) / "out"
        path.write_text("old")
        for command in (("disasm", shop.profile(), "*"), ("report", shop.profile())):
            done = run("prlimit", "--fsize=1000", JITGLASS, *command, "-o", path, status=2)
            self.assertIn(f"cannot write {path}", done.stderr)
            self.assertEqual([(each.name, each.read_text()) for each in path.parent.iterdir()],
                             [("out", "old")])
