"""Parallel jobs on two machines: what qacct and the delivered reports say of each host."""

import json
import re

import pytest

from harness import MIB, boots, pair, ssh
from harness.gridengine import SPOOL, call, cpu_seconds, size
from harness.gridengine_pair import CONFIG, SEPARATE, SUMMED, PairCell, PairGrid
from harness.paths import BUILD
from harness.reports import assert_origin

pytestmark = boots("gridengine-pair")

RANKS = f"mpirun --mca pml ob1 --mca btl self,tcp --bind-to none {BUILD}/test/bin/ranks"
ON_NODE2 = "qrsh -inherit -nostdin -V -cwd node2"
# What a host of an MPI job uses beside its ranks: sge_shepherd, and mpirun and qrsh or orted.
LAUNCHERS_BYTES = 25 * MIB


@pytest.fixture(scope="session")
def cell(boot, user):
    return PairCell(boot)


@pytest.fixture
def grid(cell, node):
    grid = PairGrid(cell, node)
    yield grid
    grid.close()


def peak_bytes(record):
    """qacct takes the KiB of ru_maxrss for bytes."""
    return size(record["ru_maxrss"]) * 1024


def cpu_column(record):
    return float(record["cpu"].rstrip("s"))


def used_seconds(report):
    return sum(report["cpu"].values())


def held_bytes(report):
    return report["memory"]["peak_held_bytes"]


def lines_of(host, records):
    return [record for record in records if record["hostname"] == host]


def test_qacct_and_the_reports_agree_with_what_mpi_ranks_measured(grid):
    job = grid.spread("", f"{RANKS} 20:500 80:3000 100:1500")
    records = job.records(2)
    ranks = sorted(map(json.loads, job.output().splitlines()), key=lambda rank: rank["rank"])
    assert [rank["host"] for rank in ranks] == ["node1", "node2", "node2"]

    for host in "node1", "node2":
        [record], [report] = lines_of(host, records), grid.delivered(job, host)
        print(ranks, record, report)
        held, used = (sum(rank[figure] for rank in ranks if rank["host"] == host)
                      for figure in ("held_bytes", "cpu_seconds"))
        assert held - MIB <= held_bytes(report) <= held + LAUNCHERS_BYTES
        assert peak_bytes(record) == pytest.approx(held_bytes(report), rel=0.001)
        # In the emulator, starting the launchers costs more than a rank's work.
        assert used <= used_seconds(report) <= 4 * used
        assert cpu_seconds(record) == pytest.approx(used_seconds(report), abs=0.01)
        assert cpu_column(record) == pytest.approx(used_seconds(report), abs=0.01)

    [near], [far] = grid.delivered(job, "node1"), grid.delivered(job, "node2")
    assert_origin(near, node="node1", leads=True, host_count=2,
                  hosts=[{"name": "node1", "cpus": 1}, {"name": "node2", "cpus": 2}])
    assert_origin(far, node="node2", leads=False)
    page = grid.page(job)
    assert page.startswith(f"Job {job.number}.1 exited with status 0")
    together = float(re.search(r"2 hosts +together\n.*\n.* held ([\d.]+) MiB", page)[1])
    assert together == pytest.approx((held_bytes(near) + held_bytes(far)) / MIB, abs=1)


def test_mpi_over_ssh_is_wholly_accounted_for(grid):
    ssh.start_sshd_on_node2(CONFIG, "jobs-only")
    job = grid.spread("-l h_rss=150M", ssh.MPIRUN)
    reports = [*grid.delivered(job, "node1"), *grid.delivered(job, "node2")]
    assert reports[0]["exit"]["code"] == 0, job.output("e")
    ssh.check_ranks_are_accounted([*map(json.loads, job.output().splitlines())], reports)
    assert reports[1]["grant"]["memory_bytes"] == 300 * MIB
    assert grid.page(job).startswith(f"Job {job.number}.1 exited with status 0")


# Each of these is `sh FILE NAME` on node2. It waits for files that the job's script makes.
TASKS = {
    # Holds 60 MiB until NAME.go is there.
    "holder": "{ until [ -e $1.go ]; do sleep 0.3; done; } | "
              "hold 60 | { read -r _; sleep 3; : >$1.ready; cat; }",
    # Leaves a daemon that uses 2 s of CPU time at once, and 3 s more when NAME.go is there.
    "parent": """setsid sh -c "burn 2000; : >$1.half; until [ -e $1.go ]; do sleep 0.3; done
                 burn 3000; : >$1.done" <&- >&- 2>&- &
                 until [ -e $1.half ]; do sleep 0.3; done; sleep 2""",
    # Lets that daemon work, and waits for it.
    "waiter": ": >$1.go; until [ -e $1.done ]; do sleep 0.3; done",
}


def write_tasks(grid):
    for name, script in TASKS.items():
        (grid.node.scratch / name).write_text(f"umask 0; PATH={BUILD}/test/bin:$PATH\n{script}\n")


@pytest.mark.parametrize("pe", [SEPARATE, SUMMED])
def test_tasks_at_once_and_in_turn_and_their_daemon_are_counted_once(grid, pe):
    grid.spare_daemons()
    write_tasks(grid)
    # execd frees a task's slot a moment after qrsh has ended, so a task may have to try again.
    job = grid.spread("", f"""
        task() {{ while {ON_NODE2} sh "$@" 2>&1 | grep "accept task"; do sleep 1; done; }}
        await() {{ until [ -e $1 ]; do sleep 0.3; done; }}
        task holder a &
        task parent daemon
        task holder b &
        await a.ready; await b.ready; : >a.go; : >b.go; wait
        task waiter daemon
        : >c.go; task holder c""", pe)
    records = job.records(6 if pe == SEPARATE else 1)
    [near], [far] = grid.delivered(job, "node1"), grid.delivered(job, "node2")
    print(records, near, far)
    assert used_seconds(far) >= 5 and 120 * MIB <= held_bytes(far) < 180 * MIB

    if pe == SEPARATE:
        records, reports = lines_of("node2", records), [far]
        peaks = sorted(map(peak_bytes, records))
        assert peaks[-1] == pytest.approx(held_bytes(far), rel=0.001)
        assert peaks[-2] < 80 * MIB  # the others keep their largest process
    else:
        reports = [near, far]
        # On node1 the largest process, with its libraries, can exceed what the host held.
        assert (held_bytes(near) + held_bytes(far) <= peak_bytes(records[0]) * 1.001
                <= held_bytes(near) + held_bytes(far) + 15 * MIB)
    for figure in cpu_seconds, cpu_column:
        assert sum(map(figure, records)) == pytest.approx(sum(map(used_seconds, reports)), abs=0.05)


def test_an_oom_on_the_second_host_is_told(grid):
    grid.leave_memory_to_the_kernel()
    job = grid.spread("-h -l h_rss=100M", f"{RANKS} 1:0 1:0 300:0")
    # Where QEMU runs without root, the job's user does not own the files that it makes in /out.
    (errors := grid.node.scratch / f"{job.name}.e{job.number}").touch()
    errors.chmod(0o666)
    call("qrls", job.number)
    records = job.records(2)
    [near], [far] = grid.delivered(job, "node1"), grid.delivered(job, "node2")
    print(records, near, far)
    assert near["memory"]["oom_kills"] == 0 and near["exit"]["code"] == 137
    assert far["memory"]["oom_kills"] >= 1 and far["memory"]["limit_exceeded"]
    assert peak_bytes(*lines_of("node2", records)) > 190 * MIB
    [notice] = [line for line in job.output("e").splitlines() if line.startswith("pinfold: ")]
    assert notice.startswith("pinfold: on node2, the kernel killed") and "200 MiB" in notice
    assert re.match(r"Job \S+ .*memory.* on node2", grid.page(job))


def test_an_oom_kill_on_the_second_host_can_end_the_whole_job(grid):
    pair.on("node2", "sed", "-i", '1i oom_kills = "job"', CONFIG)
    try:
        job = grid.spread("-l h_rss=50M",
                          f"{ON_NODE2} 'sh -c \"hold 300 </dev/null; sleep 999\"'; sleep 999")
        [far] = grid.delivered(job, "node2")
    finally:
        pair.on("node2", "sed", "-i", "/^oom_kills/d", CONFIG)
    grid.delivered(job, "node1")
    assert far["exit"]["reason"] == "oom"
    assert re.match(r"Job \S+ .*memory.* on node2", grid.page(job))


def spread_with_a_holder(grid, options=""):
    """Returns once a task holds 60 MiB on node2. The job runs until it is killed."""
    write_tasks(grid)
    job = grid.spread(options, f"{ON_NODE2} sh holder a; sleep 999")
    grid.await_file("a.ready")
    return job


KILLED = {"code": None, "signal": 9, "reason": "signaled"}


def test_a_deleted_job_is_reported_by_both_hosts(grid):
    job = spread_with_a_holder(grid)
    call("qdel", job.number)
    [task] = lines_of("node2", job.records(2))
    [near], [far] = grid.delivered(job, "node1"), grid.delivered(job, "node2")
    assert near["exit"] == far["exit"] == KILLED and far["memory"]["oom_kills"] == 0
    assert peak_bytes(task) >= 60 * MIB
    assert cpu_seconds(task) == pytest.approx(used_seconds(far), abs=0.01)
    page = grid.page(job)
    assert page.startswith(f"Job {job.number}.1 was cancelled, and died of SIGKILL")
    assert "no report" not in page


def test_a_job_that_a_manager_reschedules_is_killed_and_not_lost(grid):
    """On node2, execd may remove the job's directory without a signal to the task."""
    job = spread_with_a_holder(grid)
    call("qhold", job.number)
    call("qmod -rj", job.number)
    [near], [far] = grid.delivered(job, "node1"), grid.delivered(job, "node2")
    assert near["exit"] == far["exit"] == KILLED and held_bytes(far) >= 60 * MIB
    assert grid.page(job).startswith(f"Job {job.number}.1 was cancelled, and died of SIGKILL")


def test_a_task_that_ends_after_execd_has_removed_its_files_was_killed(grid):
    """Here its supervisor is the first to notice, and finds no record of the task's end."""
    job = spread_with_a_holder(grid)
    directory = f"{SPOOL}/execd/node2/active_jobs/{job.number}.1"
    supervisor = pair.on("node2", "cat", f"{directory}/1.node2/pid").strip()
    pair.on("node2", "pkill", "-KILL", "-f", f"^[^ ]*pinfold monitor .*{job.number}[.]1")
    pair.on("node2", "kill", "-STOP", supervisor)
    call("qhold", job.number)
    call("qmod -rj", job.number)
    pair.on("node2", "timeout", "120", "sh", "-c", f"""
        while [ -e {directory} ]; do sleep 0.3; done
        kill -CONT {supervisor}
        while [ -e /proc/{supervisor} ]; do sleep 0.3; done""")
    grid.pinfold_on_node2("gc")
    [far] = grid.delivered(job, "node2")
    assert far["exit"] == KILLED and far["outcome"] != "ok"


def test_each_run_of_a_requeued_job_has_its_own_figures(grid):
    write_tasks(grid)
    # The qmaster may not run the job on node2 again, so the job can do with one slot.
    job = grid.submit(f"-pe {SEPARATE} 1-3 -masterq all.q@node1", f"""[ "$RESTARTED" = 0 ] || exit 0
        umask 0; {ON_NODE2} sh holder a & until [ -e a.ready ]; do sleep 0.3; done
        : >a.go; wait; exit 99""")
    near, [far] = grid.delivered(job, "node1", 2), grid.delivered(job, "node2")
    [task] = lines_of("node2", job.records(3))
    assert [report["exit"]["code"] for report in near] == [99, 0]
    assert held_bytes(far) >= 60 * MIB and peak_bytes(task) >= 60 * MIB
    assert cpu_seconds(task) == pytest.approx(used_seconds(far), abs=0.01)

    _, first, second = grid.page(job).split(f"Job {job.number}.1, ")
    assert first.startswith("run 1 of 2, exited with status 99")
    assert second.startswith("run 2 of 2, exited with status 0")
    assert near[0]["run_id"] in first and near[1]["run_id"] in second
    assert far["run_id"] in first and far["run_id"] not in second


NODE2_IS_MISSING = re.compile(r"node2 +no report; the job had 2 CPUs there")


def test_a_host_that_ran_no_task_is_named(grid):
    job = grid.spread("", "true")
    grid.delivered(job, "node1")
    page = grid.page(job)
    assert page.startswith(f"Job {job.number}.1 exited with status 0")
    assert NODE2_IS_MISSING.search(page)


def test_a_host_that_loses_power_is_missing_and_then_reports_that_it_went_down(grid):
    job = spread_with_a_holder(grid, "-r n")
    pair.cut_power()
    try:
        call("qdel", job.number)
        grid.delivered(job, "node1")
        page = grid.page(job)
        assert NODE2_IS_MISSING.search(page) and "not known: 1 of 2 hosts reported" in page
    finally:
        pair.restore_power()
        grid.cell.start_node2()
    grid.pinfold_on_node2("gc")
    [far] = grid.delivered(job, "node2")
    assert far["host_went_down"] and far["exit"]["reason"] == "lost"
    assert held_bytes(far) >= 60 * MIB and far["cpu"]["user_seconds"] is None
    page = grid.page(job)
    assert "node2 went down" in page.splitlines()[0] and "no report" not in page
