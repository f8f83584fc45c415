"""Headless Chromium, driven through its debugging pipe."""
import base64
import json
import os
import select
import subprocess

from . import require
from .browser import Browser

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-smooth-scrolling", "--remote-debugging-pipe")
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36, "ArrowLeft": 37,
             "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
MOUSE_EVENTS = {"move": "mouseMoved", "down": "mousePressed", "up": "mouseReleased"}


class Chromium(Browser):
    def __init__(self):
        super().__init__()
        self.problems = []  # uncaught exceptions, and whatever the page's policy blocked
        self.requests = []
        self._unread, self._last_id, self._session = b"", 0, None
        self._is_loaded = self._is_pressed = False
        flags = [*FLAGS, f"--user-data-dir={self._profile.name}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # it refuses to start as root otherwise
        # It wants the pipe on descriptors 3 and 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
             require("chromium"), *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
        page = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=page, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.emulate()

    def _next_message(self):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._process.stdout], [], [], 300)
            chunk = self._process.stdout.read(1 << 20) if ready else b""
            if not chunk:
                raise AssertionError("Chromium does not answer")
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if message.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.problems.append(message["params"])
        if message.get("method") == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        self._is_loaded |= message.get("method") == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        self._last_id += 1
        request = {"id": self._last_id, "method": method, "params": params}
        if self._session:
            request["sessionId"] = self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._next_message()).get("id") != self._last_id:
            pass
        if "error" in message:
            raise AssertionError(message["error"])
        return message["result"]

    def _load(self, method, **params):
        self._is_loaded = False
        self.call(method, **params)
        while not self._is_loaded:
            self._next_message()

    def navigate(self, url):
        self._load("Page.navigate", url=url)

    def reload(self):
        self._load("Page.reload")
        self.settle()

    def emulate(self, width=1280, scheme="light", height=800):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        if "exceptionDetails" in answer:
            raise AssertionError(answer["exceptionDetails"])
        return answer["result"].get("value")

    def pointer(self, *steps):
        for step, x, y in steps:
            button = "left" if step != "move" or self._is_pressed else "none"
            self._is_pressed = step == "down" or (step == "move" and self._is_pressed)
            self.call("Input.dispatchMouseEvent", type=MOUSE_EVENTS[step], x=x, y=y, button=button,
                      buttons=int(self._is_pressed), clickCount=int(step != "move"))

    def key(self, name):
        text = "\r" if name == "Enter" else "" if name in KEY_CODES else name
        for event in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=event, key=name, text=text,
                      windowsVirtualKeyCode=KEY_CODES.get(name, 0))

    def picture(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
