"""What a report shows in Chromium, against what the commands say of the same target."""
import re

from harness import FIXTURES, dotnet, java, jitglass, jitglass_json, run, sbcl, scratch, shop
from harness.hangs import CRASHES, ENV, Runtime, Scenes
from harness.report import (TOTAL, PageCase, address_of, listed, maze, packs, share, shop_page,
                            unpacked)
from harness.stacks import dumping_into

DOTNET = Runtime(False, dotnet.NEWEST)
ROWS = """({bytes: node.querySelector(".bytes").textContent,
           text: node.querySelector(".instruction").textContent,
           label: node.querySelector(":scope > .label").textContent,
           variables: node.querySelector(".variables")?.textContent ?? "",
           names: [...node.querySelectorAll(".comment > :not(.variables)")]
               .map((name) => name.title || name.textContent),
           linked: !!node.querySelector(".comment a")})"""


def words(text):
    return " ".join(text.split())


class Content(PageCase):
    def write(self, *words):
        path = scratch(self) / "page.html"
        jitglass("report", "-o", path, *words)
        return path

    def show(self, method, view=None):
        """On the page that is open."""
        self.browser.evaluate(f"""new Promise((done) => {{
            onhashchange = () => done();
            location.hash = "{address_of(method, view)}&unique={id(method)}";
        }})""")
        self.browser.settle()

    def assert_listing(self, method):
        self.show(method)
        rows = self.browser.each(".machine .line", ROWS)
        self.assertEqual(
            [(row["bytes"], row["text"], row["label"].rstrip(":"), row["variables"])
             for row in rows],
            [(row["bytes"], row["text"], row.get("label", ""), ", ".join(row["variables"]))
             for row in method["instructions"]], method["name"])
        return rows

    def test_listings_are_those_of_disasm(self):
        for syntax in ("intel", "att", "ccl"):
            options = ("--syntax", syntax)
            self.browser.open(self.write(shop.profile(), "--method", "Shop.*", *options))
            for name in ("Cart.Total", "Program.Main", "MakeAdd"):
                answer = jitglass_json("disasm", shop.profile(), name, "--vars", *options)
                for method in answer["methods"]:
                    self.assert_listing(method)

    def test_variables_constants_and_inlined_methods_are_in_the_listing(self):
        saved, page = maze()
        self.browser.open(page)
        rows = self.assert_listing(listed(saved, "Maze.Stock", "--vars"))
        self.assertIn("count", " ".join(row["variables"] for row in rows))
        self.assertIn(["0.1875"], [row["names"] for row in rows])
        printed = re.findall(r"; (inlined at \S+|end of inlined)",
                             jitglass("disasm", saved, "Maze.Stock").stdout)
        self.assertGreater(len(printed), 1)
        self.assertEqual([" ".join(text.split()[:3]) for text in self.browser.texts(".inlined")],
                         printed)
        self.assertIn("Maze.Book(double)", self.browser.texts(".inlined")[0])

    def test_every_call_to_a_method_of_the_report_is_a_link(self):
        saved, page = maze()
        self.browser.open(page)
        methods = jitglass_json("disasm", saved, "Maze.*", "--vars")["methods"]
        names = {method["name"] for method in jitglass_json("methods", saved)["methods"]}
        calls = [(shown["linked"], row["refers_to"]) for method in methods
                 for shown, row in zip(self.assert_listing(method), method["instructions"])
                 if row["refers_to"] in names and row["text"].startswith(("call", "jmp"))]
        self.assertGreater(len(calls), 5)
        self.assertEqual([name for is_linked, name in calls if not is_linked], [])
        self.show(listed(saved, "Maze.Seldom"))
        self.browser.click(".machine .comment a", "Rare")
        self.assertRegex(self.heading(), r"Maze\.Rare\(int\)$")

    def test_source_il_and_code_are_linked_under_the_pointer(self):
        self.browser.open(shop_page(), address_of(listed(shop.profile(), "Cart.Total")))
        self.browser.hover(".machine .line", "Shop.Cart.Tax")
        linked = "\n".join(self.browser.texts(":is(.source, .il) .linked"))
        self.assertIn("total += Tax(", linked)
        self.assertRegex(linked, r"call .*Tax")
        self.assertNotIn("item.Count == 0", linked)
        self.browser.hover(".source .line", "return total")
        self.assertNotIn("Tax", "".join(self.browser.texts(".machine .linked")))

    def test_without_the_text_of_the_source_the_listing_names_the_lines(self):
        saved, _ = maze()
        page = self.write(saved, "--method", "Maze.Seldom", "--no-source")
        self.browser.open(page, address_of(listed(saved, "Maze.Seldom")))
        printed = re.findall(r"^  ; (Maze\.cs:\d+)",
                             jitglass("disasm", saved, "Maze.Seldom", "--source").stdout, re.M)
        self.assertTrue(printed)
        self.assertEqual(self.browser.texts(".origin"), printed)
        self.assertEqual(self.browser.texts(".source, #show-source"), [])

    def test_heat_is_each_instructions_share_and_jumps_have_arrows(self):
        hottest = jitglass_json("profile", shop.profile(), "--thread", "*")["hottest"]
        self.browser.open(shop_page(), address_of(hottest))
        samples = [row["samples"] for row in hottest["instructions"]]
        for shown, count in zip(self.browser.texts(".share.self"), samples, strict=True):
            self.assertAlmostEqual(share(shown), 100 * count / sum(samples), delta=0.06)
        total = listed(shop.profile(), "Cart.Total")
        self.show(total)
        jumps = [row for row in total["instructions"] if re.match(r"j\w+ L", row["text"])]
        self.assertEqual(len(self.browser.texts(".arrows path")), len(jumps))

    def test_two_tiers_are_aligned_as_diff_has_them(self):
        self.browser.open(shop_page())
        for name in ("Cart.Total", "Program.Fill"):
            [change] = jitglass_json("diff", shop.profile(), "--method", name, status=1)["methods"]
            self.show(listed(shop.profile(), name), "diff")
            self.assertEqual(self.browser.texts(".diff h3"),
                             [change["tier_before"], change["tier_after"]])
            pairs = self.browser.each(".diff .lines .pair", """[...node.children].map((side) => {
                const copy = side.querySelector(".instruction")?.cloneNode(true);
                for (const name of copy?.querySelectorAll("[title]") ?? [])
                    name.textContent = name.title;
                return copy && [side.classList[1], copy.textContent];
            })""")
            for side, other in enumerate(("added", "removed")):
                self.assertEqual([pair[side] for pair in pairs if pair[side]],
                                 [[line["change"], line["text"]] for line in change["lines"]
                                  if line["change"] != other])
            self.assertEqual([pair for pair in pairs if pair[0] != pair[1]
                              and "same" in (cell and cell[0] for cell in pair)], [])

    def test_each_version_is_offered_once_under_a_name_of_its_own(self):
        versions = jitglass_json("methods", shop.profile(), "Cart.Total")["methods"]
        self.browser.open(shop_page(), address_of(versions[0]))
        titles = self.browser.each(".versions a", "node.firstChild.textContent")
        self.assertCountEqual([title.split()[0] for title in titles],
                              [version["tier"] for version in versions])
        self.assertEqual(len(set(titles)), len(titles))

    def test_callers_and_callees_are_those_of_the_profile_and_of_the_code(self):
        options = ("--thread", "*", "--focus", "Program.Park")
        profile = jitglass_json("profile", shop.profile(), *options)
        self.browser.open(shop_page(), address_of(listed(shop.profile(), "Program.Park"), "calls"))
        for side in ("callers", "callees"):
            shown = [share(text) for text in self.browser.texts(f".sampled-{side} .share")]
            self.assertTrue(shown)
            for text, call in zip(shown, profile["focus"][0][side], strict=True):
                self.assertAlmostEqual(text, 100 * call["samples"] / profile["samples"], delta=0.06)
        self.show(listed(shop.profile(), "Cart.Tax"), "calls")
        self.assertEqual(self.browser.texts(".compiled-callers a"), [TOTAL])
        self.browser.click(".compiled-callers a")
        self.assertIn("Shop.Cart.Tax", self.browser.texts(".marked")[0])
        self.browser.click(".subtabs a", "Calls")
        self.assertIn("Shop.Cart.Tax(long)", self.browser.texts(".compiled-callees a"))

    def test_a_profile_opens_on_its_categories_and_blame_and_self_leaves_nothing_out(self):
        saved = scratch(self) / "costs"
        costs = dotnet.build(FIXTURES / "profile" / "Costs.cs")
        jitglass("profile", "--rate", 999, "--save", saved, "--",
                 *dotnet.command(dotnet.NEWEST, costs), input="allocate 200 throw 100\n")
        profile = jitglass_json("profile", saved, "--sort", "caused")
        self.browser.open(self.write(saved, "--method", "Costs.*"))
        self.assertEqual(self.browser.texts("#summary-view h2")[:2],
                         ["Where the time went", "Methods to blame"])
        self.assertNotIn("jitdump", self.browser.texts("#about, #contents p")[0])

        def assert_shares(shown, wanted):
            for text, samples in zip(shown, wanted):
                self.assertAlmostEqual(share(text), 100 * samples / profile["samples"], delta=0.06)

        categories = dict(text.split() for text in self.browser.texts("#time li"))
        wanted = {each["name"]: each["samples"] for each in profile["categories"]}
        self.assertEqual(set(categories), {name for name in wanted if wanted[name]})
        assert_shares(categories.values(), map(wanted.get, categories))
        culprits = [each for each in profile["methods"] if each["own"] and each["caused"]][:8]
        self.assertEqual(self.browser.texts("#blame tbody .mono"),
                         [each["name"] for each in culprits])
        assert_shares(self.browser.texts("#blame tbody .meter"),
                      [each["caused"] for each in culprits])
        self.browser.click("#blame tbody a", "Costs.Throw()")
        self.assertRegex("".join(self.browser.texts(".machine .line[style] .comment")), "(?i)throw")

        self.browser.emulate(height=4000)
        self.browser.click("#columns .self")
        self.browser.click("#columns .self")
        selves = sorted((each["self"] for each in profile["methods"]), reverse=True)
        assert_shares(self.browser.texts("#rows .self"), selves)
        self.browser.click("#rows a[title^='? libcoreclr']")
        self.assertTrue(self.browser.texts(".sampled-callers a"))

    def test_a_deadlock_comes_first_and_threads_read_as_in_stack(self):
        saved = scratch(self) / "saved"
        with Scenes(DOTNET, "thin2", "waits") as target:
            jitglass("snapshot", target.settle().pid, "-o", saved)
        self.browser.open(self.write(saved, "--method", "Hangs.*"))
        printed = jitglass("stack", saved).stdout
        self.assertEqual(self.browser.texts("#summary-view h2")[0], "What is wrong")
        [finding] = self.browser.texts("#alarms .text-head")
        self.assertRegex(finding, "^Deadlock: ")
        self.assertIn(finding, printed)
        self.browser.click("#alarms .text-line a")
        self.assertIn("Monitor.Enter", self.browser.texts(".machine .marked")[0])
        self.browser.click("#tabs a", "Threads")
        lines = "#threads-view :is(.text-head, .text-line)"
        self.assertEqual(words(" ".join(self.browser.texts(lines))), words(printed))
        self.browser.click("#threads-view button")
        self.assertEqual(words(" ".join(self.browser.texts(lines))),
                         words(jitglass("stack", saved, "--managed").stdout))
        self.browser.type("#threads-view input", f"Thread {target.tids['pulse']} pulse")
        self.assertEqual(len(self.browser.texts("#threads-view .card")), 1)

    def test_an_exception_comes_first_with_its_message_only_if_asked(self):
        folder = scratch(self)
        run(*DOTNET.command(CRASHES, "nested"), status=None, env=ENV, **dumping_into(folder))
        [core] = folder.iterdir()
        exception = jitglass_json("stack", core)["threads"][0]["exception"]
        first_line = exception["message"].splitlines()[0]
        for options, message in (([], "(string withheld)"), (["--with-data"], first_line)):
            self.browser.open(self.write(core, "--method", "Crashes.*", *options))
            self.assertEqual(self.browser.texts("#alarms .text-line")[0],
                             f"{exception['type']}: {message}")
            self.assertIn("may hold secrets" if options else "are withheld",
                          self.browser.texts("#contents")[0])
        self.browser.click("#alarms a")
        self.assertEqual(self.heading(), exception["frames"][0]["name"])

    def test_the_flame_graph_of_a_stack_overflow_has_only_the_rows_in_view(self):
        page = scratch(self) / "page.html"
        jitglass("report", "-o", page, "--", "sh", "-c", 'ulimit -s 512; exec "$@"', "sh",
                 *DOTNET.command(CRASHES, "overflow"), env=ENV)
        self.browser.open(page)
        self.assertIn("overflowed its stack", self.browser.texts("#alarms")[0])
        self.browser.click("#tabs a", "Flame graph")
        self.browser.click(".frame[title^='Crashes.Main']")
        self.browser.press("End")
        levels = self.browser.each(".frame", "Number(node.ariaLevel)")
        self.assertGreater(min(levels), 5000)
        self.assertEqual(sorted(levels), list(range(min(levels), max(levels) + 1)))
        self.assertTrue(40 < len(levels) < 200, len(levels))
        self.assertIn("Crashes.Odd(int)", self.browser.texts(".frame"))

    def test_values_of_variables_only_with_data(self):
        variables = dotnet.build(FIXTURES / "variables" / "Variables.cs",
                                 options=("-unsafe", "-debug:portable"))
        with dotnet.start(dotnet.NEWEST, variables) as process:
            pages = [self.write(process.pid, "--method", "Variables.Park", *options)
                     for options in ([], ["--with-data"])]
        self.assertNotIn(b"{X = 3", unpacked(pages[0]))
        self.browser.open(pages[1], "#threads")
        self.assertIn("point = {X = 3, Y = -4}", "".join(self.browser.texts("#threads-view .card")))

    def test_awaits_are_shown_and_a_cycle_of_them_comes_first(self):
        saved = scratch(self) / "saved"
        options = ("-debug:portable", "-define:NET", "-optimize+")
        assembly = dotnet.build(FIXTURES / "awaits" / "Awaits.cs", options=options)
        with dotnet.start(dotnet.NEWEST, assembly, 5) as process:
            jitglass("snapshot", process.pid, "--async", "-o", saved)
            live = self.write(process.pid, "--async", "--method", "Awaits.Main")
        for page in (live, self.write(saved, "--method", "Awaits.*")):
            self.browser.open(page)
            self.assertIn("in the same chain: a deadlock", self.browser.texts("#alarms")[0])
        self.assert_search(saved, "Awaits::Fetch")
        self.browser.click("#tabs a", "Awaits")
        lines = self.browser.texts("#awaits-view :is(.text-head, .text-line)")
        self.assertEqual(words(" ".join(lines)),
                         words(jitglass("stack", "--async", saved).stdout))

    def assert_search(self, target, *queries):
        """It finds at least what the command line selects."""
        self.browser.click("#tabs a", "Methods")
        for query in queries:
            selected = jitglass_json("methods", target, query)["methods"]
            names = {method["name"] for method in selected}
            self.assertLessEqual(names, set(self.found(query)), query)

    def test_java(self):
        saved = scratch(self) / "saved"
        with java.shop(java.NEWEST, "deadlock") as jvm:
            jitglass("profile", jvm.pid, "--wall", "-d", 0.2, "--save", saved)
        self.browser.open(self.write(saved, "--method", "shop.*", "--thread", "*"))
        self.assertIn("Deadlock: ", self.browser.texts("#alarms")[0])
        self.assert_search(saved, "Cart::total", "shop/Cart.total", "Cart.lambda$*")
        self.found("Shop.main interpreted")
        self.browser.press("Enter")
        self.assertIn("An interpreter ran it", self.browser.texts(".facts")[0])
        self.assertTrue(self.browser.texts(".sampled-callees a"))
        self.assert_listing(listed(saved, "Cart.total", "--vars", "--exact"))
        self.browser.click("#tabs a", "Flame graph")
        self.assertIn("interpreted", self.browser.texts("#flame-view .legend li"))

    def test_lisp(self):
        saved = scratch(self) / "saved"
        with sbcl.start("debian", "shop", "(shop::main)") as process:
            jitglass("snapshot", process.pid, "-o", saved)
        self.browser.open(self.write(saved))
        self.assert_search(saved, "shop:total", "shop::tax", "let-it*", "größe", "(setf price)")
        self.assert_listing(listed(saved, "shop::tax", "--vars"))

    def test_the_missing_source_of_libc_is_no_warning(self):
        self.assertEqual(packs(shop_page())["warnings"]["warnings"], [])

    def test_pins_are_listed(self):
        self.browser.open(shop_page(), "#pins")
        self.assertIn("byte[]", self.browser.texts("#pins-view td"))

    def test_awkward_names_stay_text_in_every_view(self):
        printed = jitglass("methods", shop.profile(), "DynamicClass.*").stdout
        names = set(re.findall(r"DynamicClass\..*\(\)$", printed, re.M))
        self.assertEqual(len(names), len(shop.AWKWARD_NAMES))
        self.browser.open(shop_page(), "#methods")
        self.assertLessEqual(names, set(self.found("DynamicClass")))
        self.found("DynamicClass onerror")
        self.browser.press("Enter")
        self.assertIn(self.heading(), names)
        for view in ("Flow graph", "Calls"):
            self.browser.click(".subtabs a", view)
        self.browser.click("#tabs a", "Flame graph")
        self.assertLessEqual(names, set(self.browser.each(".frame", "node.title.split('\\n')[0]")))
        self.browser.click("#tabs a", "Threads")
        self.assertLessEqual(names, set(self.browser.texts("#threads-view a")))
        self.assertEqual(self.browser.texts("img"), [])
        self.assertRegex(self.browser.evaluate("document.title"), "^Threads")

    def test_twenty_thousand_methods_make_few_elements_and_a_small_file(self):
        with dotnet.start(dotnet.NEWEST, "Target", "--many", "20000") as process:
            path = self.write(process.pid)
        self.assertLess(path.stat().st_size, 1_000_000)
        self.browser.open(path, "#methods")
        self.assertRegex(self.browser.texts("#count")[0], r"^2\d,\d\d\d methods$")
        self.assertLess(len(self.browser.texts("#rows a")), 100)
        self.found("Many19999")
        self.browser.press("Enter")
        self.assertEqual(self.heading(), "DynamicClass.Many19999(int)")

    def test_a_part_of_the_file_shows_what_it_can(self):
        """As a browser has it while it loads, or after a copy that failed."""
        whole, path = shop_page().read_text(), scratch(self) / "part.html"
        path.write_text(whole[:whole.index('id="pack-index"') + 100])
        self.browser.navigate(path.as_uri())
        self.assertIn("Loading", self.browser.evaluate("document.body.innerText"))
        path.write_text(whole[:whole.index('id="pack-code-0"') + 100])
        self.browser.open(path)
        self.assertIn("Methods to blame", self.browser.texts("#summary-view h2"))
        self.assertEqual(self.browser.texts("#warned"), ["Partial: cut off"])
        self.browser.click("#tabs a", "Methods")
        self.assertIn("cut off or damaged", self.browser.evaluate("document.body.innerText"))
