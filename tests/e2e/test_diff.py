import unittest

from harness import jitglass, jitglass_json, shop


def texts(lines, *changes):
    return [line["text"] for line in lines if line["change"] in changes]


def mnemonics(instructions):
    return [text.split()[0] for text in instructions if not text.startswith("nop")]


class Tiers(unittest.TestCase):
    def listing(self, tier):
        [method] = jitglass_json("disasm", shop.profile(), "Cart.Total", "--tier", tier)["methods"]
        return method

    def test_the_lines_make_up_the_oldest_and_the_current_version(self):
        [method] = jitglass_json("diff", shop.profile(), "--method", "Cart.Total",
                                 status=1)["methods"]
        self.assertEqual((method["change"], method["tier_before"], method["tier_after"]),
                         ("changed", "tier0", "tier1"))
        for tier, size, change in (("tier0", "size_before", "removed"),
                                   ("tier1", "size_after", "added")):
            version = self.listing(tier)
            self.assertEqual(method[size], version["size"])
            self.assertEqual(mnemonics(texts(method["lines"], "same", change)),
                             mnemonics(row["text"] for row in version["instructions"]))

    def test_the_summary_is_by_change_of_size(self):
        methods = jitglass_json("diff", shop.profile(), "--summary", status=1)["methods"]
        changes = [abs(method["size_after"] - method["size_before"]) for method in methods]
        self.assertGreater(len(changes), 2)
        self.assertEqual(changes, sorted(changes, reverse=True))

    def test_a_method_with_one_version_is_no_difference(self):
        done = jitglass("diff", shop.profile(), "--method", "DynamicClass.Add")
        self.assertIn("second tier", done.stdout)

    def test_a_snapshot_equals_itself(self):
        self.assertEqual(jitglass_json("diff", shop.profile(), shop.profile())["methods"], [])

    def test_a_name_that_matches_nothing_is_reported(self):
        done = jitglass("diff", shop.profile(), "--method", "Cart.Totl", status=1)
        self.assertIn("Shop.Cart.Total", done.stderr)


class Assemblies(unittest.TestCase):
    def test_two_compilations_of_one_assembly_are_the_same(self):
        answer = jitglass_json("diff", shop.assembly(), shop.assembly(), "--method", "Shop.*")
        self.assertEqual(answer["methods"], [])
        self.assertGreater(answer["unchanged"], 5)

    def test_only_the_edit_shows(self):
        methods = jitglass_json("diff", shop.assembly(), shop.assembly("DISCOUNT"),
                                "--method", "Cart.*", status=1)["methods"]
        by_name = {method["name"]: method for method in methods}
        self.assertEqual({name: method["change"] for name, method in by_name.items()},
                         {"Shop.Cart.Total(Shop.Item[])": "changed",
                          "Shop.Cart.Discount(long)": "added",
                          "Shop.Cart.Voucher(long)": "removed"})
        self.assertIsNone(by_name["Shop.Cart.Discount(long)"]["size_before"])
        lines = by_name["Shop.Cart.Total(Shop.Item[])"]["lines"]
        self.assertTrue(any("Cart.Discount" in text for text in texts(lines, "added")))
        # The loop has moved and so have its targets, yet it is no difference.
        self.assertFalse([text for text in texts(lines, "added", "removed")
                          if text.startswith("j") or "Cart.Tax" in text])
