"""A directory that is frozen, or whose server is dead, is named, and holds up no command."""

import contextlib
import json
import os
import signal
import subprocess

import pytest

from harness import boots, kernel, wait_until
from harness.agent import Agent
from harness.disks import freezable, frozen, make_ext4_volume, stuck_writers

pytestmark = boots("v2")

ADA = {"user": 4100, "group": 4100, "extra_groups": []}


@pytest.fixture(autouse=True)
def short_waits(node):
    node.configure(disk_timeout="2s")


@contextlib.contextmanager
def dead_mount(directory):
    """Mounts a file system whose server never answers, not even a read."""
    subprocess.run(["modprobe", "fuse"], check=True)
    server = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={server},rootmode=40755,user_id=0,group_id=0,allow_other"
    subprocess.run(["mount", "-i", "-t", "fuse", "-o", options, "dead", directory],
                   pass_fds=[server], check=True)
    try:
        yield
    finally:
        os.close(server)
        subprocess.run(["umount", "--lazy", directory], check=True)


def complaints(node, checks=""):
    """What doctor does not find in order. Its pipe closes only once no process holds it."""
    doctor = node.spawn(f"doctor --json {checks}", stdout=subprocess.PIPE)
    findings = map(json.loads, doctor.communicate(timeout=120)[0].splitlines())
    return [f"{f['level']} {f['check']}: {f['message']}" for f in findings if f["level"] != "ok"]


def the_deliverer(node):
    pids = [pid for pid in kernel.pids() if "\0deliverer\0" in kernel.proc_file(pid, "cmdline")]
    return pids[0] if pids else None


def test_doctor_names_a_frozen_delivery_directory_and_the_deliverer_that_hangs_there(node):
    volume = make_ext4_volume()
    node.configure(delivery={"directory": volume})
    assert complaints(node, "delivery") == []
    with frozen(volume):
        node.run("", "true")
        deliverer = wait_until(lambda: the_deliverer(node), "the deliverer")
        wait_until(lambda: kernel.state_of(deliverer) == "D", "its write")
        directory, process = complaints(node, "delivery")
        assert directory.startswith(f"warning delivery: the delivery directory {volume} has not ")
        assert process.startswith("warning") and f"(pid {deliverer}) hangs" in process
        os.kill(deliverer, signal.SIGSTOP)
    wait_until(lambda: kernel.state_of(deliverer) == "T", "the deliverer to stop")
    [stopped] = complaints(node, "delivery")
    os.kill(deliverer, signal.SIGCONT)
    assert f"(pid {deliverer}) is stopped" in stopped
    wait_until(lambda: not node.leftovers(), "the delivery")
    assert [json.loads(path.read_text()) for path in volume.glob("*.jsonl")] == node.reports()


@pytest.mark.parametrize("key", ["state_dir", "spool_dir", "private_tmp_dir"])
def test_doctor_names_a_frozen_directory_of_the_host(node, key):
    volume = freezable(node, key, size="32M")
    (volume / key).mkdir(0o755)
    node.configure(private=["tmp"])
    with frozen(volume):
        found = complaints(node)
    assert f"failure files: {key} {volume / key} has not answered for 2.00 s" in found
    assert any(line.startswith("failure probe") for line in found) == (key != "spool_dir")


def test_a_frozen_private_tmp_dir_keeps_no_cores(node, syslog):
    volume = make_ext4_volume()
    node.configure(private_tmp_dir=volume)
    job = node.hold("run --job 1 --cores 4 --private tmp", "sh", "-c", "echo >/tmp/f; exec hold")
    silent = f"private_tmp_dir {volume} has not answered"
    with frozen(volume):
        job.release()
        syslog.await_line(silent, pid=job.pid)
        assert node.report()["scratch"]["tmp_bytes"] is None
        assert silent in node.refuses("run --cores 4 --private tmp -- true")
        node.run("--cores 4", "true")
    wait_until(lambda: not node.leftovers(), "the files' removal")


def test_a_start_that_waits_for_private_tmp_dir_holds_up_no_other(node):
    volume = make_ext4_volume()
    node.configure(private_tmp_dir=volume, disk_timeout="1h")
    with frozen(volume):
        waiting = node.spawn("run --job 1 --private tmp -- true")
        wait_until(stuck_writers, "the start to wait")
        node.run("--job 2", "true")
    waiting.ends()


def test_a_dead_delivery_mount_hides_only_the_other_hosts(node, user):
    shared = node.dir / "shared"
    shared.mkdir()
    node.configure(delivery={"directory": shared})
    job = node.hold(f"run --job 1 --user {user}", "hold", "20")
    silent = f"the delivery directory {shared} has not answered"
    with dead_mount(shared):
        Agent(node)
        for command, who in ("ps", ADA), ("top --once", ADA), ("ps --all-hosts", {}):
            done = node.pinfold(command, **who)
            assert "running" in done.out and silent in done.err
        for who in ADA, {}:
            page = node.pinfold("report --job 1", status=1, **who)
            assert "hold 20" in page.out and silent in page.err
        assert silent in node.refuses("report", shared)
        [warning] = complaints(node, "delivery")
        assert silent in warning
    job.release()
