"""A real sshd with pam_pinfold.so, and what every kind of job must show with it."""

import functools
import re
import subprocess
from pathlib import Path

from harness import MIB, alive, kernel, pair
from harness.paths import BUILD, SOURCE

STACK = Path("/etc/pam.d/sshd")
UP = SOURCE / "test/cluster/sshd-up", BUILD / "test/packages"
PATH = f"PATH={BUILD}/test/bin:/usr/bin:/bin"
REFUSED = 254  # sshd's status for a session that PAM has not opened
# Open MPI is kept from seeing the scheduler, so that it launches by ssh.
MPIRUN = (f"env -i {PATH} HOME=/tmp mpirun --mca plm rsh --mca plm_rsh_agent ssh --mca pml ob1 "
          "--mca btl self,tcp --mca btl_tcp_if_include eth0 --bind-to none --host node1,node2:2 "
          f"{BUILD}/test/bin/ranks 10:500 50:3000 70:2000")


def pam_line(config, options=""):
    """As the manual has it."""
    control = re.search(r"session \[.*\]", (SOURCE / "docs/ssh.md").read_text())[0]
    return f"{control} {BUILD}/pam_pinfold.so config={config} {options}\n"


@functools.cache
def start_sshd():
    subprocess.run(UP, check=True)


def start_sshd_on_node2(config, options=""):
    """node1 only needs the keys."""
    start_sshd()
    if not pair.on("node2", "pidof", "sshd", status=None):
        pair.on("node2", *UP)
    pair.on("node2", "sh", "-c", f'printf %s "$0" | cat {STACK}.plain - >{STACK}',
            pam_line(config, options))


class Sshd:
    def __init__(self, node, options=""):
        self.node = node
        self._clients = []
        self.configure(options)

    def configure(self, options):
        STACK.write_text(Path(f"{STACK}.plain").read_text() + pam_line(self.node.config, options))

    def close(self):
        """systemd clears up after a user's last session, with processes that are not Pinfold's."""
        for client in self._clients:
            client.kill()
        if self.node.boot.systemd:
            kernel.wait_until(lambda: not self.node.call(
                "systemctl", "list-units", "--no-legend", "session-*", "user-runtime-dir@*",
                "--state=active,activating,deactivating").out, "the last logout")

    def start(self, user, script, **options):
        """The client is root's, and in no job."""
        client = self.node.background("ssh", f"{user}@localhost", f"{PATH}; {script}", **options)
        self._clients.append(client)
        return client

    def call(self, user, script, status=0):
        return self.start(user, script).ends(status)

    def hold(self, user, script="hold"):
        """A session that has printed its `task`, a pid, and runs until `release()`."""
        session = self.start(user, script, stdin=subprocess.PIPE)
        session.task = int(session.lines()[0])
        return session


def environment_of(pid):
    return dict(entry.split("=", 1) for entry in kernel.proc_file(pid, "environ").split("\0")[:-1])


def check_session_joins(sshd, job, task, end):
    """ada's job has a limit of 100 MiB and a private /tmp with the file `mark`. `task` is one of
    its processes, and `end` ends it and returns its report. The line has `jobs-only`."""
    session = sshd.hold("ada", "test -e /tmp/mark && exec hold 20")
    assert not Path("/tmp/mark").exists()
    variables = environment_of(session.task)
    assert variables["PINFOLD_JOB"] == job
    assert kernel.cpus_of(session.task) == kernel.cpus_of(task)
    assert kernel.cgroup_of(session.task, "memory").endswith("/sessions")
    assert sshd.call("ada", "hold 300 </dev/null; echo $?").out == "137\n"

    refused = sshd.call("bob", "echo inside", REFUSED)
    assert "you have no job on node1" in refused.out + refused.err and "inside" not in refused.out

    assert alive(session.task)
    report = end()
    session.ends(255)
    assert not alive(session.task)
    assert session.task in [rogue["pid"] for rogue in report["rogues"]["processes"]]
    assert report["memory"]["oom_kills"] == 1 and report["memory"]["peak_bytes"] > 90 * MIB
    assert "moved_out" not in report
    return variables


def check_ranks_are_accounted(ranks, reports):
    """For the output of MPIRUN, and the reports of node1 and node2."""
    assert [rank["host"] for rank in sorted(ranks, key=lambda rank: rank["rank"])] == [
        "node1", "node2", "node2"]
    for report in reports:
        held, used = (sum(rank[figure] for rank in ranks if rank["host"] == report["host"])
                      for figure in ("held_bytes", "cpu_seconds"))
        print(f"the ranks on {report['host']} held {held} and used {used}: {report}")
        assert held - MIB <= report["memory"]["peak_held_bytes"] <= held + 50 * MIB
        assert used <= sum(report["cpu"].values())
        assert report["grant"]["memory_bytes"] and not report["unenforced"]
