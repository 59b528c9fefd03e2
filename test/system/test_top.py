"""pinfold top: what it draws, and how it leaves the terminal."""

import fcntl
import os
import re
import signal
import struct
import termios

import pytest

from harness import boots, kernel, wait_until
from harness.gpus import CARD_A, CARD_B, GIB, Gpus

TAKEN, GIVEN_BACK = "\033[?1049h", "\033[?1049l"


class View:
    """`pinfold top` on a terminal of its own."""

    def __init__(self, node, rows=24, **env):
        self.master, self.slave = os.openpty()
        os.set_blocking(self.master, False)
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", rows, 100, 0, 0))
        self.settings = termios.tcgetattr(self.slave)
        self.unread = b""
        self.top = node.spawn("top --interval 100ms", stdin=self.slave, stdout=self.slave,
                              env={"TERM": "xterm", "NO_COLOR": ""} | env)

    def until(self, text):
        """What it writes up to this text."""
        def look():
            try:
                self.unread += os.read(self.master, 1 << 16)
            except BlockingIOError:
                pass
            return text.encode() in self.unread
        wait_until(look, repr(text))
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def frame(self):
        self.until("\033[H")
        return self.until("\033[H")

    def is_as_it_was(self):
        self.until(GIVEN_BACK)
        return wait_until(lambda: termios.tcgetattr(self.slave) == self.settings)


@boots("v2")
def test_the_view_has_cores_by_node_and_job_memory_and_gpus(node, user):
    gpus = Gpus(node, CARD_A, CARD_B)
    node.configure(reserved_cpus="0")
    first = node.hold(f"run --job 1 --cpus 3 --mem 256M --gpu-mem 1G --user {user}", "hold", "100")
    second = node.hold("run --job 2 --cpus 1", "hold", "0", "\033[2J\n")
    gpus.play(CARD_A, "busy 70", f"compute {first.task} {2 * GIB}", f"sample {first.task} 30",
              f"compute {os.getpid()} {GIB}", CARD_B, "fault lost")
    wait_until(lambda: node.ps()["1.1"]["devices"][0]["over_share"])
    view = node.pinfold("top").out
    print(view)
    assert "\033" not in view
    for line in (r".*: 2 jobs, 2 running", r"! GPU-b: .*lost",
                 r"0 +-B +\[\.+\] +0% +0 B .*", r"1 +\.A +\[#+\.+\] +1\d% +256 MiB .*",
                 r"GPU-a +70% +3 GiB +16 GiB +1 GiB +200 +61 +1\.1", r"GPU-b +- +- +16 GiB[- ]+",
                 rf"A +1\.1 +{user} +running,over-share +1 .* 256 MiB +30% 2 GiB .* hold 100",
                 r"B +2\.1 +root +running .* hold 0 '\\x1b\[2J\\n'"):
        assert re.search(f"^{line}$", view, re.MULTILINE), line

    live = View(node)
    live.until("GPU-a")
    third = node.hold("run --job 3")
    while not re.search(r" 3\.1 +root ", frame := live.frame()):
        pass
    assert re.search(r"1 +~\033\[3\dmA", frame)
    os.write(live.master, b"q")
    assert live.is_as_it_was() and live.top.ends()
    for job in first, second, third:
        job.release()


@boots("host")
@pytest.mark.parametrize("way", ["q", signal.SIGINT, signal.SIGTERM])
def test_the_terminal_is_given_back(node, way):
    view = View(node)
    view.until(TAKEN)
    assert "0 jobs" in view.frame()
    assert termios.tcgetattr(view.slave) != view.settings

    view.top.send_signal(signal.SIGTSTP)
    assert view.is_as_it_was()
    wait_until(lambda: kernel.state_of(view.top.pid) == "T")
    view.top.send_signal(signal.SIGCONT)
    view.until(TAKEN)

    os.write(view.master, b"q") if way == "q" else view.top.send_signal(way)
    assert view.is_as_it_was() and view.top.ends()


@boots("host")
def test_the_view_fits_its_terminal_and_heeds_no_color(node):
    assert "\033[1m" in View(node).frame()
    frame = View(node, rows=3, NO_COLOR="1").frame()
    assert frame.count("\n") == 2 and "more lines" in frame
    assert not re.search(r"\033\[\d+m", frame)
    assert "100ms" in node.refuses("top --interval 0")
