"""A job's own /tmp, /dev/shm and IPC, and their removal."""

import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import BUILD, MIB, NUMA, boots, kernel, long_on, wait_until
from harness.faults import fault, halts
from harness.gpus import HOLD

pytestmark = boots(*NUMA)

ALL = "--private tmp,shm,ipc"
FILL = """dd if=/dev/zero of=/tmp/big bs=1M count=40 status=none
    dd if=/dev/zero of=/dev/shm/big bs=1M count=30 status=none
    leave segment 20 >/dev/null; exec hold"""


def shared_bytes():
    Path("/proc/sys/vm/stat_refresh").write_text("1")
    return int(re.search(r"^Shmem: +(\d+)", Path("/proc/meminfo").read_text(), re.M)[1]) << 10


def segments():
    return Path("/proc/sysvipc/shm").read_text().splitlines()[1:]


@pytest.mark.parametrize("end", ["exit", "killed supervisor"])
def test_the_host_has_its_memory_and_disk_back(node, user, disk, end):
    node.configure(private_tmp_dir=disk)
    memory, room = shared_bytes(), shutil.disk_usage(disk).free
    job = node.hold(f"run --user {user} --mem 200M {ALL}", "sh", "-c", FILL)
    assert shared_bytes() >= memory + 48 * MIB and shutil.disk_usage(disk).free <= room - 39 * MIB
    assert not (Path("/tmp/big").exists() or Path("/dev/shm/big").exists() or segments())

    if end == "exit":
        assert "40 MiB in /tmp, 30 MiB in /dev/shm, 20 MiB in System V" in job.release().err
    else:
        job.kill()
        job.wait()
        node.pinfold("gc")
    assert shared_bytes() <= memory + 2 * MIB and shutil.disk_usage(disk).free >= room - MIB
    report = node.report()
    assert report["scratch"] == {"tmp_bytes": pytest.approx(40 * MIB, abs=MIB),
                                 "shm_bytes": 30 * MIB, "ipc_bytes": 20 * MIB,
                                 "is_lower_bound": False}
    assert report["memory"]["left_bytes"] < 2 * MIB
    assert report["grant"]["private"] == ["tmp", "shm", "ipc"]


def test_a_jobs_tasks_share_them_and_no_other_job_does(node, user):
    node.configure(private=["tmp", "shm", "ipc"])
    limit = Path("/proc/sys/kernel/msgmax")
    limit.write_text("20000")
    for job in "1.1", "2.1":
        node.start(job, f"--user {user}")
    node.pinfold("join --job 1 -- sh -c", "echo a >/tmp/f; echo b >/dev/shm/f; leave segment 1")
    look = f"cat /tmp/f /dev/shm/f 2>&-; tail -n +2 /proc/sysvipc/shm | wc -l; cat {limit}; pwd"
    assert node.pinfold("join --job 1 -- sh -c", look).out == f"a\nb\n1\n20000\n{node.scratch}\n"
    assert node.pinfold("join --job 2 -- sh -c", look).out == f"0\n20000\n{node.scratch}\n"
    [top] = Path("/tmp").glob("pinfold-1.1-*")
    node.call("cat", top / "files/f", user=user, status=1)

    plain = node.run("--private none", "readlink", "/proc/self/ns/mnt", "/proc/self/ns/ipc")
    assert plain.out.split() == [os.readlink(f"/proc/self/ns/{kind}") for kind in ("mnt", "ipc")]
    assert "scratch" not in plain.report
    for job in "1.1", "2.1":
        node.finish(job)


@long_on("v1")
def test_removal_follows_no_link_and_takes_any_depth(node, user, disk):
    node.configure(private_tmp_dir=disk)
    kept = node.scratch / "kept"
    kept.mkdir()
    (kept / "file").write_text("precious")
    node.run(f"--user {user} --private tmp", "sh", "-ec", f"""cd /tmp
        ln -s {kept} link; ln -s {kept}/file inode-2; mkfifo pipe; mkdir -p a/inode-2/files
        ln -s {kept} a/inode-2/files/files; chmod 0 a; touch "$(printf 'new\\nline\\377')"
        leave depth 2000""", via=["prlimit", "--nofile=64"])
    node.assert_clean()
    assert (kept / "file").read_text() == "precious"


def test_removal_crosses_no_mount_and_is_completed_later(node, user, disk):
    """The bind mount is of the same file system, so no device number gives it away."""
    node.configure(private_tmp_dir=disk)
    kept = disk / "kept"
    kept.mkdir(exist_ok=True)
    (kept / "file").write_text("precious")
    job = node.hold(f"run --user {user} --cores 1 --private tmp", "sh", "-c",
                    "mkdir -p /tmp/a/mounted; touch /tmp/a/plain; exec hold")
    [top] = node.private_areas()
    node.call("mount", "--bind", kept, top / "files/a/mounted")
    job.release()
    assert node.report()["scratch"]["is_lower_bound"] and not node.ps()
    assert (kept / "file").read_text() == "precious"
    assert str(top) in node.pinfold("doctor memory").out
    assert not [*top.glob("*/plain")]

    wait_until(lambda: all(left.startswith("private") for left in node.leftovers()), "the remover")
    node.call("umount", *top.glob("*/mounted"))
    node.pinfold("gc")
    node.assert_clean()
    assert (kept / "file").read_text() == "precious"


@long_on("v1")
def test_the_jobs_end_does_not_wait_for_a_long_removal(node, user):
    """A stop at the tenth file stands for the time that a million would take."""
    job = node.spawn(f"run --user {user} --private shm -- sh -c", "cd /dev/shm; leave files 3000",
                     env=fault("stop", "remove", "/dev/shm/pinfold-*", nth=10))
    assert halts(job)
    node.run("--cores 1", "true")
    time.sleep(1)
    job.send_signal(signal.SIGCONT)
    job.ends()
    report = node.reports()[-1]
    assert report["scratch"]["is_lower_bound"] and report["memory"]["left_bytes"] is None
    assert not node.ps()
    wait_until(lambda: not node.private_areas(), "the removal")


def test_a_start_that_fails_leaves_no_area(node):
    node.configure(private_tmp_dir="/no/such/place")
    assert "set private_tmp_dir" in node.refuses(f"run {ALL} -- true")
    node.configure(private_tmp_dir=None)
    node.refuses(f"run {ALL} --mem 4K -- true")
    assert not node.private_areas()


@boots("systemd")
def test_a_rootless_container_runs_inside_and_is_in_the_pid_map(node, guest_packages):
    node.configure(sample_interval="100ms")
    job = node.hold(f"run --job 7 --user ada {ALL}", "bwrap", "--unshare-all", "--uid", "0",
                    "--ro-bind", "/", "/", "--bind", "/tmp", "/tmp", "sh", "-c",
                    'id -u >/tmp/uid; exec sh -c "$0"', HOLD[-1])
    [top] = Path("/tmp").glob("pinfold-7.1-*")
    assert (top / "files/uid").read_text() == "0\n"

    def chain():
        listed = json.loads(node.pinfold("pids --job 7 --json").out)["processes"]
        return [entry["ns_pids"] for entry in listed if entry["pid"] == job.task]
    assert wait_until(chain, "the pid map") == [[job.task, 2]]
    job.release()


@boots("systemd")
def test_an_automounted_directory_arrives_in_a_running_job(node, guest_packages):
    home = node.dir / "homes/ada"
    home.mkdir(parents=True)
    (home / "file").write_text("from the server\n")
    (node.dir / "auto.home").write_text(f"ada -fstype=bind :{home}\n")
    (node.dir / "auto.master").write_text(f"/run/auto {node.dir}/auto.home\n")
    node.call("modprobe", "autofs4")
    node.call("mount", "--make-rshared", "/")
    daemon = node.background("automount", "--foreground", node.dir / "auto.master",
                             start_new_session=True)
    try:
        wait_until(lambda: " /run/auto " in kernel.proc_file("self", "mounts"), "the automounter")
        node.configure(private=["tmp", "shm"])
        assert node.run("--user ada", "cat", "/run/auto/ada/file").out == "from the server\n"
        node.pinfold("doctor settings")
        node.call("mount", "--make-private", "/run/auto")
        assert "mount --make-rshared /" in node.pinfold("doctor settings", status=1).out
    finally:
        daemon.terminate()
        daemon.ends(None)


@boots("host")
def test_a_wrong_area_is_refused(node):
    assert "cannot have a private 'home'; choose from tmp" in node.refuses("run --private tmp,home")


@boots("v2")
def test_a_launcher_of_the_c_interface_enters_them_too(node, user):
    node.configure(private=["shm"])
    node.call(BUILD / "test/bin/example-execd", "7", user, "1", "50", "touch",
              "/dev/shm/from-launcher")
    assert node.report()["exit"]["code"] == 0 and not Path("/dev/shm/from-launcher").exists()
