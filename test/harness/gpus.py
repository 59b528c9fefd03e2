"""GPUs for a node, played by the stand-in NVML library (test/nvml/stand_in.c)."""

import os
import shutil
import stat

from harness import kernel
from harness.paths import payload

GIB = 1 << 30

# Index and minor differ on purpose.
CARD_A = f"card GPU-a 1 {16 * GIB}"
CARD_B = f"card GPU-b 0 {16 * GIB}"

# Prints its host pid and waits for its input to end, in whatever PID namespace it runs.
HOLD = ["sh", "-c", "read -r pid _ </proc/self/stat; echo $pid; read -r _; exit 0"]
NEW_PIDS = ["unshare", "--pid", "--fork"]


def unmeasured(*cards):
    """The lines for cards whose driver gives no utilization."""
    return [line for card in cards
            for line in (card, "without ProcessUtilization", "without UtilizationRates")]


def helpers(command=""):
    """The pids of the live pinfold-devices: all, or those that "watch" a job or "stream"."""
    return [pid for pid in kernel.pids()
            if kernel.alive(pid) and kernel.proc_file(pid, "comm") == "pinfold-devices\n"
            and f"\0{command}" in kernel.proc_file(pid, "cmdline") + "\0"]


def device_file(node, major, minor, kind=stat.S_IFCHR):
    """A device file that everyone may open. With no driver behind it, that gives ENXIO."""
    path = node.dir / f"device-{kind:o}-{major}-{minor}"
    if not path.exists():
        os.mknod(path, kind, os.makedev(major, minor))
        path.chmod(0o666)
    return path


class Gpus:
    def __init__(self, node, *lines, **settings):
        self.node = node
        self.library = node.dir / "libnvidia-ml.so.1"
        shutil.copy(payload("libnvml.so"), self.library)
        self.play(*lines)
        node.configure(nvml_library=self.library, **({"sample_interval": "200ms"} | settings))

    def play(self, *lines):
        """Sets what the driver says from now on."""
        draft = self.node.dir / "draft"
        draft.write_text("".join(f"{line}\n" for line in lines))
        draft.rename(f"{self.library}.txt")

    def file(self, major, minor, kind=stat.S_IFCHR):
        return device_file(self.node, major, minor, kind)

    @staticmethod
    def opener(*files):
        """A command that prints, for each file, whether the fence lets it through."""
        return ["env", "LC_ALL=C", "sh", "-c", """for file; do case $( (: <"$file") 2>&1) in
                *"not permitted") echo EPERM;; ""|*"No such device"*) echo open;; *) echo odd;;
                esac; done""", "sh", *files]
