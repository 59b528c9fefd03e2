"""pam_pinfold.so under a real sshd. test/cluster has it under each scheduler."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, MIB, alive, boots, cgroup_of, kernel, long_on, wait_until
from harness.gpus import CARD_A, CARD_B, Gpus
from harness.ssh import REFUSED, STACK, check_session_joins, environment_of

pytestmark = boots("systemd")
WHICH_JOB = "echo ${PINFOLD_JOB-none}"


@boots("systemd", "systemd-hybrid", "v1")
@long_on("systemd-hybrid")
def test_a_session_is_limited_and_killed_with_its_job(sshd, node):
    sshd.configure("jobs-only")
    job = node.hold("run --job 7 --user ada --cores 1 --mem 100M --private tmp,shm,ipc",
                    "sh", "-c", "touch /tmp/mark; exec hold")
    variables = check_session_joins(sshd, "7.1", job.task, lambda: job.release() and node.report())
    assert ("XDG_SESSION_ID" in variables) == node.boot.systemd


def test_a_job_that_logs_in_to_its_own_node_stays_inside_itself(sshd, node):
    """Table D. The other job is newer, so the connection has decided."""
    script = f"""echo $$; read -r _
        ssh localhost '{WHICH_JOB}; {BUILD}/test/bin/hold 150 </dev/null; echo $?
            setsid sleep 999 <&- >&- 2>&- & echo $!' </dev/null"""
    job = node.hold("run --job 7 --user ada --mem 64M", "sh", "-c", script)
    newer = node.hold("run --job 8 --user ada")
    assert sshd.call("ada", WHICH_JOB).out == "8.1\n"
    _, joined, status, daemon = job.release().out.split()
    assert (joined, status) == ("7.1", "137")
    assert not alive(int(daemon))
    assert int(daemon) in [rogue["pid"] for rogue in node.report()["rogues"]["processes"]]
    newer.release()


def test_a_session_has_its_jobs_gpus_and_another_users_has_no_job(sshd, node):
    gpus = Gpus(node, CARD_A, CARD_B)
    job = node.hold("run --job 7 --user ada --gpus 1")
    own, other = gpus.file(195, 1), gpus.file(195, 0)
    session = sshd.hold("ada", f"exec 2>&1; echo $$; cat {own}; cat {other}; read -r _; exit 0")
    assert environment_of(session.task)["CUDA_VISIBLE_DEVICES"] == "GPU-a"
    _, first, second = session.lines(3)
    assert "No such device" in first and "not permitted" in second

    stranger = sshd.hold("bob")
    assert "PINFOLD_JOB" not in environment_of(stranger.task)
    assert cgroup_of(stranger.task).startswith("/user.slice/user-4200.slice/session-")
    assert str(stranger.task) in node.pinfold("ps --outside").out.split()
    assert str(session.task) not in node.pinfold("ps --outside").out.split()
    session.release()
    job.release()
    assert alive(stranger.task)
    stranger.release()


@boots("systemd", "v1")
@long_on("v1")
def test_sessions_that_race_with_the_jobs_end_are_inside_or_refused(sshd, node):
    sshd.configure("jobs-only")
    job = node.hold("run --job 7 --user ada")
    sessions = [sshd.start("ada", "echo $$; exec sleep 999") for _ in range(6)]
    wait_until(lambda: node.cgroup("7.1/sessions").exists(), "the first session")
    job.release()
    assert {session.ends(None).returncode for session in sessions} <= {255, REFUSED}
    assert not node.pinfold("ps --outside --json").out


def test_a_session_that_has_found_its_job_is_refused_if_that_ends_first(sshd, node):
    """Without jobs-only too. The helper is held up at the job's lock."""
    node.start("7.1", "--user ada")
    lock = node.background("flock", node.state_dir / "jobs/7.1", "hold", stdin=subprocess.PIPE)
    lock.lines()
    session = sshd.start("ada", "echo inside")
    [helper] = wait_until(lambda: [
        pid for pid in kernel.pids() if "enter-session" in kernel.proc_file(pid, "cmdline")
        and kernel.awaits_file_lock(pid)], "the helper")
    module = int(kernel.stat_of(helper)[1])  # it would continue its helper
    for pid in module, helper:
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: kernel.state_of(pid) == "T", "it to stop")
    lock.release()
    node.finish("7.1")
    os.kill(module, signal.SIGCONT)
    session.ends(REFUSED)
    assert "your job 7.1 is ending" in session.out + session.err and "inside" not in session.out


def test_a_suspended_job_takes_no_session(sshd, node):
    job = node.hold("run --job 7 --user ada")
    node.pinfold("suspend --job 7")
    refused = sshd.call("ada", "true", REFUSED)
    assert "your job 7.1 is suspended" in refused.out + refused.err
    node.pinfold("resume --job 7")
    job.release()


def test_root_and_the_listed_groups_get_in_whatever_is_broken(sshd, node, disk):
    def check():
        assert sshd.call("root", WHICH_JOB).out == sshd.call("bob", WHICH_JOB).out == "none\n"
        refused = sshd.call("ada", "true", REFUSED)
        assert "this host cannot put you in your job" in refused.out + refused.err

    sshd.configure("jobs-only groups=nobody-has-this,staff-hpc timeout=10s")
    node.config.write_text("state_dir = \n")
    check()

    node.configure(state_dir=disk / "frozen-state")
    node.call("fsfreeze", "--freeze", disk)
    try:
        check()
    finally:
        node.call("fsfreeze", "--unfreeze", disk)

    STACK.write_text(STACK.read_text().replace(f"{BUILD}/pam", "/gone/pam"))
    assert sshd.call("root", WHICH_JOB).out == "none\n"
    assert "/gone/pam_pinfold.so is missing" in node.pinfold("doctor ssh", status=1).out


@pytest.mark.parametrize("options, config", [("", ""), ("jobs-only", 'mode = "watch"')])
def test_a_broken_pinfold_lets_users_in_where_the_site_allows_that(sshd, node, options, config):
    sshd.configure(options)
    node.config.write_text(f"{config}\nstate_dir = \n")
    assert sshd.call("ada", WHICH_JOB).out == "none\n"


def test_in_watch_mode_a_session_is_measured_and_outlives_its_job(sshd, node):
    node.configure(mode="watch", sample_interval="100ms")
    job = node.hold("run --job 7 --user ada --mem 20M")
    session = sshd.hold("ada", "hold 60")
    kernel.await_wakeups(job.pid)
    job.release()
    assert node.report()["watch"]["effects"] == ["oom_kill", "rogue_kill"]
    assert node.report()["memory"]["peak_held_bytes"] >= 60 * MIB
    assert alive(session.task)
    session.release()


def test_the_users_service_manager_is_not_named_as_outside(sshd, node):
    mask = Path("/etc/systemd/system/user@.service")
    mask.unlink()
    node.call("systemctl", "daemon-reload")
    try:
        job = node.hold("run --job 7 --user ada")
        session = sshd.hold("ada")
        assert node.call("systemctl", "is-active", "user@4100").out == "active\n"
        assert cgroup_of(session.task) == f"{node.root}/7.1/sessions"
        assert not node.pinfold("ps --outside --json").out
        job.release()
        wait_until(lambda: not node.call("loginctl", "--no-legend", "list-users").out, "logind")
    finally:
        mask.symlink_to("/dev/null")
        node.call("systemctl", "daemon-reload")


def test_the_doctor_checks_the_line_and_its_place(sshd, node):
    assert "ssh sessions join their users' jobs" in node.pinfold("doctor ssh").out
    sshd.configure("job-only")
    assert "'job-only' is not an option" in node.pinfold("doctor ssh", status=1).out
    sshd.configure("")
    *rest, ours = STACK.read_text().splitlines(keepends=True)
    STACK.write_text("".join([ours, *rest]))
    assert "pam_systemd.so comes after" in node.pinfold("doctor ssh", status=1).out
    STACK.write_text("".join(rest))
    assert "ssh sessions join no job" in node.pinfold("doctor ssh").out
