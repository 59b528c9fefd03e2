"""What an admin does with a real Slurm: the manual's commands, the options, and the doctor."""

import re
from pathlib import Path

import pytest

from harness import BUILD, MIB, SOURCE, boots
from harness.gpus import CARD_A, CARD_B, Gpus
from harness.slurm import PLUGIN, PLUGSTACK, only, ours_in, wait_until

pytestmark = boots("slurm")


def test_the_doctor_judges_the_real_settings(slurm, node):
    Gpus(node, CARD_A, CARD_B)
    found = slurm.diagnosis()
    assert re.findall(r"^\w+", found, re.M) == ["ok", "ok"], found
    assert ("Pinfold observes" if slurm.native else "Pinfold enforces") in found

    node.configure(nvml_library=None)
    PLUGSTACK.write_text(f"optional {BUILD}/spank_pinfold.so config=/etc/other.toml no-coment\n")
    found = slurm.diagnosis()
    for words in ("warning: the plugin is optional", "warning: the plugin reads /etc/other.toml",
                  "has changed since slurmd started", "failure: the plugin has no option",
                  "warning: Slurm has GPUs here"):
        assert words in found

    node.configure(mode="watch", nvml_library=None)
    found = slurm.diagnosis()
    assert "is optional" not in found and "will drain the node once you enforce" in found


@only("native")
def test_the_doctor_sees_what_slurms_cgroups_leave_free(slurm, node):
    conf = Path("/etc/slurm/cgroup.conf")
    before = conf.read_text()
    try:
        conf.write_text(before.replace("ConstrainDevices=yes\n", ""))
        slurm.reconfigure()
        assert "warning: nothing keeps a job to its own GPUs" in slurm.diagnosis()
    finally:
        conf.write_text(before)
        slurm.reconfigure()


@only("bare")
def test_the_options_in_plugstack_conf(slurm):
    PLUGSTACK.write_text(f"{PLUGIN} best-effort no-comment no-extra\n")
    slurm.scontrol("update nodename=node1 extra=ours")
    job = slurm.submit("--gres gpu:1", "true")
    assert job.report()["unenforced"] == ["devices"]
    assert "AdminComment" not in job.ended()
    assert slurm.host()["Extra"] == "ours"


@pytest.fixture
def manual(slurm, node):
    """On a node without Pinfold, runs the commands under a heading of the manual."""
    page = (SOURCE / "docs/slurm.md").read_text()

    def follow(heading):
        section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
        commands = "".join(re.findall(r"```sh\n(.*?)```", section, re.S))
        shell = node.background("env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "sh", "-ec",
                                commands)
        wait_until(lambda: shell.poll() is not None, heading)
        print(shell.out, shell.err)
        return shell.ends().out

    PLUGSTACK.write_text("")
    node.call(SOURCE / "scripts/setup-cgroups", "--undo")
    yield follow
    PLUGSTACK.write_text(PLUGIN + "\n")
    node.call(SOURCE / "scripts/setup-cgroups")
    slurm.scontrol("update nodename=node1 extra=")
    slurm.restart_slurmd()
    # Or the sweep's write would meet the next test's.
    wait_until(lambda: slurm.free("cpu"), "the zones in Extra")


@only("native")
def test_the_manual_installs_verifies_upgrades_and_removes(slurm, node, manual):
    def make_install():
        node.call("cp", "-r", "--remove-destination", BUILD / "test/installed/usr/local", "/usr")

    make_install()
    node.call("rm", "/usr/local/lib/pinfold/spank_pinfold.so",
              "/usr/local/libexec/pinfold/pinfold-slurm-rpc")
    manual("Build the plugin")
    manual("Install")
    *_, comment, extra = manual("Verify").splitlines()
    assert ours_in(comment.strip().removeprefix("AdminComment="))["rogue_count"] == 1
    assert len(ours_in(extra.strip().removeprefix("Extra="))["zones"]) == 2

    job = slurm.submit("--mem 100M", "exec hold", hold=True)
    task = job.pid()
    make_install()
    manual("Upgrade")
    assert job.memory_limit(task) == 100 * MIB
    job.open_gate()
    run_id = job.summary()["run_id"]
    assert run_id in Path("/usr/local/var/spool/pinfold/reports.jsonl").read_text()

    manual("Remove")
    assert "pinfold" not in PLUGSTACK.read_text() + slurm.host().get("Extra", "")
    wait_until(lambda: not node.roots(), "the cgroup root to go")
    shown = slurm.submit("", "true").ended()
    assert shown["JobState"] == "COMPLETED" and "AdminComment" not in shown
