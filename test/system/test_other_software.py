"""Other software on the node: daemons that move processes, and programs that read their cgroup."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import MEMORY, MIB, boots, cgroup_of, hide, id_set, kernel, wait_until

pytestmark = boots("v2", "v1")

RULES = Path("/etc/cgrules.conf")
RULES_SOCKET = Path("/run/cgred.socket")
NOBODY = {"user": 65534, "group": 65534}


def findings(node, check):
    return [json.loads(line)
            for line in node.pinfold(f"doctor --json {check}", status=None).out.splitlines()]


@pytest.fixture
def users(node):
    """The cgroup /users of other software, in the hierarchy that has the memory controller."""
    node.run("", "true")  # on v2, that enables the controller
    directory = kernel.make_cgroup(node.cgroup("", "memory").parent / "users")
    yield directory
    for pid in (directory / "cgroup.procs").read_text().split():
        os.kill(int(pid), signal.SIGKILL)
    wait_until(lambda: not (directory / "cgroup.procs").read_text())
    directory.rmdir()


class RulesDaemon:
    """libcgroup's cgrulesengd, with a rule that puts the processes of nobody in /users."""

    def __init__(self, node):
        self.node = node
        RULES.write_text("nobody memory users\n")
        Path("/etc/cgconfig.conf").touch()  # it does not start without these two
        Path("/etc/cgconfig.d").mkdir(exist_ok=True)

    def start(self):
        daemon = self.node.background("cgrulesengd", "--nodaemon", "--nolog")
        wait_until(lambda: RULES_SOCKET.exists() or daemon.poll() is not None)
        assert daemon.returncode is None, daemon.err
        self.catch_up()

    def catch_up(self):
        """It takes events in order, so it has seen all earlier ones once it has moved this."""
        marker = self.node.background("sleep", "999", **NOBODY)
        wait_until(lambda: cgroup_of(marker.pid, "memory") == "/users", "the rule to be applied")
        marker.kill()
        marker.wait()


@pytest.fixture
def rules(node, users):
    yield RulesDaemon(node)
    RULES.unlink()
    RULES_SOCKET.unlink(missing_ok=True)


def test_the_limit_holds_beside_the_rules_daemon(node, rules):
    rules.start()
    job = node.hold("run --job 1 --user nobody --mem 48M", "sh", "-c", "hold; exec hold 150")
    rules.catch_up()
    assert cgroup_of(job.task, "memory").startswith("/pinfold/1.1/")
    job.release(137)
    report = node.reports()[-1]
    assert (report["exit"]["reason"], report["unenforced"]) == ("oom", [])
    assert "moved_out" not in report


@boots("v1")
def test_the_rules_daemon_leaves_an_adopted_process_alone(node, rules):
    rules.start()
    node.start("1.1", "--mem 48M")
    shell = node.background("sh", "-c", "read go; exec hold", stdin=subprocess.PIPE, **NOBODY)
    node.pinfold("adopt --job 1.1", shell.pid)
    os.write(shell.stdin.fileno(), b"go\n")
    shell.lines()
    rules.catch_up()
    assert cgroup_of(shell.pid, "memory").startswith("/pinfold/1.1/")
    shell.release()
    node.finish("1.1")


@boots("v1")
def test_doctor_names_the_rules_daemon_and_fails_if_it_cannot_be_asked(node, rules):
    rules.start()
    found = findings(node, "cgroups")[-1]
    assert found["level"] == "warning" and "cgrulesengd runs" in found["message"]
    RULES_SOCKET.unlink()
    found = findings(node, "cgroups")[-1]
    assert found["level"] == "failure" and "cgred.socket" in found["message"]


def test_a_job_that_a_restarted_rules_daemon_has_moved_says_so(node, rules):
    node.configure(sample_interval="50ms")
    job = node.hold("run --job 1 --user nobody --mem 48M")
    rules.start()
    assert cgroup_of(job.task, "memory") == "/users"
    wait_until(lambda: "moved_out" in node.progress("1.1"), "the move to be noticed")
    [found] = findings(node, "jobs")
    assert found["level"] == "failure" and "out of 1 job: 1.1" in found["message"]
    assert "other software moved a process" in job.release().err

    report = node.reports()[-1]
    assert report["memory"]["peak_bytes"] is None and "memory" in report["unenforced"]
    if node.layout == "v1":
        assert report["moved_out"] == report["unenforced"] == ["memory"]
        assert report["cpu"]["user_seconds"] is not None
    else:
        assert {"unified", "memory", "cpuset"} <= set(report["moved_out"])
        assert report["cpu"]["user_seconds"] is None


def test_a_child_that_was_moved_as_it_began_is_noticed_by_a_monitor(node, users):
    node.configure(sample_interval="50ms")
    node.start("1.1", "--mem 48M")
    script = f"(echo 0 >{users}/cgroup.procs; exec sleep 999) & echo $$; while :; do :; done"
    task = node.hold("join --job 1.1", "sh", "-c", script)
    wait_until(lambda: "moved_out" in node.progress("1.1"), "the move to be noticed")
    os.kill(task.task, signal.SIGKILL)
    task.ends(137)
    assert "memory" in node.finish("1.1")["moved_out"]


def test_the_earlier_children_of_an_adopted_process_were_never_moved(node):
    node.configure(sample_interval="50ms")
    job = node.hold("run --job 1 --mem 48M")
    shell = node.background("sh", "-c", "sleep 999 & echo $!; while :; do :; done")
    [child] = shell.lines()
    node.pinfold("adopt --job 1.1", shell.pid)
    kernel.await_wakeups(job.pid)
    job.release()
    os.kill(int(child), signal.SIGKILL)
    assert "moved_out" not in node.report()


def own_file(pid, controller, name):
    """Reads a file of the process's own cgroup, as a runtime does."""
    mounts = kernel.hierarchies()
    mount = mounts.get(controller, mounts.get(""))
    return (mount / cgroup_of(pid, controller)[1:] / f"{controller}.{name}").read_text().strip()


def own_cpus(node, pid):
    return id_set(own_file(pid, "cpuset", "cpus.effective" if node.layout == "v2" else "cpus"))


@boots(*MEMORY, "systemd")
def test_each_task_finds_the_jobs_limits_in_its_own_cgroup(node):
    first = node.hold("run --job 1 --cores 1 --mem 400M --swap 100M --pids 77")
    second = node.hold("join --job 1.1")
    memory = {"max": 400, "swap.max": 100} if node.layout == "v2" else {
        "limit_in_bytes": 400, "memsw.limit_in_bytes": 500}
    for pid in first.task, second.task:
        assert {name: int(own_file(pid, "memory", name)) / MIB for name in memory} == memory
        assert own_file(pid, "pids", "max") == "77"
        assert own_cpus(node, pid) == id_set(node.ps()["1.1"]["grant"]["cpus"])
    second.release()
    first.release()


def test_a_tasks_own_cgroup_follows_its_pool(node):
    shared = node.hold("run --job 1")
    dedicated = node.hold("run --job 2 --cores 1")
    assert own_cpus(node, shared.task) == {0, 1, 2, 3} - kernel.cpus_of(dedicated.task)
    dedicated.release()
    assert own_cpus(node, shared.task) == {0, 1, 2, 3}
    shared.release()


def verdict(report):
    return report["memory"]["oom_kills"], report["memory"]["limit_exceeded"]


def test_tasks_share_the_limit_that_each_of_them_sees(node):
    node.start("1.1", "--mem 48M")
    first = node.hold("join --job 1.1", "hold", "36")
    node.pinfold("join --job 1.1 -- hold 20")
    first.ends(137)
    assert verdict(node.finish("1.1")) == (1, True)


@pytest.mark.parametrize("command", ["run --job 1 --mem 16M", "join --job 1.1"])
def test_an_overrun_counts_when_the_tasks_copy_of_the_limit_is_met_first(node, command):
    """Which is met first depends on the kernel, so the job's own is lifted for a moment."""
    if joins := command.startswith("join"):
        node.start("1.1", "--mem 16M")
    task = node.hold(command, "sh", "-c", "echo $$; read go; hold 32; echo killed; read end; true")
    names = ["max"] if node.layout == "v2" else ["memsw.limit_in_bytes", "limit_in_bytes"]
    for name in names:
        node.cgroup(f"1.1/memory.{name}", "memory").write_text("100M")
    os.write(task.stdin.fileno(), b"go\n")
    assert task.lines(2)[1] == "killed"
    for name in reversed(names):
        node.cgroup(f"1.1/memory.{name}", "memory").write_text("16M")
    task.release()
    assert verdict(node.finish("1.1") if joins else node.report()) == (1, True)


@contextlib.contextmanager
def v2_mounted_with(node, option):
    """Adds the option to the mount, if this kernel has it."""
    def remount(options):
        node.call("mount", "-t", "cgroup2", "-o", f"remount,{options}", "cgroup2", "/sys/fs/cgroup")

    [before] = [line.split()[3] for line in kernel.proc_file("self", "mounts").splitlines()
                if line.split()[1] == "/sys/fs/cgroup"]
    if known := node.layout == "v2" and option in Path("/sys/kernel/cgroup/features").read_text():
        remount(f"{before},{option}")
    try:
        yield known
    finally:
        if known:
            remount(before)


@boots("v2")
def test_oom_kills_are_counted_where_the_kernel_does_not_sum_them(node):
    with v2_mounted_with(node, "memory_localevents") as mounted:
        assert mounted
        assert verdict(node.run("--mem 16M", "hold", "32", status=137).report) == (1, True)
        node.start("1.1", "--mem 16M")
        for _ in range(2):
            node.pinfold("join --job 1.1 -- hold 32", status=137)
        assert verdict(node.finish("1.1")) == (2, True)


@pytest.fixture
def huge_pages():
    """32 MiB of them."""
    pool = Path("/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages")
    pool.write_text("16")
    yield
    pool.write_text("0")


@boots("v2", "v1", "systemd")
def test_huge_pages_beyond_the_grant_cannot_be_mapped(node, huge_pages):
    node.run("--huge-pages 2M=8M", "hold", "8", "huge")
    assert "mmap: Cannot allocate" in node.run("--huge-pages 2M=8M", "hold", "24", "huge",
                                               status=1).err
    before_5_7 = hide("hugetlb.2MB.rsvd.max", "hugetlb.2MB.rsvd.limit_in_bytes")
    node.run("--huge-pages 2M=8M", "hold", "24", "huge", env=before_5_7, status=128 + signal.SIGBUS)


@boots("v2", "systemd")
def test_huge_pages_are_on_top_of_memory(node, huge_pages):
    """From Linux 6.6, a mount option counts them against the memory limit."""
    with v2_mounted_with(node, "memory_hugetlb_accounting") as counted:
        job = node.hold("run --job 1 --mem 16M --huge-pages 2M=32M", "hold", "32", "huge")
        assert int(node.cgroup("1.1/memory.max").read_text()) == (48 if counted else 16) * MIB
        job.release()
    assert node.report()["grant"]["memory_bytes"] == 16 * MIB
