"""A headless browser, used as a reader of a report uses it. Each action waits until the page has
finished what that set off. chromium.py and firefox.py speak to the two browsers."""
import json
import os
import signal
import tempfile

from . import CACHE, missing

# The page marks what is under way, for screen readers and for us.
SETTLE = """(async () => {
    do await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    while (document.querySelector("[aria-busy=true], [data-address-pending]"));
})()"""


class Browser:
    """A subclass starts `_process` in a session of its own, and has navigate(), evaluate(),
    emulate(), pointer(), key() and picture()."""

    def __init__(self):
        self._profile = tempfile.TemporaryDirectory(prefix="jitglass-browser-",
                                                    ignore_cleanup_errors=True)

    def open(self, path, address=""):
        self.navigate("about:blank")
        self.navigate(path.as_uri() + address)
        self.settle()

    def settle(self):
        self.evaluate(SETTLE)

    def each(self, selector, expression):
        """The expression's value for each `node` that matches."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".map((node) => {expression})")

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def boxes(self, selector):
        return self.each(selector, "node.getBoundingClientRect().toJSON()")

    def address(self):
        return self.evaluate("location.hash")

    def hover(self, selector, text=""):
        """Moves the pointer onto the first match that contains `text`, and gives its place."""
        x, y = self.evaluate(f"""(() => {{
            const node = [...document.querySelectorAll({json.dumps(selector)})]
                .find((each) => each.textContent.includes({json.dumps(text)}));
            if (!node) throw new Error("nothing to point at: " + {json.dumps([selector, text])});
            node.scrollIntoView({{block: "nearest", inline: "nearest"}});
            const [box] = node.getClientRects();
            return [box.left + Math.min(12, box.width / 2), box.top + Math.min(9, box.height / 2)];
        }})()""")
        self.pointer(("move", x, y))
        self.settle()
        return x, y

    def click(self, selector, text=""):
        x, y = self.hover(selector, text)
        self.pointer(("down", x, y), ("up", x, y))
        self.settle()

    def drag(self, x, y, right, down):
        self.pointer(("move", x, y), ("down", x, y), ("move", x + right, y + down),
                     ("up", x + right, y + down))
        self.settle()

    def press(self, *keys):
        for name in keys:
            self.key(name)
            self.settle()

    def type(self, selector, text):
        """Replaces what the box holds, as pasting does."""
        self.evaluate(f"""(() => {{
            const box = document.querySelector({json.dumps(selector)});
            box.focus();
            box.select();
            document.execCommand("insertText", false, {json.dumps(text)});
        }})()""")
        self.settle()

    def travel(self, steps):
        """Back, for -1."""
        self.evaluate(f"""new Promise((done) => {{
            onpopstate = () => done();
            history.go({steps});
        }})""")
        self.settle()

    def accessibility_faults(self):
        """What axe-core takes for serious or critical."""
        axe = CACHE / "axe" / "node_modules" / "axe-core" / "axe.min.js"
        if not self.evaluate("'axe' in window"):
            self.evaluate(f"{axe.read_text() if axe.exists() else missing('axe-core')}; null")
        return self.evaluate("""axe.run({resultTypes: ["violations"]}).then((result) =>
            result.violations.filter(({impact}) => ["serious", "critical"].includes(impact))
                .map(({id, nodes: [node]}) => `${id}: ${node.html} ${node.failureSummary}`))""")

    def close(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._profile.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
