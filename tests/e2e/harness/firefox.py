"""Headless Firefox, driven through Marionette, which Debian's package has built in."""
import base64
import json
import os
import socket
import subprocess
from pathlib import Path

from . import require, wait_until
from .browser import Browser

# Marionette switches off updates and telemetry by itself. These are the rest of its own traffic.
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.region.network.url": "",
    "browser.newtabpage.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "app.normandy.enabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "general.smoothScroll": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
ENV = {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "MOZ_CRASHREPORTER_DISABLE": "1",
       "MOZ_HEADLESS_WIDTH": "1600", "MOZ_HEADLESS_HEIGHT": "1100"}
KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Escape": "\ue00c", "ArrowDown": "\ue015"}
PATIENCE_SECONDS = 300


class Firefox(Browser):
    def __init__(self):
        super().__init__()
        profile = Path(self._profile.name)
        (profile / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        # Its window has a least width, so emulate() sizes the page's frame, which takes that flag.
        self._process = subprocess.Popen(
            [require("firefox-esr"), "--headless", "--marionette", "--remote-allow-system-access",
             "--no-remote", "--profile", profile], env={**os.environ, **ENV, "HOME": str(profile)},
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            start_new_session=True)
        try:
            self._connect(profile / "MarionetteActivePort")
        except BaseException:
            super().close()
            raise

    def _connect(self, port):
        wait_until(lambda: port.exists() and port.read_text(), "Firefox listens", PATIENCE_SECONDS)
        with socket.create_connection(("127.0.0.1", int(port.read_text())),
                                      PATIENCE_SECONDS) as connection:
            self._stream = connection.makefile("rwb")
        self._next_message()
        self.call("WebDriver:NewSession", timeouts={"script": 1000 * PATIENCE_SECONDS})
        self.call("WebDriver:SetWindowRect", width=1400, height=1000)
        self.emulate()

    def _next_message(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **params):
        request = json.dumps([0, 1, command, params]).encode()
        self._stream.write(b"%d:%s" % (len(request), request))
        self._stream.flush()
        _, _, error, result = self._next_message()
        if error:
            raise AssertionError(error)
        return result.get("value") if isinstance(result, dict) else result

    def navigate(self, url):
        self.call("WebDriver:Navigate", url=url)

    def emulate(self, width=1280, scheme="light", height=800):
        self.call("Marionette:SetContext", value="chrome")
        self.evaluate(f"""(() => {{
            const frame = gBrowser.selectedBrowser;
            frame.style.minWidth = frame.style.maxWidth = "{width}px";
            frame.style.minHeight = frame.style.maxHeight = "{height}px";
            Services.prefs.setIntPref("layout.css.prefers-color-scheme.content-override",
                                      {int(scheme == "light")});
            frame.getBoundingClientRect();
        }})()""")
        self.call("Marionette:SetContext", value="content")
        wait_until(lambda: self.evaluate("innerWidth") == width, "the page has its width")

    def evaluate(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])

    def pointer(self, *steps):
        actions = [{"type": "pointerMove", "x": round(x), "y": round(y)} if step == "move"
                   else {"type": f"pointer{step.title()}", "button": 0} for step, x, y in steps]
        self.call("WebDriver:PerformActions",
                  actions=[{"type": "pointer", "id": "mouse", "actions": actions}])

    def key(self, name):
        actions = [{"type": event, "value": KEYS.get(name, name)} for event in ("keyDown", "keyUp")]
        self.call("WebDriver:PerformActions",
                  actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def picture(self):
        return base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False))

    def close(self):
        self._stream.close()
        super().close()
