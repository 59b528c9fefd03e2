"""A stand-in for the system's log, at /dev/log."""

import contextlib
import os
import re
import socket
import struct
import threading
from typing import NamedTuple

from harness.kernel import wait_until

PATH = "/dev/log"
DAEMON = 3  # the facility
CREDENTIALS = struct.Struct("iII")


class Line(NamedTuple):
    pid: int  # of the sender, as the kernel gives it
    facility: int
    ident: str
    text: str


@contextlib.contextmanager
def stalled_syslog():
    """A log daemon whose queue is full, and that never reads."""
    with (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as daemon,
          socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender):
        daemon.bind(PATH)
        with contextlib.suppress(BlockingIOError):
            while True:
                sender.sendto(b"filler", socket.MSG_DONTWAIT, PATH)
        try:
            yield
        finally:
            os.unlink(PATH)


class Syslog:
    def __init__(self):
        self._received = []
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._socket.bind(PATH)
        os.chmod(PATH, 0o666)
        # The kernel queues only a few lines, and then refuses more.
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        while True:
            data, extras, _, _ = self._socket.recvmsg(1 << 16, socket.CMSG_SPACE(CREDENTIALS.size))
            if not data:
                return
            self._received.append((CREDENTIALS.unpack(extras[0][2])[0],
                                   data.decode(errors="replace")))

    def lines(self, *words):
        """Those so far that have all these words."""
        found = []
        for pid, raw in list(self._received):
            parts = re.fullmatch(r"<(\d+)>(?:\w{3} [ \d]\d [\d:]{8} )?([^ :[]+)(?:\[\d+])?: (.*)",
                                 raw, re.S)
            assert parts, f"{raw!r} is no line for syslog"
            if all(word in parts[3] for word in words):
                found.append(Line(pid, int(parts[1]) >> 3, parts[2], parts[3]))
        return found

    def await_line(self, *words, pid=None):
        """Waits for a line that has all these words, from the process `pid` if that is given."""
        return wait_until(lambda: [line for line in self.lines(*words) if pid in (None, line.pid)],
                          f"{words} in syslog")[0]

    def close(self):
        os.unlink(PATH)
        self._socket.shutdown(socket.SHUT_RD)
        self._reader.join()
        self._socket.close()
        print(*self._received, sep="\n")
