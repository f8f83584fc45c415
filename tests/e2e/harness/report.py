"""Reports that several tests share, a test case that reads them, and the data in one."""
import base64
import gzip
import json
import re
import unittest

from . import FIXTURES, JITGLASS, built, dotnet, jitglass, jitglass_json, shop
from .chromium import Chromium

PACK = re.compile(rb'(?<=id="pack-)([\w-]+">)([\w+/=]*)')
MAZE = FIXTURES / "report" / "Maze.cs"
TOTAL = "Shop.Cart.Total(Shop.Item[])"
WIDTHS, SCHEMES = (390, 800, 1280), ("light", "dark")


def unpacked(path):
    """The file, with each of a report's packs as the JSON that it holds."""
    return PACK.sub(lambda pack: pack[1] + gzip.decompress(base64.b64decode(pack[2])),
                    path.read_bytes())


def packs(path):
    return {name[:-2].decode(): json.loads(gzip.decompress(base64.b64decode(packed)))
            for name, packed in PACK.findall(path.read_bytes())}


def records(table):
    """Those of one of a pack's tables."""
    def decoded(column):
        if "texts" not in column:
            return column["values"]
        new = iter(column["texts"])
        return [None if value == 0 else next(new) if value == 1 else column["texts"][value - 2]
                for value in column["values"]]
    return [dict(zip(table, values)) for values in zip(*map(decoded, table.values()))]


def shop_page():
    """Of every thread in shop.profile()."""
    def write(folder):
        jitglass("report", shop.profile(), "--thread", "*", "-o", folder / "shop.html")
    return built("shop-report", [shop.profile(), JITGLASS], write) / "shop.html"


def maze():
    """A snapshot of that fixture's optimised code, and a report that had no Graphviz to use."""
    def write(folder):
        env = {"DOTNET_TieredCompilation": "0", "DOTNET_RichDebugInfo": "1"}
        with dotnet.start(dotnet.NEWEST, dotnet.build(MAZE), env=env) as process:
            jitglass("snapshot", process.pid, "-o", folder / "saved")
        jitglass("report", folder / "saved", "-o", folder / "maze.html", env={"PATH": "/"})
    folder = built("maze-report", [MAZE, JITGLASS], write)
    return folder / "saved", folder / "maze.html"


def listed(target, name, *options):
    [method] = jitglass_json("disasm", target, name, *options)["methods"]
    return method


def address_of(method, view=None):
    return f"#methods?at={method['address']}" + (f"&view={view}" if view else "")


def share(text):
    """A percentage as the page writes it, which may be empty or too small to write."""
    return float(text.rstrip("%") or 0) if "<" not in text else 0


class PageCase(unittest.TestCase):
    """No test may make the page fail, or ask for anything but its own file."""

    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(Chromium())

    def setUp(self):
        self.browser.emulate()
        self.browser.requests.clear()
        self.browser.problems.clear()

    def tearDown(self):
        self.browser.evaluate("localStorage.clear()")
        self.assertEqual(self.browser.problems, [])
        self.assertLessEqual({url.split(":")[0] for url in self.browser.requests}, {"file"})

    def heading(self):
        [heading] = self.browser.texts("#detail h2")
        return heading

    def found(self, query):
        self.browser.type("#search", query)
        return self.browser.each("#rows a", "node.title")
