"""Which job a report is of, and which step has ended, under a real Slurm."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import alive, boots, kernel, long_on
from harness.reports import assert_origin
from harness.slurm import only, wait_until

pytestmark = boots("slurm")

SLURMCTLD_PORT = 6817


@only("bare")
def test_a_job_has_the_id_that_squeue_shows_and_its_attempt(slurm, node):
    job = slurm.submit("--open-mode append", "exec hold", hold=True)
    array = slurm.submit("--array 3-4", "exit $SLURM_ARRAY_TASK_ID")
    job.lines(1)
    slurm.scontrol(f"requeue {job.id}")
    wait_until(job.reports, "the first report")
    wait_until(lambda: job.show()["JobState"] == "PENDING", "the requeue")
    # Slurm refuses a credential from the second in which it revoked the last.
    slurm.scontrol(f"update job={job.id} starttime=now+3")
    job.lines(2)
    job.open_gate()
    wait_until(lambda: len(node.reports()) == 4, "all reports")

    first, second = job.reports()
    tasks = {r["exit"]["code"]: r for r in node.reports() if r["job"] != job.id}
    for report, shown, attempt in ((first, f"{job.id}", 1), (second, f"{job.id}", 2),
                                   (tasks[3], f"{array.id}_3", 1), (tasks[4], f"{array.id}_4", 1)):
        assert_origin(report, scheduler="slurm", cluster="test", id=shown, attempt=attempt,
                      host_count=1)


@contextlib.contextmanager
def stopped_slurmctld():
    pid = int(Path("/run/slurmctld.pid").read_text())
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def dismissal_that_awaits_slurmctld():
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    calls = {f"socket:[{row[9]}]" for row in rows if row[2].endswith(f":{SLURMCTLD_PORT:04X}")}
    for pid in kernel.pids():
        if "/pinfold-slurm-rpc\0" in kernel.proc_file(pid, "cmdline"):
            with contextlib.suppress(FileNotFoundError):
                if calls & {os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()}:
                    helper = int(kernel.stat_of(pid)[1])
                    if "pinfold-slurm\0dismiss\0" in kernel.proc_file(helper, "cmdline"):
                        return helper


@long_on("native")
def test_a_step_that_is_dismissed_again_is_counted_out_once(slurm, node):
    # Without a script every step speaks for the job, so its helper turns to slurmctld at the end.
    salloc = slurm.as_user("salloc --no-shell -n 2 -c 2").ends()
    job = slurm.job(int(re.search(r"Granted job allocation (\d+)", salloc.err)[1]))
    srun = f"srun --jobid {job.id} -n 1 -c 2 --exact"
    staying = slurm.as_user(f"{srun} hold", stdin=subprocess.PIPE)
    task = int(staying.lines()[0])
    leaving = slurm.as_user(f"{srun} sh -c", "stray daemon lock </dev/null; exec hold",
                            stdin=subprocess.PIPE)
    daemon = int(leaving.lines(2)[0])

    def books():
        progress = node.progress(f"{job.id}.1")
        return {key: progress.get(key) for key in ("tasks", "exit", "rogues")}

    assert books()["tasks"] == 2
    with stopped_slurmctld():
        leaving.stdin.close()
        helper = wait_until(dismissal_that_awaits_slurmctld, "the helper's call")
        command = [os.readlink(f"/proc/{helper}/exe"),
                   *kernel.proc_file(helper, "cmdline").split("\0")[1:-1]]
        once = books()
        os.kill(helper, signal.SIGKILL)  # the plugin then runs it again
    leaving.ends()
    repeated = books()
    node.call(*command, status=None)
    by_hand = books()
    assert alive(task) and not alive(daemon)

    staying.release()
    assert not books()["tasks"]
    slurm.as_user(f"scancel {job.id}").ends()
    report = job.report()
    assert report["exit"] == {"code": 0, "signal": None, "reason": "exited"}
    assert once["tasks"] == 1 and repeated == once and by_hand == once
    assert report["rogues"]["count"] == 1
