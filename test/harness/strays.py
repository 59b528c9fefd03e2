"""Processes that outstay their job, and a way to see that they are dead without asking Pinfold."""

import contextlib
import fcntl
import os

from harness.kernel import wait_until, waits_in


def stray(node, kind):
    """A command that leaves strays of this kind, each of which holds the node's lock."""
    return ["stray", kind, node.scratch / "lock"]


def strays_live(node):
    return is_locked(node.scratch / "lock")


def is_locked(path):
    with open(path) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextlib.contextmanager
def silenced(node, pid, entry):
    """While this lasts, /proc/PID/ENTRY never answers. A user gets that effect with FUSE."""
    os.mkfifo(node.dir / "silence")
    node.call("mount", "--bind", node.dir / "silence", f"/proc/{pid}/{entry}")
    try:
        yield
    finally:  # the mount may have gone with the process
        node.call("umount", "--lazy", f"/proc/{pid}/{entry}", status=None)


def hold_unkillable(node, words, disk):
    """Node.hold for a command that leaves a process asleep on the `frozen` disk."""
    held = node.hold(words, "sh", "-c", f"(: >{disk}/file) & echo $!; exec cat")
    wait_until(lambda: waits_in(held.task, "rwsem"), "the write to block")
    return held
