"""Files that are passed on hold code, names and source, and none of the program's data."""
import gzip
import json
import os
import re
import sqlite3
import struct
import sys
import unittest
from contextlib import closing

from harness import (FIXTURES, Process, dotnet, jitglass, jitglass_json, mono, require, run,
                     scratch)
from harness.report import unpacked
from harness.sampling import Profiling

SOURCE = FIXTURES / "data" / "Secrets.cs"
SECRETS = {"FIELD": "qzjvkwxfgh0pmy3bnc7d", "INTERNED": "wkqxjzvhfg1ymp4ncb8e",
           "BOXED": "xjwqzkvgfh2mpy5cbn9f", "CLOSURE": "zvqkxwjhgf3pym6bcn0g",
           "CONSTANT": "jxzwqvkfhg4ypm7nbc1h", "DYNAMIC": "kqvzjxwghf5myp8cnb2i",
           "LONG": "vwjkzqxgfg6pmp9bnb3j", "EMITTED": "qwzxvjkhfh7ymy0ncn4k",
           "BYTES": "xkvjwzqfgf8mpm1cbc5l", "COMPARED": "zjkqwvxhgh9pyp2nbn6m",
           "PATTERN": "wvxzkjqgff0ypy3bcb7n", "SHORT": "jqkzwvx",
           "INLINED": "vxqjwkzgff1mym4cbc8p", "PLUGIN": "kzwvqxjfhh2pmp5ncn9q", "FIVE": "qxvwZ"}
NUMBERS = {"FIELD": 4111111111111111, "NARROW": 918273645, "ENUM": 5500123456789017,
           "REAL": 0x40c81cd6e631f8a1, "DECIMAL": 6011987654321093, "GUID": 0x1deadbeefcafe123,
           "GENERIC": 3530111333300007, "EXPRESSION": 3782822463100059,
           "REAL_EXPRESSION": 0x40d7b2a5c3e91f07, "DECIMAL_EXPRESSION": 6304000000123457}
NUMBERS = {f"NUMBER_{name}": value for name, value in NUMBERS.items()}
TOKEN = "tok8v2q7zzx4k"
ENV = {**{f"SECRET_{name}": value for name, value in SECRETS.items()},
       **{name: str(value) for name, value in NUMBERS.items()}}
LITERAL = b"a literal of the file"
EXPORTS = ("folded", "pprof", "perf-script", "perfmap", "elf", "dot")


def content(path):
    data = path.read_bytes()
    if data.startswith(b"<!DOCTYPE html>"):
        return unpacked(path)
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def holds(data, secret):
    """Whether there is any piece of it, as text or as the constant of an instruction."""
    pieces = [secret[at:at + 4].encode("utf-16-le") for at in range(len(secret) - 3)]
    numbers = [f"{int.from_bytes(piece, 'little'):x}".encode() for piece in pieces]
    lanes = [b"%#x, %#x" % struct.unpack("<II", piece) for piece in pieces]
    return any(form in data for form in [secret[:7].encode(), secret[-7:].encode(), *pieces, *lanes,
                                         *numbers, *(piece.hex().encode() for piece in pieces)])


def holds_number(data, number):
    """The same for a number, its lower half, and the float that has its bits."""
    whole = struct.pack("<Q", number)
    texts = [str(number), f"{number & 0xffffffff:x}", str(struct.unpack("<i", whole[:4])[0]),
             repr(struct.unpack("<d", whole)[0]), whole[:4].hex()]
    return any(form in data for form in [whole[:4], *map(str.encode, texts)])


def leaks(path):
    data = content(path)
    return ({name for name, secret in {**SECRETS, "TOKEN": TOKEN}.items() if holds(data, secret)}
            | {name for name, number in NUMBERS.items() if holds_number(data, number)})


def instructions(target, *names):
    return [row for method in jitglass_json("disasm", target, *names)["methods"]
            for row in method["instructions"]]


def saved_command(snapshot):
    with closing(sqlite3.connect(snapshot)) as database:
        return database.execute("SELECT command FROM snapshot").fetchone()[0]


def as_format_1(snapshot, path):
    """What the first release saved: all data, and nothing to tell it from literals."""
    path.write_bytes(snapshot.read_bytes())
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            DROP TABLE table_checksums; DROP TABLE literals; DROP TABLE known_data;
            ALTER TABLE snapshot DROP brief_command; ALTER TABLE snapshot DROP without_data;
            PRAGMA user_version = 1""")
    return path


class Files:
    def written(self, *words):
        path = scratch(self) / "file"
        jitglass(*words[:1], "-o", path, *words[1:])
        return path

    def assert_no_file_leaks(self, *target, exports=EXPORTS):
        for words in (["snapshot"], ["report", *self.methods],
                      *(["export", "--format", name] for name in exports),
                      ["export", "--format", "dot", *self.methods]):
            with self.subTest(words):
                self.assertEqual(leaks(self.written(*words, *target)), set())


class NoData(Files):
    """What depends on the runtime's version."""

    @classmethod
    def setUpClass(cls):
        cls.command = [*cls.program(SOURCE), "--token", TOKEN]
        cls.process = cls.enterClassContext(cls.start(*cls.command, ready="READY", env=cls.env))
        cls.full, cls.bare = scratch(cls) / "full", scratch(cls) / "bare"
        jitglass("snapshot", cls.process.pid, "--with-data", "-o", cls.full)
        jitglass("snapshot", cls.process.pid, "-o", cls.bare)

    def test_a_snapshot(self):
        self.assertLessEqual({"TOKEN", *self.in_code}, leaks(self.full))
        self.assertEqual(leaks(self.bare), set())
        self.assertEqual(saved_command(self.bare), f"{self.command[0]} {self.command[-3]}")

    def test_a_snapshot_made_from_one_with_data(self):
        again = self.written("snapshot", self.full, "--no-source")
        self.assertEqual(leaks(again), set())
        self.assertIn(LITERAL, content(again))

    def test_code_stays(self):
        names = ("Greeting", "Secrets.Folded", "Numbers.Shown", "LikeText*", "Rate*")
        for command, texts in (("il", ["5439553", "0.19"]),
                               ("disasm", ["0x530041", "0.19", "0xfa0", "0x100000",
                                           "0x1234567890abcd"])):
            live, saved = (jitglass(command, target, *names).stdout
                           for target in (self.process.pid, self.bare))
            for text in "from the file", LITERAL.decode(), *texts:
                self.assertIn(text, saved)
            self.assertEqual(live, saved)
            self.assertEqual(
                jitglass(command, self.bare, "Key").stdout.count("(string withheld)"), 2)

    def test_a_changed_instruction_says_so(self):
        whole, saved = (instructions(target, *self.methods[1::2])
                        for target in (self.full, self.bare))
        changed = [ours for theirs, ours in zip(whole, saved, strict=True)
                   if theirs["bytes"] != ours["bytes"] and not ours["text"].startswith(("db", "."))]
        self.assertTrue(changed)
        for row in changed:
            self.assertIn("is withheld", json.dumps(row))
            self.assertIn("?", row["text"])

    def test_what_is_withheld_is_no_difference_and_diff_says_so(self):
        answer = jitglass_json("diff", self.bare, self.process.pid, *self.methods)
        self.assertGreater(answer["unchanged"], 10)
        self.assertTrue(answer["partial"])
        self.assertIn("withheld, and were not compared", " ".join(answer["warnings"]))

    def test_freed_methods(self):
        keys = ["112233", "\u043f\u0430\u0440\u043e\u043b\u044c"]
        saved = scratch(self) / "saved"
        command = [*self.program(SOURCE.with_name("Freed.cs")), *keys]
        jitglass("snapshot", "-o", saved, "--", *command, env=self.env)
        self.assertEqual(leaks(saved), set())
        for key in keys:
            self.assertNotIn(key[:4].encode("utf-16-le"), content(saved))
        self.assertIn("may be data", jitglass("disasm", saved, "*lambda_method*").stdout)
        for target in ([saved, "*Old*"], ["*OldCaller*", "*OldLeaf*", "--", *command]):
            freed = [method for method in jitglass_json("disasm", *target, env=self.env)["methods"]
                     if method["freed"]]
            text = json.dumps([method["instructions"] for method in freed])
            self.assertIn("OldCaller", " ".join(method["name"] for method in freed))
            self.assertNotRegex(text, "New|Leaf|Text")
            self.assertIn("Freed.Lasting", text)
            self.assertIn("0x1000", text)


class EachOutput:
    """What is the same on every version."""

    def test_a_process(self):
        self.assert_no_file_leaks(self.process.pid)

    def test_a_profile(self):
        path = scratch(self) / "saved"
        words = ["profile", self.process.pid, "-d", 0.05, "--wall", "--save", path]
        jitglass(*words)
        self.assertEqual(leaks(path), set())
        jitglass(*words, "--with-data")
        self.assertLessEqual({"TOKEN", *self.in_code}, leaks(path))

    def test_a_profile_of_a_process_that_has_gone(self):
        """Its fields can no longer be read."""
        path = scratch(self) / "saved"
        with (self.start(*self.command, ready="READY", env=self.env) as process,
              Profiling(process.pid, "--save", path) as profiling):
            for _ in range(3):
                process.send("spin", until="OK")
                profiling.catch_up()
            process.finish()
            os.waitid(os.P_PID, profiling.popen.pid, os.WEXITED | os.WNOWAIT)
        self.assertEqual(leaks(path), set())
        self.assertIn("is withheld", jitglass("disasm", path, "Numbers.Spin").stdout)

    def test_a_launched_program(self):
        path = scratch(self) / "saved"
        jitglass("snapshot", "-o", path, "--", *self.command, env=self.env)
        self.assertEqual(leaks(path), set())

    def test_a_snapshot_with_data(self):
        self.assert_no_file_leaks(self.full, exports=["pprof", "elf"])

    def test_a_snapshot_of_format_1(self):
        """It has no record of fields, nor of code that was only inlined."""
        old = as_format_1(self.full, scratch(self) / "old")
        unknown = {name for name in NUMBERS if "EXPRESSION" not in name}
        for words in (["report", *self.methods], ["export", "-f", "elf"], ["snapshot"]):
            again = self.written(*words, old)
            self.assertEqual(leaks(again) - unknown, set())
        self.assertEqual(saved_command(again), f"{self.command[0]} {self.command[-3]}")
        self.assertIn(SECRETS["DYNAMIC"], jitglass("il", old, "Key").stdout)

    def test_with_data(self):
        # A report spells a vector's bytes one by one, and the decimal is loaded from its field.
        self.assertLessEqual({"TOKEN", *self.in_code} - {"NUMBER_GUID", "NUMBER_DECIMAL"},
                             leaks(self.written("report", self.full, *self.methods, "--with-data")))
        words = ["export", self.process.pid, "-f", "dot", "--method", "*Key*"]
        self.assertLessEqual({"DYNAMIC", "EMITTED"}, leaks(self.written(*words, "--with-data")))

    def test_printing_shows_all(self):
        for command in ("il", "disasm"):
            text = jitglass(command, self.process.pid, "Key").stdout
            self.assertIn(SECRETS["DYNAMIC"], text)
            self.assertIn(SECRETS["EMITTED"], text)

    def test_a_report_without_source(self):
        words = ["report", self.process.pid, "--method", "Secrets.Main"]
        self.assertIn(b"Console.ReadLine();", content(self.written(*words)))
        bare = content(self.written(*words, "--no-source"))
        self.assertNotIn(b"Console.ReadLine();", bare)
        self.assertIn(b"Secrets.cs", bare)


def selecting(*names):
    return [word for name in ("?ecrets.*", "Made.*", "Numbers.*", *names)
            for word in ("--method", name)]


IN_CODE = {"CONSTANT", "DYNAMIC", "LONG", "EMITTED", "BYTES", "COMPARED", "SHORT", "NUMBER_FIELD",
           "NUMBER_NARROW", "NUMBER_ENUM", "NUMBER_GENERIC", "NUMBER_EXPRESSION",
           "NUMBER_REAL_EXPRESSION", "NUMBER_DECIMAL_EXPRESSION"}


class Dotnet8(NoData, unittest.TestCase):
    methods = selecting("DynamicClass.*")
    in_code = IN_CODE | {"PATTERN", "INLINED", "PLUGIN", "FIVE", *NUMBERS}
    version, env = 8, {**ENV, "DOTNET_TieredCompilation": "0"}
    start = dotnet.DotnetProcess

    @classmethod
    def program(cls, source):
        return dotnet.command(cls.version, dotnet.build(source))

    def test_the_characters_of_a_pattern(self):
        for command, characters in ("il", r" (122|1078)\n"), ("disasm", r", 0x(7a|436)\b"):
            whole, saved = (jitglass(command, target, "Regex*_Try*").stdout
                            for target in (self.full, self.bare))
            self.assertEqual(len(set(re.findall(characters, whole))), 2)
            self.assertNotRegex(saved, characters)

    def test_a_last_character_that_is_compared_alone(self):
        texts = [row["text"] for row in instructions(self.bare, "Secrets.Inlining")]
        self.assertEqual([text for text in texts if text.endswith(hex(ord("Z")))], [])


class Dotnet9(Dotnet8):
    version = 9


class Dotnet10(Dotnet8, EachOutput):
    version = 10


class Mono68(NoData, unittest.TestCase):
    methods, in_code = selecting("*dynamic-method*"), IN_CODE
    version, env, start = "6.8", {**ENV, **mono.ENV}, Process

    @classmethod
    def program(cls, source):
        return [mono.runtime(cls.version).program, "--debug", mono.compiled(source)]


class Mono612(Mono68, EachOutput):
    version = "6.12"


class CommandLines(Files, unittest.TestCase):
    """These programs publish no code, so a warning names them too."""
    methods = []

    def assert_command(self, expected, *command, **options):
        folder = scratch(self)
        for name in (f"{TOKEN}.js", f"{TOKEN}.py"):
            (folder / name).touch()
        (folder / "app.js").write_text("console.log('READY'); process.stdin.resume()")
        (folder / "app.py").write_text("print('READY', flush=True); input()")
        full, bare = folder / "full", folder / "bare"
        with Process(*command, ready="READY", cwd=folder, **options) as process:
            for words in (["--with-data", "--save", full], ["--save", bare]):
                jitglass("profile", process.pid, "-d", 0.05, "--wall", *words)
            page = self.written("report", process.pid)
        self.assertRegex(saved_command(bare), expected)
        self.assertIn(TOKEN, saved_command(full))
        files = [bare, page]
        for old in (full, as_format_1(full, folder / "old")):
            files += [self.written("snapshot", old), self.written("report", old),
                      self.written("export", old, "-f", "pprof")]
        self.assertEqual([leaks(path) for path in files], [set()] * len(files))

    def test_a_shell(self):
        self.assert_command(r"^\S*sh$", "sh", "-c", f"echo READY; read {TOKEN}")

    def test_options_before_the_script(self):
        require("node")
        self.assert_command(r"^node app\.js$", "node", "--no-warnings",
                            "-r", f"./{TOKEN}.js", "app.js", TOKEN)
        self.assert_command(r"python[\d.]* app\.py$", sys.executable, "-X", TOKEN, "app.py")

    def test_a_script_on_the_command_line(self):
        require("node")
        self.assert_command("^node$", "node", "-e", f"require('./app.js') // {TOKEN} x.js",
                            f"{TOKEN}.js")
        self.assert_command(r"python[\d.]*$", sys.executable, "-c", "import app", f"{TOKEN}.py")

    def test_a_rewritten_command_line(self):
        for first in (TOKEN, f"worker: {TOKEN}", f"/run/{TOKEN}"):
            with self.subTest(first):
                self.assert_command(r"^/\S*/python[\d.]* app\.py$", first, "app.py",
                                    executable=sys.executable, env={"PYTHONHOME": sys.base_prefix})

    def test_a_jar(self):
        folder = scratch(self)
        (folder / "App.java").write_text("""class App {
            public static void main(String[] words) throws Exception {
                System.out.println("READY"); System.in.read(); } }""")
        run(require("javac"), "App.java", cwd=folder)
        run(require("jar"), "cfe", "my app.jar", "App", "App.class", cwd=folder)
        self.assert_command(r"^java /\S*/my app\.jar$", "java", f"-Dtoken={TOKEN}", "-jar",
                            folder / "my app.jar", TOKEN)
