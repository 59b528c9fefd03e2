"""Grid Engine as its admin meets it: the manual's commands, the doctor, faults and restarts."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import MIB, alive, boots, long_on
from harness.gpus import CARD_A, CARD_B, Gpus
from harness.gridengine import (ENV, EXECD_PARAMS, PREFIX, SPOOL, USER, V1, V2, WAIT, WIDEN,
                                bound_to, call, execd_params, follow_manual, install_programs,
                                set_queue, size, wait_until)
from harness.strays import strays_live

pytestmark = boots(V2)


def faults_of_today(grid):
    """Whether a hopper outlives its job, memory passes h_rss, and a bound job widens its CPUs."""
    greedy = grid.submit("-l h_rss=50M", "hold 70")
    bound = grid.submit(bound_to(2), WIDEN)
    found = {"memory": greedy.ending() == (0, 0), "cpus": bound.lines() != ["2"], "hopper": False}
    # Stock Grid Engine may hit a hopper by luck.
    for _ in range(1 if greedy.reports() else 4):
        hopper = grid.submit("", "stray hopper lock")
        hopper.record()
        if strays_live(grid.node):
            os.killpg(int(hopper.lines()[0]), signal.SIGKILL)
            return found | {"hopper": True}
    return found


def complaints(node):
    """What the doctor finds wrong with the cluster's settings."""
    done = node.pinfold("doctor --json gridengine", env=ENV, status=None)
    findings = [json.loads(line) for line in done.out.splitlines()]
    assert findings, done.err
    return [f"{f['level']}: {f['message']}; {f['remedy']}" for f in findings if f["level"] != "ok"]


@boots(V2, V1)
@long_on("gridengine-v1")
def test_pinfold_has_none_of_the_three_faults(grid):
    assert faults_of_today(grid) == {"memory": False, "cpus": False, "hopper": False}


def test_the_manual_verifies_an_install(grid, node):
    shown = follow_manual("Verify", 0, cwd=node.scratch, **USER)
    job = node.report()["job"]
    assert f"{node.root}/{job}.1/" in shown
    shown = follow_manual("Verify", 1, env=ENV | {"PINFOLD_CONFIG": node.config})
    assert f"{job}.1 " in shown and f"shepherd_cmd is {PREFIX}/bin/pinfold-shepherd" in shown


def test_the_doctor_holds_the_complexes_against_the_host(grid, node):
    Gpus(node, CARD_A, CARD_B, gridengine={"memory_complexes": ["h_rss", "mem"]})
    assert complaints(node) == []
    node.configure(gridengine={"memory_complexes": ["mem_free"], "gpu_complex": "nvidia"})
    memory, gpu = complaints(node)
    assert memory.startswith("failure: memory_complexes names mem_free, which is not consumable")
    assert gpu.startswith("failure: no job can have a GPU, since nvidia is not consumable")
    node.configure(gridengine=None)
    call("qconf -mattr exechost complex_values gpu=3 node1")
    [count] = complaints(node)
    assert count.startswith("failure: the qmaster counts on gpu=3 for this host, which has 2 GPUs")
    call(count.split("'")[1])
    assert complaints(node) == []


@boots(V1)
def test_a_broken_host_disables_its_queue_and_loses_no_job(grid, node):
    def repair():
        wait_until(grid.queue_errors, "the queue's error", pause=1)
        node.configure(no_such_key=None)
        call("qmod -cq all.q")

    node.configure(no_such_key=1)
    set_queue(prolog="/bin/false")
    try:
        job = grid.submit("", "echo ran")
        job.records(1)
        assert "no_such_key" in (SPOOL / "qmaster/messages").read_text()
        repair()
        job.records(2)
    finally:
        set_queue(prolog="NONE")
    repair()
    assert [record["failed"].split()[0] for record in job.records(3)] == ["7", "8", "0"]
    assert job.output() == "ran\n"


def test_an_upgrade_and_a_restart_of_execd_under_systemd_lose_nothing(grid, node):
    grid.leave_memory_to_the_kernel()
    job = grid.submit(f"-l h_rss=50M {bound_to(3)}", f"echo $$; read -r _; {WIDEN}; hold 70",
                      hold=True)
    doomed = grid.submit("", WAIT, hold=True)
    pid = job.lines()[0]
    doomed.lines()
    supervisor = job.supervisor()
    install_programs()
    call("sh -ec", "systemctl daemon-reload; systemctl restart execd")
    assert alive(pid) and alive(supervisor)
    assert Path(f"/proc/{supervisor}/comm").read_text() == "sge_shepherd\n"

    job.open_gate()
    call("qdel", doomed.number)
    assert job.ending() == (37, 137) and job.lines(2)[1] == "3"
    assert size(job.record()["ru_maxrss"]) * 1024 == pytest.approx(50 * MIB, rel=0.1)
    assert job.report()["exit"]["reason"] == "oom"
    assert doomed.ending() == (100, 137)


def test_once_pinfold_is_removed_stock_grid_engine_has_the_three_faults(grid, node):
    follow_manual("The load sensor")
    grid.published("pinfold_error", lambda error: error == "none")
    follow_manual("Remove", 0)
    try:
        grid.cell.configure(execd_params=execd_params("USE_CGROUPS=true"))
        follow_manual("Remove", 1, env=ENV | {"PINFOLD_CONFIG": node.config})
        wait_until(lambda: not grid.load_values(), "the sensor's values to go", pause=2)
        follow_manual("Remove", 2)
        assert node.roots() == [] and "pinfold" not in call("qconf -sc") + call("qconf -sconf")
        shepherd, cgroups = complaints(node)
        assert "jobs run without Pinfold" in shepherd and "USE_CGROUPS" in cgroups
        assert faults_of_today(grid) == {"memory": True, "cpus": True, "hopper": True}
        assert node.reports() == []
    finally:
        follow_manual("Install")
        grid.cell.configure(execd_params=EXECD_PARAMS)
