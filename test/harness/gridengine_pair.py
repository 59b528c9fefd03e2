"""A Grid Engine cell on two machines. node1 has the qmaster and one slot, and node2 has two."""

import shlex
import tempfile
from pathlib import Path

from harness import pair
from harness.gridengine import (ENV, OCS, PE, PREFIX, PROGRAMS, ROOT, SPOOL, UNIT, Cell, Grid, call,
                                edited, load, set_queue, wait_until)
from harness.paths import BUILD, SOURCE
from harness.reports import delivered_in

DELIVERED = pair.SHARED / "delivered"
CONFIG = "/disk/pinfold.toml"  # node2's
# Its tasks have lines of their own in qacct, and those of "summed" are added to the master task's.
SEPARATE, SUMMED = "smp", "summed"

# With huge pages each thread's stack counts as 2 MiB, and sge_shepherd alone as 25 to 35.
SMALL_PAGES = "echo never >/sys/kernel/mm/transparent_hugepage/enabled"
NODE2_SETTINGS = f"""state_dir = "/disk/state"
spool_dir = "/disk/spool"
delivery = {{directory = "{DELIVERED}"}}
"""
NODE2_UNIT = UNIT.format(" ".join(f"{name}={value}" for name, value in ENV.items()) +
                         f" PINFOLD_CONFIG={CONFIG}", PROGRAMS / "sge_execd")
# It runs after each boot of node2. Pinfold's files and execd's spool outlive a power cut.
NODE2_UP = f"""
    chmod o+rx {shlex.join(map(str, [SOURCE, *SOURCE.parents]))}
    {SMALL_PAGES}
    echo ada:x:4100:4100::/home/ada:/bin/sh >>/etc/passwd
    echo ada:x:4100: >>/etc/group
    install -d -o ada /home/ada
    printf %s {shlex.quote(NODE2_SETTINGS)} >{CONFIG}
    install {BUILD}/pinfold-shepherd {PREFIX}/bin
    ln -s {BUILD}/pinfold {PREFIX}/bin
    mkdir -p {PREFIX}/libexec
    ln -s {BUILD} {PREFIX}/libexec/pinfold
    {SOURCE}/scripts/setup-cgroups
    install -d -o sgeadmin -g sgeadmin /disk/gridengine /disk/gridengine/execd
    mount --bind /disk/gridengine {SPOOL}
    echo node1 >{ROOT}/default/common/act_qmaster
    printf %s {shlex.quote(NODE2_UNIT)} >/run/systemd/system/execd.service
    systemctl start execd"""


class PairCell(Cell):
    def __init__(self, boot):
        assert not OCS, "two machines run only Debian's Grid Engine; unset SGE_ROOT"
        super().__init__(boot)
        call("sh -c", SMALL_PAGES)
        DELIVERED.mkdir()
        load("-Ap", edited(PE, pe_name=SUMMED, accounting_summary="TRUE"))
        call("qconf -ah node2")
        call("qconf -as node2")
        self.start_node2()
        set_queue(hostlist="node1 node2", slots="1,[node2=2]", pe_list=f"{SEPARATE} {SUMMED}")
        call("qconf -mattr exechost complex_values mem=8G node2")

    def _connect(self):
        """The machines have their network already."""

    def start_node2(self):
        pair.on("node2", "sh", "-ec", NODE2_UP)
        wait_until(lambda: "mem_total=" in call("qconf -se node2", check=False),
                   "a load report from node2", pause=1)


class PairGrid(Grid):
    """Jobs start in a directory that both machines have, and both deliver their reports."""

    def __init__(self, cell, node):
        super().__init__(cell, node)
        node.scratch = Path(tempfile.mkdtemp(prefix="jobs-", dir=pair.SHARED))
        node.scratch.chmod(0o777)
        node.configure(delivery={"directory": DELIVERED})

    def spread(self, options, script, pe=SEPARATE):
        """Submits a job with all three slots, whose script runs on node1."""
        return self.submit(f"-pe {pe} 3 -masterq all.q@node1 {options}", f"umask 0\n{script}")

    def await_file(self, name):
        wait_until((self.node.scratch / name).exists, f"a job to make {name}", pause=0.2)

    def delivered(self, job, host, count=1):
        """Waits for so many reports of the job from this host."""
        def found():
            reports = delivered_in(sorted(DELIVERED.glob(f"{host}.*.jsonl")))
            runs = {r["run_id"]: r for r in reports if r["job"] == job.number}
            return list(runs.values()) if len(runs) >= count else None
        return wait_until(found, f"the report from {host}", pause=0.5)

    def page(self, job):
        """What `pinfold report --job` makes of the delivered reports."""
        text = self.node.pinfold(f"report --job {job.number}", DELIVERED).out
        print(text)
        return text

    def pinfold_on_node2(self, *words):
        return pair.on("node2", "env", f"PINFOLD_CONFIG={CONFIG}", BUILD / "pinfold", *words)

    def close(self):
        """Also fails if a job is left on node2."""
        print(pair.on("node2", "sh", "-c", f"grep -v using {SPOOL}/execd/node2/messages | tail; "
                      "journalctl -n 200 | grep pinfold | tail"))
        for job in self.jobs:
            print(job.output(), job.output("e"))
        super().close()
        wait_until(lambda: not self.pinfold_on_node2("ps", "--json"), "node2's jobs to go", pause=1)
