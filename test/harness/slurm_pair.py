"""A real Slurm on two machines, with slurmdbd. Each node has one Pinfold for all the tests."""

import re
import subprocess
from pathlib import Path

from harness import pair
from harness.node import Process
from harness.paths import BUILD, SOURCE
from harness.reports import delivered_in
from harness.slurm import LOGS, accounts, ours_in, wait_until

NODES = "node1", "node2"
CONFIG = pair.SHARED / "pinfold.toml"
DELIVERED = pair.SHARED / "delivered"
WORK = pair.SHARED / "work"
PLUGIN = f"required {BUILD}/spank_pinfold.so config={CONFIG}"
ENV = {"PATH": f"{BUILD}:{BUILD}/test/bin:/usr/bin:/bin:/usr/sbin", "PINFOLD_CONFIG": str(CONFIG),
       "HOME": "/tmp"}


class Cluster:
    def __init__(self, user):
        self.user = user
        for directory in DELIVERED, WORK:
            directory.mkdir(exist_ok=True)
        WORK.chmod(0o777)
        self.configure()
        self._prepare_node2()
        self._settings = None
        self._first_job = 0

    def _prepare_node2(self):
        pair.on("node2", "sh", "-c", """
            for file in passwd group; do on node1 cat /etc/$file >/etc/$file; done
            chmod o+rx "$@" """, "-", SOURCE, *SOURCE.parents)
        pair.on("node2", SOURCE / "scripts/setup-cgroups")

    def configure(self, more=""):
        CONFIG.write_text(f'state_dir = "/disk/state"\nspool_dir = "/disk/spool"\n{more}\n'
                          f'[delivery]\ndirectory = "{DELIVERED}"\n')

    def bring_up(self, *conf, plugin, mode="native"):
        """Starts Slurm anew, unless it runs with these lines of slurm.conf and plugstack.conf."""
        settings = [SOURCE / "test/cluster/slurm-up", mode, "--pair", "--accounting",
                    "--plugin", plugin, *[word for line in conf for word in ("--conf", line)]]
        if settings == self._settings:
            return
        # A new slurmctld would count its jobs from 1 again.
        self._first_job += 1000
        subprocess.run([*settings, "--conf", f"FirstJobId={self._first_job}"], check=True)
        self._settings = settings

    def bring_back_node2(self):
        pair.restore_power()
        self._prepare_node2()
        self.call("scontrol update nodename=node2 state=resume")
        pair.on("node2", *self._settings)

    def start(self, words, *more, **options):
        return Process([*words.split(), *more], env=ENV, cwd=WORK, **options)

    def call(self, words, *more, status=0):
        return self.start(words, *more).ends(status).out

    def as_user(self, words, *more, status=0):
        return self.start(words, *more, user=self.user, group=self.user).ends(status)

    def submit(self, options, script):
        path = WORK / "script"
        path.write_text(f"#!/bin/sh\n{script}\n")
        return int(self.as_user(f"sbatch --parsable --open-mode append {options}", path).out)

    def allocate(self, options, *command, status=0):
        salloc = self.as_user(f"salloc {options}", *command, status=status)
        return int(re.search(r"Granted job allocation (\d+)", salloc.err)[1])

    def output(self, job, lines=0):
        """Waits until it has so many lines."""
        def read():
            path = Path(WORK, f"slurm-{job}.out")
            text = path.read_text() if path.exists() else ""
            return text.count("\n") >= lines and [text]
        return wait_until(read, f"output from job {job}")[0]

    def reports(self):
        return delivered_in(DELIVERED.glob("*.jsonl"))

    def await_reports(self, job, count=2):
        """Those that were delivered, by their start and then by node."""
        def delivered():
            found = [report for report in self.reports() if report["job"] == job]
            return len(found) >= count and found
        found = wait_until(delivered, f"{count} reports of job {job}")
        assert len(found) == count
        return sorted(found, key=lambda r: (r["origin"]["attempt"], r["host"]))

    def await_idle(self):
        wait_until(lambda: not self.call("squeue -h"), "the last job's end")

    def page(self, job):
        return self.call(f"pinfold report --job {job}", DELIVERED)

    def publish(self, options=""):
        """Until no job waits."""
        wait_until(lambda: self.start(f"pinfold publish --once --delay 0 {options}")
                   .ends(None).returncode == 0, "every job to be published")

    def summaries(self, job):
        """From sacct, for each run and component."""
        return [ours_in(comment) for [comment] in accounts(job, "AdminComment")]

    def close(self):
        """Checks that no node has anything left of a job."""
        self.call(f"scancel --user {self.user}")
        self.await_idle()
        for node in NODES:
            print(pair.on(node, "sh", "-c", "cat $0; : >$0", LOGS / "slurmd.log"))
            left = pair.on(node, "find", "/disk/state", "-maxdepth", 2, "-name", "[0-9]*")
            assert not left, f"{node} has {left}"
        wait_until(lambda: not re.search("completing|[*]", self.call("sinfo -h -o %T")),
                   "the nodes")
        # The backfill scheduler, which starts heterogeneous jobs, leaves idle nodes marked.
        states = set(self.call("sinfo -h -o %T").split())
        assert states <= {"idle", "planned"}, states
