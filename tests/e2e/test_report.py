"""The report, as a reader uses it in Chromium."""
import re
import unittest

from harness import dotnet, jitglass, jitglass_json, require, scratch, shop
from harness.browser import Browser

TOTAL = "Shop.Cart.Total(Shop.Item[])"


class Report(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        require("dot")
        cls.path = scratch(cls) / "shop.html"
        jitglass("report", shop.profile(), "-o", cls.path)
        [cls.total] = jitglass_json("disasm", shop.profile(), "Cart.Total")["methods"]
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.browser.requests.clear()
        self.browser.open(self.path)

    def tearDown(self):
        self.assertEqual(self.browser.problems, [])
        self.assertLessEqual({url.split(":")[0] for url in self.browser.requests}, {"file"})

    def show(self, query):
        self.browser.type("#search", query)
        self.browser.click("#rows a")

    def test_an_address_finds_its_method_and_listing(self):
        self.show(self.total["instructions"][3]["address"])
        self.assertEqual(self.browser.texts("#detail h2"), [TOTAL])
        self.assertEqual(self.browser.texts(".instruction"),
                         [row["text"] for row in self.total["instructions"]])

    def test_the_table_sorts_both_ways(self):
        for descending in (True, False):
            self.browser.click("#columns button", "Size")
            sizes = [int(text) for text in self.browser.texts("#rows a > :nth-child(3)")]
            self.assertEqual(sizes, sorted(sizes, reverse=descending))
            self.assertGreater(len(set(sizes)), 3)

    def test_source_il_and_code_are_linked_under_the_pointer(self):
        self.show(self.total["address"])
        self.browser.hover(".wide .line", "Shop.Cart.Tax")
        linked = "\n".join(self.browser.texts(".pane:not(.wide) .linked"))
        self.assertIn("total += Tax(", linked)
        self.assertRegex(linked, r"call .*Tax")
        self.assertNotIn("item.Count == 0", linked)
        self.browser.hover(".pane .line", "return total")
        self.assertFalse([line for line in self.browser.texts(".wide .linked") if "Tax" in line])

    def test_heat_is_each_instructions_share(self):
        self.show(self.total["address"])
        samples = [row["samples"] for row in self.total["instructions"]]
        for shown, count in zip(self.browser.texts(".share"), samples, strict=True):
            self.assertAlmostEqual(float(shown.rstrip("%") or 0), 100 * count / sum(samples),
                                   delta=0.06)

    def test_a_call_can_be_followed_and_left(self):
        self.show(self.total["address"])
        self.browser.click(".wide .comment a", "Tax")
        self.assertEqual(self.browser.texts("#detail h2"), ["Shop.Cart.Tax(long)"])
        self.browser.evaluate("new Promise((done) => { onhashchange = done; history.back(); })"
                              ".then(() => null)")
        self.assertEqual(self.browser.texts("#detail h2"), [TOTAL])

    def test_jumps_have_arrows_and_a_graph(self):
        self.show(self.total["address"])
        jumps = sum(bool(re.match(r"j\w+ L", row["text"])) for row in self.total["instructions"])
        self.assertEqual(len(self.browser.texts(".arrows path")), jumps)
        self.browser.click("#show-graph")
        self.assertGreaterEqual(len(self.browser.texts(".graph .edge")), jumps)
        self.assertIn("ret", self.browser.texts(".graph text"))

    def test_the_flame_graph_zooms_and_is_coloured_by_kind(self):
        def style(name, key):
            return self.browser.evaluate(
                f"getComputedStyle([...document.querySelectorAll('.frame')]"
                f".find((frame) => frame.title.startsWith({name!r}))).{key}")
        self.browser.click("nav a", "Flame graph")
        self.assertNotEqual(style("Shop.Program.Main", "width"), style("all", "width"))
        self.assertNotEqual(style("Shop.Program.Main", "backgroundColor"),
                            style("coreclr_execute_assembly", "backgroundColor"))
        self.browser.click(".frame[title^='Shop.Program.Main']")
        self.assertEqual(style("Shop.Program.Main", "width"), style("all", "width"))

    def test_pins_are_listed(self):
        self.browser.click("nav a", "Pins")
        self.assertIn("byte[]", self.browser.texts("#pins td"))

    def test_awkward_names_stay_text_in_every_view(self):
        names = {f"DynamicClass.{name}()" for name in shop.AWKWARD_NAMES}
        self.show("DynamicClass onerror")
        self.assertIn(self.browser.texts("#detail h2")[0], names)
        self.browser.type("#search", "DynamicClass")
        self.assertLessEqual(names, set(self.browser.texts("#rows a > :first-child")))
        for tab, selector in (("Flame graph", ".frame"), ("Threads", ".frame-row a")):
            self.browser.click("nav a", tab)
            self.assertLessEqual(names, set(self.browser.texts(selector)))
        self.assertEqual(self.browser.texts("img"), [])
        self.assertTrue(self.browser.evaluate("document.title").startswith("jitglass"))

    def test_it_follows_the_readers_colour_scheme(self):
        def brightness():
            colour = self.browser.evaluate("getComputedStyle(document.body).backgroundColor")
            return int(re.search(r"\d+", colour)[0])
        self.assertGreater(brightness(), 200)
        self.browser.open(self.path, "dark")
        self.assertLess(brightness(), 50)
        self.browser.click("#theme")
        self.assertGreater(brightness(), 200)

    def test_without_graphviz_the_page_says_so(self):
        path = scratch(self) / "plain.html"
        jitglass("report", shop.profile(), "--method", "Cart.Total", "-o", path, env={"PATH": "/"})
        self.browser.open(path)
        self.show(self.total["address"])
        self.browser.click("#show-graph")
        self.assertIn("Graphviz", self.browser.texts("#detail .empty")[0])

    def test_twenty_thousand_methods_make_few_elements(self):
        path = scratch(self) / "many.html"
        with dotnet.start(dotnet.NEWEST, "Target", "--many", "20000") as process:
            jitglass("report", process.pid, "-o", path)
        self.browser.open(path)
        self.assertRegex(self.browser.texts("#count")[0], r"^2\d,\d\d\d methods$")
        self.assertLess(len(self.browser.texts("#rows a")), 100)
        self.show("Many19999")
        self.assertEqual(self.browser.texts("#detail h2"), ["DynamicClass.Many19999(int)"])
