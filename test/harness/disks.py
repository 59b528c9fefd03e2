"""A guest's spare disk, and file systems that run out of room."""

import contextlib
import errno
import subprocess
import tempfile
from pathlib import Path

import pytest


def mount_spare_disk():
    subprocess.run(["modprobe", "-q", "crc32c_generic"])  # newer kernels need no such module
    subprocess.run("modprobe ext4 && mkfs.ext4 -q -O ^has_journal /dev/vda && "
                   "mkdir /run/disk && mount /dev/vda /run/disk && chmod 1777 /run/disk",
                   shell=True, check=True)
    return Path("/run/disk")


def move_to_small_volume(node, key):
    """Gives the node's `state_dir` or `spool_dir` a file system of its own, and returns that."""
    assert node.layout, "file systems are mounted in guests only"
    volume = Path(tempfile.mkdtemp(prefix="volume-", dir="/run"))
    node.call("mount", "-t", "tmpfs", "-o", "size=1m,mode=755", "small", volume)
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
