"""Headless Chromium through chromedriver, on local files only."""

import base64
import http.client
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Without these the browser calls home when it starts.
QUIET_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


class Browser:
    def __init__(self, port: int, chromium: str) -> None:
        self.port = port
        flags = ["--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars", *QUIET_FLAGS]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        wanted = {"goog:chromeOptions": {"binary": chromium, "args": flags}, "goog:loggingPrefs": {"browser": "ALL"}}
        self.session = "/session"
        self.session += "/" + self.send("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def send(self, path: str, body: Any = None, method: str = "POST") -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method, self.session + path, None if body is None else json.dumps(body))
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        if response.status != 200:
            raise RuntimeError(f"{path}: {value['message']}")
        return value

    def emulate(self, width: int, height: int, scheme: str) -> None:
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.send("/goog/cdp/execute", {"cmd": "Emulation.setDeviceMetricsOverride", "params": screen})
        self.send("/goog/cdp/execute", {"cmd": "Emulation.setEmulatedMedia", "params": media})

    def open(self, page: Path) -> None:
        self.send("/url", {"url": page.resolve().as_uri()})

    def evaluate(self, expression: str) -> Any:
        """The value of an expression, once the page has handled its pending events."""
        script = f"setTimeout(() => arguments[0]({expression}), 20)"
        return self.send("/execute/async", {"script": script, "args": []})

    def text(self) -> str:
        return str(self.evaluate("document.body.innerText"))

    def count(self, selector: str) -> int:
        return int(self.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length"))

    def element(self, selector: str) -> str:
        (reference,) = self.send("/element", {"using": "css selector", "value": selector}).values()
        return f"/element/{reference}"

    def click(self, selector: str) -> None:
        self.send(self.element(selector) + "/click", {})

    def type(self, selector: str, text: str) -> None:
        self.send(self.element(selector) + "/value", {"text": text})

    def complaints(self) -> list[str]:
        """What the console has said since the last call: errors, and loads that the policy refused."""
        return [entry["message"] for entry in self.send("/se/log", {"type": "browser"})]

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.send("/screenshot", method="GET")))


@contextmanager
def browser() -> Iterator[Browser]:
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not chromedriver:
        raise SystemExit("chromium and chromedriver must be on PATH; Debian has them as chromium and chromium-driver")
    with subprocess.Popen([chromedriver, "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            announcements = (re.search(r"successfully on port (\d+)", line) for line in process.stdout or [])
            opened = Browser(int(next(filter(None, announcements))[1]), chromium)
            try:
                yield opened
            finally:
                opened.send("", method="DELETE")
        finally:
            process.terminate()
