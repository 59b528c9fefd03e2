"""Memory limits, the verdict on OOM kills, and the figures of the report."""

import os
import signal
from pathlib import Path

import pytest

from harness import MEMORY, MIB, boots, hide, kernel, long_on

pytestmark = boots(*MEMORY)

SWAP_FILES = ["memory.swap.max", "memory.swap.current", "memory.swap.peak", "memory.swap.events",
              "memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes",
              "memory.memsw.max_usage_in_bytes", "memory.memsw.failcnt"]


def verdict(report):
    memory = report["memory"]
    return report["exit"]["reason"], memory["oom_kills"], memory["limit_exceeded"]


def test_the_limit_holds_from_both_sides(node):
    within = node.run("--mem 32M", "hold", "24").report
    assert verdict(within) == ("exited", 0, False)
    if node.has_exact_peak:
        assert 24 * MIB <= within["memory"]["peak_bytes"] <= 32 * MIB
    beyond = node.run("--mem 32M", "hold", "40", status=137)
    assert verdict(beyond.report) == ("oom", 1, True)
    assert "memory" in beyond.err


@boots("v2", "v1")
def test_a_limit_too_small_for_any_process_is_named(node):
    """Whether it first stops the making of the leaf or the task is the kernel's choice."""
    done = node.pinfold("run --mem 4K -- true", status=None)
    assert done.returncode in (125, 137) and "more with --mem" in done.err


@long_on("hybrid")
def test_page_cache_is_no_overrun_and_is_not_held(node, disk):
    node.configure(sample_interval="50ms")
    script = f"dd if=/dev/zero of={disk}/large bs=1M count=80 conv=fsync && exec hold"
    job = node.hold("run --mem 50M", "sh", "-c", script)
    kernel.await_wakeups(job.pid)
    job.release()
    (disk / "large").unlink()
    report = node.report()
    assert verdict(report) == ("exited", 0, False)
    assert report["memory"]["peak_held_bytes"] < 10 * MIB
    assert report["memory"]["peak_bytes"] > 40 * MIB


@boots("v2", "v1")
def test_shared_memory_is_held(node):
    node.configure(sample_interval="50ms")
    job = node.hold("run --mem 64M", "hold", "20", "shared")
    kernel.await_wakeups(job.pid)
    job.release()
    assert 19 * MIB < node.report()["memory"]["peak_held_bytes"] < 25 * MIB


def test_an_oom_kill_of_a_child_leaves_the_exit_code(node):
    report = node.run("--mem 16M", "sh", "-c", "hold 32; exit 0").report
    assert report["exit"]["code"] == 0 and verdict(report) == ("exited", 1, True)


@boots("v2", "v1")
def test_a_script_that_passes_on_137_is_judged_by_the_kernels_count(node):
    overrun = node.run("--mem 16M", "sh", "-c", "hold 32; exit $?", status=137)
    assert verdict(overrun.report) == ("oom", 1, True)
    deleted = node.hold("run --job 1 --mem 16M", "sh", "-c", "hold; exit $?")
    os.kill(deleted.task, signal.SIGKILL)
    deleted.ends(137)
    assert verdict(node.reports()[-1]) == ("exited", 0, False)


@boots("v2", "v1")
def test_an_oom_kill_from_outside_is_no_overrun(node):
    job = node.hold("run --mem 64M", "hold", "16")
    Path(f"/proc/{job.task}/oom_score_adj").write_text("1000")
    Path("/proc/sysrq-trigger").write_text("f")
    job.ends(137)
    assert verdict(node.report()) == ("signaled", 1, False)


@boots("v2", "v1")
def test_the_limit_of_a_parent_is_not_the_jobs(node):
    node.run("", "true")
    outer = kernel.make_cgroup(node.cgroup("outer", "memory"))
    node.configure(cgroup_root="/pinfold/outer")
    for name, value in (("use_hierarchy", "1"), ("max", "16M"), ("limit_in_bytes", "16M"),
                        ("memsw.limit_in_bytes", "16M")):
        if (setting := outer / f"memory.{name}").exists():
            setting.write_text(value)
    try:
        report = node.run("--mem 64M", "hold", "32", status=137).report
    finally:
        for root in node.roots():
            kernel.remove_cgroups(root / "outer")
    assert verdict(report) == ("signaled", 1, False)


def test_the_counters_of_a_leaf_outlive_it(node):
    node.start("1.1", "--mem 16M")
    for _ in range(2):
        node.pinfold("join --job 1.1 -- hold 32", status=137)
    assert kernel.subgroups(node.cgroup("1.1", "memory")) in ([], ["0"])
    assert verdict(node.finish("1.1"))[1:] == (2, True)


def test_an_overrun_in_the_quarantine_is_the_jobs_own(node):
    node.start("1.1", "--mem 16M")
    os.mkfifo(gate := node.scratch / "gate")
    left = node.pinfold("join --job 1.1 -- sh -c", "(read -r _ <gate; exec hold 32) & echo $!")
    gate.write_text("\n")
    kernel.wait_until(lambda: not kernel.alive(int(left.out)), "the OOM kill")
    assert verdict(node.finish("1.1")) == ("exited", 1, True)


def assert_limits(node, memory, swap):
    limits = {"memory.max": memory, "memory.swap.max": swap} if node.layout == "v2" else {
        "memory.limit_in_bytes": memory, "memory.memsw.limit_in_bytes": memory + swap}
    for name, size in limits.items():
        assert int(node.cgroup(f"1.1/{name}", "memory").read_text()) == size * MIB


def test_swap_is_on_top_of_memory(node):
    for memory, swap in (300, 200), (100, 0):
        job = node.hold(f"run --job 1 --mem {memory}M" + f" --swap {swap}M" * (swap > 0))
        assert_limits(node, memory, swap)
        job.release()


@boots("v2", "v1")
def test_a_job_that_may_swap_does(node):
    node.configure(sample_interval="50ms")
    job = node.hold("run --mem 24M --swap 64M", "hold", "40")
    kernel.await_wakeups(job.pid)
    job.release()
    assert node.report()["memory"]["peak_swap_bytes"] >= 14 * MIB


@boots("v2", "v1")
def test_without_swap_accounting_memory_is_still_limited(node):
    job = node.hold("run --job 1 --mem 32M --best-effort", env=hide(*SWAP_FILES))
    limit = "memory.max" if node.layout == "v2" else "memory.limit_in_bytes"
    assert int(node.cgroup(f"1.1/{limit}", "memory").read_text()) == 32 * MIB
    job.release()
    assert node.report()["unenforced"] == ["swap"]
    assert "swap" in node.refuses("run --mem 32M --swap 8M -- true", env=hide(*SWAP_FILES))


@boots("v2")
def test_without_memory_peak_the_peak_is_sampled_or_unknown(node):
    blind = hide("memory.peak", "memory.current", "memory.stat", "memory.numa_stat")
    memory = node.run("--mem 64M", "hold", "20", env=blind).report["memory"]
    assert [memory[key] for key in ("peak_bytes", "peak_held_bytes", "peak_by_node")] == [None] * 3
    node.configure(sample_interval="50ms")
    job = node.hold("run --mem 64M", "hold", "20", env=hide("memory.peak"))
    kernel.await_wakeups(job.pid)
    job.release()
    assert node.reports()[-1]["memory"]["peak_bytes"] >= 20 * MIB


@boots("v2", "v1")
def test_cpu_time_io_and_pressure_are_counted(node, disk):
    script = f"""burn 400 & burn 400; wait
        dd if=/dev/zero of={disk}/io bs=1M count=8 oflag=direct
        dd if={disk}/io of=/dev/null bs=1M count=4 iflag=direct"""
    node.start("1.1", "--cores 1")
    device = disk.stat().st_dev
    for throttle in node.cgroup("1.1", "blkio" if node.layout == "v1" else "").glob("*_bps_device"):
        throttle.write_text(f"{os.major(device)}:{os.minor(device)} {1 << 40}")  # or v1 counts none
    node.pinfold("join --job 1.1 -- sh -c", script)
    report = node.finish("1.1")
    assert 0.75 < sum(report["cpu"].values()) <= report["wall_seconds"] + 0.1
    assert report["cpu"]["user_seconds"] > 0.3
    assert 8 * MIB <= report["io"]["write_bytes"] < 10 * MIB
    assert 4 * MIB <= report["io"]["read_bytes"] < 6 * MIB
    assert report["peak_processes"] == 3 or node.layout == "v1"
    if node.layout == "v2":
        assert report["pressure"]["cpu"]["some_seconds"] > 0.1
    else:
        assert report["pressure"]["cpu"]["some_seconds"] is None


@boots("v1")
def test_io_that_the_kernel_did_not_count_is_unknown(node, disk):
    report = node.run("", "dd", "if=/dev/zero", f"of={disk}/io", "bs=1M", "count=1",
                      "oflag=direct").report
    assert report["io"]["write_bytes"] is None or report["io"]["write_bytes"] >= MIB


@boots("cpuset")
@pytest.mark.parametrize("limit, names", [("--mem 64M", {"memory"}), ("--pids 5", {"pids"})])
def test_a_limit_that_cannot_be_enforced_needs_best_effort(node, limit, names):
    message = node.refuses(f"run {limit} -- touch ran")
    assert "--best-effort" in message and all(name in message for name in names)
    assert node.leftovers() == [] and not (node.scratch / "ran").exists()
    report = node.run(f"{limit} --best-effort", "true").report
    assert set(report["unenforced"]) - {"swap"} == names
    assert report["memory"]["oom_kills"] is None and report["io"]["read_bytes"] is None
