"""Files that are passed on hold code, names and source, and none of the program's data."""
import gzip
import json
import sqlite3
import sys
import unittest
from contextlib import closing

from harness import (FIXTURES, Process, dotnet, jitglass, jitglass_json, mono, require, run,
                     scratch)

SOURCE = FIXTURES / "data" / "Secrets.cs"
SECRETS = {"FIELD": "qzjvkwxfgh0pmy3bnc7d", "INTERNED": "wkqxjzvhfg1ymp4ncb8e",
           "BOXED": "xjwqzkvgfh2mpy5cbn9f", "CLOSURE": "zvqkxwjhgf3pym6bcn0g",
           "CONSTANT": "jxzwqvkfhg4ypm7nbc1h", "DYNAMIC": "kqvzjxwghf5myp8cnb2i",
           "LONG": "vwjkzqxgfg6pmp9bnb3j", "EMITTED": "qwzxvjkhfh7ymy0ncn4k",
           "BYTES": "xkvjwzqfgf8mpm1cbc5l", "COMPARED": "zjkqwvxhgh9pyp2nbn6m",
           "PATTERN": "wvxzkjqgff0ypy3bcb7n", "SHORT": "jqkzwvx"}
TOKEN = "tok8v2q7zzx4k"
ENV = {f"SECRET_{name}": value for name, value in SECRETS.items()}
LITERAL = b"a literal of the file"
EXPORTS = ("folded", "pprof", "perf-script", "perfmap", "elf", "dot")


def content(path):
    data = path.read_bytes()
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def holds(data, secret):
    """Whether there is any piece of it, as text or as the constant of an instruction."""
    pieces = [secret[at:at + 4].encode("utf-16-le") for at in range(len(secret) - 3)]
    numbers = [f"{int.from_bytes(piece, 'little'):x}".encode() for piece in pieces]
    return any(form in data for form in [secret[:7].encode(), secret[-7:].encode(), *pieces,
                                         *numbers, *(piece.hex().encode() for piece in pieces)])


def leaks(path):
    data = content(path)
    return {name for name, secret in {**SECRETS, "TOKEN": TOKEN}.items() if holds(data, secret)}


def saved_command(snapshot):
    with closing(sqlite3.connect(snapshot)) as database:
        return database.execute("SELECT command FROM snapshot").fetchone()[0]


def as_format_1(snapshot, path):
    """What the first release saved: all data, and nothing to tell it from literals."""
    path.write_bytes(snapshot.read_bytes())
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            DROP TABLE table_checksums; DROP TABLE literals;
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
    methods = [word for name in ("DynamicClass.*", "?ecrets.*", "Made.*", "*dynamic-method*")
               for word in ("--method", name)]
    in_code = {"CONSTANT", "DYNAMIC", "LONG", "EMITTED", "BYTES", "COMPARED", "SHORT"}

    @classmethod
    def setUpClass(cls):
        cls.command = [*cls.program(), "--token", TOKEN]
        cls.process = cls.enterClassContext(cls.start(*cls.command, ready="READY", env=cls.env))
        cls.full = scratch(cls) / "full"
        jitglass("snapshot", cls.process.pid, "--with-data", "-o", cls.full)

    def test_a_process(self):
        self.assert_no_file_leaks(self.process.pid)

    def test_a_profile(self):
        path = scratch(self) / "saved"
        words = ["profile", self.process.pid, "-d", 0.05, "--wall", "--save", path]
        jitglass(*words)
        self.assertEqual(leaks(path), set())
        jitglass(*words, "--with-data")
        self.assertLessEqual({"TOKEN", *self.in_code}, leaks(path))

    def test_a_launched_program(self):
        path = scratch(self) / "saved"
        jitglass("snapshot", "-o", path, "--", *self.command, env=self.env)
        self.assertEqual(leaks(path), set())

    def test_a_snapshot_with_data(self):
        self.assert_no_file_leaks(self.full, exports=["pprof", "elf"])
        self.assertIn(LITERAL, content(self.written("snapshot", self.full, "--no-source")))

    def test_a_snapshot_of_format_1(self):
        old = as_format_1(self.full, scratch(self) / "old")
        self.assert_no_file_leaks(old, exports=["pprof", "elf"])
        self.assertEqual(saved_command(self.written("snapshot", old)),
                         f"{self.command[0]} {self.command[-3]}")
        self.assertIn(SECRETS["DYNAMIC"], jitglass("il", old, "Key").stdout)

    def test_with_data(self):
        self.assertLessEqual({"TOKEN", *self.in_code}, leaks(self.full))
        self.assertLessEqual({"TOKEN", *self.in_code},
                             leaks(self.written("report", self.full, *self.methods, "--with-data")))
        words = ["export", self.process.pid, "-f", "dot", "--method", "*Key*"]
        self.assertLessEqual({"DYNAMIC", "EMITTED"}, leaks(self.written(*words, "--with-data")))

    def test_printing_shows_all(self):
        for command in ("il", "disasm"):
            text = jitglass(command, self.process.pid, "Key").stdout
            self.assertIn(SECRETS["DYNAMIC"], text)
            self.assertIn(SECRETS["EMITTED"], text)

    def test_code_stays(self):
        bare = self.written("snapshot", self.process.pid)
        self.assertEqual(saved_command(bare), f"{self.command[0]} {self.command[-3]}")
        for command in ("il", "disasm"):
            for name, text in (("Greeting", "from the file"), ("Secrets.Folded", LITERAL.decode())):
                live, saved = (jitglass(command, target, name).stdout
                               for target in (self.process.pid, bare))
                self.assertIn(text, saved)
                self.assertEqual(live, saved)
            self.assertEqual(jitglass(command, bare, "Key").stdout.count("(string withheld)"), 2)

    def test_a_report_without_source(self):
        words = ["report", self.process.pid, "--method", "Secrets.Main"]
        self.assertIn(b"Console.ReadLine();", content(self.written(*words)))
        bare = content(self.written(*words, "--no-source"))
        self.assertNotIn(b"Console.ReadLine();", bare)
        self.assertIn(b"Secrets.cs", bare)


@dotnet.on_each_version
class Dotnet(NoData):
    methods = NoData.methods[:-2]
    in_code = NoData.in_code | {"PATTERN"}
    env = {**ENV, "DOTNET_TieredCompilation": "0"}
    start = dotnet.DotnetProcess

    @classmethod
    def program(cls):
        return dotnet.command(cls.version, dotnet.build(SOURCE))

    def test_a_changed_instruction_says_so(self):
        bare = self.written("snapshot", self.process.pid)
        live, saved = ([row for method in jitglass_json("disasm", target, "*lambda_*")["methods"]
                        for row in method["instructions"]] for target in (self.full, bare))
        changed = [ours for theirs, ours in zip(live, saved) if theirs["bytes"] != ours["bytes"]]
        self.assertTrue(changed)
        for row in changed:
            self.assertIn("is withheld", json.dumps(row))


class Mono68(NoData, unittest.TestCase):
    methods = NoData.methods[2:]
    version, env, start = "6.8", {**ENV, **mono.ENV}, Process

    @classmethod
    def program(cls):
        return [mono.runtime(cls.version).program, "--debug", mono.compiled(SOURCE)]


class Mono612(Mono68):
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
