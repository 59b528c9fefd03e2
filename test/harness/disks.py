"""A guest's spare disk, and file systems that run out of room or hang."""

import contextlib
import errno
import fcntl
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.kernel import pids, proc_file, state_of, threads_of, waits_in

FIFREEZE, FITHAW = 0xC0045877, 0xC0045878


@functools.cache
def load_modules():
    subprocess.run(["modprobe", "-q", "crc32c_generic"])  # newer kernels need no such module
    subprocess.run("modprobe -a ext4 loop".split(), check=True)


def mount_spare_disk():
    load_modules()
    subprocess.run("mkfs.ext4 -q -O ^has_journal /dev/vda && "
                   "mkdir /run/disk && mount /dev/vda /run/disk && chmod 1777 /run/disk",
                   shell=True, check=True)
    return Path("/run/disk")


def move_to_small_volume(node, key):
    """Gives the node's `state_dir` or `spool_dir` a file system of its own, and returns that."""
    assert node.layout, "file systems are mounted in guests only"
    volume = Path(tempfile.mkdtemp(prefix="volume-", dir="/run"))
    node.call("mount", "-t", "tmpfs", "-o", "size=1m,mode=755", "small", volume)
    return move_to(volume, node, key)


def move_to(volume, node, key):
    setattr(node, key, volume / key)
    node.configure(**{key: volume / key})
    return volume


@contextlib.contextmanager
def full(directory):
    with open(directory / "filler", "wb", buffering=0) as filler:
        with pytest.raises(OSError) as failure:
            while True:
                filler.write(bytes(1 << 20))
    assert failure.value.errno == errno.ENOSPC
    try:
        yield "No space left on device"
    finally:
        (directory / "filler").unlink()


def make_ext4_volume(size="16M"):
    """An empty file system that can be frozen, which tmpfs cannot. It lasts as the guest does."""
    assert Path("/.guest").is_dir(), "file systems are mounted in guests only"
    load_modules()
    volume = Path(tempfile.mkdtemp(prefix="volume-", dir="/run"))
    subprocess.run(["sh", "-c", 'mkfs.ext4 -q -O ^has_journal "$0.img" "$1" >/dev/null && '
                    'mount -o loop "$0.img" "$0"', volume, size], check=True)
    return volume


def freezable(node, key, size="16M"):
    """Gives the node's `state_dir` or `spool_dir` an ext4 volume of its own, and returns that."""
    return move_to(make_ext4_volume(size), node, key)


@contextlib.contextmanager
def frozen(volume):
    """As after fsfreeze: each write to the volume waits, and not even SIGKILL ends that wait."""
    directory = os.open(volume, os.O_RDONLY)
    try:
        fcntl.ioctl(directory, FIFREEZE)
        try:
            yield
        finally:
            fcntl.ioctl(directory, FITHAW)
    finally:
        os.close(directory)


def awaits_thaw(pid):
    """Whether one of its threads waits for a frozen file system."""
    return any(waits_in(thread, "percpu_") for thread in threads_of(pid))


def stuck_writers():
    """The children that Pinfold has left work on a disk to, and that wait there."""
    return [pid for pid in pids()
            if proc_file(pid, "comm") == "pinfold-disk\n" and state_of(pid) == "D"]
