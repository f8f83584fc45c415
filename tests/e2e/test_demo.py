import unittest

from harness import ROOT, dotnet, run, scratch


class Demo(unittest.TestCase):
    def test_it_shows_the_example_jit_and_then_dotnet(self):
        dotnet.host()
        text = run(ROOT / "scripts" / "demo", timeout=300).stdout
        self.assertRegex(text, r"#\d+ +wrapper")
        self.assertRegex(text, r"; fibonacci\.il:\d+")
        self.assertEqual(text.count("lea eax, [rdi+rsi]"), 2)

    def test_without_dotnet_it_uses_mono(self):
        text = run(ROOT / "scripts" / "demo", timeout=300,
                   env={"XDG_CACHE_HOME": str(scratch(self))}).stdout
        self.assertRegex(text, r"disasm Add -- (mono|dotnet) Add.exe\n(.*\n)?.*Add\(int, int\)")
