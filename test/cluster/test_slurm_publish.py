"""`pinfold publish` beside a real slurmdbd. test_slurm_pair.py has the jobs on several nodes."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, alive, boots
from harness.gpus import CARD_A, CARD_B, GIB, Gpus
from harness.reports import jsonl
from harness.slurm import PLUGIN, PLUGSTACK, accounts, jobstats_in, only, ours_in, wait_until

pytestmark = [boots("slurmdbd"), only("native")]


@pytest.fixture
def inbox(slurm, node):
    """A delivery directory that the test fills."""
    PLUGSTACK.write_text(f"{PLUGIN} with-publish\n")
    (node.dir / "inbox").mkdir()
    return node.dir / "inbox"


def ended_jobs(slurm, count, options=""):
    """Their reports, once slurmdbd has their ends."""
    array = slurm.submit(f"--array 1-{count} {options}", "true")
    wait_until(lambda: accounts(array.id, "State") == [["COMPLETED"]] * count, "the jobs in sacct")
    wait_until(lambda: len(slurm.node.reports()) == count, "their reports")
    return slurm.node.reports()


def comment(report):
    [[text]] = accounts(report["origin"]["id"], "AdminComment")
    return text


def has_summary(report):
    return (ours_in(comment(report)) or {}).get("run_id") == report["run_id"]


def publish(node, inbox, options="", status=0):
    return node.pinfold(f"publish --once --delay 0 {options}", inbox, status=status)


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def changed(report, origin=(), **members):
    return report | members | {"origin": report["origin"] | dict(origin)}


def test_torn_late_repeated_and_foreign_reports_delay_no_other_job(slurm, node, inbox):
    first, second, torn, late = ended_jobs(slurm, 4)
    os.mkfifo(inbox / "fifo.jsonl")
    (inbox / "a.jsonl").write_bytes(b"\xef\xbb\xbf" + jsonl(first).replace(b"\n", b"\r\n") + jsonl(
        changed(late, {"cluster": "other"}), changed(late, {"scheduler": "gridengine"}),
        changed(first, {"node": "stranger"}, run_id="a" * 12), changed(first, job=1 << 40),
        changed(first, {"id": "999999"}, job=999999)) + jsonl(first)[:99] + b"\n" + jsonl(second))
    (inbox / "b.jsonl").write_bytes(jsonl(second, second) + jsonl(torn)[:200])

    early = node.pinfold("publish --once --delay 1h", inbox, status=1)
    assert early.out == "0 summaries written, 3 jobs waiting\n"
    assert "'stranger'" in early.err and "a.jsonl: skipped the line at byte" in early.err
    assert publish(node, inbox, status=1).out == "2 summaries written, 1 job waiting\n"
    assert [has_summary(report) for report in (first, second, torn, late)] == [1, 1, 0, 0]
    assert ours_in(comment(second))["cpu_seconds"] == round(sum(second["cpu"].values()), 2)

    # These two are of earlier jobs that had the same number.
    append(inbox / "b.jsonl", jsonl(torn)[200:] + jsonl(
        first, changed(late, uid=1), changed(late, started="2020-01-05T09:00:00.000Z")))
    assert publish(node, inbox, status=1).out == "1 summary written, 2 jobs waiting\n"
    assert has_summary(torn) and not comment(late)


def test_it_can_be_run_twice_and_lose_its_notes_without_harm(slurm, node, inbox):
    reports = ended_jobs(slurm, 2)
    (inbox / "a.jsonl").write_bytes(jsonl(*reports))
    both = [node.spawn("publish --once --delay 0", inbox) for _ in range(2)]
    assert sorted(int(one.ends().out.split()[0]) for one in both) == [0, 2]
    (node.state_dir / "publish/test").write_text("damaged\n")
    again = publish(node, inbox)
    assert again.out.startswith("0 summaries written") and "all reports are read again" in again.err
    assert all(map(has_summary, reports))


def test_summaries_wait_while_slurmdbd_is_down_and_through_a_restart(slurm, node, inbox):
    before, meanwhile, after = ended_jobs(slurm, 3)
    unit = (SOURCE / "conf/pinfold-publish.service").read_text().replace("/usr/bin", str(BUILD))
    Path("/etc/systemd/system/pinfold-publish.service").write_text(unit)
    Path("/etc/default/pinfold-publish").write_text(
        f"PUBLISH_OPTIONS=--delay 0 --config {node.config} {inbox}\n")
    node.call("systemctl", "start", "pinfold-publish")
    try:
        append(inbox / "a.jsonl", jsonl(before))
        wait_until(lambda: has_summary(before), "the first summary")
        slurmdbd = int(Path("/run/slurmdbd.pid").read_text())
        os.kill(slurmdbd, signal.SIGTERM)
        wait_until(lambda: not alive(slurmdbd), "slurmdbd to stop")
        append(inbox / "a.jsonl", jsonl(meanwhile))
        assert "cannot read jobs from slurmdbd" in publish(node, inbox, status=125).err
        node.call("systemctl", "restart", "pinfold-publish")
        append(inbox / "a.jsonl", jsonl(after))
        node.call("systemd-run", "--collect", "slurmdbd", "-D")
        wait_until(lambda: not node.call("sacct", status=None).returncode, "slurmdbd to answer")
        wait_until(lambda: has_summary(meanwhile) and has_summary(after), "the other summaries")
    finally:
        node.call("systemctl", "stop", "pinfold-publish")


@pytest.mark.parametrize("form", ["pinfold", "jobstats"])
def test_what_jobstats_or_the_site_wrote_stays(slurm, node, inbox, form):
    theirs = "JS1:H4sIAAAAAAACA6tWystPSS1Wsqqu1VEqyS9JzIkvycxNVbIy0FFKLygFShjUAgB8cWvxJAAAAA=="
    reports = ended_jobs(slurm, 3)
    # sacctmgr 22.05 would turn them to lower case.
    for report, text in zip(reports, (theirs, "approved", "JS1:Short")):
        node.call("mariadb", "--socket=/run/slurm-database/socket", "slurm_acct_db", "--execute",
                  f"update test_job_table set admin_comment='{text}' where id_job={report['job']}")
    (inbox / "a.jsonl").write_bytes(jsonl(*reports))
    publish(node, inbox, f"--format {form}")
    assert comment(reports[0]) == theirs
    assert comment(reports[1]).startswith("approved pinfold={") and has_summary(reports[1])
    if form == "jobstats":
        assert jobstats_in(comment(reports[2]))["pinfold"]["run_id"] == reports[2]["run_id"]
    else:
        assert comment(reports[2]) == "JS1:Short"


def test_jobstats_format_has_each_gpu_by_its_number(slurm, node, inbox):
    gpus = Gpus(node, CARD_A, CARD_B)
    job = slurm.submit("--gres gpu:1", "exec hold", hold=True)
    pid = job.pid()
    gpus.play(CARD_A, CARD_B, f"compute {pid} {2 * GIB}", f"sample {pid} 60")
    wait_until(lambda: node.ps()[f"{job.id}.1"]["devices"][0]["busy_seconds"], "a sample")
    report = job.release()
    (inbox / "a.jsonl").write_bytes(jsonl(report))
    wait_until(lambda: not publish(node, inbox, "--format jobstats", status=None).returncode,
               "the summary")
    summary, [card] = jobstats_in(comment(report)), report["devices"]
    figures = summary["nodes"]["node1"]
    assert (summary["gpus"], figures["gpu_used_memory"]) == (1, {"0": 2 * GIB}), json.dumps(summary)
    assert figures["gpu_total_memory"] == {"0": card["capacity_bytes"]}
    assert figures["gpu_utilization"]["0"] == pytest.approx(
        card["mean_utilization_percent"], abs=0.1)
