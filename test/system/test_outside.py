"""What belongs to no job: users' processes, and shared memory."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import MIB, NUMA, boots

pytestmark = boots(*NUMA)


def metric(node, series):
    found = re.search(rf"^{re.escape(series)} (\S+)$", node.pinfold("metrics").out, re.M)
    return found and float(found[1])


def available(node):
    return [resource["available"] for zone in json.loads(node.pinfold("zones --json").out)["zones"]
            for resource in zone["resources"] if resource["name"] == "memory"]


def test_a_users_process_outside_any_job_shows_everywhere(node, user):
    job = node.hold(f"run --user {user}")
    assert node.pinfold("ps --outside").out.count("\n") == 1
    assert node.pinfold("doctor outside").out.startswith("ok")
    stray, *others = (node.background("sh", "-c", "burn 200; exec hold 30", user=uid,
                                      stdin=subprocess.PIPE) for uid in (4100, 999, 64030))
    for process in stray, *others:
        process.lines()

    [listed] = map(json.loads, node.pinfold("ps --outside --json").out.splitlines())
    assert (listed["pid"], listed["user"], listed["command"]) == (stray.pid, user, "hold 30")
    assert listed["held_bytes"] == pytest.approx(30 * MIB, abs=2 * MIB)
    line = re.compile(r"1 process outside jobs holds 3\d(\.\d+)? MiB \(ada\)")
    assert line.search(node.pinfold("top --once").out)
    assert line.search(node.pinfold("doctor outside").out)
    assert metric(node, 'pinfold_outside_processes{user="ada"}') == 1
    assert metric(node, 'pinfold_outside_held_bytes{user="ada"}') == listed["held_bytes"]
    assert 0 < listed["cpu_seconds"] <= metric(node, 'pinfold_outside_cpu_seconds{user="ada"}')

    node.configure(first_user_uid=500)
    assert node.pinfold("ps --outside --json").out.count("\n") == 2
    for process in stray, *others, job:
        process.release()


def test_memory_that_a_job_has_left_is_not_granted_again(node, user):
    """Table D, on nodes of 1 GiB."""
    before = available(node)
    assert before[0] > 900 * MIB
    file = Path("/dev/shm/left-behind")
    job = node.hold(f"run --user {user} --cpus 0 --mem 500M", "sh", "-c",
                    f"leave segment 100 >segment; fallocate -l 300M {file}; exec hold")
    try:
        assert available(node) == [before[0] - 500 * MIB, before[1]]
        assert "left 400" in job.release().err
        assert node.report()["memory"]["left_bytes"] == pytest.approx(400 * MIB, abs=2 * MIB)
        lost = before[0] - available(node)[0]
        assert 400 * MIB <= lost <= 480 * MIB and available(node)[1] == before[1]
        assert metric(node, 'pinfold_zone_unowned_memory_bytes{zone="node-0"}') == lost
        named = node.pinfold("doctor memory").out
        assert f"{file} (300 MiB, ada), System V segment" in named and "(100 MiB, ada)" in named

        second = node.run("--cores 1 --mem 680M", "hold", "620")
        assert second.report["grant"]["mems"] == "1"
        refusal = node.refuses("run --cores 1 --mem 1700M -- true")
        assert "'pinfold doctor memory' names it" in refusal
    finally:
        file.unlink()
        node.call("ipcrm", "-m", (node.scratch / "segment").read_text().strip())
    Path("/proc/sys/vm/stat_refresh").write_text("1")
    assert available(node) == before
