"""What only Open Cluster Scheduler has. These tests exist where SGE_ROOT names one."""

import json
import os
import signal
import time

import pytest

from harness import MIB, boots, kernel
from harness.gpus import CARD_A, CARD_B, Gpus
from harness.gridengine import (ACCOUNTING, ENV, EXECD_PARAMS, OCS, OCS_91, PE, V1, V2, WAIT, call,
                                config_link, edited, follow_manual, load, set_host, set_queue,
                                wait_until)
from harness.node import Node

__test__ = OCS
pytestmark = boots(V1)

SHOW = 'echo "[$CUDA_VISIBLE_DEVICES]"'


@pytest.fixture
def far(grid, node):
    """The Pinfold of node2. It has 2 slots and node1 has 3, and each has a resource map `card`."""
    (node.dir / "node2").mkdir()
    far = Node(node.boot, node.dir / "node2")
    far.root = "/pinfold2"
    far.configure(cgroup_root=far.root)
    config_link("node2").symlink_to(far.config)
    grid.cell.add_host()
    load("-Mc", call("qconf -sc") + "card card RSMAP <= YES HOST 0 0\n")
    set_host("node1", complex_values="slots=16,gpu=2,mem=8G,card=2(gpu0 gpu1)")
    set_host("node2", complex_values="slots=2,mem=8G,card=1(GPU-b)")
    set_queue(hostlist="node1 node2", slots=3)
    for host in node, far:
        Gpus(host, CARD_A, CARD_B, gridengine={"gpu_complex": "card", "memory_complexes": ["mem"]})
    yield far
    grid.drain()  # a job with a task on a host that is down would never go
    set_queue(hostlist="node1", slots=16)
    set_host("node1", complex_values="slots=16,gpu=2,mem=8G")
    call("qconf -ke node2")
    config_link("node2").unlink()
    wait_until(lambda: len(call("pidof sge_execd").split()) == 1, "node2's execd to end", pause=1)


def findings(node):
    done = node.pinfold("doctor --json gridengine", env=ENV, status=None)
    return "\n".join(f"{f['level']}: {f['message']}; {f['remedy']}"
                     for f in map(json.loads, done.out.splitlines()))


def test_each_host_gives_the_cards_and_memory_that_the_qmaster_granted_there(grid, node, far):
    here = "-q all.q@node1"
    holder = grid.submit(f"{here} -l card=1", f"{SHOW}; read -r _; exit 0", hold=True)
    assert holder.lines() == ["[GPU-a]"]
    forger = grid.submit(f"{here} -v SGE_HGR_card=gpu0", SHOW)
    second = grid.submit(f"{here} -t 2 -l card=1 -v SGE_HGR_card=gpu0", SHOW)
    assert forger.lines() == ["[]"] and forger.report()["grant"]["devices"] == []
    assert second.report()["grant"]["devices"] == ["GPU-b"]
    holder.release()

    job = grid.submit(f"-pe smp 5 -l card=1 -scope master {here} -l mem=200M "
                      "-scope slave -l mem=60M",
                      f"{SHOW}; qrsh -inherit -nostdin node2 printenv CUDA_VISIBLE_DEVICES")
    assert job.lines(2) == ["[GPU-a]", "GPU-b"]
    job.records(2)
    [report] = wait_until(far.reports, "node2's report")
    # The master task takes no slot of this parallel environment.
    assert job.report()["grant"]["memory_bytes"] == (200 + 3 * 60) * MIB
    assert report["grant"]["memory_bytes"] == 2 * 60 * MIB

    assert "ok: the resource map card names 2 of this host's 2 GPUs" in findings(node)
    set_host("node1", complex_values="slots=16,mem=8G,card=3(0-2)")
    assert "failure: the resource map card has '2', which is no GPU of this host" in findings(node)


def test_a_limit_is_multiplied_by_the_slots_once_whoever_does_it(grid):
    load("-Ap", edited(PE, pe_name="forks", master_forks_slaves="TRUE"))
    set_queue(pe_list="smp forks")
    jobs = [grid.submit(options, "true") for options in
            ("-pe forks 3 -l h_rss=40M", "-pe smp 3 -l h_rss=40M", "-pe smp 3 -l h_rss=40.000M")]
    assert [job.report()["grant"]["memory_bytes"] for job in jobs] == [120 * MIB] * 3


def test_a_job_whose_shepherd_is_killed_has_its_times_and_figures(grid):
    began = time.time()
    job = grid.submit("-r n", WAIT, hold=True)
    os.kill(int(kernel.stat_of(int(job.lines()[0]))[1]), signal.SIGKILL)
    assert job.ending() == (100, 137)
    record = json.loads(ACCOUNTING.read_text().splitlines()[-1])
    assert began <= record["start_time"] / 1e6 <= record["end_time"] / 1e6 <= time.time()


if OCS_91:
    @boots(V2)
    def test_systemd_scopes_are_found_by_the_doctor_and_refused_by_the_shepherd(grid, node):
        grid.cell.configure(execd_params="ENABLE_ADDGRP_KILL=false")
        try:
            assert "failure: this release moves each job to a systemd scope" in findings(node)
            job = grid.submit("", "echo ran")
            wait_until(grid.queue_errors, "the queue's error", pause=1)
            assert "ENABLE_SYSTEMD=false" in job.complaints() and job.output() == ""
            follow_manual("Open Cluster Scheduler 9.1 and systemd")
            assert "failure" not in findings(node)
        finally:
            grid.cell.configure(execd_params=EXECD_PARAMS)
        call("qmod -cq all.q")
        assert [record["failed"].split()[0] for record in job.records(2)] == ["7", "0"]
