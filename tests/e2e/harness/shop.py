"""The Shop fixture, and a profile of it that several tests share."""
import time

from . import FIXTURES, JITGLASS, built, dotnet, jitglass, jitglass_json

SOURCE = FIXTURES / "shop" / "Shop.cs"
AWKWARD_NAMES = (
    "</script><img src=x onerror=\"document.title='run'\">",
    "<!--<script>",
    "escape\x1b[31m\x07",
    "quote\"back\\slash'&amp;",
    "semi;colon 7",
    "new\nline\r\n1234 10 forged",
)


def assembly(*defines):
    return dotnet.build(SOURCE, options=("-optimize", "-debug:portable",
                                         *(f"-define:{name}" for name in defines)))


def start(env=None):
    """Runs it until its hot methods have reached their last tier."""
    shop = dotnet.start(dotnet.NEWEST, assembly(), env={"SHOP_AWKWARD_NAMES": "1", **(env or {})})
    for _ in range(600):
        methods = jitglass_json("methods", shop.pid, "Cart.*")["methods"]
        if sum(method["tier"] == "tier1" for method in methods) == 2:
            return shop
        time.sleep(0.1)
    shop.close()
    raise AssertionError(f"Shop never reached tier 1: {methods}")


def profile():
    """A snapshot with samples of all its threads, the waiting ones too."""
    def record(folder):
        with start() as shop:
            jitglass("profile", shop.pid, "--wall", "-d", "1.5", "--rate", "199",
                     "--save", folder / "shop.jitglass")
    return built("shop-profile", [SOURCE, JITGLASS], record) / "shop.jitglass"
