"""Slurm jobs whose batch step has the old plugin, while later steps and the epilog have the new."""

import re

from harness import MIB, SOURCE, alive, boots, cpus_of, id_set
from harness.slurm import PLUGSTACK, wait_until
from harness.upgrade import Inbox, exited, is_old, rogues

pytestmark = boots("slurm")


def follow_the_manual(node):
    section = (SOURCE / "docs/slurm.md").read_text().split("\n## Upgrade\n")[1].split("\n## ")[0]
    node.call("sh", "-ec", "".join(re.findall(r"```sh\n(.*?)```", section, re.S)))


def test_running_jobs_keep_their_limits_and_get_their_reports(slurm, node, prefix):
    node.configure(sample_interval="200ms")
    inbox = Inbox(node)
    job = slurm.submit("--mem 200M --job-name fold", """
        stray daemon lock </dev/null; read -r _
        srun sh -c 'stray daemon lock2 </dev/null; exec hold 50'; exit 3""", hold=True)
    greedy = slurm.submit("--mem 60M", "echo $$; read -r _; exec hold 200", hold=True)
    early = slurm.submit("--mem 60M", "srun hold; exit 0", hold=True)  # with an old step as well
    old_daemon = job.pid()
    greedy.pid()
    early.pid()
    name = f"{job.id}.1"
    monitor = node.progress(name)["monitor"][0]

    prefix.upgrade()
    PLUGSTACK.write_text(f"{PLUGSTACK.read_text().strip()} extra-interval=1s\n")
    follow_the_manual(node)
    assert is_old(monitor)
    (node.scratch / "gate-0").write_text("\n")
    _, new_daemon, task = map(int, job.lines(3))
    cpus = cpus_of(task)
    assert job.memory_limit(task) == 200 * MIB and cpus == cpus_of(old_daemon)
    wait_until(lambda: node.progress(name)["usage"]["memory"]["peak_held_bytes"] >= 50 * MIB,
               "the old monitor's sample")
    assert node.progress(name)["tasks"] == 2

    report = job.release()
    assert (report["user"], report["exit"]) == ("ada", exited(3))
    assert (id_set(report["grant"]["cpus"]), report["grant"]["memory_bytes"]) == (cpus, 200 * MIB)
    assert report["labels"]["name"] == "fold" and report.get("origin") is None
    assert 50 * MIB <= report["memory"]["peak_held_bytes"] < 200 * MIB
    assert rogues(report) == [old_daemon, new_daemon] and not any(map(alive, rogues(report)))
    # The old plugin has understood the reply.
    assert f"killed 1 leftover process: {old_daemon}" in job.err
    assert (job.ended()["ExitCode"], job.summary()["run_id"]) == ("3:0", report["run_id"])
    assert greedy.release()["exit"]["reason"] == "oom"
    assert early.release()["exit"] == exited(0) and "pinfold" not in early.err
    assert slurm.submit("", "exit 5").report()["exit"] == exited(5)
    inbox.await_all()
