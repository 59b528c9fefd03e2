"""Under a real Slurm, no step waits long for something that will not happen."""

import fcntl
import os
import signal

from harness import boots, kernel
from harness.paths import payload
from harness.slurm import PLUGIN, PLUGSTACK, only, wait_until
from harness.terminal import Terminal

pytestmark = boots("slurm")


@only("bare")
def test_the_plugin_continues_a_helper_that_is_stopped(slurm, node):
    job = slurm.submit("", "echo $$; read -r _; exit 7", hold=True)
    job.pid()
    with open(node.state_dir / f"jobs/{job.id}.1") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        job.open_gate()
        [helper] = wait_until(lambda: [
            pid for pid in kernel.pids() if kernel.awaits_file_lock(pid)
            and kernel.proc_file(pid, "cmdline").startswith("pinfold-slurm\0dismiss\0")],
            "its wait")
        assert kernel.proc_file(helper, "oom_score_adj") in ("-999\n", "-1000\n")
        os.kill(helper, signal.SIGSTOP)
    assert job.report()["exit"]["code"] == 7
    assert "did not answer" not in slurm.log()


@only("bare")
def test_a_launch_that_fails_after_its_admission_lets_go_of_its_terminal(slurm, node):
    """slurmstepd would wait five minutes for that, which is longer than the test does."""
    PLUGSTACK.write_text(f"{PLUGIN}\nrequired {payload('failing_plugin.so')}\n")
    terminal = Terminal(node, *"srun --pty true".split(), user=slurm.user, group=slurm.user)
    [report] = wait_until(node.reports, "its report")
    assert (report["outcome"], report["exit"]["code"]) == ("failed", 1)
    slurm.await_idle()
    terminal.program.ends(None)  # srun of Slurm 22.05 exits with 0 here
    assert "failing_plugin.so: task_post_fork() failed" in slurm.log()
