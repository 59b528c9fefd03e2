"""Jobs on two machines under a real Slurm, as sacct and `pinfold report` show them."""

import json
import re
import shutil
from collections import Counter
from datetime import datetime

import pytest

from harness import BUILD, MIB, boots, long_on, pair, ssh
from harness.slurm import accounts, jobstats_in, ours_in, requests, wait_until
from harness.slurm_pair import CONFIG, DELIVERED, PLUGIN, Cluster

pytestmark = boots("slurm-pair")

EXITED = {"code": 0, "signal": None, "reason": "exited"}
MPIRUN = "mpirun --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include eth0 --bind-to none"


@pytest.fixture(scope="session")
def machines(boot, user):
    return Cluster(user)


@pytest.fixture
def cluster(machines):
    """The one-line install, without PrologFlags. Extra would disturb the counts of requests."""
    machines.bring_up(plugin=f"{PLUGIN} no-extra")
    yield machines
    machines.close()


@pytest.fixture
def publishing_cluster(machines):
    """As the manual advises for a site that runs `pinfold publish`."""
    machines.bring_up("PrologFlags=Contain", plugin=f"{PLUGIN} no-extra with-publish")
    yield machines
    machines.close()


def moment(report, name):
    return datetime.fromisoformat(report[name]).timestamp()


def await_own_summary(cluster, job):
    return wait_until(lambda: (cluster.summaries(job) or [None])[0], "the node's summary")


def test_sacct_agrees_with_what_mpi_ranks_measured_themselves(cluster):
    before = requests()
    job = cluster.submit("-N 2 --ntasks-per-node 2 --mem 500M --job-name fold", f"""
        {MPIRUN} ranks 10:1000 20:2000 100:4000 140:8000
        srun -n 2 --ntasks-per-node 1 sh -c 'stray daemon /tmp/lock </dev/null >/dev/null'""")
    first, second = cluster.await_reports(job)
    assert requests() - before == Counter(JOB_INFO_SINGLE=1, UPDATE_JOB=1)
    assert first["exit"] == EXITED, cluster.output(job)
    assert [r["labels"]["name"] for r in (first, second)] == ["fold", "fold"]
    own = await_own_summary(cluster, job)
    assert (own["host_count"], own["hosts_reported"], own["rogue_count"]) == (2, 1, 1)

    cluster.publish()
    [summary] = cluster.summaries(job)
    ranks = [json.loads(line) for line in cluster.output(job).splitlines() if line.startswith("{")]
    assert Counter(rank["host"] for rank in ranks) == {"node1": 2, "node2": 2}
    held, used = (sum(rank[name] for rank in ranks) for name in ("held_bytes", "cpu_seconds"))
    print(f"the ranks held {held} and used {used}; sacct has {summary}")
    # The job also has mpirun, its daemon, and Slurm's own processes.
    assert held <= summary["peak_held_bytes"] <= held + 60 * MIB
    assert used <= summary["cpu_seconds"] < 2 * used
    for report in first, second:
        here = [rank for rank in ranks if rank["host"] == report["host"]]
        assert sum(report["cpu"].values()) >= sum(rank["cpu_seconds"] for rank in here)
    assert summary["cpu_seconds"] == pytest.approx(
        sum(sum(report["cpu"].values()) for report in (first, second)), abs=0.01)
    assert (summary["host_count"], summary["hosts_reported"], summary["missing_hosts"]) == (
        2, 2, [])
    assert (summary["reason"], summary["exit_code"], summary["rogue_count"]) == ("exited", 0, 2)
    assert {rogue["host"] for rogue in summary["rogues"]} == {"node1", "node2"}
    assert summary["worst_host"]["name"] == "node2"
    assert summary["worst_host"]["peak_held_bytes"] >= 240 * MIB


def check_mpi_over_ssh(cluster):
    ssh.start_sshd_on_node2(CONFIG, "jobs-only")
    job = cluster.submit("-N 2 --ntasks-per-node 2 --mem 400M --job-name fold", ssh.MPIRUN)
    reports = cluster.await_reports(job)
    assert reports[0]["exit"] == EXITED, cluster.output(job)
    ssh.check_ranks_are_accounted([json.loads(line) for line in cluster.output(job).splitlines()
                                   if line.startswith("{")], reports)
    assert [r["labels"]["name"] for r in reports] == ["fold", "fold"]
    assert [r["labels"]["partition"] for r in reports] == ["main", "main"]
    cluster.publish()
    [summary] = cluster.summaries(job)
    assert summary["hosts_reported"] == 2 and summary["peak_held_bytes"] >= 130 * MIB


def test_mpi_over_ssh_is_wholly_accounted_for(cluster):
    """No step has run on node2, so the session has to start the job there."""
    check_mpi_over_ssh(cluster)


def test_an_oom_kill_on_the_second_node_can_end_the_whole_job(cluster):
    cluster.configure('oom_kills = "job"')
    try:
        job = cluster.submit("-N 2 --ntasks-per-node 1 --mem 100M",
                             "srun sh -c '[ $SLURM_NODEID = 0 ] || hold 300 </dev/null; sleep 999'")
        assert cluster.await_reports(job)[1]["exit"]["reason"] == "oom"
    finally:
        cluster.configure()
    assert cluster.page(job).startswith(f"Job {job}.1 ran out of its memory on node2 after ")


def test_an_oom_on_the_second_node_is_the_jobs(cluster):
    job = cluster.submit("-N 2 --ntasks-per-node 1 --mem 150M", f"{MPIRUN} ranks 10:0 300:0")
    first, second = cluster.await_reports(job)
    assert first["memory"]["oom_kills"] == 0 < second["memory"]["oom_kills"]
    cluster.publish()
    [summary] = cluster.summaries(job)
    assert (summary["reason"], summary["worst_host"]["name"]) == ("oom", "node2")
    assert summary["oom_kills"] == summary["worst_host"]["oom_kills"] > 0
    assert cluster.page(job).startswith(f"Job {job}.1 ran out of its memory on node2 after ")


def test_the_jobs_own_exit_and_its_whole_time_count_on_both_nodes(cluster):
    before = requests()
    array = cluster.submit("-N 2 --array 7", """
        srun -N 1 -n 1 -w node1 sleep 4
        srun -N 1 -n 1 -w node2 false
        exit 0""")
    first, second = cluster.await_reports(array)
    assert requests() - before == Counter(JOB_INFO_SINGLE=1, UPDATE_JOB=1)
    assert (first["exit"]["code"], second["exit"]["code"]) == (0, 1)
    assert [r["labels"]["array_task"] for r in (first, second)] == [f"{array}_7"] * 2
    assert moment(second, "started") == pytest.approx(moment(first, "started"), abs=0.01)
    assert second["wall_seconds"] > 4
    assert cluster.page(array).startswith(f"Job {array}.1 exited with status 0 after ")
    assert cluster.call(f"pinfold report --job {array} --outcome failed", DELIVERED,
                        status=1).count("\n") <= 1
    cluster.publish()
    [summary] = cluster.summaries(array)
    assert (summary["reason"], summary["exit_code"]) == ("exited", 0)
    assert summary["wall_seconds"] == pytest.approx(first["wall_seconds"], abs=0.5)


@pytest.mark.parametrize("command, status",
                         [("srun false; srun true", 0), ("srun true; exit 3", 3)])
def test_without_a_script_the_exit_is_that_of_sallocs_command(cluster, command, status):
    job = cluster.allocate("-N 2 sh -c", command, status=status)
    cluster.await_reports(job)
    assert cluster.page(job).startswith(f"Job {job}.1 exited with status {status} after ")


def test_a_first_step_on_the_first_node_alone_leaves_a_summary_in_slurmctld(cluster):
    job = cluster.allocate("-N 2 srun -N 1 -n 1 -w node1 true")
    assert '"hosts_reported":1' in cluster.call(f"scontrol show job {job}")
    cluster.await_reports(job)


def test_an_srun_whose_other_node_is_set_down_has_not_succeeded(cluster):
    srun = cluster.start("srun -N 2 sh -c", "echo $SLURM_JOB_ID; exec sleep 999",
                         user=cluster.user, group=cluster.user)
    job = int(wait_until(lambda: srun.out.count("\n") == 2 and srun.out, "both tasks").split()[0])
    cluster.call("scontrol update nodename=node2 state=down reason=test")
    try:
        first = wait_until(lambda: [r for r in cluster.reports()
                                    if (r["job"], r["host"]) == (job, "node1")], "its report")[0]
        assert first["exit"]["reason"] == "signaled"
    finally:
        # The node may have come back by itself.
        cluster.call("scontrol update nodename=node2 state=resume", status=None)
    srun.ends(None)
    assert "unused" not in cluster.await_reports(job)[1]


def test_an_allocation_with_one_step_on_the_second_node_has_a_summary(cluster):
    job = cluster.allocate("-N 2 sh -c", "sleep 3; srun -N 1 -n 1 -w node2 burn 300")
    first, second = cluster.await_reports(job)
    assert "unused" in first and first["exit"] == EXITED
    assert moment(first, "started") == pytest.approx(moment(second, "started"), abs=0.01)
    assert await_own_summary(cluster, job)["hosts_reported"] == 1
    cluster.publish()
    [summary] = cluster.summaries(job)
    assert summary["hosts_reported"] == 2 and summary["cpu_seconds"] >= 0.3


def check_unused_node_is_charged(cluster):
    job = cluster.submit("-N 2 --ntasks-per-node 2 --mem 100M", "burn 500; sleep 2")
    first, second = cluster.await_reports(job)
    assert moment(second, "ended") > moment(first, "started") + 2.5 > moment(second, "started")
    rows = cluster.call(f"pinfold report --job {job} --sum host --json", DELIVERED).splitlines()
    for report, row in zip((first, second), map(json.loads, rows), strict=True):
        hours = report["wall_seconds"] / 3600
        assert row["core_hours"] == pytest.approx(2 * hours, abs=1e-6)
        assert row["memory_gib_hours"] == pytest.approx(100 / 1024 * hours, abs=1e-6)
    page = cluster.page(job)
    assert "2 hosts" in page and "never used node2: ask for fewer hosts" in page
    return job


def test_a_node_that_ran_nothing_is_charged_and_named(cluster):
    check_unused_node_is_charged(cluster)


def test_a_user_on_the_first_node_sees_her_running_job_on_the_second(cluster):
    job = cluster.submit("-w node2 --mem 200M --job-name far", "sleep 999 | hold 50")
    cluster.output(job, 1)
    wait_until(lambda: '"name":"hold"' in pair.on(
        "node2", BUILD / "pinfold", "report", "--config", CONFIG, "--json", "--job", job),
        "a sample")
    try:
        for node in "node2", "node1":
            pair.on(node, "systemd-run", "--unit", "agent", BUILD / "pinfold-agent",
                    "--config", CONFIG)
        [_, row] = wait_until(lambda: (rows := cluster.as_user("pinfold ps", status=None).out
                                       .splitlines())[1:] and rows, "her job")
        assert row.split()[:4] == [str(job), "node2", cluster.user, "running"]
        assert re.search(rf"{job} +node2 +running .* far", cluster.as_user("pinfold top").out)
        page = cluster.as_user(f"pinfold report --job {job}").out
        assert "running" in page.splitlines()[0] and "node2" in page and "hold" in page
        stranger = cluster.start("pinfold ps --json", user=4200, group=4200).ends()
        assert stranger.out == ""
    finally:
        for node in "node2", "node1":
            pair.on(node, "systemctl", "stop", "agent", status=None)
        shutil.rmtree(DELIVERED / ".running", ignore_errors=True)


def test_a_heterogeneous_job_is_one_job(cluster):
    job = cluster.submit("-w node1 : -w node2",
                         "srun --het-group 1 sh -c 'burn 500; exit 4'; exit 2")
    [first], [second] = cluster.await_reports(job, 1), cluster.await_reports(job + 1, 1)
    assert [r["origin"]["id"] for r in (first, second)] == [f"{job}+0", f"{job}+1"]
    assert (first["exit"]["code"], second["exit"]["code"]) == (2, 4)
    page = cluster.page(job)
    assert page.startswith(f"Job {job}.1 exited with status 2 after ") and page.count("Job ") == 1
    assert f"component {job}+1" in page
    wait_until(lambda: len([*filter(None, cluster.summaries(job))]) == 2, "the nodes' summaries")
    cluster.publish()
    one, other = cluster.summaries(job)
    assert one == other and (one["hosts_reported"], one["exit_code"]) == (2, 2)


def test_each_run_of_a_requeued_and_then_cancelled_job_has_its_own_summary(cluster):
    job = cluster.submit("-N 2", "srun sh -c 'echo up; exec sleep 999' & exec sleep 999")
    cluster.output(job, 2)
    cluster.call(f"scontrol requeue {job}")
    cluster.await_reports(job)
    wait_until(lambda: cluster.call(f"squeue -h -j {job} -o %T") == "PENDING\n", "the requeue")
    assert "AdminComment" not in cluster.call(f"scontrol show job {job}")
    # Slurm refuses a credential from the second in which it revoked the last.
    cluster.call(f"scontrol update job={job} starttime=now+3")
    wait_until(lambda: cluster.output(job).count("up\n") == 4, "the second run")
    cluster.as_user(f"scancel {job}")
    reports = cluster.await_reports(job, 4)
    assert [r["origin"]["attempt"] for r in reports] == [1, 1, 2, 2]
    # slurmd has left out the second prolog on node2.
    assert all(report["command"] and report["exit"]["signal"] == 15 for report in reports)
    cluster.publish()
    assert [state.split()[0] for [state] in accounts(job, "State")] == ["REQUEUED", "CANCELLED"]
    for summary, leader in zip(cluster.summaries(job), reports[::2], strict=True):
        assert (summary["run_id"], summary["hosts_reported"]) == (leader["run_id"], 2)
        assert (summary["reason"], summary["signal"]) == ("signaled", 15)
        assert summary["outcome"] == "cancelled"
    assert re.findall(r"^Job .*?, (.*?), (.*) after", cluster.page(job), re.M) == [
        (f"run {number} of 2", "was cancelled, and died of SIGTERM") for number in (1, 2)]


def test_a_step_on_a_jobs_second_node_has_that_nodes_gpus(cluster):
    cluster.configure('[devices]\ngpu = ["/dev/gpu0", "/dev/gpu1"]')
    try:
        # The job has GPU 1 on node1, and GPU 0 on node2.
        other = cluster.allocate("--no-shell --gres gpu:1 -w node1")
        job = cluster.allocate("--no-shell --gres gpu:1 -N 2")
        cluster.as_user(f"srun --jobid {job} -N 1 -n 1 -w node2 true")
        cluster.as_user(f"scancel {other} {job}")
        assert [r["grant"]["devices"] for r in cluster.await_reports(job)] == [
            ["/dev/gpu1"], ["/dev/gpu0"]]
        cluster.await_reports(other, 1)
    finally:
        cluster.configure()


def test_with_publish_a_short_job_costs_slurmctld_nothing(publishing_cluster):
    cluster = publishing_cluster
    before = requests()
    job = check_unused_node_is_charged(cluster)
    assert requests() - before == Counter()
    cluster.publish("--format jobstats")
    [[comment]] = accounts(job, "AdminComment")
    nodes = jobstats_in(comment)["nodes"]
    for report in cluster.await_reports(job):
        assert nodes[report["host"]] == {
            "total_memory": 100 * MIB, "used_memory": report["memory"]["peak_held_bytes"],
            "total_time": round(sum(report["cpu"].values()), 1), "cpus": 2}


def test_a_node_that_loses_power_is_named_before_and_after_it_is_back(publishing_cluster):
    cluster = publishing_cluster
    job = cluster.submit("-N 2 --no-requeue", "exec srun sh -c 'echo up; exec sleep 999'")
    cluster.output(job, 2)
    pair.cut_power()
    # slurmctld would see it by itself after SlurmdTimeout.
    cluster.call("scontrol update nodename=node2 state=down reason=power")
    cluster.await_reports(job, 1)
    cluster.publish("--wait 0")
    [[state, comment]] = accounts(job, "State", "AdminComment")
    summary = ours_in(comment)
    assert (state, summary["reason"], summary["missing_hosts"]) == ("NODE_FAIL", "lost", ["node2"])
    assert summary["outcome"] == "lost"
    assert (summary["host_count"], summary["hosts_reported"]) == (2, 1)
    assert re.search(r"node2 +no report", cluster.page(job))

    cluster.bring_back_node2()
    _, second = cluster.await_reports(job)
    assert second["host_went_down"] and second["cpu"]["user_seconds"] is None
    assert cluster.page(job).startswith(f"Job {job}.1 ended when node2 went down after ")
    cluster.publish()
    [summary] = cluster.summaries(job)
    assert (summary["reason"], summary["missing_hosts"], summary["cpu_seconds"]) == (
        "lost", [], None)
    assert (summary["worst_host"]["name"], summary["worst_host"]["went_down"]) == ("node2", True)


@long_on("slurm-pair")
def test_mpi_over_ssh_is_wholly_accounted_for_where_slurm_makes_no_cgroups(machines):
    machines.bring_up(plugin=f"{PLUGIN} no-extra", mode="bare")
    check_mpi_over_ssh(machines)
    machines.close()
