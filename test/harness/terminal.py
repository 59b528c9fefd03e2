"""A terminal at which a test sits as a user would."""

import contextlib
import os
import re

from harness.kernel import wait_until


class Terminal:
    def __init__(self, node, *argv, **options):
        self.master, slave = os.openpty()
        os.set_blocking(self.master, False)
        self.unread = ""
        self.program = node.background(*argv, stdin=slave, stdout=slave, stderr=slave, **options)
        os.close(slave)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        def look():
            with contextlib.suppress(BlockingIOError):
                self.unread += os.read(self.master, 4096).decode()
            return re.search(pattern, self.unread)
        match = wait_until(look, f"{pattern!r} on the terminal")
        self.unread = self.unread[match.end():]
        return match
