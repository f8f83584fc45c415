"""Runs every command that the manual and the help show, with fixtures in place of its examples."""
import os
import re
import shutil
import signal
import unittest
from pathlib import Path

from harness import BUILD, FIXTURES, ROOT, dotnet, jitglass, library, require, run, scratch, shop

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(text):
    """What runs elsewhere, as `kubectl exec POD -- jitglass ...` does, is run here."""
    for line in text.splitlines():
        found = re.match(r"\s*(?:\$ )?(?:sudo |(?:kubectl|docker) .*? (?=jitglass [a-z]+ ))?"
                         r"((?:.*\| )?jitglass [a-z]+(?: .*)?)$", line)
        if found:
            yield re.sub(r"\s+# .*", "", found[1])


def shown_commands():
    found = []
    for page in PAGES:
        for block in re.findall(r"^```.*?\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
            found += commands_in(block)
    for command in re.findall(r"^  ([a-z]+)  ", jitglass("--help").stdout, re.MULTILINE):
        found += commands_in(jitglass(command, "--help").stdout.partition("Examples:")[2])
    return list(dict.fromkeys(found))


class Commands(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch(cls)
        cls.shop = cls.enterClassContext(shop.start())
        cls.jit = cls.enterClassContext(library.waiting_miniil("--jitdump", cwd=cls.folder))
        cls.dump = re.search(r"/\S*\.dump", Path(f"/proc/{cls.jit.pid}/maps").read_text())[0]
        cls.addClassCleanup(os.unlink, cls.dump)
        run(dotnet.framework() / "createdump", "-h", "-f", cls.folder / "core", cls.shop.pid)
        os.kill(cls.shop.pid, signal.SIGSTOP)  # it would only take CPU time from the rest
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
                (r"\bcore\.\S+", "core"),
                (r"jit-\d+\.dump", self.dump),
                (r"mono \S+\.exe", "dotnet App.dll"),
                (r"(?<![\w/])\w+\.dll", "bin/Shop.dll"),
                (r"\w+\.ll", str(next(FIXTURES.rglob("with_subprogram.ll")))),
                (r"[\w-]*listing\.txt", "listing"),
                (r"(?<!--rate )(?<= )\d{4,}\b|(?<=[a-z]{4} )1\b", str(pid)),
                (r"(?<=\.dll) split .*", ""),
                (r"(jitglass profile .*?)(?= -- |$)", r"\1 -d 0.1")):
            command = re.sub(example, fixture, command)
        return command

    def test_each_one_runs(self):
        commands = shown_commands()
        self.assertGreater(len(commands), 60)
        path = os.pathsep.join(map(str, (BUILD, dotnet.root(), os.environ["PATH"])))
        for command in dict.fromkeys(map(self.with_fixtures, commands)):
            with self.subTest(command):
                # The answer may be no: the fixtures lack some of the examples' methods.
                run("bash", "-o", "pipefail", "-c", command, cwd=self.folder, status=(0, 1),
                    env={"PATH": path, "JITDUMPDIR": str(self.folder)})


class Links(unittest.TestCase):
    def test_every_link_leads_somewhere_and_every_page_is_linked(self):
        linked = set()
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
                target = (page.parent / path).resolve() if path else page
                self.assertTrue(target.exists(), f"{page.name} links to {path}")
                linked.add(target)
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                    self.assertIn(anchor, [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                                           for heading in headings], page.name)
        self.assertEqual(set(PAGES[1:]) - linked, set())
