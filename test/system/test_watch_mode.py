"""mode = "watch": jobs are measured and nothing else. test/cluster has it under each scheduler."""

import json
import os
import signal

import pytest

from harness import MIB, NUMA, alive, boots, cgroup_of, cpus_of, kernel, wait_until
from harness.gpus import CARD_A, CARD_B, GIB, HOLD, Gpus
from harness.reports import jsonl, made_up

pytestmark = boots(*NUMA)


@pytest.fixture
def node(node):
    node.configure(mode="watch", sample_interval="100ms")
    return node


@boots(*NUMA, "hybrid")
def test_a_job_far_over_its_request_is_untouched_and_its_report_says_what_would_have_happened(node):
    node.configure(private=["tmp"], oom_kills="job", freeze_quarantine=True)
    job = node.hold("run --cores 1 --mem 20M --pids 2 --time 0.1", "sh", "-c",
                    "sleep 999 & echo $! >daemon; hold 80; exit 0")
    assert cpus_of(job.task) == cpus_of(os.getpid())
    assert os.readlink(f"/proc/{job.task}/ns/mnt") == os.readlink("/proc/self/ns/mnt")
    kernel.await_wakeups(job.pid)
    assert "enforcing would have killed it at its memory limit" in job.release().err

    daemon = int((node.scratch / "daemon").read_text())
    wait_until(lambda: kernel.state_of(daemon) == "S", "the daemon to rest")
    assert cgroup_of(daemon, "memory") == "/pinfold/released"
    os.kill(daemon, signal.SIGKILL)
    report = node.report()
    assert report["watch"] == {"effects": ["oom_kill", "timeout", "pids_limit", "rogue_kill"]}
    assert report["exit"] == {"code": 0, "signal": None, "reason": "exited"}
    assert (report["grant"]["mode"], report["grant"]["memory_bytes"]) == ("watch", 20 * MIB)
    assert report["unenforced"] == ["cpus", "memory", "pids"]
    assert [rogue["pid"] for rogue in report["rogues"]["processes"]] == [daemon]


def test_a_job_within_its_request_would_have_met_nothing(node, disk):
    done = node.run("--cores 1 --mem 30M", "dd", "if=/dev/zero", f"of={disk}/cached", "bs=1M",
                    "count=80")
    (disk / "cached").unlink()
    assert done.report["watch"] == {"effects": []}


def test_a_spike_between_samples_is_not_overlooked(node):
    if not node.has_exact_peak:
        pytest.skip("this kernel keeps no peak")
    node.start("7.1", "--mem 20M")
    monitor = node.progress("7.1")["monitor"][0]
    wait_until(lambda: kernel.state_of(monitor) == "S", "the monitor to rest")
    node.call("flock", node.state_dir / "jobs/7.1", "kill", "-STOP", monitor)
    node.pinfold("join --job 7 -- hold 80")
    assert node.finish("7.1")["watch"] == {"effects": ["possible_oom_kill"]}


def test_a_watched_job_is_neither_squeezed_by_others_nor_refused(node):
    shared = node.hold("run --job 1")
    whole = node.hold("run --job 2 --cores 3")
    assert cpus_of(shared.task) == cpus_of(os.getpid())
    report = node.run("--cores 3", "true").report
    assert report["watch"]["effects"] == ["refusal"] and "cores" in report["watch"]["refusal"]
    whole.release()
    shared.release()


def test_no_gpu_is_fenced_or_hidden_and_no_share_kills(node):
    gpus = Gpus(node, CARD_A, CARD_B, over_share="kill")
    files = gpus.file(195, 0), gpus.file(195, 1)
    assert node.run("--gpus 1", *gpus.opener(*files)).out == "open\nopen\n"
    job = node.hold("run --job 7 --gpu-mem 1G", *HOLD)
    assert "CUDA_VISIBLE_DEVICES" not in kernel.proc_file(job.task, "environ")
    [card] = node.ps()["7.1"]["grant"]["devices"]
    use = f"compute {job.task} {2 * GIB}"
    gpus.play(*([CARD_A, use, CARD_B] if card == "GPU-a" else [CARD_A, CARD_B, use]))
    wait_until(lambda: node.ps()["7.1"]["devices"][0]["over_share"], "a sample")
    kernel.await_wakeups(job.pid)
    job.release()
    assert node.reports()[-1]["watch"] == {"effects": ["gpu_limit"]}


def test_a_job_outlives_its_killed_supervisor(node):
    job = node.hold("run --mem 50M")
    job.kill()
    job.wait()
    node.pinfold("gc")
    assert alive(job.task) and node.report()["exit"]["reason"] == "lost"
    job.stdin.close()


@boots("host")
def test_the_command_runs_although_pinfold_cannot(node):
    node.configure(state_dir="/proc/no-such-place")
    done = node.pinfold("run -- sh -c", "grep SigBlk /proc/self/status; exit 3", status=3)
    assert "the command runs without a job" in done.err and "/proc/no-such-place" in done.err
    assert int(done.out.split()[1], 16) == 0


@boots("host")
def test_one_command_sums_up_who_would_have_been_hit(node):
    reports = node.scratch / "reports.jsonl"
    reports.write_bytes(jsonl(
        made_up(1, watch={"effects": ["oom_kill", "rogue_kill"]}),
        made_up(2, watch={"effects": []}),
        made_up(3, user="bob", watch={"effects": ["rogue_kill", "of a later release"]}),
        made_up(4, user="bob", watch={"effects": ["cpu_limit"]}),
        made_up(5, user="carol", watch={"effects": []}),
        made_up(6, user="dave")))
    headline, effects, users, jobs = (
        [line.split() for line in part.splitlines()]
        for part in node.pinfold("report --watched", reports).out.split("\n\n"))
    assert " ".join(*headline) == (
        "Of 5 reports from watch mode, 3 would have been hit by enforcing.")
    assert [row[:2] for row in effects[1:]] == [["oom_kill", "1"], ["cpu_limit", "1"],
                                                ["rogue_kill", "2"]]
    assert [row[:3] for row in users[1:]] == [["bob", "2", "2"], ["ada", "2", "1"]]
    assert [row[0] for row in jobs[1:]] == ["1.1", "3.1", "4.1"]
    lines = node.pinfold("report --watched --user bob --json", reports).out.splitlines()
    assert [json.loads(line)["job"] for line in lines] == [3, 4]
    assert "would have killed it at its memory limit" in node.pinfold("report --job 1", reports).out
    assert "None of these" in node.pinfold("report --watched --user dave", reports).out
