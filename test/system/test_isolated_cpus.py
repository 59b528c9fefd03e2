"""A kernel that was booted with isolcpus=2-3, and so spreads no processes over those CPUs."""

import json

from harness import boots, cpus_of

pytestmark = boots("isolated")


def finding(node):
    done = node.pinfold("doctor --json machine", status=None)
    [found] = [json.loads(line) for line in done.out.splitlines() if "isolated" in line]
    return f"{found['level']}: {found['message']}; {found['remedy']}"


def test_they_are_not_granted_or_shared_unasked(node):
    assert node.run("", "grep", "Cpus_allowed_list", "/proc/self/status").out.split()[1] == "0-1"
    assert node.run("--class reclaimed", "true").report["grant"]["cpus"] == "0-1"
    assert node.run("--whole-nodes 1", "true").report["grant"]["cpus"] == "0-1"
    assert "CPUs 2-3 are isolated" in node.refuses("run --cores 3 -- true")
    first = node.hold("run --cores 2")
    assert cpus_of(first.task) == {0, 1}
    assert "0 free" in node.refuses("run --cores 2 -- true")
    assert node.run("", "true").report["grant"]["cpus"] == "0-1"
    first.release()
    [zone] = json.loads(node.pinfold("zones --json").out)["zones"]
    assert zone["resources"][0] == {"name": "cpu", "capacity": 4, "allocatable": 2, "available": 2}
    assert finding(node).startswith("warning: CPUs 2-3 are isolated")


def test_a_scheduler_or_a_pool_can_name_them(node):
    named = node.hold("run --cpus 1-3")
    assert cpus_of(named.task) == {1, 2, 3}
    named.release()
    assert "CPUs 2-3 are isolated, so it must bind" in node.pinfold("plan --cpus 1-3").out
    node.configure(pools={"quiet": "2-3"})
    assert node.run("--pool quiet --cores 2", "true").report["grant"]["cpus"] == "2-3"
    assert node.run("", "true").report["grant"]["cpus"] == "0-1"
    assert finding(node).startswith("ok: CPUs 2-3 are isolated")


def test_a_site_that_has_no_others_is_told_how_to_use_them(node):
    node.configure(reserved_cpus="0-1")
    assert "CPUs 2-3 are isolated" in node.refuses("run -- true")
    assert finding(node).startswith("failure") and "use_isolated_cpus = true" in finding(node)
    node.configure(use_isolated_cpus=True)
    assert node.run("--cores 2", "true").report["grant"]["cpus"] == "2-3"
    assert finding(node).startswith("ok")


def write_cache_of_first_release(node):
    """It has the same stamp but for the last word, and the numbers alone."""
    cache = node.state_dir / "topology"
    stamp, numbers, note = cache.read_text().split(" ", 3)[3].split(";")
    assert note == "isolated=2-3\n"
    assert node.call(node.programs / "pinfold-tools", "discover-topology").out.strip() == numbers
    payload = f"{stamp.rpartition('/')[0]};{numbers}"
    checksum = 0xcbf29ce484222325
    for byte in payload.encode():
        checksum = (checksum ^ byte) * 0x100000001b3 % (1 << 64)
    cache.write_text(f"topology 1 {checksum:x} {payload}\n")


def test_jobs_and_a_cache_from_when_they_were_granted_like_any_other(node):
    node.configure(use_isolated_cpus=True)
    node.start("1.1", "--cpus 0-1")
    dedicated = node.hold("run --cores 1")
    node.finish("1.1")
    shared = node.hold("run")
    assert (cpus_of(dedicated.task), cpus_of(shared.task)) == ({2}, {0, 1, 3})
    write_cache_of_first_release(node)
    node.configure(use_isolated_cpus=None)
    assert node.run("", "true").report["grant"]["cpus"] == "0-1"
    assert cpus_of(shared.task) == {0, 1}
    assert cpus_of(dedicated.task) == {2}
    dedicated.release()  # its supervisor still has the old rule, until the next start corrects it
    node.run("", "true")
    assert cpus_of(shared.task) == {0, 1}
    shared.release()
