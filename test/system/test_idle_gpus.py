"""The policy for GPUs that a job holds and leaves idle, with the stand-in for NVML."""

import fcntl
import os
import signal
import subprocess

import pytest

from harness import alive, boots, kernel, wait_until
from harness.gpus import CARD_A, CARD_B, GIB, Gpus, helpers, unmeasured
from harness.terminal import Terminal

pytestmark = boots("v2")
QUICKLY = {"idle_gpus_warn": "500ms", "idle_gpus_end": "1s", "term_grace": "300ms"}
WARNING = "has not used its GPUs for"


def outlast_the_policy(node):
    """Returns once an idle job that starts now has been warned and ended."""
    node.pinfold("run --quiet --gpus 1 -- sleep 999", status=143)


def test_a_job_is_warned_then_asked_to_end_and_then_killed(node, user, syslog):
    gpus = Gpus(node, *unmeasured(CARD_A), idle_gpus_warn="1s", idle_gpus_end="3s", term_grace="2s")
    log = node.scratch / "log"
    log.touch()
    os.chown(log, 4100, 4100)
    script = f"exec 2>>{log}; trap 'echo asked' TERM; echo $$; while :; do sleep 9 & wait; done"
    done = node.hold(f"run --job 7 --user {user} --gpus 1", "sh", "-c", script)
    gpus.play(CARD_A)
    assert done.ends(137).out.split()[1:] == ["asked"]
    assert f"pinfold: warning: job 7.1 {WARNING}" in log.read_text()
    assert "it will be ended unless it uses one within 2.00 s" in log.read_text()
    syslog.await_line(WARNING, "ada is warned")
    syslog.await_line("job 7.1 is ended")

    report = node.report()
    assert (report["outcome"], report["exit"]["reason"]) == ("cancelled", "signaled")
    idle = report["idle_gpus"]
    assert idle["since_seconds"] < idle["warned_seconds"] < idle["ended_seconds"]
    for text in done.err, node.pinfold("report --job 7").out:
        assert "ended by the site's policy: its GPUs were idle" in " ".join(text.split())


def test_no_job_is_ended_that_works_or_may_work_or_cannot(node):
    cards = [f"card GPU-{number} {number} {GIB}" for number in range(7)]
    gpus = Gpus(node, *unmeasured(*cards), **QUICKLY, rules=[
        {"project": "new", "mode": "watch"}, {"project": "old", "idle_gpus_end": "never"}])
    half_busy = node.hold("run --job 1 --gpus 2")
    suspended = node.hold("run --job 2 --gpus 1")
    node.pinfold("suspend --job 2")
    watched = node.hold("run --job 3 --gpus 1 --label project=new")
    warned = node.hold("run --job 4 --gpus 1 --label project=old")
    unknown = node.hold("run --job 5 --gpus 1")
    busy, blind = (node.ps()[job]["grant"]["devices"][0] for job in ("1.1", "5.1"))
    lines = {busy: [f"compute {half_busy.task} {GIB}", f"sample {half_busy.task} 1"],
             blind: ["fault lost"]}
    gpus.play(*[line for card in cards for line in (card, *lines.get(card.split()[1], []))])

    wait_until(lambda: all("idle_gpus" in node.progress(job) for job in ("3.1", "4.1")))
    outlast_the_policy(node)
    for job in half_busy, watched, warned, unknown:
        job.release()
    assert "idle_gpus" not in node.progress("2.1")
    node.pinfold("resume --job 2")
    suspended.ends(143)
    idle = {report["job"]: report.get("idle_gpus") for report in node.reports()}
    assert idle[1] is idle[5] is idle[3]["warned_seconds"] is idle[4]["ended_seconds"] is None
    assert idle[4]["warned_seconds"] and "left its GPUs idle from" in warned.err
    assert WARNING not in watched.err


def test_old_figures_end_no_job(node):
    Gpus(node, CARD_A, CARD_B, **QUICKLY | {"idle_gpus_end": "8s"})
    job = node.hold("run --job 1 --gpus 1")
    wait_until(lambda: "idle_gpus" in node.progress("1.1"), "the warning")
    [helper] = helpers("watch")
    os.kill(helper, signal.SIGSTOP)
    outlast_the_policy(node)
    assert alive(job.task)
    job.release()
    assert node.reports()[-1]["idle_gpus"]["ended_seconds"] is None


def test_a_job_that_runs_nothing_is_not_ended_before_a_task_has_been_warned(node):
    Gpus(node, CARD_A, CARD_B, **QUICKLY)
    node.start("7.1", "--gpus 1")
    wait_until(lambda: "idle_gpus" in node.progress("7.1"))
    outlast_the_policy(node)
    idle = node.progress("7.1")["idle_gpus"]
    assert idle["warned_seconds"] is idle["ended_seconds"] is None

    log = node.scratch / "log"
    with open(log, "a") as file:
        node.pinfold("join --job 7 -- sleep 999", status=143, stderr=file)
    assert WARNING in log.read_text()
    assert "ended for leaving its GPUs idle" in node.refuses("join --job 7 -- true")
    assert node.finish("7.1")["outcome"] == "cancelled"


def test_the_warning_goes_only_where_it_does_no_harm(node, user):
    cards = [f"card GPU-{number} {number} {GIB}" for number in range(5)]
    gpus = Gpus(node, *unmeasured(*cards), idle_gpus_warn="500ms")
    data, errors, full = pipes = [os.pipe2(os.O_NONBLOCK) for _ in range(3)]
    os.write(full[1], bytes(fcntl.fcntl(full[1], fcntl.F_GETPIPE_SZ)))
    roots = node.dir / "roots"
    wait = "--quiet --gpus 1 -- hold"
    with open(roots, "a") as file:
        jobs = [node.spawn(f"run --job {number} {more}{wait}", stdin=subprocess.PIPE, **streams)
                for number, (more, streams) in enumerate([
                    ("", {"stdout": data[1], "stderr": data[1]}), ("", {"stderr": errors[1]}),
                    ("", {"stderr": full[1]}), (f"--user {user} ", {"stderr": file})], 1)]
    terminal = Terminal(node, "pinfold", "run", "--job", "5", *wait.split())
    terminal.expect(r"\d+\r\n")
    wait_until(lambda: [job["processes"] for job in node.ps().values()] == [1] * 5)
    gpus.play(*cards)

    terminal.expect(WARNING)
    wait_until(lambda: all("idle_gpus" in node.progress(f"{job}.1") for job in range(1, 6)))
    wait_until(lambda: not any("tell-user" in kernel.proc_file(pid, "cmdline")
                               for pid in kernel.pids()))
    terminal.type("\x04")
    terminal.program.ends()
    for job in jobs:
        job.release()
    assert WARNING in os.read(errors[0], 999).decode()
    assert os.read(data[0], 999).strip().isdigit() and roots.read_text() == ""
    for ends in pipes:
        os.close(ends[0])
        os.close(ends[1])


def test_a_user_whom_the_name_service_does_not_know_is_told_too(node):
    log = node.scratch / "log"
    with open(log, "a") as file, subprocess.Popen(
            ["cat"], stdin=subprocess.PIPE, stderr=file, user=4777, group=4778,
            extra_groups=[4779]) as task:
        os.chown(log, 0, 4779)
        log.chmod(0o620)
        node.pinfold(f"tell-user 4777 hello {task.pid}")
        assert "not a process of uid 0" in node.refuses(f"tell-user 0 wrong {task.pid}")
    assert log.read_text() == "pinfold: hello\n"


@boots("host")
@pytest.mark.parametrize("text, message", [
    ("idle_gpus_end = '2h'", ":1: idle_gpus_end would end a job without a warning"),
    ("idle_gpus_warn = '2h'\nidle_gpus_end = '120m'", ":2: idle_gpus_end (2 h 0 min) is not"),
    ("idle_gpus_warn = '1h'\nidle_gpus_end = '2h'\n[[rules]]\nuser = 'ada'\nidle_gpus_warn = '3h'",
     ":3: idle_gpus_end (2 h 0 min) is not longer than idle_gpus_warn (3 h 0 min)"),
    ("idle_gpus_warn = 30", "with its unit"), ("idle_gpus_warn = '0s'", "above 0"),
    ("idle_gpus_warn = 'off'", '"never"'), ("idle_gpus_warn = '1:30'", "minutes or hours"),
    ("footer = 'yes'", ":1: footer: ")])
def test_bad_settings_are_refused(node, text, message):
    node.config.write_text(text)
    assert message in node.refuses("config")


@boots("host")
def test_a_rule_can_change_or_lift_the_policy(node):
    node.configure(idle_gpus_warn="30m", idle_gpus_end="2h", footer=True, rules=[
        {"queue": "debug", "idle_gpus_end": "never", "footer": False}])
    keys = "footer idle_gpus_warn idle_gpus_end"
    assert node.pinfold(f"config {keys}").out == "true\n30 min 0 s\n2 h 0 min\n"
    assert node.pinfold(f"config --queue debug {keys}").out == "false\n30 min 0 s\nnever\n"
