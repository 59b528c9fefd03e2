"""Finding the hierarchies and the root, with and without systemd."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, LAYOUTS, MIB, alive, boots, cgroup_of, cpus_of, kernel, wait_until

SYSTEMD = ("systemd", "systemd-hybrid")


def entering(*groups):
    """A `via` that moves the caller into these cgroups first."""
    moves = "".join(f"echo $$ >{group}/cgroup.procs && " for group in groups)
    return ["sh", "-c", moves + 'exec "$@"', "sh"]


@contextlib.contextmanager
def cgroups_named(name):
    groups = [kernel.make_cgroup(mount / name) for mount in set(kernel.hierarchies().values())]
    try:
        yield groups
    finally:
        for group in groups:
            kernel.remove_cgroups(group)


@boots(*LAYOUTS)
def test_a_removed_root_is_made_again(node):
    for _ in range(2):
        job = node.hold("run --cpus 1" + " --mem 64M" * (node.layout != "cpuset"))
        assert cpus_of(job.task) == {1}
        job.release()
        for root in node.roots():
            kernel.remove_cgroups(root)


@boots("v1")
def test_odd_mounts_are_understood(node):
    """Memory comes before cpuset, paths hold spaces and are long, and a subtree is bind-mounted."""
    base = node.scratch.joinpath("a b", *["x" * 250] * 14)
    script = """set -e; mkdir -p "$0/memory" "$0/whole" "$0/pids"
        mount -t cgroup -o memory cgroup "$0/memory"
        mount -t cgroup -o cpuset cgroup "$0/whole"
        mount --bind /sys/fs/cgroup/pids/outer "$0/pids"
        umount /sys/fs/cgroup/memory /sys/fs/cgroup/cpuset /sys/fs/cgroup/pids
        exec "$@" """
    node.configure(cgroup_root="/outer/pinfold")
    with cgroups_named("outer"):
        job = node.hold("run --job 1 --cpus 1 --mem 64M --pids 7",
                        via=["unshare", "-m", "sh", "-c", script, base])
        for controller in "cpuset", "memory", "cpuacct":
            assert cgroup_of(job.task, controller) == f"/outer/pinfold/1.1/{job.pid}"
        assert cgroup_of(job.task, "pids") == "/outer/pinfold/1.1"
        assert Path("/sys/fs/cgroup/pids/outer/pinfold/1.1/pids.max").read_text() == "7\n"
        job.release()


@boots("v1", "hybrid")
def test_a_job_has_cgroups_only_where_it_needs_them(node):
    job = node.hold("run --job 1 --cores 1 --mem 64M")
    own, theirs = kernel.cgroups_of("self"), kernel.cgroups_of(job.task)
    leaf = f"/pinfold/1.1/{job.pid}"
    assert (theirs["cpuset"], theirs["memory"]) == (leaf, leaf)
    assert (theirs["pids"], theirs["blkio"]) == ("/pinfold/1.1", "/pinfold/1.1")
    assert theirs["devices"] == own["devices"]  # this node has none to fence
    if node.layout == "hybrid":
        assert (theirs[""], theirs["freezer"], theirs["cpu"]) == (
            leaf, own["freezer"], "/pinfold/1.1")
    else:
        assert (theirs["freezer"], theirs["cpuacct"]) == (leaf, leaf)
    job.release()


@boots("v2", "v1")
def test_the_root_can_be_named_by_its_path_under_a_mount(node):
    node.configure(cgroup_root=node.cgroup())
    job = node.hold("run --job 1 --mem 64M")
    assert cgroup_of(job.task, "memory") == f"/pinfold/1.1/{job.pid}"
    job.release()


@boots("v1", "hybrid", "cpuset")
@pytest.mark.parametrize("configured, name", [(None, "pinfold"), ("mine", "mine")])
def test_the_root_lies_beneath_the_callers_cgroups(node, configured, name):
    node.configure(cgroup_root=configured)
    with cgroups_named("caller") as groups:
        jobs = [node.hold(f"run --job {job} --cores 1", via=entering(*groups)) for job in (1, 2)]
        assert cgroup_of(jobs[0].task) == f"/caller/{name}/1.1/{jobs[0].pid}"
        for job in jobs:
            assert all(path.startswith("/caller") for path in kernel.cgroups_of(job.task).values()
                       if path != "/")
            job.release()
        assert configured or [kernel.subgroups(group) for group in groups] == [[]] * len(groups)


@boots("v1")
def test_a_job_gets_only_cpus_that_the_root_has(node):
    node.configure(cgroup_root=None)
    with cgroups_named("caller") as groups:
        Path("/sys/fs/cgroup/cpuset/caller/cpuset.cpus").write_text("3")
        assert node.run("--cores 1", "true", via=entering(*groups)).report["grant"]["cpus"] == "3"
        node.refuses("run --cores 2 -- true", via=entering(*groups))


@boots("v2")
@pytest.mark.parametrize("configured", [None, "/caller", "/caller/pinfold"])
def test_a_v2_parent_that_holds_processes_is_refused_with_a_remedy(node, configured):
    node.run("--mem 64M", "true")
    node.configure(cgroup_root=configured)
    with cgroups_named("caller") as [group]:
        resident = node.background(*entering(group), "hold", stdin=subprocess.PIPE)
        resident.lines()
        message = node.refuses("run --cores 1 --mem 64M -- true", via=entering(group))
        after = cgroup_of(resident.pid), kernel.subgroups(group)
        enabled = (group / "cgroup.subtree_control").read_text()
        resident.release()
    assert "setup-cgroups" in message or "cgroup_root" in message
    assert after == ("/caller", ["pinfold"] * (configured == "/caller/pinfold")) and enabled == ""


@boots("v2")
def test_a_controller_that_was_not_delegated_is_named(node, user):
    node.run("--mem 64M", "true")
    node.configure(cgroup_root="/outer/mine/pinfold", state_dir=node.scratch / "state",
                   spool_dir=node.scratch / "spool")
    with cgroups_named("outer") as [outer]:
        (outer / "cgroup.subtree_control").write_text("+cpuset +pids")
        mine = kernel.make_cgroup(outer / "mine")
        shell = kernel.make_cgroup(mine / "shell")
        node.call("chown", "-R", user, mine)
        via = [*entering(shell), "setpriv", "--reuid=4100", "--regid=4100", "--clear-groups"]
        message = node.refuses("run --mem 64M -- true", via=via)
        assert "memory" in message and "; " in message
        node.pinfold("run --cores 1 --pids 5 -- true", via=via)


@boots("v2", "v1")
def test_a_user_without_cgroups_is_told_the_remedy(node):
    node.configure(cgroup_root=None, state_dir=node.scratch / "state",
                   spool_dir=node.scratch / "spool")
    assert "setup-cgroups" in node.refuses("run -- true", user=65534)


def limits(node, pid):
    group = kernel.hierarchies().get("memory", Path("/sys/fs/cgroup")) / cgroup_of(
        pid, "memory")[1:]
    memory = group.parent / ("memory.max" if node.layout == "v2" else "memory.limit_in_bytes")
    return kernel.cgroups_of(pid), cpus_of(pid), int(memory.read_text())


@boots(*SYSTEMD)
def test_a_job_survives_a_reload_and_a_restart_of_its_daemon(node):
    node.configure(devices={"fenced": ["/dev/full"]})
    (node.scratch / "daemon").write_text(
        "[ -e started ] && exec sleep 999; touch started\n"
        "pinfold run --job 1 --cpus 1 --mem 64M -- sh -c 'echo $$ >task; exec sleep 999' &\n"
        "exec sleep 999\n")
    node.call("systemd-run", "--unit=execd", "--same-dir", "-E", "PINFOLD_CONFIG", "-E", "PATH",
              "sh", "daemon")
    file = node.scratch / "task"
    task = int(wait_until(lambda: file.exists() and file.read_text()))
    shepherd = kernel.stat_of(task)[1]
    wait_until(lambda: cgroup_of(shepherd, "name=systemd") == f"{node.root}/supervisors")
    before = limits(node, task)
    assert before[1:] == ({1}, 64 * MIB)
    for words in "daemon-reload", "restart execd", "stop execd":
        node.call("systemctl", *words.split())
        assert alive(task) and limits(node, task) == before, words
        assert "not permitted" in node.pinfold("join --job 1.1 -- head -c0 /dev/full", status=1).err
    node.pinfold("kill --job 1.1")
    wait_until(node.reports, "the shepherd, which has outlived its daemon, to report")
    assert not alive(task)


@boots("systemd")
def test_with_nothing_prepared_a_job_gets_a_delegated_scope(node):
    hidden = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /run/pinfold && exec "$@"', "sh"]
    job = node.hold("run --cpus 1 --mem 64M", via=hidden)
    before = limits(node, job.task)
    scope, _, _ = cgroup_of(job.task).partition(".scope/")
    assert scope.startswith("/system.slice/") and f"{scope}.scope" != node.root
    node.call("systemctl", "daemon-reload")
    assert limits(node, job.task) == before and before[1:] == ({1}, 64 * MIB)
    job.release()
    wait_until(lambda: not Path(f"/sys/fs/cgroup{scope}.scope").exists(), "the scope to go")


@boots("systemd")
def test_a_stopped_scope_is_not_made_behind_systemds_back(node):
    node.call("systemctl", "stop", "pinfold.scope")
    try:
        done = node.pinfold("run --mem 64M -- cat /proc/self/cgroup")
        remade = node.cgroup().exists()
    finally:
        node.call(BUILD / "pinfold-setup-cgroups")
    assert not remade and done.out.startswith("0::/system.slice/pinfold-")
