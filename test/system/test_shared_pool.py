"""A dedicated job moves each shared job with one write, and reads a journal only where it must."""

from pathlib import Path

from harness import NUMA, boots, cpus_of, fault, id_set, kernel, long_on, wait_until
from harness.strays import stray

pytestmark = boots(*NUMA)

ALL = {0, 1, 2, 3}


def touched(node, words, calls, path):
    """The files that match `path` on which a command makes these calls."""
    done = node.pinfold(words, env=fault("0", calls, path))
    return [line.split(" ", 3)[3] for line in done.err.splitlines() if "faults: struck" in line]


def test_each_shared_job_costs_one_write_at_the_start_and_one_at_the_end(node):
    shared = [node.hold(f"run --job {job}") for job in (1, 2)]
    node.pinfold("join --job 2.1 --", *stray(node, "daemon"))
    node.configure(mode="watch")
    watched = node.hold("run --job 3")
    node.configure(mode=None)
    files = [str(node.cgroup(f"{job}.1/cpuset.cpus")) for job in (1, 2)]
    assert (node.state_dir / "floating/1.1").lstat().st_nlink == 2  # so one read serves both

    assert sorted(touched(node, "start --job 9 --cpus 0", "write", "*/[123].1/*")) == files
    assert [cpus_of(job.task) for job in (*shared, watched)] == [ALL - {0}, ALL - {0}, ALL]
    assert sorted(touched(node, "finish --job 9", "write", "*/[123].1/*")) == files
    assert [cpus_of(job.task) for job in shared] == [ALL, ALL]
    assert touched(node, "run --cores 1 -- true", "open", "*/jobs/[123].1") == []
    for job in *shared, watched:
        job.release()


def test_a_bound_task_and_a_job_of_an_earlier_release_move_too(node):
    earlier = node.hold("run --job 1")
    mark = node.state_dir / "floating/1.1"
    mark.unlink()
    mark.touch()
    free = node.hold("run --job 2")
    bound = node.hold("join --job 2.1 --cpus 0-1")
    node.start("9.1", "--cpus 0")
    assert [cpus_of(job.task) for job in (earlier, free, bound)] == [ALL - {0}, ALL - {0}, {1}]
    node.finish("9.1")
    assert [cpus_of(job.task) for job in (earlier, free, bound)] == [ALL, ALL, {0, 1}]
    for job in bound, free, earlier:
        job.release()


@long_on("v1")
def test_jobs_move_within_their_own_pool_and_root(node):
    node.configure(pools={"apart": "2-3"}, cgroup_root="/other")
    elsewhere = node.hold("run --job 1")
    node.configure(cgroup_root=node.root)
    apart = node.hold("run --job 2 --pool apart")
    [written] = touched(node, "start --job 9 --cores 1", "write", "*/[12].1/*")
    assert written.endswith("/other/1.1/cpuset.cpus")
    assert cpus_of(elsewhere.task) == {0, 1} - id_set(node.ps()["9.1"]["cpus"])
    assert cpus_of(apart.task) == {2, 3}
    node.finish("9.1")
    assert cpus_of(elsewhere.task) == {0, 1}
    for job in elsewhere, apart:
        job.release()
    for mount in set(kernel.hierarchies().values()):
        kernel.remove_cgroups(mount / "other")


@boots("v1")
def test_a_shared_job_that_has_lost_all_its_cpus_is_brought_back(node):
    """On v1 the kernel moves the processes of an emptied cpuset up to an ancestor."""
    shared = node.hold("run --job 1")
    node.start("9.1", "--cpus 0-2")
    switch = Path("/sys/devices/system/cpu/cpu3/online")
    switch.write_text("0")
    try:
        wait_until(lambda: kernel.cgroup_of(shared.task) == node.root)
    finally:
        switch.write_text("1")
    wait_until(lambda: 3 in id_set((node.cgroup().parent / "cpuset.cpus").read_text()))
    node.finish("9.1")
    assert kernel.cgroup_of(shared.task).startswith("/pinfold/1.1")
    assert cpus_of(shared.task) == ALL
    shared.release()
