"""Two releases that test/upgrade/run has staged, and /usr/local, where a guest installs them."""

import os
import subprocess
from pathlib import Path

from harness.kernel import wait_until
from harness.paths import BUILD
from harness.reports import delivered_in

STAGES = BUILD / "test/upgrade"
PREFIX = Path("/usr/local")
LIBRARY = PREFIX / "lib/libpinfold.so.1"


class Prefix:
    """It begins with the old release and nothing of the new one."""

    def __init__(self):
        assert Path("/.guest").is_dir(), "releases are installed in guests only"
        subprocess.run(["rm", "-rf", *PREFIX.glob("*/*pinfold*")], check=True)
        self._install("old")

    def upgrade(self):
        self._install("new")

    def remove_slurm_plugin(self):
        """The old library starts no job beside it, so a site that embeds that one has none."""
        subprocess.run(["rm", "-r", PREFIX / "lib/pinfold"], check=True)

    def _install(self, release):
        """As `make install` does: each file is a new one, and those of other releases stay."""
        stage = STAGES / release / "usr/local"
        parts = [stage / part for part in ("bin", "libexec", "lib")]
        subprocess.run(["cp", "-r", "--remove-destination", *parts, PREFIX], check=True)


def is_old(pid):
    """Whether the process runs a program that the upgrade has replaced."""
    return os.readlink(f"/proc/{pid}/exe").endswith(" (deleted)")


def rogues(report):
    return sorted(rogue["pid"] for rogue in report["rogues"]["processes"])


def exited(code):
    return {"code": code, "signal": None, "reason": "exited"}


class Inbox:
    """The directory that a node delivers its reports to."""

    def __init__(self, node):
        self.node = node
        self.directory = node.dir / "inbox"
        self.directory.mkdir()
        node.configure(delivery={"directory": self.directory})

    def run_ids(self):
        return {report["run_id"] for report in delivered_in(self.directory.iterdir())}

    def await_all(self):
        """Waits until it has every report of the spool, without anyone's help."""
        spooled = {report["run_id"] for report in self.node.reports()}
        assert spooled
        wait_until(lambda: self.run_ids() == spooled, "the delivery of every report")
