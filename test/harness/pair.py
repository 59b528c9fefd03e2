"""The second machine of a boot that has two. The tests run on node1."""

import subprocess
from pathlib import Path

from harness import kernel

SHARED = Path("/out")  # both machines have it
_OFF = SHARED / "node2.off"


def on(host, *words, status=0):
    """Runs a command as root, and returns its output and errors. A `status` of None takes any."""
    done = subprocess.run(["on", host, *map(str, words)], stdin=subprocess.DEVNULL, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd="/")
    assert status in (None, done.returncode), (
        f"{words} on {host} ended with {done.returncode}\n{done.stdout}")
    return done.stdout


def _answers():
    """A connection that the power cut has broken would stay open for ever."""
    return subprocess.run(["timeout", "20", "on", "node2", "true"],
                          stderr=subprocess.DEVNULL).returncode == 0


def cut_power():
    """node2 stops at once. Its disk keeps what has been written until now."""
    on("node2", "sync", "-f", "/disk")
    _OFF.touch()
    kernel.wait_until(lambda: _OFF.read_text(), "node2 to go down", 120)


def restore_power():
    """node2 boots again. It has only its /disk, and runs no daemon."""
    _OFF.unlink()
    kernel.wait_until(_answers, "node2 to boot", 600)
