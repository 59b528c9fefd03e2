"""Jobs that the old commands started, and the new ones carry on."""

import json
import os
import signal

from harness import MIB, NUMA, alive, boots, cpus_of, id_set, kernel, wait_until
from harness.agent import Agent
from harness.gpus import CARD_A, CARD_B, GIB, HOLD, Gpus
from harness.upgrade import Inbox, exited, is_old, rogues

pytestmark = boots(*NUMA)

# Prints a daemon's pid, and exits with the status $0 at the end of its input.
LEAVES_DAEMON = ["sh", "-c", "stray daemon lock$$ </dev/null; read -r _; exit $0"]


def test_old_and_new_tasks_share_a_job_that_the_old_monitor_samples(node, prefix, user):
    node.configure(sample_interval="200ms")
    inbox = Inbox(node)
    run_id = node.start("1.1", f"--user {user} --cores 1 --mem 100M --label name=fold")
    node.start("2.1", "--mem 30M")
    old = node.hold("join --job 1.1", *LEAVES_DAEMON, 0)
    monitor, cpus = node.progress("1.1")["monitor"][0], cpus_of(old.task)

    prefix.upgrade()
    assert is_old(monitor) and is_old(old.pid)
    node.pinfold("gc")
    assert {job["state"] for job in node.ps().values()} == {"running"}
    new = node.hold(f"join --job 1.1 --run-id {run_id}", *LEAVES_DAEMON, 3)
    large = node.hold("join --job 1.1", "hold", 50)
    assert cpus_of(new.task) == cpus
    wait_until(lambda: node.progress("1.1")["usage"]["memory"]["peak_held_bytes"] >= 50 * MIB,
               "the old monitor's sample")
    assert node.progress("1.1")["monitor"][0] == monitor
    # Old and new code take turns at the journal, and neither may lose the other's tasks.
    for left, (task, status) in zip((2, 1, 0), ((large, 0), (old, 0), (new, 3))):
        task.release(status)
        assert node.progress("1.1").get("tasks", 0) == left
    other = node.run("--cores 1", "true").report
    assert not id_set(other["grant"]["cpus"]) & cpus
    node.pinfold("join --job 2.1 -- hold 60", status=137)

    report, greedy = node.finish("1.1"), node.finish("2.1")
    assert (report["run_id"], report["user"], report["exit"]) == (run_id, user, exited(3))
    assert (id_set(report["grant"]["cpus"]), report["grant"]["memory_bytes"]) == (cpus, 100 * MIB)
    assert report["labels"] == {"name": "fold"} and report.get("origin") is None
    assert 50 * MIB <= report["memory"]["peak_held_bytes"] < 100 * MIB
    assert rogues(report) == [old.task, new.task] and not any(map(alive, rogues(report)))
    assert (greedy["exit"]["reason"], greedy["memory"]["oom_kills"]) == ("oom", 1)
    assert "Job 1.1 exited with status 3" in node.pinfold("report --job 1").out
    inbox.await_all()


def test_an_old_run_ends_by_itself_and_the_new_agent_finishes_a_lost_one(node, prefix):
    node.configure(delivery={"hook": ["/bin/sh", "-c", f"cat >>{node.scratch}/taken"]})
    agent = Agent(node)
    living = node.hold("run --job 1 --mem 50M", *LEAVES_DAEMON, 4)
    lost = node.hold("run --job 2")

    def taken():
        path = node.scratch / "taken"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]
                ] if path.exists() else []

    prefix.upgrade()
    agent.process.terminate()
    agent.process.ends()
    assert is_old(living.pid)
    living.release(4)
    wait_until(taken, "the delivery that the old supervisor began")
    os.kill(lost.pid, signal.SIGKILL)
    lost.ends(-signal.SIGKILL)
    Agent(node)
    wait_until(lambda: len(taken()) == 2, "the lost job's report")

    first, second = node.reports()
    assert taken() == [first, second]
    assert (first["exit"], rogues(first)) == (exited(4), [living.task])
    assert (second["exit"]["reason"], rogues(second)) == ("lost", [lost.task])
    assert first.get("origin") is None and second.get("origin") is None


def test_gpu_jobs_keep_their_cards_and_their_figures(node, prefix):
    gpus = Gpus(node, CARD_A, CARD_B)

    def await_peak(job, size):
        wait_until(lambda: [device["peak_memory_bytes"] for device in node.ps()[job]["devices"]]
                   == [size], f"a sample of job {job}")

    node.start("1.1", "--gpus 1")
    node.start("2.1", "--gpus 1")  # its first task comes after the upgrade
    old = node.hold("join --job 1.1", *HOLD)
    gpus.play(CARD_A, f"compute {old.task} {3 * GIB}", CARD_B)
    await_peak("1.1", 3 * GIB)

    prefix.upgrade()
    node.refuses("run --gpus 1 -- true")
    new = node.hold("join --job 2.1", *HOLD)
    gpus.play(CARD_A, f"compute {old.task} {GIB}", CARD_B, f"compute {new.task} {2 * GIB}")
    await_peak("2.1", 2 * GIB)
    opened = node.pinfold("join --job 1.1 --", *gpus.opener(gpus.file(195, 1), gpus.file(195, 0)))
    assert opened.out.split() == ["open", "EPERM"]
    assert "\0CUDA_VISIBLE_DEVICES=GPU-b\0" in "\0" + kernel.proc_file(new.task, "environ")

    for job, task, card, peak in ("1.1", old, "GPU-a", 3 * GIB), ("2.1", new, "GPU-b", 2 * GIB):
        task.release()
        report = node.finish(job)
        [device] = report["devices"]
        assert (report["exit"], report["grant"]["devices"]) == (exited(0), [card])
        assert (device["id"], device["peak_memory_bytes"]) == (card, peak)
        assert [process["pid"] for process in device["processes"]] == [task.task]
