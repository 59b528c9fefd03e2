"""pinfold-setup-cgroups: what it prepares, that it can be repeated, and that it can be undone."""

import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, boots, cgroup_of, kernel, long_on, wait_until

SETUP = BUILD / "pinfold-setup-cgroups"
POINTER = Path("/run/pinfold/cgroup-root")
LOCK = Path("/run/pinfold-setup-cgroups.lock")
BOOT_UNIT = Path("/etc/systemd/system/pinfold-setup-cgroups.service")
SYSTEMD = ("systemd", "systemd-hybrid")


@pytest.fixture
def bare(node):
    """A node on which nothing is prepared or configured."""
    node.configure(cgroup_root=None)
    if node.boot.systemd:
        node.call(SETUP, "--undo")
    for root in node.roots():
        kernel.remove_cgroups(root)
    yield node
    node.call(SETUP, *([] if node.boot.systemd else ["--undo"]))


def machine(node):
    """What setup-cgroups may change, apart from the mounts that outlive their last cgroup."""
    return {"roots": node.roots(), "files": [POINTER.exists(), BOOT_UNIT.exists()],
            "mounts": sorted(set(kernel.hierarchies().values()))}


@boots("v2", "v1", "hybrid", *SYSTEMD)
def test_it_prepares_once_and_undoes_it(bare):
    before = machine(bare)
    assert "would " in bare.call(SETUP, "--dry-run").out
    assert machine(bare) == before

    bare.call(SETUP)
    assert POINTER.read_text() == f"path {bare.root}\n" + "unit pinfold.scope\n" * bare.boot.systemd
    assert BOOT_UNIT.exists() == bare.boot.systemd
    for controller in "cpuset", "memory", "pids", "freezer", "cpu", "devices", "hugetlb":
        assert bare.cgroup("supervisors", controller).is_dir()
    if bare.layout == "v2":
        enabled = bare.cgroup("cgroup.subtree_control").read_text().split()
        assert enabled == ["cpuset", "cpu", "io", "memory", "hugetlb", "pids"]
    assert bare.call(SETUP).out == "nothing to change\n"

    job = bare.hold("run --job 1 --cores 1 --mem 64M")
    assert cgroup_of(job.task, "memory").startswith(f"{bare.root}/1.1")
    assert "1.1 is still there" in bare.call(SETUP, "--undo", status=125).err
    job.release()

    bare.call(SETUP, "--undo")
    wait_until(lambda: machine(bare) == before, "the machine to be as it was")


@boots("v2")
def test_runs_take_turns_and_no_user_can_hold_them_up(bare):
    bare.call(SETUP, "--undo")
    before = machine(bare)
    assert "Permission denied" in bare.call("flock", LOCK, "true", user=65534, status=None).err
    with open(LOCK) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        runs = [bare.background(SETUP) for _ in range(2)]
        wait_until(lambda: sum(kernel.waits_in(pid, "sys_flock") for pid in kernel.pids()) == 2,
                   "both to wait")
        assert machine(bare) == before
    assert [run.ends().out for run in runs].count("nothing to change\n") == 1


@boots("v1")
def test_undo_keeps_what_was_there_before(bare):
    theirs = kernel.make_cgroup(bare.cgroup("", "memory"))
    bare.call(SETUP)
    bare.call(SETUP, "--undo")
    assert bare.roots() == [theirs]
    assert kernel.subgroups(theirs) == []


@boots("cpuset")
def test_it_mounts_missing_controllers(bare):
    before = machine(bare)
    bare.call(SETUP)
    assert (Path("/dev/cpuset/pinfold/supervisors/cpus")).read_text() == "0-1\n"
    assert bare.run("--mem 64M --pids 9", "true").report["unenforced"] == []
    bare.call(SETUP, "--undo")
    assert machine(bare) == before


@boots("cpuset")
def test_it_explains_a_kernel_without_a_v1_memory_controller(bare):
    """A shell function stands in for a kernel that lists the controller and cannot mount it."""
    before = machine(bare)
    refuse = {"BASH_FUNC_mount%%": '() { [[ $* != *memory* ]] && command mount "$@"; }'}
    warning = bare.call(SETUP, env=refuse).err
    assert "no memory controller on cgroup v1" in warning and "boot with cgroup v2" in warning
    again = bare.call(SETUP, env=refuse)
    assert (again.out, again.err) == ("nothing to change\n", warning)
    assert "memory controller is not available" in bare.refuses("run --mem 64M -- true")
    assert bare.run("--cores 1 --pids 9", "true").report["unenforced"] == []
    bare.call(SETUP, "--undo")
    assert machine(bare) == before


@boots("v2")
def test_it_mounts_v2_where_nothing_is_mounted(bare):
    script = f"umount /sys/fs/cgroup && {SETUP} && pinfold run --mem 64M -- cat /proc/self/cgroup"
    assert "0::/pinfold/" in bare.call("unshare", "-m", "sh", "-c",
                                       f"{script} && {SETUP} --undo").out


@boots("v2")
def test_it_goes_on_where_the_kernel_refuses_the_cpu_controller(bare):
    """A shell function stands in for a kernel with real-time group scheduling."""
    refuse = {"BASH_FUNC_printf%%": '() { [[ ${2-} != +cpu ]] && builtin printf "$@"; }'}
    assert "stop the real-time processes" in bare.call(SETUP, env=refuse).err
    assert bare.cgroup("cgroup.subtree_control").read_text() == "cpuset io memory hugetlb pids\n"
    assert POINTER.exists()
    assert bare.call(SETUP).out == "enable cpu in /sys/fs/cgroup/pinfold\n"


@boots("v2", "v1", "systemd")
@long_on("systemd")
def test_an_admin_user_can_be_given_the_root(bare, user):
    bare.call(SETUP, "--user", user)
    assert [path.owner() for path in (bare.state_dir, bare.spool_dir, bare.cgroup())] == [user] * 3
    # What root leaves in those directories must not shut the user out.
    bare.pinfold("run -- true")
    bare.pinfold("gc")
    shell = bare.background("sh", "-c", "read go; exec pinfold run --cores 1 --mem 64M -- true",
                            stdin=subprocess.PIPE, user=4100, group=4100, extra_groups=[])
    bare.call(SETUP, "--enter", shell.pid)
    assert cgroup_of(shell.pid) == f"{bare.root}/supervisors"
    assert f"process {shell.pid}" in bare.call(SETUP, "--undo", status=125).err
    shell.release()
    bare.call(SETUP, "--undo")
    assert [report["user"] for report in bare.reports()] == ["root", user]
    assert bare.spool_dir.owner() == "root"


@boots("systemd")
def test_the_boot_unit_prepares_the_root_again(node):
    assert node.call("systemctl", "is-enabled", BOOT_UNIT.name).out == "enabled\n"
    node.call("systemctl", "stop", "pinfold.scope")
    POINTER.unlink()
    node.call("systemctl", "restart", BOOT_UNIT.name)
    assert node.root in node.run("--mem 64M", "cat", "/proc/self/cgroup").out


def anchors():
    return [pid for pid in kernel.pids()
            if kernel.proc_file(pid, "cmdline").startswith("pinfold-anchor\0")]


@boots(*SYSTEMD)
@pytest.mark.parametrize("failed_runs", [1, 2])
@long_on("systemd-hybrid")
def test_it_completes_what_failed_runs_left(bare, failed_runs):
    """From systemd 258 on, release 0.1 left its anchor in the scope's top, and then a second."""
    sleeper = ["setsid", "-f", "bash", "-c", "exec -a pinfold-anchor sleep infinity"]
    bare.call("systemd-run", "--scope", "--collect", "--unit=pinfold.scope", "-p", "Delegate=yes",
              *sleeper)
    [first] = wait_until(anchors)
    supervisors = [kernel.make_cgroup(root / "supervisors") for root in bare.roots()]
    if failed_runs == 2:
        bare.call(*sleeper)
        [second] = wait_until(lambda: set(anchors()) - {first})
        for cgroup in supervisors:
            (cgroup / "cgroup.procs").write_text(str(second))

    bare.call(SETUP)
    [anchor] = anchors()
    assert cgroup_of(anchor, "memory") == cgroup_of(anchor) == f"{bare.root}/supervisors"
    assert bare.call(SETUP).out == "nothing to change\n"
    assert bare.run("--cores 1 --mem 64M", "true").report["unenforced"] == []


@boots("systemd")
def test_the_root_is_there_before_execd_starts_whatever_its_unit_is_called(node):
    def write(name, text):
        units.append(BOOT_UNIT.with_name(name))
        units[-1].write_text(text)

    units = []
    execd = node.dir / "sge_execd"
    execd.symlink_to("/usr/bin/env")
    service = f"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart={execd} test -e {POINTER}\n"
    write("site-batch.service", service)
    node.call(SETUP)
    # Open Cluster Scheduler's installer names and orders its unit like this, perhaps later.
    write("ocs6444-execd.service",
          "[Unit]\nAfter=network-online.target remote-fs.target\n" + service)
    daemons = [unit.name for unit in units]
    write("boot.target", f"[Unit]\nWants=remote-fs.target {BOOT_UNIT.name} {' '.join(daemons)}\n")
    try:
        node.call("systemctl", "daemon-reload")
        node.call("systemctl", "stop", "pinfold.scope", BOOT_UNIT.name, "remote-fs.target")
        POINTER.unlink()
        node.call("systemctl", "start", "boot.target")
        assert node.call("systemctl", "is-active", *daemons).out.split() == ["active", "active"]
    finally:
        node.call("systemctl", "stop", *[unit.name for unit in units])
        for unit in units:
            unit.unlink()


@boots("systemd")
def test_the_boot_unit_follows_an_installation_that_moves_and_keeps_its_user(bare, user):
    bare.call(SETUP, "--user", user)
    moved = bare.dir / "100% $HOME"
    moved.mkdir()
    script = shutil.copy(SETUP, moved)
    (moved / "pinfold").symlink_to(BUILD / "pinfold")
    assert f"write {BOOT_UNIT}" in bare.call(script).out
    assert bare.call(script).out == "nothing to change\n"

    bare.call("systemctl", "stop", "pinfold.scope")
    bare.call("systemctl", "restart", BOOT_UNIT.name)
    assert bare.cgroup().owner() == user
    assert script in bare.call("systemctl", "show", "-p", "ExecStart", BOOT_UNIT.name).out
    bare.call(script, "--undo")


@boots(*SYSTEMD)
def test_the_death_of_the_anchor_harms_no_job(node):
    [anchor] = map(int, node.cgroup("supervisors/cgroup.procs").read_text().split())
    job = node.hold("run --mem 64M")
    os.kill(anchor, signal.SIGKILL)
    wait_until(lambda: not kernel.alive(anchor))
    assert "sleeping process" in node.call(SETUP).out
    job.release()
    assert node.report()["exit"]["reason"] == "exited"


@boots("v2")
@pytest.mark.parametrize("arguments, cause", [
    ("--frobnicate", "no option '--frobnicate'"), ("--user", "needs a value"),
    ("--user nobody-at-all", "no user 'nobody-at-all'"), ("--enter 0", "no process '0'"),
    ("--undo --user root", "takes no --user")])
def test_bad_arguments_change_nothing(node, arguments, cause):
    before = machine(node)
    assert cause in node.call(SETUP, *arguments.split(), status=125).err
    assert machine(node) == before


@boots("v2")
def test_only_root_can_do_more_than_look(node):
    assert "sudo" in node.call(SETUP, user=65534, status=125).err
    assert "would " in node.call(SETUP, "--dry-run", user=65534).out
