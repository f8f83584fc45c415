"""What `make install` leaves: the files, the manual page, and completions in the real shells."""
import os
import pty
import re
import select
import subprocess
import unittest

from harness import BUILD, ROOT, jitglass, library, require, run, scratch

TIMEOUT = 120


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.stage = scratch(cls)
        cls.prefix = cls.stage / "opt" / "tools"
        cls.share = cls.prefix / "share"
        run("cmake", "--install", BUILD, "--prefix", "/opt/tools", env={"DESTDIR": str(cls.stage)})

    def test_it_works_where_it_was_put(self):
        self.assertIn("ret", run(self.prefix / "bin" / "jitglass", "translate", input="c3").stdout)
        self.assertEqual(sorted(os.listdir(self.share / "doc" / "jitglass" / "docs")),
                         sorted(os.listdir(ROOT / "docs")))
        [package] = self.prefix.glob("lib*/**/jitglass.pc")
        include, libraries = run(require("pkg-config"), "--cflags-only-I", "--libs-only-L",
                                 package).stdout.split()
        self.assertTrue(os.path.samefile(include[2:], self.prefix / "include"))
        self.assertTrue(os.path.exists(f"{libraries[2:]}/libjitglass.so.0"))
        config = package.parents[1] / "cmake" / "jitglass" / "jitglass-config.cmake"
        self.assertNotIn(str(ROOT), config.read_text())

    def test_the_manual_page_has_all_that_the_help_has(self):
        shown = run(require("man"), "--warnings=w", "-M", self.share / "man", "jitglass",
                    env={"MANWIDTH": "200", "LC_ALL": "C.UTF-8"})
        self.assertEqual(shown.stderr, "")
        page = " ".join(shown.stdout.split())
        commands = re.findall(r"^  ([a-z]+)  ", jitglass("--help").stdout, re.MULTILINE)
        self.assertIn("disasm", commands)
        for command in commands:
            for line in jitglass(command, "--help").stdout.splitlines():
                if not line.endswith(":"):
                    self.assertIn(" ".join(line.removeprefix("Usage:").split()), page)

    def completed(self, shell, setup, lines, folder):
        """Types each line and a tab on a terminal, and gives what the lines have become."""
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        environment = {"PATH": f"{folder}:{os.environ['PATH']}", "TERM": "xterm",
                       "HOME": str(scratch(self)), "XDG_DATA_DIRS": str(self.share)}
        child = subprocess.Popen(["setsid", "--ctty", require(shell[0]), *shell[1:]], cwd=folder,
                                 env=environment, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)

        def answer(keys):
            os.write(ours, keys.encode())
            seen = ""
            while not (found := re.search(r"got:(.*)\r\n", seen)):
                self.assertTrue(select.select([ours], [], [], TIMEOUT)[0], seen)
                seen += os.read(ours, 1 << 16).decode(errors="replace")
            return found[1].strip()

        answer(f"{setup}; echo got':'\n")
        return [answer(f"jitglass {line}\t\x01echo got':' \r").removeprefix("jitglass ")
                for line in lines]

    def check_completion(self, shell, setup):
        folder = scratch(self)
        (folder / "core.1").touch()
        (folder / "copied").mkdir()
        with library.waiting_miniil() as jit:
            # Keeps `jitglass ps` away from the machine's other processes.
            (folder / "jitglass").write_text(f'#!/bin/sh\n[ "$1" != ps ] || set ps {jit.pid}\n'
                                             f'exec {self.prefix}/bin/jitglass "$@"\n')
            (folder / "jitglass").chmod(0o755)
            cases = {"disa": "disasm",
                     "help tra": "help translate",
                     "--color never snap": "--color never snapshot",
                     "disasm 1 --synt": "disasm 1 --syntax",
                     "disasm --syntax at": "disasm --syntax att",
                     "disasm --syntax=c": "disasm --syntax=ccl",
                     "export -f pp": "export -f pprof",
                     "stack cor": "stack core.1",
                     "stack --output=cor": "stack --output=core.1",
                     "stack --sysroot cop": "stack --sysroot copied/",
                     "stack --thread cor": "stack --thread cor",
                     "stack -- jitglas": "stack -- jitglass",
                     "ps ": f"ps {jit.pid}"}
            self.assertEqual(self.completed(shell, setup, cases, folder), list(cases.values()))

    def test_bash(self):
        self.check_completion(["bash", "--norc"], ". /usr/share/bash-completion/bash_completion")

    def test_zsh(self):
        self.check_completion(["zsh", "-f"], f"bindkey -e; fpath+={self.share}/zsh/site-functions; "
                              "unsetopt auto_remove_slash; autoload compinit; compinit -uD")

    def test_fish(self):
        self.check_completion(["fish", "--no-config"],
                              f"set fish_complete_path {self.share}/fish/vendor_completions.d")


if __name__ == "__main__":
    unittest.main()
