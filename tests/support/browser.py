"""Real Chromium, driven through its DevTools pipe, and a check of the links between pages."""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import pytest

OPTIONS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
OPTIONS += " --disable-component-update --disable-sync --window-size=1400,1000"


def broken_links(folder):
    """Returns those that lead to no file or no heading, or out of the folder."""
    broken = []
    for page in folder.rglob("*.html"):
        text = page.read_text(encoding="utf-8")
        for link in re.findall(r'(?:href|src)="(?!data:)([^"]*)"', text):
            file, _, anchor = link.partition("#")
            target = (page.parent / file).resolve() if file else page.resolve()
            is_there = target.is_file() and target.is_relative_to(folder.resolve())
            if not is_there or (anchor and f'id="{anchor}"' not in target.read_text()):
                broken.append((str(page), link))
    return broken


class Tab:
    def __init__(self, process):
        self.process, self.events, self.session = process, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Runtime", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            data = bytearray()
            while (byte := self.process.stdout.read(1)) != b"\0":
                assert byte, "Chromium has ended"
                data += byte
            if "id" in (answer := json.loads(data)):
                assert "result" in answer, answer
                return answer["result"]
            self.events.append(answer)

    def value(self, script):
        found = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in found, found
        return found["result"].get("value")

    def open(self, path, fragment=""):
        self.call("Page.navigate", url="about:blank")
        self.call("Page.navigate", url=path.absolute().as_uri() + fragment)
        while not self.value("location.protocol == 'file:' && document.readyState == 'complete'"):
            time.sleep(0.02)

    def press(self, name, key, code):
        self.value(f"document.getElementById('{name}').focus()")
        for kind in ("keyDown", "keyUp"):
            text = "\r" if key == "Enter" else ""
            self.call(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text
            )

    def type(self, name, text):
        """In place of what the field holds."""
        self.value(f"document.getElementById('{name}').select()")
        self.press(name, "Delete", 46)
        if text:
            self.call("Input.insertText", text=text)


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *OPTIONS.split(), f"--user-data-dir={profile}"]
        command += ["--remote-debugging-pipe", *["--no-sandbox"] * (os.geteuid() == 0)]
        piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command]
        with subprocess.Popen(piped, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                yield Tab(process)
            finally:
                process.terminate()
