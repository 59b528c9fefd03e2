"""pinfold doctor: each fault is found, with its remedy, and a sound host is found sound."""

import json
import os
import shutil
import signal
import socket

import pytest

from harness import BUILD, boots, fault, kernel, wait_until
from harness.gpus import CARD_A, CARD_B, Gpus

pytestmark = boots("host")


def examine(node, checks="", **options):
    """Each finding as a line of 'level check: message; remedy'."""
    done = node.pinfold(f"doctor --json {checks}", status=None, **options)
    findings = [json.loads(line) for line in done.out.splitlines()]
    assert findings, done.err
    assert all(bool(f["remedy"]) == (f["level"] != "ok") for f in findings)
    assert done.returncode == any(f["level"] == "failure" for f in findings)
    return [f"{f['level']} {f['check']}: {f['message']}; {f['remedy']}" for f in findings]


def complaints(findings):
    return [finding for finding in findings if not finding.startswith("ok ")]


def assert_only(findings, level, *words):
    [complaint] = complaints(findings)
    assert complaint.startswith(level) and all(str(word) in complaint for word in words), complaint


def stand_in(node, name, script):
    """Returns an environment in which the command is this shell script."""
    program = node.dir / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return {"PATH": f"{program.parent}:{node.env['PATH']}"}


def test_an_old_kernel_fails_with_a_remedy_on_its_own_line(node):
    assert node.pinfold("doctor kernel").lines() == [
        f"ok       kernel      Linux {os.uname().release}"]
    old = node.pinfold("doctor kernel", via=["setarch", "--uname-2.6"], status=1).out
    assert old.startswith("failure  kernel      Linux 2.6.")
    assert " is too old\n" + " " * 21 + "remedy: boot Linux 4.18 or later\n" in old


@boots("v2")
def test_selinux_is_named(node):
    """A file stands in for SELinux, since no guest has a policy."""
    def with_mode(enforce):
        script = ("mount -t tmpfs none /sys/fs && mkdir /sys/fs/selinux && "
                  f'echo {enforce} >/sys/fs/selinux/enforce && exec "$@"')
        return examine(node, "kernel", via=["unshare", "-m", "sh", "-c", script, "sh"])

    assert_only(with_mode(1), "warning", "SELinux is enforcing", "no policy", "ausearch")
    assert with_mode(0)[1].startswith("ok kernel: SELinux is permissive")


def test_an_unknown_check_is_refused(node):
    assert "no check 'pbs'" in node.refuses("doctor pbs")


def test_files_that_are_open_to_all_or_cannot_be_made(node):
    assert complaints(examine(node, "files")) == []
    assert not node.state_dir.exists()
    node.config.chmod(0o666)
    assert_only(examine(node, "files"), "failure", f"chmod o-w {node.config}")
    node.config.chmod(0o644)
    node.scratch.chmod(0o777)
    node.configure(state_dir=node.scratch / "state")
    assert_only(examine(node, "files"), "failure", f"chmod o-w {node.scratch}'")
    node.configure(state_dir=node.config / "state")
    assert_only(examine(node, "files"), "failure", "cannot write state_dir", "Not a directory")


def test_a_hook_is_followed_through_its_link(node):
    node.scratch.chmod(0o777)
    (node.dir / "hook").symlink_to(shutil.copy("/bin/true", node.scratch))
    node.configure(delivery={"hook": node.dir / "hook"})
    assert_only(examine(node, "delivery"), "failure", f"chmod o-w {node.scratch}'")


@boots("v2")
def test_a_file_that_an_ordinary_user_owns(node, user):
    shutil.chown(node.config, user)
    assert_only(examine(node, "files"), "warning", "ada can change", f"chown root {node.config}")


def test_delivery_s_target_backlog_and_last_failure(node):
    node.configure(delivery={"directory": "/no/such"})
    assert_only(examine(node, "delivery"), "failure", "/no/such", "mount")
    node.configure(delivery={"hook": str(node.config)})
    assert_only(examine(node, "delivery"), "failure", "cannot be run")

    node.configure(delivery={"hook": ["/bin/sh", "-c", f"echo no database >&2; . {node.dir}/end"],
                             "retry_interval": "1h"})
    (node.dir / "end").write_text("exit 1")
    (node.scratch / "old").write_text(json.dumps({
        "schema": 1, "job": 1, "task": 1, "run_id": "1", "host": "a", "ended": "2026",
        "exit": {"reason": "lost"}, "grant": {"class": "shared", "cpus": "0", "mems": "0"}}))
    node.pinfold("deliver old", status=-signal.SIGKILL,
                 env=fault("kill", "create", "*/delivery/lock"))
    assert_only(examine(node, "delivery"), "warning", "1 report waits, and no deliverer runs")
    node.pinfold("deliver", status=1)
    assert_only(examine(node, "delivery"), "failure", "1 report waits", "no database")
    (node.dir / "end").write_text("exit 65")
    node.pinfold("deliver", status=1)
    assert_only(examine(node, "delivery"), "warning", "1 report was refused")


def test_a_named_device_that_is_missing(node):
    node.configure(devices={"fpga": ["/dev/zero", "/dev/no-fpga"]})
    findings = examine(node, "devices")
    assert_only(findings, "warning", "/dev/no-fpga")
    assert any("1 x fpga" in finding for finding in findings)


@pytest.mark.parametrize("release, cluster, local, expected", [
    ("SGE 8.1.9", "shepherd_cmd {ours}\nexecd_params USE_CGROUPS=false", "", None),
    ("SGE 8.1.9", "shepherd_cmd none", "shepherd_cmd {ours}", None),
    ("SGE 8.1.9", "shepherd_cmd none", "", "'qconf -mconf'"),
    ("SGE 8.1.9", "shepherd_cmd none", "", "'qconf -aconf {host}' for this node only"),
    ("SGE 8.1.9", "shepherd_cmd {ours}", "shepherd_cmd /bin/true", "'qconf -mconf {host}'"),
    ("SGE 8.1.9", "shepherd_cmd /no/pinfold-shepherd", "", "is missing"),
    ("SGE 8.1.9", "shepherd_cmd {ours}\nexecd_params A=1, \\\n  use_cgroups", "", "USE_CGROUPS"),
    ("OCS 9.1.0", "shepherd_cmd {ours}", "", "ENABLE_SYSTEMD=false"),
    ("OCS 9.1.0", "shepherd_cmd {ours}\nexecd_params ENABLE_SYSTEMD=FALSE", "", None),
])
def test_grid_engine_s_settings(node, release, cluster, local, expected):
    names = {"ours": node.dir / "bin/pinfold-shepherd", "host": socket.gethostname()}
    stand_in(node, "pinfold-shepherd", "")
    env = stand_in(node, "qconf", f"""case $* in
        -help) echo {release};;
        -sconf) echo '{cluster.format(**names)}';;
        -sc) ;;
        *) echo '{local.format(**names)}' | grep .;; esac""")
    findings = examine(node, "gridengine", env=env)
    if expected:
        assert_only(findings, "failure", expected.format(**names))
    else:
        assert complaints(findings) == []


def test_the_remedy_for_a_wrong_shepherd_names_the_plain_path_of_a_moved_installation(node):
    moved = shutil.copytree(BUILD / "test/installed/usr/local", node.dir / "moved", symlinks=True)
    (node.dir / "link").symlink_to("moved/libexec/../bin/pinfold")
    env = stand_in(node, "qconf", "case $* in -help) echo SGE 8.1.9;; "
                                  "-sconf) echo shepherd_cmd /bin/true;; *) exit 1;; esac")
    done = node.call(node.dir / "link", "doctor", "gridengine", env=env, status=1)
    assert f"set 'shepherd_cmd {moved.resolve()}/bin/pinfold-shepherd'" in done.out


def test_an_ocs_host_that_may_not_ask_the_qmaster(node):
    stand_in(node, "pinfold-shepherd", "")
    env = stand_in(node, "qconf", "case $* in -help) echo OCS 9.0.13;; "
                   f"-sconf) echo shepherd_cmd {node.dir}/bin/pinfold-shepherd;; *) exit 1;; esac")
    assert_only(examine(node, "gridengine", env=env), "warning", "qconf -as")


def test_a_master_that_does_not_answer(node):
    env = stand_in(node, "scontrol", "echo Unable to contact slurm controller >&2; exit 1")
    assert_only(examine(node, "slurm", env=env), "failure", "Unable to contact", "show config")


@pytest.mark.parametrize("stack, settings, expected", [
    ("required {ours}", {}, None),
    ("include more/*.conf", {"TaskPlugin": "task/cgroup", "ProctrackType": "proctrack/cgroup"},
     None),
    ("#required {ours}", {}, ("failure", "does not load")),
    ("required /no/spank_pinfold.so", {}, ("failure", "is missing")),
    ("optional spank_pinfold.so", {}, ("warning", "write 'required'")),
    ("required {ours}\ninclude more/*", {}, ("failure", "2 times")),
    ("required {ours}", {"ProctrackType": "proctrack/cgroup"}, ("failure", "task/cgroup")),
    ("required {ours}", {"SelectTypeParameters": "CR_CORE"}, ("warning", "CR_Core_Memory")),
    ("required {ours}", {"SchedulerParameters": "extra_constraints"}, ("warning", "no-extra")),
])
def test_slurm_s_settings(node, stack, settings, expected):
    ours = node.dir / "spank_pinfold.so"
    ours.touch()
    (node.dir / "more").mkdir()
    (node.dir / "more/pinfold.conf").write_text(f"required {ours} no-comment\n")
    (node.dir / "plugstack.conf").write_text(stack.format(ours=ours))
    settings = {"SLURM_CONF": node.dir / "slurm.conf", "PlugStackConfig": "(null)",
                "PluginDir": f"/no:{node.dir}", "TaskPlugin": "task/none",
                "SelectTypeParameters": "CR_CORE_MEMORY"} | settings
    text = "\n".join(f"{name:23} = {value}" for name, value in settings.items())
    findings = examine(node, "slurm", env=stand_in(node, "scontrol", f"echo '{text}'"))
    if expected:
        assert_only(findings, *expected)
    else:
        assert complaints(findings) == []


@boots("v2", "v1", "systemd")
def test_a_sound_host_is_sound_and_the_probe_leaves_no_report(node):
    findings = examine(node)
    assert complaints(findings) == []
    assert {finding.split()[1] for finding in findings} == {
        "kernel:", "cgroups:", "files:", "devices:", "jobs:", "delivery:", "machine:", "probe:",
        "settings:", "memory:", "outside:"}
    assert "was found and killed" in findings[-1]
    assert node.reports() == []


@boots("cpuset")
def test_missing_controllers_are_named(node):
    findings = examine(node, "probe")
    assert [finding.split(",")[0] for finding in complaints(findings)[:4]] == [
        "failure probe: there is no memory controller",
        "warning probe: there is no pids controller",
        "warning probe: there is no cpu controller",
        "warning probe: there is no freezer"]
    assert "was found and killed" in findings[-1]


@boots("cpuset")
@pytest.mark.parametrize("line, remedy", [
    ("", "boot with cgroup v2"), ("memory\t0\t1\t1", "boot with cgroup v2"),
    ("memory\t0\t1\t0", "cgroup_disable=memory")])
def test_a_kernel_without_a_v1_memory_controller(node, line, remedy):
    """A file stands in for /proc/cgroups, which differs among such kernels."""
    listing = node.dir / "cgroups"
    with open("/proc/cgroups") as real:
        listing.write_text("".join(one for one in real if one.startswith("cpuset")) + line + "\n")
    via = ["unshare", "-m", "sh", "-c", f'mount --bind {listing} /proc/cgroups && exec "$@"', "sh"]
    [complaint] = [one for one in examine(node, "probe", via=via) if "no memory controller" in one]
    assert complaint.startswith("failure") and remedy in complaint
    assert remedy in node.refuses("run --mem 64M -- true", via=via)


@boots("systemd")
def test_a_root_that_systemd_has_not_delegated(node):
    for root in "/elsewhere", "/system.slice/dbus.service/jobs":
        node.configure(cgroup_root=root)
        assert_only(examine(node, "cgroups"), "failure", f"not delegated {root}", "setup-cgroups")


@boots("v2")
def test_a_root_that_cannot_take_jobs(node):
    busy = kernel.make_cgroup(node.cgroup().parent / "busy")
    process = node.background("sleep", "999")
    (busy / "cgroup.procs").write_text(str(process.pid))
    node.configure(cgroup_root="/busy")
    assert_only(examine(node, "probe"), "failure", "did not start", "holds processes")
    process.kill()
    process.wait()
    busy.rmdir()


@boots("v2")
def test_the_probe_runs_on_a_full_host_and_dead_jobs_are_named(node):
    owner = node.background("sleep", "999")
    node.start("1.1", f"--whole-nodes 2 --owner {owner.pid}")
    assert complaints(examine(node, "jobs probe")) == []
    owner.kill()
    owner.wait()
    assert_only(examine(node, "jobs"), "warning", "owner is gone: 1.1", "pinfold gc")
    node.pinfold("gc")


@boots("v2")
def test_cards_are_listed_and_a_full_spool_is_found(node):
    Gpus(node, CARD_A, CARD_B)
    node.spool_dir.mkdir()
    node.call("mount", "-t", "tmpfs", "-o", "size=4k,mode=755", "none", node.spool_dir)
    try:
        (node.spool_dir / "filler").write_bytes(bytes(4096))
        findings = examine(node, "files devices probe")
    finally:
        node.call("umount", node.spool_dir)
    assert_only(findings, "failure", "spool_dir", "is full")
    assert any("2 x gpu" in finding for finding in findings)


@boots("v2")
def test_a_running_slurmd_brings_its_check_and_must_be_newer_than_its_line(node):
    slurmd = node.background(shutil.copy("/bin/sleep", node.dir / "slurmd"), "999")
    wait_until(lambda: kernel.proc_file(slurmd.pid, "comm") == "slurmd\n")
    (node.dir / "spank_pinfold.so").touch()
    stack = node.dir / "plugstack.conf"
    stack.write_text(f"required {node.dir}/spank_pinfold.so\n")
    os.utime(stack, (0, stack.stat().st_mtime + 60))
    env = stand_in(node, "scontrol", f"echo 'PlugStackConfig = {stack}\n"
                                     "SelectTypeParameters = CR_CORE_MEMORY'")
    assert_only(examine(node, env=env), "warning slurm", "restart slurmd")
