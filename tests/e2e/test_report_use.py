"""A report in a reader's hands: addresses, search, graphs, the keyboard, and screens of each size.

With JITGLASS_SCREENSHOTS=FOLDER, the main path leaves a picture of each step there."""
import itertools
import os
import re
import unittest
from pathlib import Path

from harness import jitglass, wait_until
from harness.firefox import Firefox
from harness.report import SCHEMES, TOTAL, WIDTHS, PageCase, address_of, listed, maze, shop_page

TAX = "Shop.Cart.Tax(long)"
FRAMES = """({name: node.title.split("\\n")[0], level: Number(node.ariaLevel),
              samples: Number(node.title.match(/([\\d,]+) samples?$/)[1].replace(",", "")),
              ...node.getBoundingClientRect().toJSON()})"""
# Text that does not fit its element, or that reaches beyond the screen.
CUT_OFF = """[...document.querySelectorAll(
        ":is(.lines, .sheet, .calls, .entry-name, #rows a, .detail-head, #tabs, body)")]
    .filter((node) => node.scrollWidth > node.clientWidth + 1 ||
                      node.getBoundingClientRect().right > innerWidth + 1)
    .map((node) => node.outerHTML.slice(0, 200))"""


def overlap(a, b):
    return (a["left"] < b["right"] and b["left"] < a["right"] and
            a["top"] < b["bottom"] and b["top"] < a["bottom"])


def brightness(browser):
    colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
    return int(re.search(r"\d+", colour)[0])


def walk_main_path(case, browser, width, check):
    """From the summary through a method's views to the stacks, with check() in both themes."""
    def look(step):
        case.assertEqual(browser.evaluate(CUT_OFF), [], step)
        for scheme in SCHEMES:
            browser.emulate(width, scheme)
            wait_until(lambda: (brightness(browser) < 50) == (scheme == "dark"), f"it is {scheme}")
            check(step, scheme)
            if folder := os.environ.get("JITGLASS_SCREENSHOTS"):
                name = f"{type(browser).__name__}-{width}-{scheme}-{step}.png".lower()
                (Path(folder) / name).write_bytes(browser.picture())

    browser.emulate(width)
    browser.open(shop_page())
    case.assertEqual(browser.evaluate("innerWidth"), width)
    look("summary")
    browser.click("#tabs a", "Methods")
    browser.type("#search", "Cart::Total")
    look("table")
    browser.press("Enter")
    browser.hover(".machine .line", "Cart.Tax")
    case.assertGreater(browser.boxes(".machine")[0]["width"], 380)
    look("code")
    browser.click(".machine .comment a", "Tax")
    case.assertEqual(browser.texts("#detail h2"), [TAX])
    browser.travel(-1)
    case.assertEqual(browser.texts("#detail h2"), [TOTAL])
    for links, title, shown in ((".subtabs", "Flow graph", ".block .line"),
                                (".subtabs", "Compare tiers", ".side.added"),
                                (".subtabs", "Calls", ".compiled-callees a"),
                                ("#tabs", "Flame graph", ".frame"),
                                ("#tabs", "Threads", "#threads-view a"),
                                ("#tabs", "Pins", "#pins-view td")):
        browser.click(f"{links} a", title)
        case.assertGreater(browser.boxes(shown)[0]["height"], 0)
        look(title.split()[0])


class InFirefox(unittest.TestCase):
    def test_the_main_path_on_each_screen(self):
        with Firefox() as browser:
            for width in WIDTHS:
                with self.subTest(width=width):
                    walk_main_path(self, browser, width, lambda step, scheme: None)


class InChromium(PageCase):
    def open_maze(self, name, view=None):
        saved, page = maze()
        method = listed(saved, name)
        self.browser.open(page, address_of(method, view))
        return method

    def focus(self, expression="textContent"):
        return self.browser.evaluate(f"document.activeElement.{expression}")

    def test_the_main_path_on_each_screen_has_no_serious_fault_for_axe(self):
        def check(step, scheme):
            # A theme changes only colours, so the dark one is checked where the most is in view.
            if scheme == "light" or width == max(WIDTHS):
                self.assertEqual(self.browser.accessibility_faults(), [], (step, scheme))

        for width in WIDTHS:
            with self.subTest(width=width):
                walk_main_path(self, self.browser, width, check)

    def test_a_copied_address_shows_the_same(self):
        def state():
            return self.browser.evaluate("""[location.hash, document.title, document.body.innerText,
                [...document.querySelectorAll("input")].filter((box) => box.clientHeight)
                    .map((box) => box.value),
                document.querySelector("main > :not([hidden]) .picture")?.style.transform]""")

        def assert_copy_is_same():
            before = state()
            self.browser.open(shop_page(), before[0])
            self.assertEqual(state(), before)

        self.browser.open(shop_page(), "#methods")
        self.assertRegex(self.browser.address(), "at=0x|frame=")
        self.found("Shop.Cart")
        self.browser.click("#columns .size")
        self.browser.click("#rows a", "Tax")
        self.browser.click(".versions a", "tier0")
        assert_copy_is_same()
        self.assertEqual((self.heading(), self.browser.texts("#count")), (TAX, ["2 methods"]))
        self.browser.click(".machine .line", "ret")
        self.browser.open(shop_page(), self.browser.address())
        self.assertIn("ret", self.browser.texts(".marked")[0])
        self.browser.click(".subtabs a", "Flow graph")
        self.browser.click("[aria-label='Zoom in']")
        assert_copy_is_same()
        self.browser.click("#tabs a", "Flame graph")
        self.browser.type("#flame-view input", "Park")
        self.browser.click(".frame[title^='Shop.Program.Park']")
        assert_copy_is_same()

    def test_no_address_names_an_element_that_the_browser_would_focus(self):
        self.browser.open(shop_page())
        for title in self.browser.texts("#tabs a"):
            self.browser.click("#tabs a", title)
        self.assertEqual(set(self.browser.each("#tabs a", "document.querySelector(node.hash)")),
                         {None})

    def test_an_unknown_address_says_so(self):
        for address, said in (("#methods?at=0x12345", "no code at 0x12345"),
                              ("#methods?at=%3Cb%3E%", "no code at <b>%"),
                              ("#methods?frame=99999", "no frame 99999"),
                              ("#flame?zoom=99999", "no frame 99999"),
                              ("#method-7", 'no view "method-7"')):
            self.browser.open(shop_page(), address)
            self.assertIn(said, self.browser.evaluate("document.body.innerText"))
            self.assertEqual(self.browser.texts("#detail h2"), [])

    def test_back_restores_the_method_the_scroll_and_the_focus(self):
        self.open_maze("Wander")
        link = ".machine [data-line]:nth-child(n + 20) .comment a"
        self.browser.evaluate(f"document.querySelectorAll({link!r})[150].id = 'followed'")
        self.browser.hover("#followed")
        before = self.browser.boxes("#followed")
        self.assertGreater(self.browser.each(".machine .lines", "node.scrollTop")[0], 5000)
        self.browser.click("#followed")
        self.assertRegex(self.focus(), r"Maze\.Rare\(int\)$")
        self.assertEqual(self.focus("tagName"), "H2")
        for _ in range(2):
            self.browser.travel(-1)
            self.assertEqual(self.heading(), "DynamicClass.Wander(int)")
            self.assertEqual([self.focus("getBoundingClientRect().toJSON()")], before)
            self.browser.travel(1)
            self.assertRegex(self.heading(), r"Maze\.Rare\(int\)$")

    def test_back_restores_the_scroll_of_the_threads_and_of_the_table(self):
        def scrolled(selector):
            return self.browser.each(selector, "node.scrollTop")[0]

        self.browser.emulate(800)
        for address, part, link in (("#threads", "#threads-view",
                                     "#threads-view .card:nth-child(9) a"),
                                    ("#methods", "[role=listbox]", "#rows a:nth-child(20)")):
            self.browser.open(shop_page(), address)
            x, y = self.browser.hover(link)
            before = scrolled(part)
            self.assertGreater(before, 0)
            self.browser.drag(x, y, 0, 0)
            self.assertEqual(self.focus("tagName"), "H2")
            self.browser.travel(-1)
            self.assertEqual((self.browser.address(), scrolled(part)), (address, before))

    def test_search_takes_what_the_command_line_takes(self):
        method = self.open_maze("Maze.Stock")
        for query in ("Maze::Stock", "Persistence.Maze:Stock", "maze.stock", "Maze.St?ck",
                      "Maze.Stock(double, int)", "Shelf`1::SynchroniseWithTheWorkshop",
                      "Shelf.Sync*Warehouse", "Shelf<long>.*"):
            with self.subTest(query):
                printed = jitglass("methods", maze()[0], query).stdout
                self.assertCountEqual(self.found(query), re.findall(r"Company\..*", printed))
        inside = method["instructions"][3]
        for query in (inside["address"], inside["address"][2:].upper().zfill(16)):
            self.assertEqual(self.found(query), [method["name"]])
            self.browser.press("Enter")
            self.assertEqual(self.browser.texts(".marked .instruction"), [inside["text"]])
        self.assertEqual(self.found("(*[\\"), [])

    def test_the_table_sorts_both_ways(self):
        self.browser.open(shop_page(), "#methods")
        for descending in (True, False):
            self.browser.click("#columns button", "Size")
            sizes = [int(text.replace(",", "") or 0) for text in self.browser.texts("#rows .size")]
            self.assertEqual(sizes, sorted(sizes, reverse=descending))
            self.assertTrue(sizes[0] > sizes[-1] or not descending)

    def test_a_large_graph_is_whole_and_untangled_and_opens_on_code(self):
        self.open_maze("Wander", "graph")
        dot = jitglass("export", maze()[0], "-f", "dot", "--method", "Wander").stdout
        blocks = self.browser.boxes(".block")
        self.assertGreater(len(blocks), 200)
        self.assertEqual((len(blocks), len(self.browser.texts(".edge"))),
                         (len(re.findall(r"^ *m\w+ \[label", dot, re.M)), dot.count(" -> ")))
        self.assertFalse(any(itertools.starmap(overlap, itertools.combinations(blocks, 2))))
        # Each edge leaves its own block, and ends at its target or on an edge that leads there.
        edges = {(int(a), int(b)) for a, b in re.findall(r"m\d+_(\d+) -> m\d+_(\d+)", dot)}
        drawn = self.browser.evaluate("""(() => {
            const boxes = [...document.querySelectorAll(".block")].map((node) =>
                [node.offsetLeft, node.offsetTop, node.offsetWidth, node.offsetHeight]);
            const boxAt = ({x, y}, margin) => boxes.findIndex(([left, top, width, height]) =>
                x > left && x < left + width && y > top - margin && y < top + height + margin);
            const paths = [...document.querySelectorAll(".edge")];
            const end = (path) => path.getPointAtLength(path.getTotalLength());
            return paths.map((path) => {
                const hasTip = (other) => other.nextSibling?.matches(".tip");
                const trunks = hasTip(path) ? [path]
                    : paths.filter((other) => hasTip(other) && other.isPointInStroke(end(path)));
                const steps = Array.from({length: 20}, (_, i) => i * path.getTotalLength() / 20);
                return [boxAt(path.getPointAtLength(0), 1), trunks.map((one) => boxAt(end(one), 1)),
                        steps.some((step) => boxAt(path.getPointAtLength(step), -1) >= 0)];
            });
        })()""")
        self.assertEqual({(start, end) for start, ends, _ in drawn for end in ends}, edges)
        self.assertEqual([start for start, _, crosses in drawn if crosses], [])

        [window] = self.browser.boxes(".graph")
        self.assertTrue(overlap(window, self.browser.boxes(".block .line")[0]))
        self.browser.click("button", "Fit")
        [extent] = self.browser.boxes(".extent")
        self.assertTrue(extent["width"] <= window["width"] and extent["height"] <= window["height"])
        self.browser.click("button", "100%")
        self.assertTrue(any(overlap(window, box) for box in self.browser.boxes(".block .line")))
        before = self.browser.boxes(".extent")[0]["top"]
        head = next(box for box in self.browser.boxes(".block-head") if overlap(window, box)
                    and box["top"] > window["top"])
        self.browser.drag(max(head["left"], window["left"]) + 5, head["top"] + 5, 0, -40)
        self.assertEqual(self.browser.boxes(".extent")[0]["top"], before - 40)

    def test_a_method_of_one_block_has_a_graph_too(self):
        method = self.open_maze("Maze.Rare", "graph")
        self.assertEqual(self.browser.texts(".block .instruction"),
                         [row["text"] for row in method["instructions"]])

    def test_flame_frames_are_as_wide_as_their_samples_and_stay_in_their_rows(self):
        def frames():
            found = self.browser.each(".frame", FRAMES)
            return found, {frame["level"]: frame["top"] for frame in found}

        self.browser.emulate(390)
        self.browser.open(shop_page(), "#flame")
        (whole, *rest), rows = frames()
        for frame in rest:
            self.assertAlmostEqual(
                frame["width"], whole["width"] * frame["samples"] / whole["samples"], delta=0.05)
        self.browser.click(".frame[title^='Shop.Program.Park']")
        zoomed, new_rows = frames()
        self.assertLessEqual(new_rows.items(), rows.items())
        self.assertEqual({(frame["left"], frame["width"]) for frame in zoomed
                          if frame["name"] in ("all", "Shop.Program.Park()")},
                         {(whole["left"], whole["width"])})
        self.browser.travel(-1)
        self.assertEqual(frames()[0], [whole, *rest])

    def test_the_keyboard_reaches_flame_frames_and_their_code(self):
        def cursor():
            return self.browser.each(".frame[aria-selected=true]", FRAMES)[0]

        self.browser.open(shop_page(), "#flame")
        self.browser.press("/", "Tab", "ArrowDown")
        first = cursor()
        self.browser.press("ArrowRight")
        self.assertEqual((cursor()["level"], cursor()["left"] > first["left"]), (2, True))
        self.browser.press("ArrowLeft")
        for _ in range(10):
            if cursor()["name"] != "Shop.Program.Park()":
                self.browser.press("ArrowDown")
        self.browser.press("Enter")
        self.assertEqual(cursor()["width"], self.browser.boxes("#frames")[0]["width"])
        self.browser.press("o")
        self.assertEqual(self.focus(), "Shop.Program.Park()")
        self.browser.travel(-1)
        self.browser.press("Escape")
        self.assertEqual((self.focus("role"), self.browser.address()), ("tree", "#flame"))

    def test_the_keyboard_walks_the_table(self):
        self.browser.open(shop_page(), "#methods?sort=name")
        self.browser.press("/", *"Cart.")
        self.browser.press("ArrowDown")
        self.assertEqual(self.heading(), TAX)
        self.browser.press("ArrowDown")
        self.assertEqual((self.heading(), self.focus("id")), (TOTAL, "search"))

    def test_long_names_and_lines_show_where_they_differ(self):
        for width in WIDTHS:
            self.browser.emulate(width)
            self.open_maze("Maze.Stock")
            self.assertEqual(self.browser.evaluate(CUT_OFF), [])
            self.assertIn("// the end", "".join(self.browser.texts(".source .line")))
            self.assertIn("TheWorkshop", "".join(self.browser.texts(".machine .comment a")))
            self.browser.press("/")
            self.found("Synchronise")
            self.assertEqual(self.browser.evaluate(CUT_OFF), [])
            self.assertEqual(len(set(self.browser.texts(".entry-name"))), 3)

    def test_panes_are_resized_by_pointer_and_keys_and_stay_so(self):
        def widths():
            return [round(box["width"]) for box in self.browser.boxes("#table, .source")]

        self.open_maze("Maze.Stock")
        table, _ = widths()
        [handle] = self.browser.boxes(".split-table > .handle")
        self.browser.drag(handle["left"], 400, -100, 0)
        self.assertAlmostEqual(widths()[0], table - 100, delta=1)
        _, source = widths()
        self.browser.evaluate("document.querySelector('.split-origins > .handle').focus()")
        self.browser.press("ArrowRight")
        resized = widths()
        self.assertGreater(resized[1], source)
        self.browser.click("#show-il")
        self.browser.reload()
        self.assertEqual((widths(), self.browser.texts(".il")), (resized, []))

    def test_the_theme_outlasts_a_reload(self):
        self.browser.emulate(scheme="dark")
        self.browser.open(shop_page())
        self.assertLess(brightness(self.browser), 50)
        self.browser.click("#theme")
        self.browser.reload()
        self.assertGreater(brightness(self.browser), 200)
