"""Debian's Chromium, without a window, for looking at local HTML files.

It is driven over its DevTools pipe. It resolves no host name, so it reaches no network.
"""

import base64
import fcntl
import itertools
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile

PHONE, DESKTOP = 360, 1100
PATIENCE = 120
FLAGS = [
    "--headless", "--remote-debugging-pipe", "--no-first-run", "--disable-gpu", "--hide-scrollbars",
    "--disable-extensions", "--disable-background-networking", "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
    "--no-sandbox",  # Chromium's sandbox does not run as root, as CI does
]
# All that Pinfold's pages are made of. Any other element or attribute was injected.
ELEMENTS = set("""html head meta title style body main header footer section h1 h2 p b div span ul
    li dl dt dd table thead tbody tr th td figure figcaption svg pattern g rect line path circle
    text""".split())
ATTRIBUTES = set("""lang charset http-equiv content name class id role scope aria-hidden aria-label
    data-name x y x1 x2 y1 y2 cx cy r d dy width height text-anchor viewBox preserveAspectRatio
    overflow patternUnits patternTransform transform""".split())

TOO_WIDE = """[...document.querySelectorAll('main *')].filter(e => {
    const box = e.getBoundingClientRect();
    return box.width > 0 && (box.left < -0.5 || box.right > %d.5);
}).map(e => e.outerHTML.slice(0, 100))"""
BAD_LABELS = """[...document.querySelectorAll('.plot')].flatMap(plot => {
    const labels = [...plot.querySelectorAll('text')];
    const boxes = labels.map(label => label.getBoundingClientRect());
    const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right
        && a.top < b.bottom && b.top < a.bottom;
    return labels.filter((label, i) => boxes[i].height < 11 || boxes.some(b => meet(boxes[i], b)))
        .map(label => label.textContent);
})"""


class Browser:
    def __init__(self):
        self.home = tempfile.mkdtemp(prefix="pinfold-chromium-")
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()

        def give_pipes():
            ends = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5) for fd in (commands, replies)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        with open(f"{self.home}/log", "w") as log:
            self.process = subprocess.Popen(
                ["chromium", *FLAGS, f"--user-data-dir={self.home}", "about:blank"],
                env={"PATH": os.environ["PATH"], "HOME": self.home, "TMPDIR": self.home},
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, close_fds=False,
                preexec_fn=give_pipes, start_new_session=True)
        os.close(commands)
        os.close(replies)
        self.unread, self.events, self.ids, self.session = b"", [], itertools.count(1), {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Network", "Log":
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.commands)
        os.close(self.replies)
        shutil.rmtree(self.home, ignore_errors=True)

    def receive(self):
        while b"\0" not in self.unread:
            ready = select.select([self.replies], [], [], PATIENCE)[0]
            more = ready and os.read(self.replies, 1 << 20)
            if not more:
                with open(f"{self.home}/log") as log:
                    raise AssertionError(f"Chromium does not answer:\n{log.read()}")
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        command = {"id": next(self.ids), "method": method, "params": params} | self.session
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != command["id"]:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def resize(self, width):
        self.width = width
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=600,
                  deviceScaleFactor=1, mobile=False)

    def open(self, path, width=DESKTOP):
        self.resize(width)
        self.events, self.url = [], path.resolve().as_uri()
        loader = self.call("Page.navigate", url=self.url)["loaderId"]
        while not any((event["name"], event["loaderId"]) == ("load", loader)
                      for event in self.seen("Page.lifecycleEvent")):
            self.receive()
        return self

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        """What a reader sees in each of these elements, with single spaces."""
        found = self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                              ".map(e => e.innerText ?? e.textContent)")
        return [" ".join(text.split()) for text in found]

    def text(self):
        return self.texts("body")[0]

    def check(self, path):
        """Opens a page, and asserts what must hold for every page."""
        path.read_bytes().decode()
        self.open(path)
        used = self.evaluate("""[...document.querySelectorAll('*')]
            .map(e => [e.localName, e.getAttributeNames()])""")
        assert {name for name, _ in used} <= ELEMENTS
        assert {name for _, names in used for name in names} <= ATTRIBUTES
        assert [name for name, _ in used].count("style") == 1
        for width in PHONE, 780, DESKTOP:
            self.resize(width)
            assert self.evaluate(TOO_WIDE % width) == [], width
            assert self.evaluate("document.documentElement.scrollWidth") <= width
            assert self.evaluate(BAD_LABELS) == [], width
        assert [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")] == [
            self.url]
        assert self.seen("Log.entryAdded") == []  # such as a refusal by the page's own policy
        return self

    def screenshot(self, path, height=None):
        """Writes a PNG of the whole page, or of its top."""
        height = height or self.evaluate("document.documentElement.scrollHeight")
        clip = {"x": 0, "y": 0, "width": self.width, "height": height, "scale": 1}
        reply = self.call("Page.captureScreenshot", captureBeyondViewport=True, clip=clip)
        path.write_bytes(base64.b64decode(reply["data"]))

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])
