"""A snapshot answers as its target did, is written safely, and is not trusted when read."""
import json
import random
import re
import resource
import shutil
import sqlite3
import struct
import unittest
import zlib
from contextlib import closing
from pathlib import Path

from harness import FIXTURES, ROOT, dotnet, freeze, jitglass, jitglass_json, library, mono, scratch

FORMAT_1 = FIXTURES / "snapshot" / "format-1.jitglass"
# No two looks at a process pause it for the same time.
PAUSES = re.compile(r'\nPaused .*\n|(?<=pause_us":) ?\d+|(?<=at most )[\d.]+ ms')


def query(path, sql):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        return database.execute(sql).fetchall()


def tables(path):
    return [name for name, in query(path, "SELECT name FROM sqlite_master WHERE type = 'table'")]


class SameAnswers:
    """Compares `process` with its snapshot. `names` select methods with something to show."""

    @classmethod
    def setUpClass(cls):
        cls.process = cls.enterClassContext(cls.start())
        freeze(cls.process.pid)
        cls.snapshot = scratch(cls) / "snapshot"
        jitglass("snapshot", cls.process.pid, "--with-data", "-o", cls.snapshot)

    def assert_same(self, command, *args, status=0):
        live, saved = (jitglass(command, target, *args, status=status).stdout
                       for target in (self.process.pid, self.snapshot))
        self.assertTrue(live)
        live, saved = (PAUSES.sub("", text).replace("},", "},\n").splitlines()
                       for text in (live, saved))
        for ours, theirs in zip(saved, live):
            self.assertEqual(ours, theirs)
        self.assertEqual(len(saved), len(live))

    def test_methods(self):
        self.assert_same("methods", "--json")
        self.assert_same("methods", "--sort", "size")

    def test_disasm(self):
        self.assert_same("disasm", "--json", "*")
        for options in (["--source", "--il", "--explain"], ["--il"], ["--tier", "all"],
                        ["--diffable", "--syntax", "att"], ["--syntax", "ccl", "--callees", "1"]):
            with self.subTest(options):
                self.assert_same("disasm", *self.names, *options)

    def test_il(self):
        self.assert_same("il", "--json", *self.names, status=self.managed_status)
        if self.managed_status == 0:
            self.assert_same("il", *self.names)

    def test_stack(self):
        self.assert_same("stack", "--json")
        self.assert_same("stack", "-v", "--thread", self.process.pid)

    def test_pins(self):
        answers = [jitglass_json("pins", target, status=self.managed_status)
                   for target in (self.process.pid, self.snapshot)]
        self.assertEqual(*answers)

    def test_addr(self):
        ranges = query(self.snapshot, "SELECT address, size FROM methods WHERE NOT freed AND size "
                                      "UNION SELECT address, size FROM stubs")
        addresses = [hex(at) for start, size in ranges for at in (start, start + size - 1)]
        self.assert_same("addr", "--json", *addresses)
        self.assert_same("addr", *addresses[::7])

    def test_it_is_a_sound_database(self):
        self.assertEqual(query(self.snapshot, "PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(query(self.snapshot, "PRAGMA foreign_key_check"), [])


class Dotnet(SameAnswers, unittest.TestCase):
    names, managed_status = ["Rich", "Target.Main", "Target.P*", "Target.S*"], 0

    @staticmethod
    def start():
        return dotnet.start(dotnet.NEWEST)

    def test_function_pointers(self):
        pointers = [self.process.facts(kind)[0][1] for kind in ("thunk", "calledthunk")]
        pointers.append(self.process.facts("method Plain")[0][-1])
        self.assert_same("addr", *pointers)
        self.assert_same("disasm", *pointers)

    def test_the_rest_is_said_to_be_missing(self):
        heap = self.process.facts("pinned")[0][-1]
        for words, status in ((["addr", heap], 2), (["methods", "--all"], 0), (["verify"], 2),
                              (["disasm", "System.Guid.ParseExact"], 1),
                              (["il", "--stack", "Rich"], 2), (["il", "NeverCalled"], 1)):
            with self.subTest(words):
                done = jitglass(words[0], self.snapshot, *words[1:], status=status)
                self.assertIn("not in the snapshot", done.stderr)
        self.assertIn("does not hold", jitglass("lint", self.snapshot, status=2).stderr)

    def test_no_source(self):
        bare = scratch(self) / "bare"
        jitglass("snapshot", self.snapshot, "--no-source", "-o", bare)
        self.assertIn(b"il.Emit(", self.snapshot.read_bytes())
        self.assertNotIn(b"il.Emit(", bare.read_bytes())


class Mono(SameAnswers, unittest.TestCase):
    names, managed_status = ["Target.Main", "Target.P*", "Target.S*"], 0

    @staticmethod
    def start():
        return mono.Target(options=["--debug"])


class ExampleJit(SameAnswers, unittest.TestCase):
    names, managed_status = ["Term", "Main"], 2
    start = staticmethod(library.waiting_miniil)

    def test_streaming(self):
        copy = scratch(self) / "copy"
        done = jitglass("snapshot", self.process.pid, "-o", "-", "--json", text=False)
        copy.write_bytes(done.stdout)
        self.assertEqual(json.loads(done.stderr)["snapshot"]["size"], len(done.stdout))
        self.assertEqual(jitglass_json("methods", copy), jitglass_json("methods", self.snapshot))

    def test_a_failed_write_keeps_the_old_file(self):
        path = scratch(self) / "old"
        path.write_text("precious")
        done = jitglass("snapshot", self.process.pid, "-o", path, status=2,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
        self.assertIn(f"cannot write {path}: File too large", done.stderr)
        self.assertEqual([file.read_text() for file in path.parent.iterdir()], ["precious"])

    def test_refusals(self):
        self.assertIn("needs -o", jitglass("snapshot", self.process.pid, status=2).stderr)
        self.assertIn("an input of this command",
                      jitglass("snapshot", self.snapshot, "-o", self.snapshot, status=2).stderr)


class SavedProfile(unittest.TestCase):
    def test_a_launched_program_that_crashes(self):
        path = scratch(self) / "shop"
        command = dotnet.command(dotnet.NEWEST, dotnet.build(FORMAT_1.with_name("Shop.cs")))
        live = jitglass_json("profile", "--rate", 999, "--save", path, "--", *command)
        saved = jitglass_json("profile", path)
        self.assertEqual((saved["samples"], saved["methods"]), (live["samples"], live["methods"]))
        listed = jitglass_json("disasm", path, "Shop.Total", "--tier", "all")["methods"]
        self.assertEqual(sum(row["samples"] for each in listed for row in each["instructions"]),
                         sum(each["self"] for each in live["methods"]
                             if (each["name"] or "").startswith("Shop.Total")))
        self.assertEqual(jitglass_json("stack", path)["crash"]["fault_address"], "0x8")


class FormatOne(unittest.TestCase):
    """Every later version must pass these, with the same file."""

    def test_code(self):
        half, = jitglass_json("disasm", FORMAT_1, "Half")["methods"]
        self.assertEqual((half["name"], half["dynamic"], half["runtime"]),
                         ("DynamicClass.Half(int)", True, "dotnet"))
        self.assertEqual([row["bytes"] for row in half["instructions"]], ["8bc7", "d1f8", "c3"])
        total = jitglass("disasm", FORMAT_1, "Shop.Total", "--source", "--il", "--tier", "all")
        for text in ("total += discount(price);", "callvirt", "Console.WriteLine", "catch"):
            self.assertIn(text, total.stdout)

    def test_il(self):
        half, = jitglass_json("il", FORMAT_1, "Half")["methods"]
        self.assertEqual([row["opcode"] for row in half["instructions"]],
                         ["ldarg.0", "ldc.i4.1", "shr", "ret"])
        total = jitglass("il", FORMAT_1, "Shop.Total").stdout
        self.assertIn(r'"too\ndear"', total)
        self.assertIn("System.OverflowException", total)

    def test_stubs(self):
        (thunk,), = query(FORMAT_1, "SELECT address FROM stubs WHERE what = 'native-call thunk'")
        place, = jitglass_json("addr", FORMAT_1, hex(thunk))["addresses"]
        self.assertEqual((place["kind"], place["method"]["name"]),
                         ("stub", "DynamicClass.Half(int)"))

    def test_stack_pins_and_samples(self):
        stack = jitglass_json("stack", FORMAT_1)
        self.assertEqual(stack["crash"]["fault_address"], "0x8")
        self.assertIn(("Shop.Main()", "Shop.cs", 42),
                      [(frame["name"], Path(frame["file"] or "").name, frame["line"])
                       for frame in stack["threads"][0]["frames"]])
        self.assertIn(("byte[]", 1024), [(pin["type"], pin["size"])
                                         for pin in jitglass_json("pins", FORMAT_1)["pins"]])
        self.assertEqual([(jitglass_json("profile", FORMAT_1)["samples"],)],
                         query(FORMAT_1, "SELECT sum(count) FROM samples"))

    def test_saving_it_again_changes_no_answer(self):
        again = scratch(self) / "again"
        jitglass("snapshot", FORMAT_1, "--with-data", "-o", again)
        for command, *args in (["disasm", "*", "--tier", "all"], ["stack"], ["pins"], ["profile"]):
            self.assertEqual(jitglass_json(command, again, *args),
                             jitglass_json(command, FORMAT_1, *args))

    def test_the_manual_has_every_column_and_its_queries_work(self):
        manual = (ROOT / "docs" / "snapshots.md").read_text()
        current = scratch(self) / "current"
        jitglass("snapshot", FORMAT_1, "-o", current)
        for table in tables(current):
            entry = re.search(rf"^\| `{table}` \|.*", manual, re.M)[0]
            for _, column, *_ in query(current, f"PRAGMA table_info({table})"):
                self.assertIn(f"`{column}`", entry)
        for table in tables(FORMAT_1):
            self.assertTrue(query(FORMAT_1, f"SELECT * FROM {table}"), table)
        for sql in re.search(r"```sql\n(.*?);\n```", manual, re.S)[1].split(";\n"):
            self.assertTrue(query(FORMAT_1, sql), sql)


def edited_copy(case, original, sql):
    path = scratch(case) / "edited"
    shutil.copy(original, path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(sql)
    return path


def checksums(rows, columns, has_key):
    """As the manual defines them. `columns` are rows of PRAGMA table_info."""
    sums = [0] * len(columns)
    for number, row in enumerate(rows):
        crc = 0 if has_key else number
        for index, ((_, name, kind, *_), value) in enumerate(zip(columns, row)):
            data = value.encode() if isinstance(value, str) else value
            if data is None:
                is_signed = name in ("current", "framework", "max_stack", "il_offset", "timed")
                data = 0 if kind == "INTEGER" and not is_signed else -1
            crc = zlib.crc32(struct.pack("<q", data) if isinstance(data, int)
                             else struct.pack("<q", len(data)) + data, crc)
            sums[index] += crc + 1
    return struct.pack(f"<{len(sums)}Q", *sums)


def seal(path):
    """Gives every table its checksums, as another version of jitglass would have."""
    def row_of(table):
        columns = database.execute(f"PRAGMA table_info({table})").fetchall()
        rows = database.execute(f"SELECT * FROM {table}").fetchall()
        return table, checksums(rows, columns, any(column[-1] for column in columns))

    names = [name for name in tables(path) if name != "table_checksums"]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS table_checksums (name TEXT, sums BLOB)")
        database.execute("DELETE FROM table_checksums")
        for table in [*names, "table_checksums"]:
            database.execute("INSERT INTO table_checksums VALUES (?, ?)", row_of(table))
    return path


class Checksums(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sound = scratch(cls) / "sound"
        jitglass("snapshot", FORMAT_1, "-o", cls.sound)

    def assert_damaged(self, path, message=""):
        done = jitglass("disasm", path, "Half", status=2)
        self.assertIn("is damaged", done.stderr)
        self.assertIn(message, done.stderr)
        self.assertEqual(done.stdout, "")

    def assert_sound(self, path):
        self.assertEqual(*(jitglass_json("disasm", each, "*") for each in (path, self.sound)))

    def test_a_changed_byte(self):
        whole, path = self.sound.read_bytes(), scratch(self) / "damaged"
        for old, new, message in [
                (b"\x8b\xc7\xd1\xf8\xc3", b"\x8b\xc7\xd1\xe0\xc3", "methods.code does not match"),
                (b"total += discount", b"total -= discount", "source_lines.text does not match"),
                (b"DynamicClass.Half(int)", b"DynamicClass.Calf(int)", "methods.name does not"),
                (whole[:64], whole[:63] + b"\1", "claims format 1")]:
            with self.subTest(message):
                self.assertIn(old, whole)
                path.write_bytes(whole.replace(old, new))
                self.assert_damaged(path, message)

    def test_a_change_in_any_column_and_a_lost_row(self):
        for table in tables(self.sound):
            columns = query(self.sound, f"PRAGMA table_info({table})")
            for _, name, kind, *_ in columns:
                rows = query(self.sound, f"SELECT {name} FROM {table}")
                new = {"INTEGER": f"({name} = 0 OR {name} ISNULL)", "TEXT": "'changed'",
                       "BLOB": f"zeroblob(length({name}))"}[kind]
                path = edited_copy(self, self.sound,
                                   f"UPDATE OR REPLACE {table} SET {name} = {new}")
                if rows:
                    with self.subTest(f"{table}.{name}"):
                        self.assert_damaged(path)
            first = columns[0][1]
            if rows:
                with self.subTest(table):
                    self.assert_damaged(edited_copy(self, self.sound, f"""
                        DELETE FROM {table} WHERE {first} = (SELECT max({first}) FROM {table})"""))

    def test_rows_that_changed_places(self):
        (page,), = query(self.sound, "SELECT rootpage FROM sqlite_master WHERE name = 'frames'")
        data, path = bytearray(self.sound.read_bytes()), scratch(self) / "damaged"
        start = (page - 1) * 4096
        self.assertEqual(data[start], 10)  # a leaf, whose pointers to cells start at 8
        data[start + 8:start + 12] = data[start + 10:start + 12] + data[start + 8:start + 10]
        path.write_bytes(data)
        self.assert_damaged(path, "of frames: it is out of order")

    def test_users_may_add_to_it(self):
        self.assert_sound(edited_copy(self, self.sound, """
            CREATE VIEW big AS SELECT * FROM methods WHERE size > 100;
            CREATE INDEX by_line ON positions (line, method, offset, il_offset, file);
            CREATE TABLE notes AS SELECT name FROM methods;
            ALTER TABLE methods ADD colour TEXT DEFAULT 'red';
            ANALYZE; PRAGMA page_size = 1024; VACUUM"""))

    def test_later_versions_may_add_to_it(self):
        self.assert_sound(seal(edited_copy(self, self.sound, """
            CREATE TABLE future (text TEXT); INSERT INTO future VALUES ('new');
            ALTER TABLE methods ADD colour TEXT DEFAULT 'red'""")))

    def test_earlier_versions_had_less(self):
        path = seal(edited_copy(self, FORMAT_1, "PRAGMA user_version = 2"))
        self.assertEqual(*(jitglass_json("disasm", each, "*") for each in (path, FORMAT_1)))


class Untrusted(unittest.TestCase):
    def edited(self, sql):
        return edited_copy(self, FORMAT_1, sql)

    def test_newer_foreign_and_damaged_databases(self):
        for sql, message in [
                ("PRAGMA user_version = 3", "format 3, which is newer"),
                ("PRAGMA user_version = 2", "no such table: table_checksums"),
                ("PRAGMA application_id = 0", "an SQLite database, but not a snapshot"),
                ("PRAGMA journal_mode = WAL", "WAL mode"),
                ("DROP TABLE marks", "no such table: marks"),
                ("ALTER TABLE pins DROP COLUMN size", "no such column: size"),
                ("DELETE FROM snapshot", "table snapshot is empty"),
                ("DROP TABLE pins; CREATE VIEW pins AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL "
                 "SELECT i FROM n) SELECT i handle, i object, '' type, i size FROM n",
                 "pins is a view"),
                ("CREATE TRIGGER t AFTER INSERT ON pins BEGIN SELECT 1; END", "has a trigger"),
                ("ALTER TABLE pins DROP COLUMN type; ALTER TABLE pins ADD type AS (hex(size))",
                 "column type is computed"),
                ("ALTER TABLE operands DROP COLUMN name; ALTER TABLE operands ADD name TEXT "
                 f"DEFAULT '{'x' * 50000}'", "more than the file can hold"),
                ("UPDATE methods SET address = 'here'", "address is of the wrong type"),
                ("UPDATE methods SET size = -1", "size is of the wrong type or out of range"),
                ("UPDATE methods SET code = x'c3'", "its code is not of its size"),
                ("UPDATE frames SET method = 99999", "a row of methods that is not there"),
                ("UPDATE source_lines SET line = line + 4000000000", "line number is too high"),
                ("UPDATE samples SET count = -1", "count is out of range"),
                ("DELETE FROM sample_frames", "a row of sample_frames that is not there")]:
            with self.subTest(sql[:60]):
                self.assertIn(message, jitglass("methods", self.edited(sql), status=2).stderr)

    def test_damaged_il(self):
        path = self.edited("UPDATE il SET instructions = '5 nop' || char(10) || '1 ret'")
        self.assertIn("is damaged", jitglass("il", path, "Half", status=2).stderr)

    def test_a_forged_count_of_samples(self):
        path = self.edited("UPDATE samples SET count = 5000000000")
        done = jitglass("export", path, "--format", "perf-script", status=2)
        self.assertIn("too many for perf-script", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_a_great_many_marks_at_one_place(self):
        path = self.edited("""
            WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
            INSERT INTO marks SELECT id, i, 0, NULL, 'comment', 'note' FROM n, methods
            WHERE id = (SELECT min(id) FROM methods WHERE name LIKE '%Half%')""")
        self.assertIn("note; note; ...\n", jitglass("disasm", path, "Half").stdout)

    def test_additions_by_users_and_later_versions(self):
        path = self.edited("""
            CREATE VIEW big AS SELECT * FROM methods WHERE size > 100;
            CREATE INDEX by_name ON methods (name);
            CREATE TABLE notes (text);
            ALTER TABLE methods ADD colour TEXT;
            UPDATE methods SET tier = 'tier9';
            UPDATE runtimes SET name = 'future'""")
        half, = jitglass_json("disasm", path, "Half", "--explain")["methods"]
        self.assertEqual((half["runtime"], half["tier"]), ("future", None))

    def test_damaged_bytes(self):
        whole, path, dice = FORMAT_1.read_bytes(), scratch(self) / "damaged", random.Random(8)
        for size, message in ((50, "no whole SQLite header"), (len(whole) - 1, "is cut off")):
            path.write_bytes(whole[:size])
            self.assertIn(message, jitglass("methods", path, status=2).stderr)
        for _ in range(20):
            page = dice.randrange(1, len(whole) // 512) * 512
            path.write_bytes(whole[:page] + dice.randbytes(512) + whole[page + 512:])
            done = jitglass("methods", path, status=(0, 2))
            self.assertEqual(done.returncode == 2, "is damaged" in done.stderr)
