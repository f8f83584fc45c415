"""Holds the manual to the tool: its commands, the output that it shows, and what works where."""
import os
import re
import shutil
import signal
import unittest
from pathlib import Path

from harness import (BUILD, FIXTURES, ROOT, Process, dotnet, freeze, java, jitglass, jitglass_json,
                     jits, library, mono, require, run, sbcl, scratch, shop, wait_until)
from harness.dotnet_oracles import logging_into
from harness.report import unpacked
from harness.stacks import settle

README = ROOT / "README.md"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page, language=r"\w*"):
    return [text for kind, text in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())
            if re.fullmatch(language, kind)]


def commands_in(text):
    """What runs elsewhere, as `kubectl exec POD -- jitglass ...` does, is run here."""
    for line in text.splitlines():
        found = re.match(r"\s*(?:\$ )?(?:sudo |(?:kubectl|docker) .*? (?=jitglass [a-z]+ ))?"
                         r"((?:.*\| )?jitglass [a-z]+(?: .*)?)$", line)
        if found:
            yield re.sub(r"\s+# .*", "", found[1])


def command_names():
    return re.findall(r"^  ([a-z]+)  ", jitglass("--help").stdout, re.MULTILINE)


def transcript(page):
    """Each command of the page's `console` blocks, with the output that is shown for it."""
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks_of(page, "console")))


def steady(line):
    """The line without what differs between runs: addresses, bytes, shares and most numbers."""
    line = re.sub(r"(?:in the kernel )?[\d.]+%|(?<=   )(?:[0-9a-f]{2} )+  ", "", line)
    line = re.sub(r"(; \S+\.cs:\d+|argument \d|\d+ (?:ok|invalid))|\b(?:0x[0-9a-f]+|\d[\d.]*)\b",
                  lambda found: found[1] or "N", line)
    return " ".join(re.sub(r"\b(N \w+)s\b", r"\1", line).split())


def assert_shows(case, shown, printed):
    """`shown` is a page's version of `printed`, with `...` for any number of lines."""
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(steady(line)) + r"\n"
                      for line in shown.splitlines())
    lines = "".join(steady(line) + "\n" for line in printed.splitlines())
    case.assertTrue(re.fullmatch(pattern, lines), f"the page has\n{shown}\nand not\n{printed}")


class Tutorial(unittest.TestCase):
    """Types the page's commands into one shell, in a folder that looks like a built clone."""

    def type(self, command):
        *printed, last = self.shell.send(f'{command}\necho "== $?"', until="== ")
        return "".join(line + "\n" for line in printed), int(last.split()[1])

    def let_it_warm_up(self):
        pid = self.type("echo $pid")[0].strip()
        wait_until(lambda: re.search(r"tier1 +Shop\S+$", jitglass(
            "methods", pid, "Cart.Total", status=None).stdout, re.M), "Cart.Total is at tier 1")

    def test_as_it_stands(self):
        require("mcs")
        clone = scratch(self)
        (clone / "build").symlink_to(BUILD)
        (clone / "examples").symlink_to(library.EXAMPLES)
        path = os.pathsep.join((str(dotnet.root()), os.environ["PATH"]))
        self.shell = self.enterContext(Process("bash", cwd=clone, start_new_session=True,
                                               env={"PATH": path, "TMPDIR": str(clone)}))
        self.addCleanup(os.killpg, self.shell.pid, signal.SIGKILL)
        steps = transcript(ROOT / "docs" / "tutorial.md")
        self.assertGreater(len(steps), 15)
        for (command, shown), (following, code) in zip(steps, [*steps[1:], ("", "")]):
            if command == "echo $?":
                continue
            printed, status = self.type(command)
            self.assertEqual(status, int(code) if following == "echo $?" else 0, command)
            assert_shows(self, shown, printed)
            if command.endswith("pid=$!"):
                self.let_it_warm_up()
        page, = clone.glob("*/shop.html")
        self.assertTrue(b"idiv" in unpacked(page))


class Commands(unittest.TestCase):
    """Runs the other pages' and the help's commands, with fixtures in place of their examples."""

    @classmethod
    def setUpClass(cls):
        cls.folder = scratch(cls)
        cls.shop = cls.enterClassContext(shop.start(env=logging_into(cls.folder)))
        cls.jit = cls.enterClassContext(library.waiting_miniil("--jitdump", cwd=cls.folder))
        cls.dump = re.search(r"/\S*\.dump", Path(f"/proc/{cls.jit.pid}/maps").read_text())[0]
        cls.addClassCleanup(os.unlink, cls.dump)
        run(dotnet.framework() / "createdump", "-h", "-f", cls.folder / "core", cls.shop.pid)
        freeze(cls.shop.pid)  # it would only take CPU time from the rest
        for name in ("bin", "lib", "old", "new"):
            shutil.copytree(shop.assembly().parent, cls.folder / name)
        jitglass("verify", shop.assembly(), "--json", "-o", cls.folder / "known.json")
        (cls.folder / "addresses.txt").write_text("0x10000\n")
        (cls.folder / "listing").write_text("(movq (% arg_y) (% arg_z))\n")
        run(require("as"), "-o", cls.folder / "add.o", input="ret\n")
        shutil.copy(shop.profile(), cls.folder / "saved")

    def with_fixtures(self, command):
        pid = self.jit.pid if re.search(r"jitglass lint|objects", command) else self.shop.pid
        for example, fixture in (
                (r"(?<=-o )/\S+|(?<=--save )\S+", "written"),
                (r"(?<!-o )(?<!> )\b[\w-]+\.jitglass", "saved"),
                (r"--sysroot \S+", "--sysroot /"),
                (r"\bcore\.\S+|\S+\.(?:dmp|DMP)\b", "core"),
                (r"jit-\d+\.dump", self.dump),
                (r"(?:mono|dotnet) \S+\.exe", "dotnet App.dll"),
                (r"(?<![\w/])\w+\.dll", "bin/Shop.dll"),
                (r"\w+\.ll", str(next(FIXTURES.rglob("with_subprogram.ll")))),
                (r"[\w-]*listing\.txt", "listing"),
                (r"(?<!--rate )(?<= )\d{4,}\b|(?<=[a-z]{4} )1\b", str(pid)),
                (r"(?<=\.dll) split .*", ""),
                (r"jitglass debug (\d+) \S+", r"jitglass debug \1"),  # it is frozen
                (r"jitglass debug (.*?)(?: --batch.*)?(?= -- |$)",
                 r"jitglass debug \1 --batch --ex 'p 1'"),
                (r"(jitglass debug .*) -- ", r"\1 --after 1 --ex kill -- "),
                (r"(jitglass profile .*?)(?= -- |$)", r"\1 -d 0.1")):
            command = re.sub(example, fixture, command)
        return command

    def run_here(self, command, status):
        path = os.pathsep.join(map(str, (BUILD, dotnet.root(), os.environ["PATH"])))
        return run("bash", "-o", "pipefail", "-c", command, cwd=self.folder, status=status,
                   env={"PATH": path, "JITDUMPDIR": str(self.folder)})

    def commands_of(self, texts):
        return dict.fromkeys(self.with_fixtures(each) for text in texts
                             for each in commands_in(text))

    def test_those_of_the_readme_give_an_answer(self):
        commands = self.commands_of(blocks_of(README))
        self.assertGreater(len(commands), 10)
        for command in commands:
            with self.subTest(command):
                done = self.run_here(command, status=0)
                self.assertTrue(done.stdout or "Wrote" in done.stderr)
        for command, shown in transcript(README):
            assert_shows(self, shown, self.run_here(self.with_fixtures(command), status=0).stdout)

    def test_each_other_one_runs(self):
        texts = [block for page in PAGES if page.name not in ("README.md", "tutorial.md")
                 for block in blocks_of(page)]
        texts += [jitglass(name, "--help").stdout.partition("Examples:")[2]
                  for name in command_names()]
        commands = self.commands_of(texts).keys() - self.commands_of(blocks_of(README)).keys()
        self.assertGreater(len(commands), 50)
        for command in sorted(commands):
            with self.subTest(command):
                # The answer may be no: the fixtures lack some of the examples' methods.
                self.run_here(command, status=(0, 1))

    def test_the_table_of_targets(self):
        targets = {"Process": self.shop.pid, "Core": "core", "Snapshot": "saved",
                   "Assembly": "bin/Shop.dll", "Jitdump": f"jit-{self.shop.pid}.dump",
                   "Perf map": f"perf-{self.shop.pid}.map",
                   "JIT's ELF object": jits.objects() / "ok.o"}
        cells = table("| Command | Process |")
        self.assertCountEqual({command for command, _ in cells},
                              set(command_names()) - {"ps", "translate"})
        first = {kind: jitglass_json("methods", target, "jit_inner" if "ELF" in kind else
                                     "*Cart*Tax*", cwd=self.folder)["methods"][0]
                 for kind, target in targets.items()}
        for (command, kind), works in cells.items():
            with self.subTest(command=command, target=kind):
                words = words_for(command, targets[kind], first[kind]["name"],
                                  first[kind]["address"])
                jitglass(*words, cwd=self.folder, status=status_for(command, works))


def table(header):
    """Whether each cell of a table in commands.md says that it works, by row and column."""
    text = (ROOT / "docs" / "commands.md").read_text()
    columns, _, *rows = [line.strip("| ").split(" | ")
                         for line in text[text.index(header):].partition("\n\n")[0].splitlines()]
    return {(name, column): cell != "no" for label, *cells in rows
            for name in re.findall(r"`(\w+)`", label) or [label]
            for column, cell in zip(columns[1:], cells, strict=True)}


def words_for(command, target, name, address):
    """A quick use of the command on one method."""
    return [command, target, *{
        "disasm": [name], "il": [name], "addr": [address], "profile": ["-d", "0.1"],
        "debug": ["--batch"], "diff": [target, "-m", name], "snapshot": ["-o", "written"],
        "report": ["-m", name, "-o", "written"], "export": ["-m", name, "-f", "perfmap"],
    }.get(command, [])]


def status_for(command, works):
    """A checker that finds a fault works too."""
    return 2 if not works else (0, 1) if command in ("lint", "verify") else 0


class Runtimes(unittest.TestCase):
    """The table of what each runtime gives, on a process that has that runtime alone."""

    def check(self, column, process, function="Main", await_rest=jits.await_input_read):
        pid, folder = self.enterContext(process).pid, scratch(self)
        self.addCleanup(jits.remove_perf_files, pid)
        await_rest(pid)
        frames = [frame for thread in jitglass_json("stack", pid)["threads"]
                  for frame in thread["frames"]]
        address = next(frame["address"] for frame in frames if function in (frame["name"] or "")
                       and frame["kind"] in ("jit", "native"))
        method, = jitglass_json("disasm", pid, address, "--source")["methods"]
        facts = {"Tiers": method["tier"] is not None,
                 "Source lines in listings": any(row["line"] for row in method["instructions"])}
        cells = {row: works for (row, name), works in table("| Feature |").items()
                 if name == column}
        self.assertGreater(len(cells), len(facts))
        for row, works in cells.items():
            with self.subTest(row):
                if row in facts:
                    self.assertEqual(facts[row], works)
                else:
                    jitglass(*words_for(row, pid, address, address), cwd=folder,
                             status=status_for(row, works))

    def publishing(self, output):
        return Process(library.program("one_output", "one_output.c", static=True), output,
                       ready="ready")

    def test_every_column_has_a_test(self):
        self.assertEqual(len({column for _, column in table("| Feature |")}), 8)

    def test_dotnet(self):
        self.check(".NET", dotnet.start(dotnet.NEWEST, dotnet.build(library.EXAMPLES / "Add.cs"),
                                        "--wait", ready="1 + 2"))

    def test_mono(self):
        self.check("Mono", Process(mono.runtime().program,
                                   mono.compiled(library.EXAMPLES / "Add.cs"), "--wait",
                                   ready="1 + 2"))

    def test_java(self):
        self.check("Java", java.shop(java.NEWEST, "parked"), function="Shop.quote")

    def test_sbcl(self):
        self.check("SBCL", sbcl.start("newest", "shop", "(shop::main)"), function="SHOP::PARK",
                   await_rest=settle)

    def test_the_gdb_jit_interface(self):
        self.check("GDB JIT interface", self.publishing("gdb"))

    def test_a_jitdump(self):
        self.check("Jitdump", self.publishing("jitdump"))

    def test_a_perf_map(self):
        self.check("Perf map", self.publishing("perfmap"))

    def test_no_jit(self):
        source = scratch(self) / "plain.c"
        source.write_text('#include <stdio.h>\nint main(void)\n'
                          '{ puts("ready"); fflush(stdout); return getchar(); }\n')
        run(require("cc"), "-g", "-o", source.with_suffix(""), source)
        self.check("No JIT", Process(source.with_suffix(""), ready="ready"), function="main")


class Pages(unittest.TestCase):
    def test_every_link_leads_somewhere_and_the_readme_links_every_page(self):
        for page in PAGES:
            linked = {page}
            for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
                target = (page.parent / path).resolve() if path else page
                self.assertTrue(target.exists(), f"{page.name} links to {path}")
                linked.add(target)
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                    self.assertIn(anchor, [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                                           for heading in headings], page.name)
            if page == README:
                self.assertEqual(set(PAGES) - linked, set())

    def test_make_has_each_target(self):
        """test_demo.py and test_install.py run what the README's targets do."""
        shown = "".join(block for page in PAGES for block in blocks_of(page))
        for target in set(re.findall(r"(?m)^(?:sudo )?make ([a-z]+)", shown)):
            run("make", "--dry-run", "-C", ROOT, target)

    def test_every_option_is_in_the_manual(self):
        manual = "".join(page.read_text() for page in PAGES if page.parent != ROOT)
        options = {option for name in command_names() for option in re.findall(
            r"(?m)^  (?:-\w, )?(--[a-z-]+)", jitglass(name, "--help").stdout)}
        self.assertEqual({option for option in options
                          if not re.search(option + r"(?![\w-])", manual)}, set())
